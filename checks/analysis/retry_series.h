#pragma once

#include "checks/analysis/trial_history.h"

namespace retrial {

/// Whether `attempt` received messages from a queue. Later attempts belong to that delivery, and
/// are not retries of earlier ones.
bool DeliversMessages(const Attempt& attempt);

/// The attempts of a trial's target call, from its first fault until a success or a new delivery.
class RetrySeries {
 public:
  void AddAttempt(const AttemptPtr& attempt, const TrialHistory& history);

  const std::vector<AttemptPtr>& attempts() const { return attempts_; }
  /// The time from each response to the next attempt, for the first twelve retries.
  RetryDelaySeries GetDelays() const;

 private:
  std::vector<AttemptPtr> attempts_;
  bool is_complete_ = false;
};

}  // namespace retrial
