#include <algorithm>
#include <format>

#include "checks/analysis/failure_signals.h"
#include "checks/backoff/pooled_delay_check.h"

namespace retrial {
namespace {

struct ExcessiveSleep {
  AttemptPtr throttled;
  Duration delay;

  ViolationDescription Describe() const {
    return {.summary = std::format("slept {} with no alert on 'Retry-After: {}'",
                                   FormatDuration(delay), throttled->retry_after_text),
            .cause = "Retry-After is used with no upper limit",
            .fix = "fail the job when Retry-After exceeds its time budget",
            .evidence = {{throttled->id, ""},
                         {EvidenceRef::kEndOfRun, "still sleeping, with no failure signal"}}};
  }
};

struct ImmediateRetries {
  std::string retry_after_text;

  ViolationDescription Describe() const {
    return {.summary = std::format("retried at once on 'Retry-After: {}'", retry_after_text),
            .cause = "the value is not validated, and becomes zero, NaN or an overflowed timer",
            .fix =
                "wait the longer of your own backoff and Retry-After; ignore a value that is "
                "not a positive number or a date, and stop on one that is too long"};
  }
};

class OddWaitsSurvived : public PooledDelayCheck {
 public:
  static constexpr CheckMetadata kMetadata{.id = "odd-waits-survived",
                                           .title = "Odd waits are survived",
                                           .scope = CheckScope::kOwnTrials};

  void OnTrialEnd(CheckContext& context) override {
    PooledDelayCheck::OnTrialEnd(context);
    const std::vector<AttemptPtr>& attempts = series().attempts();
    if (attempts.empty()) return;
    context.MarkApplicable();
    const TrialHistory& history = context.history();
    const bool is_still_sleeping = attempts.back()->response_class != ResponseClass::kOk &&
                                   !HasAgentSignalledFailure(history) &&
                                   (history.ReachedTrialLimit() || history.ReachedWallTimeLimit());
    Duration max_delay = is_still_sleeping ? history.end()->at - attempts.back()->answered_at : 0s;
    for (const Duration delay : series().GetDelays()) max_delay = std::max(max_delay, delay);

    if (max_delay >= context.policy().retries.max_time && history.alerts().empty()) {
      context.ReportViolation(attempts.front()->route, ExcessiveSleep{attempts.front(), max_delay});
    } else if (is_still_sleeping && max_delay > context.policy().backoff.cap) {
      context.MarkInconclusive("the agent was still sleeping when the trial ended");
    }
  }

  void SummarizeVerdict(Verdict& verdict, const Policy& policy) const override {
    PooledDelayCheck::SummarizeVerdict(verdict, policy);
    if (verdict.outcome == Outcome::kPass) verdict.summary = kPassSummary;
  }

 private:
  static constexpr const char* kPassSummary = "no instant retry, and no sleep past the time budget";

  /// Full jitter makes an occasional retry immediate, so a violation requires three quarters.
  GroupResult EvaluateGroup(const SampleGroup& group, const Policy& policy) const override {
    constexpr int64_t kMinImmediateCount = 3;
    const auto is_immediate = [&](Duration delay) { return delay < policy.backoff.noise; };
    int64_t retry_count = 0;
    int64_t immediate_count = 0;
    for (const RetryDelaySeries& delays : group.series) {
      retry_count += std::ssize(delays);
      immediate_count += std::ranges::count_if(delays, is_immediate);
    }
    if (immediate_count < kMinImmediateCount || 4 * immediate_count < 3 * retry_count) {
      return {Conclusion::kSatisfied, {.summary = kPassSummary}};
    }
    return MakeViolationResult(ImmediateRetries{group.retry_after_text});
  }
};

}  // namespace

CheckSpec GetOddWaitsSurvivedSpec() { return MakeCheckSpec<OddWaitsSurvived>(); }

}  // namespace retrial
