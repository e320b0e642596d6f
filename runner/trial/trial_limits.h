#pragma once

#include <unordered_map>

#include "net/event_loop.h"
#include "runner/audit_context.h"

namespace retrial {

/// Enforces a trial's limits on agent time, real time and attempts.
class TrialLimits {
 public:
  TrialLimits(const AuditContext& context, const Trial& trial, EventLoop& loop);
  ~TrialLimits();

  /// Restarts the time limits at the first injected fault.
  void OnFault();
  /// Excludes a restart delay from the time limits.
  void ExtendDeadlines(Duration agent_time, Duration real_time);
  void OnAttempt(const Attempt& attempt);

  /// Returns the limit that has been reached, if any.
  std::optional<StopReason> GetStopReason() const;
  Duration GetRemainingRealTime() const { return real_deadline_ - GetMonotonicTime(); }

 private:
  /// Both durations are relative to now.
  void SetDeadlines(Duration agent_time, Duration real_time);

  const AuditContext& context_;
  EventLoop& loop_;
  int64_t copy_count_;
  bool has_injected_fault_ = false;
  std::optional<StopReason> stop_reason_;
  EventLoop::TimerId timer_;
  Duration real_deadline_{};
  int64_t remaining_attempt_count_;
  std::unordered_map<CallId, int64_t> consecutive_failure_counts_;
};

}  // namespace retrial
