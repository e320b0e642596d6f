#pragma once

#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <cerrno>

#include "clock/preload/next_symbol.h"
#include "clock/shared_clock.h"

namespace retrial::preload {

/// Returns null if this process is not attached to a clock. Every wrapper then only forwards its
/// call.
SharedClock* GetSharedClock();

Nanoseconds GetOffset();

/// Makes the host rescan the process tree's descriptors before the next jump.
inline void RecordDescriptorChange() {
  if (SharedClock* clock = GetSharedClock()) ++clock->descriptor_change_count;
}

/// Returns the virtual time on `clock`. Uses the system call, because another preloaded library may
/// interpose clock_gettime.
Nanoseconds Now(clockid_t clock = CLOCK_MONOTONIC);

/// True for real-time and monotonic clocks, and false for CPU-time clocks.
bool IsVirtualClock(clockid_t clock);

inline bool IsValidTimespec(const timespec* time) {
  return time != nullptr && time->tv_sec >= 0 && time->tv_nsec >= 0 && time->tv_nsec < kSecond;
}

using retrial::ToNanoseconds;
inline Nanoseconds ToNanoseconds(const timeval& time) {
  return AddSaturating(ToNanoseconds(timespec{.tv_sec = time.tv_sec}), time.tv_usec * 1000);
}

inline timeval ToTimeval(Nanoseconds time) {
  return {.tv_sec = time / kSecond, .tv_usec = time % kSecond / 1000};
}

/// Converts a timeout to a coarser `unit` without shortening it.
inline Nanoseconds RoundUp(Nanoseconds time, Nanoseconds unit) {
  return AddSaturating(time, unit - 1) / unit * unit;
}

inline Nanoseconds GetDeadlineAfter(Nanoseconds duration) { return AddSaturating(Now(), duration); }
inline Nanoseconds GetTimeUntil(Nanoseconds deadline) {
  return std::max<Nanoseconds>(deadline - Now(), 0);
}

/// Returns the deadline at which the virtual `clock` reaches `absolute_time`.
inline Nanoseconds ConvertToDeadline(clockid_t clock, const timespec& absolute_time) {
  return GetDeadlineAfter(std::max<Nanoseconds>(ToNanoseconds(absolute_time) - Now(clock), 0));
}

/// Converts a virtual time for the kernel. Never returns zero, which would disarm a timer.
inline timespec ToRealTime(const timespec& absolute_time) {
  return ToTimespec(std::max<Nanoseconds>(ToNanoseconds(absolute_time) - GetOffset(), 1));
}

/// Makes a system call for the library itself, and preserves errno. Returns the negated error
/// number on failure.
template <typename... Arguments>
long InvokeSyscall(long number, Arguments... arguments) {
  const int saved_errno = errno;
  long result = NEXT(syscall)(number, arguments...);
  if (result == -1) result = -errno;
  errno = saved_errno;
  return result;
}

/// Claims a free slot, a slot whose owner has exited, or a new slot. Returns null if `table` is
/// full.
template <typename Table>
auto* ClaimSlot(Table& table, pid_t claimant) {
  while (true) {
    for (auto& slot : table.used()) {
      pid_t owner = slot.owner;
      const bool is_vacant = owner == 0 || InvokeSyscall(SYS_kill, owner, 0) == -ESRCH;
      if (is_vacant && slot.owner.compare_exchange_strong(owner, claimant)) return &slot;
    }
    auto* added = table.AppendItem();
    pid_t no_owner = 0;
    if (added == nullptr || added->owner.compare_exchange_strong(no_owner, claimant)) return added;
  }
}

}  // namespace retrial::preload
