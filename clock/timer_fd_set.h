#pragma once

#include <optional>
#include <span>
#include <vector>

#include "clock/clock_mapping.h"
#include "clock/open_files.h"

namespace retrial::virtual_time {

/// Duplicates of the agent's armed timerfds, held for one jump only. A duplicate that was held
/// longer would keep the timerfd in the agent's epoll set after the agent had closed it.
class TimerFdSet {
 public:
  TimerFdSet(std::span<const ProcessDescriptor> timers, const ClockMapping& clock);

  /// A process whose armed timerfd could not be duplicated. Containers often deny pidfd_getfd.
  std::optional<pid_t> inaccessible_timer_owner() const { return inaccessible_timer_owner_; }
  Nanoseconds GetNextDeadline() const {
    return armed_timers_.empty() ? kNever : armed_timers_.back().deadline;
  }

  /// Rearms each timer with the virtual time that remains, and closes the duplicates.
  void AdvanceTimers(const ClockMapping& clock);

 private:
  struct ArmedTimer {
    FileDescriptor timer;
    Nanoseconds deadline;
    timespec interval;
  };

  /// Latest deadline first, so that no thread wakes before all timers are rearmed.
  std::vector<ArmedTimer> armed_timers_;
  std::optional<pid_t> inaccessible_timer_owner_;
};

}  // namespace retrial::virtual_time
