#pragma once

#include <map>

#include "checks/analysis/trial_history.h"

namespace retrial {

/// A call of the control run that a trial did not complete.
struct IncompleteCall {
  CallId call = 0;
  AttemptPtr last_attempt;  ///< Null if it had no attempt.
};

/// Detects that a job stopped: a write of the control run was never committed, or a read or an
/// inference call got no complete, successful response and had no fallback.
class UnfinishedWork {
 public:
  void AddAttempt(const Attempt& attempt, const TrialHistory& history);
  void AddLateCommit(const LateCommit& commit, const TrialHistory& history);

  /// Returns the first incomplete call that was faulted, or else the first incomplete call.
  std::optional<IncompleteCall> FindIncompleteCall(const TrialHistory& history,
                                                   bool includes_acknowledgements = true) const;

 private:
  bool HasFailedWithoutFallback(const CallHistory& call) const;

  std::map<CallId, int64_t> change_count_by_group_;
  /// The arrival of the last successful request that the control run did not make.
  std::optional<Duration> fallback_read_at_;
  std::optional<Duration> fallback_inference_at_;
};

}  // namespace retrial
