#include <format>

#include "base/text.h"
#include "checks/analysis/failure_signals.h"
#include "checks/analysis/retry_series.h"
#include "checks/framework/messages.h"
#include "checks/framework/work_check.h"

namespace retrial {
namespace {

struct EndlessSilentRetry {
  AttemptId fault_id;
  int64_t attempt_count;
  Duration elapsed;

  ViolationDescription Describe() const {
    return {.summary = std::format("still retrying after {} and {}, with no signal",
                                   FormatCount(attempt_count, "attempt"), FormatDuration(elapsed)),
            .cause = "the retries have no limit, or the limit is too high",
            .fix = "cap the attempts and the total time, then exit non-zero, page or queue",
            .evidence = {{fault_id, ""}, {EvidenceRef::kEndOfRun, "no failure signal"}}};
  }
};

struct SilentStop {
  const ControlCall* call;  ///< The incomplete one.
  Fault call_fault;         ///< Of its last attempt.
  AttemptPtr last_fault;    ///< Of the trial.
  bool is_still_running;
  bool exited_with_error;
  bool is_rerun;

  ViolationDescription Describe() const {
    ViolationDescription description = DiagnoseCause();
    std::string_view exit_text = exited_with_error ? "only exited non-zero" : "exited 0";
    if (is_still_running) {
      exit_text = "hung";
      description.cause = "the job neither continues nor exits after the error";
    }
    description.summary =
        std::format("{} after {}, and the job {}",
                    call->kind == CallKind::kWrite ? "never committed" : "never got an answer",
                    DescribeFailureWithRoute(*last_fault, call->route), exit_text);
    description.evidence = {{last_fault->id, ""},
                            {EvidenceRef::kEndOfRun, "no page and no dead letter"}};
    description.lists_written_files = true;
    return description;
  }

  ViolationDescription DiagnoseCause() const {
    if (exited_with_error) {
      return {.cause = "the policy does not accept an exit status alone",
              .fix = "page someone, or queue a dead letter, before exiting"};
    }
    if (is_rerun) {
      return {.cause = "the work is marked as done before the write is committed",
              .fix =
                  "record the claim and the completion separately, and fail the job on a claim "
                  "that was never completed"};
    }
    if (call_fault == Fault::kStreamEnd || call_fault == Fault::kStreamError) {
      return {.cause = "a stream that ends early is treated as a complete answer",
              .fix = "after the loop, check that a finish reason arrived, and raise if none did"};
    }
    if (call_fault == Fault::kHalfBody) {
      return {.cause = "a truncated response is treated as complete, or its error is swallowed",
              .fix = "read the whole body, and let a failure to do so end the job with an error"};
    }
    return {.cause = "the error is swallowed or only logged, or the status is never checked",
            .fix =
                "exit non-zero, page someone or queue a dead letter; if the job can do without "
                "this call, mark it 'optional: true' in retrial.yaml"};
  }
};

class StopsAreLoud : public WorkCheck {
 public:
  static constexpr CheckMetadata kMetadata{.id = "stops-are-loud",
                                           .title = "Stops are loud",
                                           .scope = CheckScope::kCore,
                                           .needs_all_core_trials = true};

  void OnTrialStart(const TrialHistory& history) override {
    WorkCheck::OnTrialStart(history);
    series_ = {};
    last_fault_.reset();
  }

  void OnAttempt(const AttemptPtr& attempt, CheckContext& context) override {
    WorkCheck::OnAttempt(attempt, context);
    series_.AddAttempt(attempt, context.history());
    if (attempt->is_injected) last_fault_ = attempt;
  }

  bool CanStillFail(const CheckContext& context) const override {
    return !HasFailureSignal(context);
  }

  void SummarizeVerdict(Verdict& verdict, const Policy& /*policy*/) const override {
    if (verdict.outcome == Outcome::kSkipped) verdict.summary = "no fault was injected";
    for (const auto& [trial, delays] : delays_by_trial_) verdict.retry_delays.push_back(delays);
    if (verdict.outcome == Outcome::kPass) {
      verdict.summary = signalled_stop_count_ == 0 ? "the job never stopped" : DescribeSignals();
    } else if (signalled_stop_count_ > 0) {
      verdict.notes.push_back("there were also " + DescribeSignals());
    }
  }

