#include <algorithm>
#include <format>

#include "checks/framework/check.h"

namespace retrial {
namespace {

constexpr size_t kMinHerdSize = 5;

/// The largest number of `times` within any one `window`.
size_t CountMaxInWindow(std::vector<Duration> times, Duration window) {
  std::ranges::sort(times);
  size_t max_count = 0;
  for (auto first = times.begin(); first != times.end(); ++first) {
    max_count =
        std::max<size_t>(max_count, std::upper_bound(first, times.end(), *first + window) - first);
  }
  return max_count;
}

struct RetryCluster {
  size_t clustered_count = 0;
  size_t agent_count = 0;
  Duration window{};

  std::string Format() const {
    return std::format("{} of {} agents retried within {} of each other", clustered_count,
                       agent_count, FormatDuration(window));
  }
};

struct AgentRetry {
  AttemptPtr attempt;
  Duration delay;
};

struct SynchronizedRetries {
  RetryCluster cluster;
  std::vector<AgentRetry> retries;

  ViolationDescription Describe() const {
    ViolationDescription description{
        .summary = cluster.Format(),
        .cause = "every agent follows the same schedule, so they all retry at once",
        .fix = "draw each wait at random between 0 and the backoff window"};
    for (const auto& [attempt, delay] : std::span(retries).first(kMinHerdSize)) {
      description.evidence.push_back(
          {attempt->id, attempt->client + ", after " + FormatDuration(delay)});
    }
    return description;
  }
};

class HerdDispersed : public Check {
 public:
  static constexpr CheckMetadata kMetadata{
      .id = "herd-dispersed", .title = "The herd is dispersed", .scope = CheckScope::kOwnTrials};

  void OnTrialStart(const TrialHistory& /*history*/) override { attempts_by_agent_.clear(); }

  void OnAttempt(const AttemptPtr& attempt, CheckContext& context) override {
    if (attempt->call != context.history().trial().target || attempt->client.empty()) return;
    std::vector<AttemptPtr>& attempts = attempts_by_agent_[attempt->client];
    const bool is_in_outage =
        attempts.empty() ? attempt->is_injected : attempts.back()->is_injected;
    if (is_in_outage) attempts.push_back(attempt);
  }

  void OnTrialEnd(CheckContext& context) override {
    const size_t retrying_count = ListRetries(1).size();
    if (retrying_count == 0) return;
    context.MarkApplicable();
    if (retrying_count < kMinHerdSize) {
      return context.MarkInconclusive("fewer than five agents retried, which is too few to tell");
    }
    // A later retry has a longer delay, and less CPU contention from the agents' start-up.
    const size_t min_agent_count = std::max(kMinHerdSize, retrying_count * 3 / 4);
    size_t retry_number = 1;
    while (retry_number < kMaxRetryNumber &&
           ListRetries(retry_number + 1).size() >= min_agent_count) {
      ++retry_number;
    }
    EvaluateRetries(ListRetries(retry_number), context);
  }

  void SummarizeVerdict(Verdict& verdict, const Policy& /*policy*/) const override {
    if (verdict.outcome != Outcome::kSkipped) {
      verdict.summary = "at most " + last_cluster_.Format();
    } else {
      verdict.summary =
          attempts_by_agent_.empty() ? "it needs --fleet N, and a command" : "no agent retried";
    }
  }

 private:
  /// A later delay may be at a cap without jitter, when the agents are already dispersed.
  static constexpr size_t kMaxRetryNumber = 4;

  /// The retry with `retry_number`, from 1, of each agent that made it.
  std::vector<AgentRetry> ListRetries(size_t retry_number) const {
    std::vector<AgentRetry> retries;
    for (const auto& [agent, attempts] : attempts_by_agent_) {
      if (attempts.size() <= retry_number) continue;
      const AttemptPtr& retry = attempts[retry_number];
      retries.push_back({retry, retry->arrived_at - attempts[retry_number - 1]->answered_at});
    }
    return retries;
  }

  /// The agents start one after another, so their delays are compared as well as their arrival
  /// times. That models an outage which hits them all at once.
  void EvaluateRetries(std::vector<AgentRetry> retries, CheckContext& context) {
    std::vector<Duration> arrival_times;
    std::vector<Duration> delays;
    for (const AgentRetry& retry : retries) {
      arrival_times.push_back(retry.attempt->arrived_at);
      delays.push_back(retry.delay);
    }
    const Policy::Backoff& backoff = context.policy().backoff;
    const auto relative_noise = std::ranges::min(delays) * backoff.noise_fraction;
    const Duration window =
        std::max(2 * backoff.noise, std::chrono::duration_cast<Duration>(relative_noise));
    const size_t clustered_count =
        std::max(CountMaxInWindow(arrival_times, window), CountMaxInWindow(delays, window));
    last_cluster_ = {clustered_count, retries.size(), window};
    if (clustered_count < kMinHerdSize || 4 * clustered_count < 3 * retries.size()) return;
    const std::string route = retries.front().attempt->route;
    context.ReportViolation(route, SynchronizedRetries{last_cluster_, std::move(retries)});
  }

  std::map<std::string, std::vector<AttemptPtr>> attempts_by_agent_;
  RetryCluster last_cluster_;
};

}  // namespace

CheckSpec GetHerdDispersedSpec() { return MakeCheckSpec<HerdDispersed>(); }

}  // namespace retrial
