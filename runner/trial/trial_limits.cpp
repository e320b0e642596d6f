#include "runner/trial/trial_limits.h"

namespace retrial {
namespace {

// These bound the journal of an agent whose requests succeed in a tight loop.
constexpr int64_t kMaxControlAttemptCount = 100'000;
constexpr int64_t kMaxExtraAttemptCount = 20'000;

}  // namespace

TrialLimits::TrialLimits(const AuditContext& context, const Trial& trial, EventLoop& loop)
    : context_(context),
      loop_(loop),
      copy_count_(trial.copy_count),
      remaining_attempt_count_(kMaxControlAttemptCount) {
  const Policy::TrialLimitsConfig& config = context.policy.trial_limits;
  if (trial.kind == TrialKind::kControl) {
    const auto& timeout = context.job.timeout;
    SetDeadlines(timeout.value_or(config.max_agent_time),
                 context.control_real_time_limit.value_or(timeout.value_or(config.max_real_time)));
    return;
  }
  remaining_attempt_count_ =
      kMaxExtraAttemptCount + 10 * copy_count_ * std::ssize(context.catalog.calls());
  SetDeadlines(2 * context.control_duration + config.max_agent_time,
               2 * copy_count_ * context.control_wall_duration + config.max_real_time);
}

TrialLimits::~TrialLimits() { loop_.CancelTimer(timer_); }

void TrialLimits::SetDeadlines(Duration agent_time, Duration real_time) {
  real_deadline_ = GetMonotonicTime() + real_time;
  loop_.CancelTimer(timer_);
  timer_ = loop_.ScheduleTimer(
      agent_time, [this] { stop_reason_ = stop_reason_.value_or(StopReason::kTimeLimit); });
}

void TrialLimits::OnFault() {
  if (std::exchange(has_injected_fault_, true)) return;
  const Policy::TrialLimitsConfig& config = context_.policy.trial_limits;
  SetDeadlines(context_.control_duration + config.max_agent_time,
               copy_count_ * context_.control_wall_duration + config.max_real_time);
}

void TrialLimits::ExtendDeadlines(Duration agent_time, Duration real_time) {
  SetDeadlines(timer_.deadline - loop_.Now() + agent_time, GetRemainingRealTime() + real_time);
}

void TrialLimits::OnAttempt(const Attempt& attempt) {
  // A success resets the count, so that polling is not limited like retrying.
  int64_t& failure_count = consecutive_failure_counts_[attempt.call];
  failure_count =
      attempt.response_class == ResponseClass::kOk || !IsWork(attempt.kind) ? 0 : failure_count + 1;
  if (--remaining_attempt_count_ <= 0 ||
      failure_count >= context_.policy.trial_limits.max_attempts * copy_count_) {
    stop_reason_ = stop_reason_.value_or(StopReason::kAttemptLimit);
  }
}

std::optional<StopReason> TrialLimits::GetStopReason() const {
  if (!stop_reason_ && GetRemainingRealTime() <= 0s) return StopReason::kWallTimeLimit;
  return stop_reason_;
}

}  // namespace retrial
