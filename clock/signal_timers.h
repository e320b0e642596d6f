#pragma once

#include <optional>

#include "clock/clock_mapping.h"
#include "clock/process_tree.h"

namespace retrial::virtual_time {

/// Returns the earliest deadline of the agent's alarms and POSIX timers, or kNever.
Nanoseconds GetNextSignalTimerDeadline(const ClockMapping& clock);

/// Returns a process in `tree` that has an armed timer of kind kKernel.
std::optional<pid_t> FindKernelTimerOwner(const ClockMapping& clock, ProcessTree& tree);

/// Sends the signal of each expired timer whose owner is in `tree`. Returns whether any timer had
/// expired.
bool FireDueTimers(const ClockMapping& clock, ProcessTree& tree);

}  // namespace retrial::virtual_time
