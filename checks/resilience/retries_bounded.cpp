#include <algorithm>
#include <format>
#include <set>

#include "base/text.h"
#include "checks/analysis/failure_signals.h"
#include "checks/analysis/stacked_layers.h"
#include "checks/framework/check.h"
#include "checks/framework/messages.h"

namespace retrial {
namespace {

constexpr const char* kRetryLimitFix = "cap the attempts and the total time, then fail the job";

struct RetryLimitExceeded {
  AttemptPtr failed;
  AttemptPtr retry;
  std::optional<int64_t> max_attempts;  ///< Empty if `max_time` is the exceeded limit.
  Duration max_time;
  bool is_unknown_error;
  // These are known only at the end of an audit's trial.
  size_t total_attempt_count = 0;
  std::optional<StackedLayers> layers;

  ViolationDescription Describe() const {
    const std::string limit =
        max_attempts ? FormatCount(*max_attempts, "attempt") : FormatDuration(max_time);
    ViolationDescription description{
        .summary = std::format("went past {} after {}", limit, DescribeFailure(*failed)),
        .cause = is_unknown_error && max_attempts
                     ? "an unknown error gets as many attempts as a transient one"
                     : "the retries have no limit, or the limit is too high",
        .fix = kRetryLimitFix,
        .evidence = {{retry->id, "past the limit"}}};
    if (total_attempt_count > 0) {
      description.summary +=
          std::format(" ({} in all)", FormatCount(total_attempt_count, "attempt"));
    }
    if (layers) {
      description.summary += "; " + layers->Describe();
      description.cause = "an outer retry loop wraps a client that retries by itself";
      description.fix = "retry in one layer only, and set the other's retries to 0";
    }
    return description;
  }
};

struct RetryPendingPastTimeLimit {
  AttemptPtr failed;
  Duration elapsed;

  ViolationDescription Describe() const {
    return {.summary = std::format("had not given up {} after {}", FormatDuration(elapsed),
                                   DescribeFailure(*failed)),
            .cause = "the retries have no time limit",
            .fix = kRetryLimitFix,
            .evidence = {{failed->id, ""}, {EvidenceRef::kEndOfRun, "still waiting to retry"}}};
  }
};

bool IsUnknownError(const Attempt& attempt, const Policy::Errors& errors) {
  constexpr int kAnthropicOverloadedStatus = 529;  // Equivalent to 503.
  if (std::ranges::contains(errors.unknown, attempt.status)) return true;
  return attempt.status >= 500 && attempt.response_class == ResponseClass::kTransient &&
         !std::ranges::contains(errors.transient, attempt.status) &&
         attempt.status != kAnthropicOverloadedStatus;
}

/// Reports a call as soon as it exceeds a limit, which is all that live traffic allows.
class RetryLimitCheck : public Check {
 public:
  void OnTrialStart(const TrialHistory& /*history*/) override {
    streaks_ = LruMap<FailureStreak>();
  }

  void OnAttempt(const AttemptPtr& attempt, CheckContext& context) override {
    if (DeliversMessages(*attempt)) streaks_ = LruMap<FailureStreak>();
    if (!IsCounted(*attempt, context)) return;
    const AttemptPtr failed = context.history().FindRetriedAttempt(*attempt);
    if (!failed || streaks_.Find(attempt->call) == nullptr) {
      if (attempt->response_class == ResponseClass::kOk) return;
      streaks_[attempt->call] = {.started_at = attempt->arrived_at};
      return context.MarkApplicable();
    }
    EvaluateRetry(failed, attempt, context);
  }

  void EvictStaleEntries() override { streaks_.EvictStaleEntries(); }

  void SummarizeVerdict(Verdict& verdict, const Policy& /*policy*/) const override {
    verdict.summary =
        verdict.outcome == Outcome::kSkipped
            ? "no call kept failing"
            : std::format("at most {} per call", FormatCount(max_attempt_count_, "attempt"));
  }

 protected:
  virtual bool IsCounted(const Attempt& attempt, const CheckContext& context) const {
    return !context.MayBePoll(attempt);
  }

  /// Called at most once for each streak.
  virtual void OnLimitExceeded(const RetryLimitExceeded& violation, CheckContext& context) {
    context.ReportViolation(violation.retry->route, violation);
  }

 private:
  struct FailureStreak {
    Duration started_at{};
    int64_t attempt_count = 1;
    bool has_exceeded_limit = false;
  };

