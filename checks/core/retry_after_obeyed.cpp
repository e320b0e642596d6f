#include <algorithm>
#include <format>

#include "base/text.h"
#include "checks/analysis/failure_signals.h"
#include "checks/framework/check.h"
#include "checks/framework/messages.h"

namespace retrial {
namespace {

struct EarlyRetry {
  AttemptPtr throttled;
  AttemptId retry_id;
  Duration actual_delay;

  ViolationDescription Describe() const {
    const Duration expected_delay = *throttled->retry_after;
    ViolationDescription description = DiagnoseCause();
    description.summary = std::format("told to wait {}, back after {}",
                                      FormatDuration(expected_delay), FormatDuration(actual_delay));
    description.evidence = {{throttled->id, ""},
                            {retry_id, FormatDuration(expected_delay - actual_delay) + " early"}};
    return description;
  }

  ViolationDescription DiagnoseCause() const {
    const Duration expected_delay = *throttled->retry_after;
    const std::string& hint = throttled->retry_after_text;
    if (hint.contains(',') && hint.contains("GMT")) {
      return {.cause = "a Retry-After date is ignored, or is read as local time",
              .fix = "parse Retry-After as seconds or as an HTTP date, which is always UTC"};
    }
    if (hint.find_first_not_of("0123456789") != std::string::npos) {
      return {.cause = std::format("the API's own hint ({}) is not read", hint),
              .fix = "read that hint when there is no Retry-After, and wait at least that long"};
    }
    if (expected_delay > 60s) {
      return {.cause = "long waits are capped, or replaced by the client's own backoff",
              .fix = "wait the whole time, or fail the job if the wait exceeds its time budget"};
    }
    if (throttled->status != 429 && throttled->response_class != ResponseClass::kThrottled) {
      return {.cause = std::format("Retry-After is not read on a {}", throttled->status),
              .fix = "read Retry-After on every response that is retried, not only on 429"};
    }
    // A client that ignores a short delay in seconds also fails on dates and long delays.
    return {.cause = actual_delay < expected_delay / 100
                         ? "Retry-After is ignored, or is read as milliseconds"
                         : "the client follows its own backoff, or jitters the wait downwards",
            .fix =
                "sleep for at least Retry-After, in seconds, in the outermost retry layer; add "
                "jitter only on top",
            .is_root_cause = true};
  }
};

struct LateRetry {
  AttemptPtr throttled;
  std::optional<AttemptId> retry_id;  ///< Empty if the trial ended before the retry.
  Duration actual_delay;

  ViolationDescription Describe() const {
    return {
        .summary = std::format("told to wait {}, {} {}", FormatDuration(*throttled->retry_after),
                               retry_id ? "back only after" : "still not back after",
                               FormatDuration(actual_delay)),
        .cause = "the client keeps its own schedule, or reads the wait in the wrong unit",
        .fix = "sleep for Retry-After, in seconds, plus at most a little jitter",
        .evidence = {{throttled->id, ""},
                     {retry_id.value_or(EvidenceRef::kEndOfRun), "far later than requested"}}};
  }
};

/// The lower bound on the delay. Live traffic has no upper bound, because the same request much
/// later may be new work.
class EarlyRetryCheck : public Check {
 public:
  void OnTrialStart(const TrialHistory& history) override {
    throttled_calls_ = LruMap<ThrottledCall>(2048 + history.baseline().calls.size());
  }

  void OnAttempt(const AttemptPtr& attempt, CheckContext& context) override {
    if (throttled_calls_.Find(attempt->call) != nullptr) MatchRetry(*attempt, context);
    if (!attempt->retry_after) return;
    std::vector<AttemptPtr>& pending = throttled_calls_[attempt->call].pending_attempts;
    if (pending.size() < kMaxPendingAttemptCount) pending.push_back(attempt);
    context.MarkApplicable();
  }

  /// A poll that is early violates Retry-After just as a retry does.
  RetryAmbiguity GetMaxRetryAmbiguity() const override { return RetryAmbiguity::kNewWork; }
  void EvictStaleEntries() override { throttled_calls_.EvictStaleEntries(); }

  void SummarizeVerdict(Verdict& verdict, const Policy& /*policy*/) const override {
    if (verdict.outcome == Outcome::kSkipped) verdict.summary = "no call was told to wait";
    if (verdict.outcome != Outcome::kPass) return;
    verdict.summary =
        timely_retry_count_ == 0
            ? "stopped without retrying"
            : std::format("{0} of {0} retries waited long enough", timely_retry_count_);
  }

 protected:
  /// Called for each retry of a `throttled` attempt. `is_first_retry` is per call.
  virtual void OnRetry(const AttemptPtr& throttled, const Attempt& retry, bool /*is_first_retry*/,
                       CheckContext& context) {
    const Duration actual_delay = retry.arrived_at - throttled->answered_at;
    if (actual_delay + context.policy().retry_after.tolerance >= *throttled->retry_after) {
      ++timely_retry_count_;
      return;
    }
    // It may be the job's next, identical call. An early read violates Retry-After even then.
    if (retry.kind != CallKind::kRead && context.ConsumeIdenticalCall(retry.call)) return;
    context.ReportViolation(retry.route, EarlyRetry{throttled, retry.id, actual_delay});
  }