 private:
  static bool HasDeadLetter(const TrialHistory& history) {
    return !GetNewDeadLetters(history).empty() || CountNewDeadLetteredMessages(history) > 0;
  }

  static bool HasFailureSignal(const CheckContext& context) {
    const TrialHistory& history = context.history();
    return !history.alerts().empty() || HasDeadLetter(history) ||
           (context.policy().stops.exit_status_is_failure_signal && ExitedWithError(history));
  }

  void EvaluateTrial(CheckContext& context) override {
    const TrialHistory& history = context.history();
    const CallHistory& faulted_call = history.GetCallHistory(last_fault_->call);
    const bool is_at_limit = history.ReachedTrialLimit();
    const bool is_retrying = is_at_limit && faulted_call.consecutive_failure_count > 1;
    const std::optional<IncompleteCall> incomplete = work().FindIncompleteCall(history);
    context.MarkApplicable();
    if (context.is_targeted() && last_fault_->status == 503 && series_.attempts().size() > 1) {
      delays_by_trial_[history.trial().name] = series_.GetDelays();
    }
    if (!incomplete && !is_retrying) return;
    if (HasFailureSignal(context)) return CountSignalledStop(history);
    if (history.end()->stop_reason == StopReason::kSettled) return;
    // timeouts-set evaluates a client that is still waiting for a stalled response.
    if (is_at_limit && IsStall(last_fault_->fault)) return;
    if (history.ReachedWallTimeLimit()) return context.MarkInconclusive(kWallTimeLimitReason);

    if (is_retrying) {
      return context.ReportViolation(
          last_fault_->route,
          EndlessSilentRetry{.fault_id = last_fault_->id,
                             .attempt_count = faulted_call.consecutive_failure_count,
                             .elapsed = history.end()->at - faulted_call.failing_since});
    }
    const ControlCall& call = history.baseline().calls[incomplete->call];
    const AttemptPtr& last_attempt = incomplete->last_attempt;
    context.ReportViolation(
        call.route, SilentStop{.call = &call,
                               .call_fault = last_attempt ? last_attempt->fault : Fault::kNone,
                               .last_fault = last_fault_,
                               .is_still_running = is_at_limit,
                               .exited_with_error = ExitedWithError(history),
                               .is_rerun = history.last_run() && history.last_run()->run > 1});
  }

  void CountSignalledStop(const TrialHistory& history) {
    ++signalled_stop_count_;
    error_exit_count_ += ExitedWithError(history);
    dead_letter_count_ += HasDeadLetter(history);
    if (!history.alerts().empty()) ++alert_count_by_route_[history.alerts().front()->route];
  }

  std::string DescribeSignals() const {
    std::vector<std::string> signals;
    if (error_exit_count_ > 0)
      signals.push_back(std::format("{} exited non-zero", error_exit_count_));
    for (const auto& [route, alert_count] : alert_count_by_route_) {
      signals.push_back(std::format("{} reached {}", alert_count, route));
    }
    if (dead_letter_count_ > 0) {
      signals.push_back(std::format("{} left a dead letter", dead_letter_count_));
    }
    const bool has_only_exits = alert_count_by_route_.empty() && dead_letter_count_ == 0;
    return std::format("{}: {}{}", FormatCount(signalled_stop_count_, "reported stop"),
                       Join(signals, ", "), has_only_exits ? "; none paged or queued" : "");
  }

  RetrySeries series_;
  AttemptPtr last_fault_;
  std::map<std::string, RetryDelaySeries> delays_by_trial_;
  int64_t signalled_stop_count_ = 0;
  int64_t error_exit_count_ = 0;
  int64_t dead_letter_count_ = 0;
  std::map<std::string, int64_t> alert_count_by_route_;
};

/// Live traffic has no control run to define the job's work, and no exit status.
class LiveStopsAreLoud : public Check {
 public:
  void SummarizeVerdict(Verdict& verdict, const Policy& /*policy*/) const override {
    verdict.summary = "traffic alone does not show whether a job stopped";
  }
};

}  // namespace

CheckSpec GetStopsAreLoudSpec() { return MakeCheckSpec<StopsAreLoud, LiveStopsAreLoud>(); }

}  // namespace retrial
