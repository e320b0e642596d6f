#include <format>

#include "checks/framework/check.h"
#include "checks/framework/messages.h"

namespace retrial {
namespace {

struct MissingTimeout {
  AttemptPtr stalled;
  Duration elapsed;

  ViolationDescription Describe() const {
    const bool is_stream = stalled->fault != Fault::kSilence;
    return {.summary =
                std::format("waited {} on {}", FormatDuration(elapsed), DescribeFailure(*stalled)),
            .cause = is_stream ? "the timeout covers only the headers, or restarts at each byte"
                               : "the call has no timeout, or one that is too long",
            .fix = is_stream ? "put a deadline on the whole stream, and abort it when that passes"
                             : "give every call a timeout",
            .evidence = {{stalled->id, "the client did not give up in time"}}};
  }
};

/// When the client disconnected, retried or sent an alert during the stall. A client that races a
/// timer against the request may leave it open; its retry or alert is then journalled first.
std::optional<Duration> FindClientTimeout(const Attempt& stalled, const TrialHistory& history) {
  std::optional<Duration> timed_out_at;
  if (stalled.is_client_aborted) timed_out_at = stalled.answered_at;
  std::vector<AttemptPtr> reactions = history.alerts();
  if (const AttemptPtr& retry = history.GetCallHistory(stalled.call).last_attempt) {
    reactions.push_back(retry);
  }
  for (const AttemptPtr& reaction : reactions) {
    if (reaction->id <= stalled.id || reaction->arrived_at >= stalled.answered_at) continue;
    timed_out_at = std::min(reaction->arrived_at, timed_out_at.value_or(reaction->arrived_at));
  }
  return timed_out_at;
}

/// Evaluates each stall from the requests alone, which is all that live traffic has.
class StallCheck : public Check {
 public:
  void OnAttempt(const AttemptPtr& attempt, CheckContext& context) override {
    if (!IsStall(attempt->fault)) return;
    EvaluateStall(attempt, FindClientTimeout(*attempt, context.history()), context);
  }

  RetryAmbiguity GetMaxRetryAmbiguity() const override { return RetryAmbiguity::kOtherSender; }

  void SummarizeVerdict(Verdict& verdict, const Policy& /*policy*/) const override {
    verdict.summary = verdict.outcome == Outcome::kSkipped
                          ? "no call was kept waiting until it timed out"
                          : "gave up on a silent server within " + FormatDuration(max_timeout_);
  }

 protected:
  void EvaluateStall(const AttemptPtr& stalled, std::optional<Duration> timed_out_at,
                     CheckContext& context) {
    const Policy& policy = context.policy();
    const Duration elapsed = timed_out_at.value_or(stalled->answered_at) - stalled->arrived_at;
    if (timed_out_at && elapsed <= policy.retries.timeout + policy.backoff.noise) {
      context.MarkApplicable();
      max_timeout_ = std::max(max_timeout_, elapsed);
    } else if (elapsed >= policy.retries.timeout) {
      context.ReportViolation(stalled->route, MissingTimeout{stalled, elapsed});
    } else {
      context.MarkInconclusive(std::format("the client was still waiting when {} ended, after {}",
                                           DescribeFailure(*stalled), FormatDuration(elapsed)));
    }
  }

 private:
  Duration max_timeout_{};
};

/// Also accepts a failed run as a timeout: a service's trigger may fail while the service keeps its
/// connection open.
class TimeoutsSet : public StallCheck {
 public:
  static constexpr CheckMetadata kMetadata{
      .id = "timeouts-set", .title = "Timeouts are set", .scope = CheckScope::kAnyTraffic};

  void OnTrialStart(const TrialHistory& /*history*/) override { deferred_stall_.reset(); }

  void OnAttempt(const AttemptPtr& attempt, CheckContext& context) override {
    if (IsStall(attempt->fault) && !FindClientTimeout(*attempt, context.history())) {
      deferred_stall_ = attempt;
    } else {
      StallCheck::OnAttempt(attempt, context);
    }
  }

  void OnTrialEnd(CheckContext& context) override {
    if (!deferred_stall_) return;
    const std::optional<RunEnded>& run = context.history().last_run();
    const bool failed_during_stall = run && run->exit_kind != ExitKind::kStillRunning &&
                                     run->at < deferred_stall_->answered_at && run->status != 0;
    EvaluateStall(deferred_stall_, failed_during_stall ? std::optional(run->at) : std::nullopt,
                  context);
  }

 private:
  AttemptPtr deferred_stall_;
};

}  // namespace

CheckSpec GetTimeoutsSetSpec() { return MakeCheckSpec<TimeoutsSet, StallCheck>(); }

}  // namespace retrial
