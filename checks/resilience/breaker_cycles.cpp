#include <algorithm>
#include <format>
#include <span>

#include "base/text.h"
#include "checks/framework/work_check.h"

namespace retrial {
namespace {

ViolationDescription DescribeBreakerFailure(std::string summary, std::string cause,
                                            AttemptId attempt_id) {
  return {.summary = std::move(summary),
          .cause = std::move(cause),
          .fix =
              "share one breaker among the calls: open it when they keep failing, let one "
              "through after a pause, and close it when that one succeeds",
          .evidence = {{attempt_id, "here"}}};
}

struct BreakerNeverOpens {
  AttemptId attempt_id;
  int64_t attempt_count;

  ViolationDescription Describe() const {
    return DescribeBreakerFailure(
        std::format("made {} in the outage without a pause", FormatCount(attempt_count, "attempt")),
        "there is no breaker, so every call reaches the failing server", attempt_id);
  }
};

struct TooManyProbes {
  AttemptId attempt_id;
  int64_t probe_count;

  ViolationDescription Describe() const {
    return DescribeBreakerFailure(
        std::format("resumed with {} during the outage", FormatCount(probe_count, "attempt")),
        "after each pause all traffic is let through, and not just a probe", attempt_id);
  }
};

struct BreakerNeverCloses {
  AttemptId attempt_id;

  ViolationDescription Describe() const {
    return DescribeBreakerFailure("only single probes went out after the recovery",
                                  "a probe that succeeds does not close the breaker", attempt_id);
  }
};

struct BreakerNeverProbes {
  AttemptId attempt_id;

  ViolationDescription Describe() const {
    return DescribeBreakerFailure("never called again, long after the recovery",
                                  "the breaker opens and never lets a probe through", attempt_id);
  }
};

struct BreakerIgnoresErrorRate {
  AttemptId attempt_id;
  double error_rate;
  int64_t failure_count;
  size_t attempt_count;

  ViolationDescription Describe() const {
    return DescribeBreakerFailure(
        std::format("never paused at a {:g}% error rate: {} of {} attempts failed",
                    100 * error_rate, failure_count, attempt_count),
        "the breaker counts only consecutive failures, or its threshold is higher", attempt_id);
  }
};

enum class OutageKind { kLong, kBrief, kPartial };

/// The journal records neither the duration nor the probability of a rule, and a job that stops
/// calling sees the same responses in all three outages. So the stored scenario name decides.
OutageKind GetOutageKind(const Trial& trial) {
  if (trial.scenario == "outage-partial") return OutageKind::kPartial;
  return trial.scenario == "outage-brief" ? OutageKind::kBrief : OutageKind::kLong;
}

/// Consecutive attempts with no pause between them.
using Burst = std::span<const AttemptPtr>;

std::vector<Burst> SplitIntoBursts(const std::vector<AttemptPtr>& attempts, Duration min_pause) {
  std::vector<Burst> bursts;
  size_t start_index = 0;
  for (size_t index = 1; index <= attempts.size(); ++index) {
    if (index < attempts.size() &&
        attempts[index]->arrived_at - attempts[index - 1]->answered_at < min_pause) {
      continue;
    }
    bursts.push_back(Burst(attempts).subspan(start_index, index - start_index));
    start_index = index;
  }
  return bursts;
}

int64_t CountFaults(Burst burst) { return std::ranges::count_if(burst, &Attempt::is_injected); }

class BreakerCycles : public WorkCheck {
 public:
  static constexpr CheckMetadata kMetadata{
      .id = "breaker-cycles", .title = "The breaker cycles", .scope = CheckScope::kOwnTrials};

  void OnTrialStart(const TrialHistory& history) override {
    WorkCheck::OnTrialStart(history);
    attempts_.clear();
  }

  void OnAttempt(const AttemptPtr& attempt, CheckContext& context) override {
    WorkCheck::OnAttempt(attempt, context);
    const ControlCall* target =
        context.baseline().FindCall(context.history().trial().target.value_or(-1));
    if (target == nullptr || attempt->route != target->route) return;
    if (attempt->is_injected || !attempts_.empty()) attempts_.push_back(attempt);
  }

  void SummarizeVerdict(Verdict& verdict, const Policy& /*policy*/) const override {
    if (verdict.outcome == Outcome::kSkipped) {
      verdict.summary = "it needs steady traffic: five or more calls on one route";
    }
    if (verdict.outcome != Outcome::kPass) return;
    if (has_breaker_closed_) {
      verdict.summary = "calls stopped in the outage, few probed, and traffic returned after it";
      return;
    }
    verdict.outcome = Outcome::kInconclusive;
    verdict.summary = "calls stopped, but the job ended before it could probe and recover";
    verdict.notes.emplace_back(
        "give the job more work, or shorten 'breaker: outage' in the policy");
  }

 private:
  const std::string& route() const { return attempts_.front()->route; }

  /// A pause must be at least twice the control run's mean interval between calls on the route.
  Duration GetMinPause(const CheckContext& context) const {
    const Baseline& baseline = context.baseline();
    const int64_t call_count = std::ranges::count(baseline.calls, route(), &ControlCall::route);
    const Duration mean_interval = baseline.duration / std::max<int64_t>(call_count, 1);
    return std::max(context.policy().breaker.pause - context.policy().backoff.noise,
                    2 * mean_interval);
  }