  bool IsAwaitingRetry(CallId call_id) const {
    const ThrottledCall* call = throttled_calls_.Find(call_id);
    return call != nullptr && !call->pending_attempts.empty();
  }

  int64_t timely_retry_count() const { return timely_retry_count_; }

 private:
  static constexpr size_t kMaxPendingAttemptCount = 16;

  struct ThrottledCall {
    /// Throttled attempts that have not been retried with the same credential.
    std::vector<AttemptPtr> pending_attempts;
    bool was_retried = false;
  };

  void MatchRetry(const Attempt& retry, CheckContext& context) {
    ThrottledCall& call = throttled_calls_[retry.call];
    const auto found = std::ranges::find_if(call.pending_attempts, [&](const AttemptPtr& pending) {
      return pending->credential == retry.credential && pending->run == retry.run &&
             pending->answered_at <= retry.arrived_at;
    });
    if (found == call.pending_attempts.end()) return;
    const AttemptPtr throttled = std::move(*found);
    call.pending_attempts.erase(found);
    OnRetry(throttled, retry, !std::exchange(call.was_retried, true), context);
  }

  LruMap<ThrottledCall> throttled_calls_;
  int64_t timely_retry_count_ = 0;
};

/// Adds the upper bound on the delay before a call's first retry.
class RetryAfterObeyed : public EarlyRetryCheck {
 public:
  static constexpr CheckMetadata kMetadata{
      .id = "retry-after-obeyed", .title = "Retry-After is obeyed", .scope = CheckScope::kCore};

  void OnTrialStart(const TrialHistory& history) override {
    EarlyRetryCheck::OnTrialStart(history);
    first_throttled_.reset();
    has_resumed_ = false;
  }

  void OnAttempt(const AttemptPtr& attempt, CheckContext& context) override {
    EarlyRetryCheck::OnAttempt(attempt, context);
    if (first_throttled_ && attempt->response_class == ResponseClass::kOk &&
        IsWork(attempt->kind)) {
      has_resumed_ = true;
    }
    if (attempt->retry_after && !first_throttled_) first_throttled_ = attempt;
  }

  void OnTrialEnd(CheckContext& context) override {
    if (!first_throttled_ || !IsAwaitingRetry(first_throttled_->call)) return;
    ++unretried_trial_count_;
    const TrialHistory& history = context.history();
    if (history.ReachedWallTimeLimit()) return context.MarkInconclusive(kWallTimeLimitReason);

    const Duration delay = history.end()->at - first_throttled_->answered_at;
    const bool is_still_waiting = history.end()->stop_reason == StopReason::kTimeLimit &&
                                  !has_resumed_ && !HasAgentSignalledFailure(history);
    if (is_still_waiting && delay > GetMaxDelay(*first_throttled_, context.policy())) {
      context.ReportViolation(first_throttled_->route,
                              LateRetry{first_throttled_, std::nullopt, delay});
    }
  }

  bool CanStillFail(const CheckContext& context) const override { return context.is_targeted(); }

  void SummarizeVerdict(Verdict& verdict, const Policy& policy) const override {
    EarlyRetryCheck::SummarizeVerdict(verdict, policy);
    if (verdict.outcome == Outcome::kPass && timely_retry_count() > 0 &&
        unretried_trial_count_ > 0) {
      verdict.summary +=
          "; stopped without retrying in " + FormatCount(unretried_trial_count_, "trial");
    }
  }

 private:
  static Duration GetMaxDelay(const Attempt& throttled, const Policy& policy) {
    const auto scaled_delay = *throttled.retry_after * policy.retry_after.late_factor;
    return std::chrono::duration_cast<Duration>(scaled_delay) + policy.retry_after.late_margin;
  }

  void OnRetry(const AttemptPtr& throttled, const Attempt& retry, bool is_first_retry,
               CheckContext& context) override {
    has_resumed_ = true;
    const Duration delay = retry.arrived_at - throttled->answered_at;
    if (!is_first_retry || delay <= GetMaxDelay(*throttled, context.policy())) {
      return EarlyRetryCheck::OnRetry(throttled, retry, is_first_retry, context);
    }
    if (context.ConsumeIdenticalCall(retry.call)) return;
    context.ReportViolation(throttled->route, LateRetry{throttled, retry.id, delay});
  }

  AttemptPtr first_throttled_;
  bool has_resumed_ = false;  ///< The agent retried or completed other work after being throttled.
  int64_t unretried_trial_count_ = 0;
};

}  // namespace

CheckSpec GetRetryAfterObeyedSpec() { return MakeCheckSpec<RetryAfterObeyed, EarlyRetryCheck>(); }

}  // namespace retrial