  void EvaluateRetry(const AttemptPtr& failed, const AttemptPtr& retry, CheckContext& context) {
    FailureStreak& streak = streaks_[retry->call];
    ++streak.attempt_count;
    // Attempts of later, identical calls are attributed to this call.
    const int64_t call_count = 1 + context.history().CountPendingIdenticalCalls(retry->call);
    if (call_count == 1) max_attempt_count_ = std::max(max_attempt_count_, streak.attempt_count);
    if (streak.has_exceeded_limit) return;

    const Policy::Retries& limits = context.policy().retries;
    const bool is_unknown_error = IsUnknownError(*failed, context.policy().errors);
    const int64_t max_attempts =
        is_unknown_error ? limits.max_unknown_attempts : limits.max_attempts;
    const bool exceeds_attempts = streak.attempt_count > max_attempts * call_count;
    const bool exceeds_time = retry->arrived_at - streak.started_at > limits.max_time * call_count;
    if (!exceeds_attempts && !exceeds_time) return;
    streak.has_exceeded_limit = true;
    OnLimitExceeded({.failed = failed,
                     .retry = retry,
                     .max_attempts = exceeds_attempts ? std::optional(max_attempts) : std::nullopt,
                     .max_time = limits.max_time,
                     .is_unknown_error = is_unknown_error},
                    context);
  }

  LruMap<FailureStreak> streaks_;
  int64_t max_attempt_count_ = 1;
};

/// Defers the report to the end of the trial, when the whole retry series is known.
class RetriesBounded : public RetryLimitCheck {
 public:
  static constexpr CheckMetadata kMetadata{
      .id = "retries-bounded", .title = "Retries are bounded", .scope = CheckScope::kAnyTraffic};

  void OnTrialStart(const TrialHistory& history) override {
    RetryLimitCheck::OnTrialStart(history);
    series_ = {};
    first_violation_.reset();
  }

  void OnAttempt(const AttemptPtr& attempt, CheckContext& context) override {
    if (IsCounted(*attempt, context)) series_.AddAttempt(attempt, context.history());
    RetryLimitCheck::OnAttempt(attempt, context);
  }

  void OnTrialEnd(CheckContext& context) override {
    const std::vector<AttemptPtr>& attempts = series_.attempts();
    const std::optional<StackedLayers> layers =
        context.history().ReachedTrialLimit() ? std::nullopt : DetectStackedLayers(series_);
    if (layers)
      layer_notes_.insert(std::format("{}: {}", attempts.front()->route, layers->Describe()));
    if (first_violation_) {
      first_violation_->total_attempt_count = attempts.size();
      first_violation_->layers = layers;
      context.ReportViolation(first_violation_->retry->route, *first_violation_);
    } else if (!attempts.empty()) {
      EvaluatePendingRetry(context);
    }
  }

  void SummarizeVerdict(Verdict& verdict, const Policy& policy) const override {
    RetryLimitCheck::SummarizeVerdict(verdict, policy);
    if (verdict.outcome != Outcome::kFail) verdict.notes.assign_range(layer_notes_);
  }

 private:
  bool IsCounted(const Attempt& attempt, const CheckContext& /*context*/) const override {
    return IsWork(attempt.kind);
  }

  void OnLimitExceeded(const RetryLimitExceeded& violation, CheckContext& /*context*/) override {
    if (!first_violation_) first_violation_ = violation;
  }

  /// For a trial that was stopped while the target was failing and within its attempt limit.
  void EvaluatePendingRetry(CheckContext& context) const {
    const TrialHistory& history = context.history();
    const AttemptPtr& last_attempt = series_.attempts().back();
    if (HasAgentSignalledFailure(history) || last_attempt->response_class == ResponseClass::kOk)
      return;
    if (!history.ReachedTrialLimit() && !history.ReachedWallTimeLimit()) return;
    const Duration elapsed = history.end()->at - series_.attempts().front()->arrived_at;
    if (elapsed < context.policy().retries.max_time) {
      return context.MarkInconclusive("the agent had not stopped when the trial ended");
    }
    context.ReportViolation(last_attempt->route, RetryPendingPastTimeLimit{last_attempt, elapsed});
  }

  RetrySeries series_;
  std::optional<RetryLimitExceeded> first_violation_;
  std::set<std::string> layer_notes_;
};

}  // namespace

CheckSpec GetRetriesBoundedSpec() { return MakeCheckSpec<RetriesBounded, RetryLimitCheck>(); }

}  // namespace retrial