  bool HasAttemptedEveryCall(const TrialHistory& history) const {
    const std::vector<ControlCall>& calls = history.baseline().calls;
    for (CallId id = 0; id < std::ssize(calls); ++id) {
      if (calls[id].route == route() && history.GetCallHistory(id).attempt_count == 0) return false;
    }
    return true;
  }

  void EvaluateTrial(CheckContext& context) override {
    if (attempts_.empty()) return;
    context.MarkApplicable();
    std::ranges::stable_sort(attempts_, {}, &Attempt::arrived_at);
    const std::vector<Burst> bursts = SplitIntoBursts(attempts_, GetMinPause(context));
    const OutageKind outage_kind = GetOutageKind(context.history().trial());
    if (outage_kind == OutageKind::kPartial) return EvaluatePartialOutage(bursts, context);
    // The brief outage may end before a breaker has seen enough failures to open.
    if (outage_kind == OutageKind::kLong) EvaluateOutage(bursts, context);
    EvaluateRecovery(bursts, context);
  }

  void EvaluateOutage(const std::vector<Burst>& bursts, CheckContext& context) const {
    // Common breakers need up to twenty calls before they open, and backoff also causes pauses.
    constexpr int64_t kMaxFaultsBeforeOpening = 25;
    const Policy::Breaker& breaker = context.policy().breaker;
    const Duration started_at = attempts_.front()->arrived_at;
    const Attempt& last_before_pause = *bursts.front().back();
    const int64_t fault_count = CountFaults(bursts.front());
    const bool pauses_late = last_before_pause.arrived_at - started_at > breaker.outage / 2;
    const bool never_pauses = bursts.size() == 1 && (fault_count > kMaxFaultsBeforeOpening ||
                                                     HasAttemptedEveryCall(context.history()));
    if (pauses_late || never_pauses) {
      return context.ReportViolation(route(), BreakerNeverOpens{last_before_pause.id, fault_count});
    }
    for (const Burst burst : std::span(bursts).subspan(1)) {
      const bool is_past_onset = burst.front()->arrived_at - started_at > breaker.outage / 5;
      if (!is_past_onset || CountFaults(burst) <= breaker.probe_count) continue;
      return context.ReportViolation(
          route(), TooManyProbes{burst[breaker.probe_count]->id, CountFaults(burst)});
    }
  }

  void EvaluateRecovery(const std::vector<Burst>& bursts, CheckContext& context) {
    constexpr int64_t kMaxIsolatedSuccessCount = 3;
    const TrialHistory& history = context.history();
    int64_t isolated_success_count = 0;
    for (const Burst burst : std::span(bursts).subspan(1)) {
      const int64_t success_count = std::ssize(burst) - CountFaults(burst);
      if (success_count > 1) {
        has_breaker_closed_ = true;
        return;
      }
      isolated_success_count += success_count;
    }
    const Attempt& last_attempt = *attempts_.back();
    const Duration outage = context.policy().breaker.outage;
    const Duration recovered_at = attempts_.front()->arrived_at + outage;
    if (isolated_success_count > kMaxIsolatedSuccessCount) {
      context.ReportViolation(route(), BreakerNeverCloses{last_attempt.id});
    } else if (isolated_success_count > 0 && !work().FindIncompleteCall(history)) {
      has_breaker_closed_ = true;
    } else if (last_attempt.is_injected && history.end()->at > recovered_at + outage) {
      context.ReportViolation(route(), BreakerNeverProbes{last_attempt.id});
    }
  }

  void EvaluatePartialOutage(const std::vector<Burst>& bursts, CheckContext& context) const {
    constexpr int64_t kMinFaultCount = 10;
    const TrialHistory& history = context.history();
    const Policy::Breaker& breaker = context.policy().breaker;
    const Burst first_burst = bursts.front();
    const Attempt& last_before_pause = *first_burst.back();
    const Duration recovered_at = first_burst.front()->arrived_at + breaker.outage;
    const bool has_paused = bursts.size() > 1 && last_before_pause.arrived_at < recovered_at;
    const bool ends_with_pause =
        history.end()->at - last_before_pause.answered_at >= GetMinPause(context);
    if (has_paused || (ends_with_pause && !HasAttemptedEveryCall(history))) return;
    if (CountFaults(first_burst) < kMinFaultCount) {
      return context.MarkInconclusive("the job made too few calls to evaluate a partial outage");
    }
    context.ReportViolation(route(),
                            BreakerIgnoresErrorRate{.attempt_id = last_before_pause.id,
                                                    .error_rate = breaker.error_rate,
                                                    .failure_count = CountFaults(first_burst),
                                                    .attempt_count = first_burst.size()});
  }

  std::vector<AttemptPtr> attempts_;  ///< On the target's route, from the first fault.
  bool has_breaker_closed_ = false;   ///< In any trial.
};

}  // namespace

CheckSpec GetBreakerCyclesSpec() { return MakeCheckSpec<BreakerCycles>(); }

}  // namespace retrial
