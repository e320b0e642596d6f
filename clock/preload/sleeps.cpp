// Wrappers of the sleep functions. Calls within glibc cannot be interposed, so each entry point
// needs its own wrapper.

#include <threads.h>

#include "clock/preload/timed_wait.h"

namespace retrial::preload {
namespace {

/// Returns 0 or an error number, and preserves errno.
int SleepUntil(Nanoseconds deadline, timespec* remaining_time) {
  const int saved_errno = errno;
  const int error = GetErrorNumber(WaitRelative(deadline, [](Nanoseconds remaining) {
    const timespec duration = ToTimespec(remaining);
    return remaining == 0 ? 0 : NEXT(nanosleep)(&duration, nullptr);
  }));
  if (error == EINTR && remaining_time != nullptr) {
    *remaining_time = ToTimespec(GetTimeUntil(deadline));
  }
  errno = saved_errno;
  return error;
}

/// A zero-length sleep only yields the CPU, and is forwarded unchanged.
bool IsSkippable(const timespec* time) {
  return GetSharedClock() != nullptr && IsValidTimespec(time) && ToNanoseconds(*time) > 0;
}

}  // namespace

WRAPPER int nanosleep(const timespec* duration, timespec* remaining_time) {
  if (!IsSkippable(duration)) return NEXT(nanosleep)(duration, remaining_time);
  return ReturnWithErrno(SleepUntil(GetDeadlineAfter(ToNanoseconds(*duration)), remaining_time));
}

WRAPPER int clock_nanosleep(clockid_t clock, int flags, const timespec* time,
                            timespec* remaining_time) {
  if (!IsSkippable(time) || !IsVirtualClock(clock)) {
    return NEXT(clock_nanosleep)(clock, flags, time, remaining_time);
  }
  if ((flags & TIMER_ABSTIME) != 0) return SleepUntil(ConvertToDeadline(clock, *time), nullptr);
  return SleepUntil(GetDeadlineAfter(ToNanoseconds(*time)), remaining_time);
}

WRAPPER unsigned sleep(unsigned seconds) {
  timespec duration = {.tv_sec = seconds};
  return nanosleep(&duration, &duration) == 0 ? 0 : duration.tv_sec;
}

WRAPPER int usleep(useconds_t microseconds) {
  const timespec duration = ToTimespec(Nanoseconds{microseconds} * 1000);
  return nanosleep(&duration, nullptr);
}

WRAPPER int thrd_sleep(const timespec* duration, timespec* remaining_time) {
  if (!IsSkippable(duration)) return NEXT(thrd_sleep)(duration, remaining_time);
  return SleepUntil(GetDeadlineAfter(ToNanoseconds(*duration)), remaining_time) == 0 ? 0 : -1;
}

}  // namespace retrial::preload
