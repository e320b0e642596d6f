#pragma once

#include <string_view>

namespace retrial::virtual_time {

/// A thread's scheduler state and, if it is blocked, the class of its system call.
enum class ThreadState {
  kBusy,            ///< Running, runnable, in uninterruptible sleep, or stopped.
  kUntimedWait,     ///< Blocked until an event, with no timeout argument.
  kTimedWait,       ///< Blocked until an event or a timeout.
  kTimedEpollWait,  ///< A timed epoll wait, which libc never makes internally.
  kSleeping,        ///< In nanosleep or clock_nanosleep.
  kLockWait,        ///< Blocked on a file lock.
  kOtherWait,       ///< Blocked in a call that an external event may complete.
  kUninspectable,   ///< Blocked, and its `syscall` file is unreadable.
  kExited,
};

/// Classifies a blocked thread by the content of its /proc/PID/task/TID/syscall.
ThreadState ParseSyscallFile(std::string_view syscall_file);

}  // namespace retrial::virtual_time
