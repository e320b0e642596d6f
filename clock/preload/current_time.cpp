// Wrappers of the functions that read the current time.

#include <sys/time.h>

#include "clock/preload/attachment.h"

namespace retrial::preload {

WRAPPER int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const int result = NEXT(clock_gettime)(clock, time);
  if (result == 0 && IsVirtualClock(clock)) *time = ToTimespec(ToNanoseconds(*time) + GetOffset());
  return result;
}

WRAPPER int gettimeofday(timeval* time, void* zone) noexcept {
  const int result = NEXT(gettimeofday)(time, zone);
  timeval* volatile nullable_time = time;  // Declared nonnull, but null is allowed.
  if (result == 0 && nullable_time != nullptr) {
    *time = ToTimeval(ToNanoseconds(*time) + GetOffset());
  }
  return result;
}

WRAPPER time_t time(time_t* output) noexcept {
  // libc uses the coarse clock, on which a sleep of N seconds could appear to last N - 1.
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  if (output != nullptr) *output = now.tv_sec;
  return now.tv_sec;
}

WRAPPER int timespec_get(timespec* time, int base) noexcept {
  if (base != TIME_UTC) return NEXT(timespec_get)(time, base);
  return clock_gettime(CLOCK_REALTIME, time) == 0 ? base : 0;
}

}  // namespace retrial::preload
