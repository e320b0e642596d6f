#pragma once

#include <span>

#include "checks/analysis/trial_history.h"

namespace retrial {

/// Whether the agent's last run crashed or exited with a non-zero status.
bool ExitedWithError(const TrialHistory& history);

/// The trial's dead-letter files if their count or total size exceeds the control run's, and
/// otherwise none.
std::span<const DeadLetter> GetNewDeadLetters(const TrialHistory& history);

/// How many more messages than in the control run a queue moved to its dead-letter queue.
int64_t CountNewDeadLetteredMessages(const TrialHistory& history);

/// Whether the agent itself sent an alert, wrote a dead letter or exited with an error.
bool HasAgentSignalledFailure(const TrialHistory& history);

}  // namespace retrial
