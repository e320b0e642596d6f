// The wrapper of syscall(), which Rust's standard library, libstdc++ and libuv use.

#include <linux/futex.h>
#include <sys/timerfd.h>

#include <cstdarg>

#include "clock/preload/file_times.h"
#include "clock/preload/timed_wait.h"

namespace retrial::preload {
namespace {

struct SystemCall {
  long number;
  std::array<long, 6> arguments;

  template <typename Type>
  Type* GetPointerArgument(size_t index) const {
    return reinterpret_cast<Type*>(arguments[index]);
  }

  long Invoke() const {
    const auto& [a, b, c, d, e, f] = arguments;
    return NEXT(syscall)(number, a, b, c, d, e, f);
  }
};

/// The index of the timeout argument in both futex and futex_waitv.
constexpr size_t kFutexTimeoutIndex = 3;

long InvokeWithTimeout(SystemCall call, const timespec* timeout) {
  call.arguments[kFutexTimeoutIndex] = reinterpret_cast<long>(timeout);
  return call.Invoke();
}

long WaitFutexAbsolute(clockid_t clock, const SystemCall& call) {
  return WaitWithErrno(
      clock, call.GetPointerArgument<timespec>(kFutexTimeoutIndex),
      [&](const timespec* real_time) { return InvokeWithTimeout(call, real_time); });
}

long WaitFutexRelative(const SystemCall& call) {
  const timespec* duration = call.GetPointerArgument<timespec>(kFutexTimeoutIndex);
  if (!IsValidTimespec(duration)) return call.Invoke();
  return WaitRelative(GetDeadlineAfter(ToNanoseconds(*duration)), [&](Nanoseconds remaining) {
    const timespec remaining_timeout = ToTimespec(remaining);
    return InvokeWithTimeout(call, &remaining_timeout);
  });
}

long DispatchFutex(const SystemCall& call) {
  const int operation = call.arguments[1];
  switch (operation & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
      return WaitFutexRelative(call);
    case FUTEX_LOCK_PI:
      return WaitFutexAbsolute(CLOCK_REALTIME, call);
    case FUTEX_WAIT_BITSET:
    case FUTEX_WAIT_REQUEUE_PI:
    case FUTEX_LOCK_PI2:
      return WaitFutexAbsolute(operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC,
                               call);
    default:
      return call.Invoke();
  }
}

long DispatchSyscall(const SystemCall& call) {
  const auto& arguments = call.arguments;
  switch (call.number) {
    case SYS_futex:
      return DispatchFutex(call);
#ifdef SYS_futex_waitv
    case SYS_futex_waitv:
      return WaitFutexAbsolute(arguments[4], call);
#endif
    case SYS_clock_gettime: {
      const long result = call.Invoke();
      timespec* time = call.GetPointerArgument<timespec>(1);
      if (result == 0 && IsVirtualClock(arguments[0])) {
        *time = ToTimespec(ToNanoseconds(*time) + GetOffset());
      }
      return result;
    }
    case SYS_nanosleep:
      return nanosleep(call.GetPointerArgument<timespec>(0), call.GetPointerArgument<timespec>(1));
    case SYS_clock_nanosleep:
      return ReturnWithErrno(clock_nanosleep(arguments[0], arguments[1],
                                             call.GetPointerArgument<timespec>(2),
                                             call.GetPointerArgument<timespec>(3)));
    case SYS_timerfd_settime:
      return timerfd_settime(arguments[0], arguments[1], call.GetPointerArgument<itimerspec>(2),
                             call.GetPointerArgument<itimerspec>(3));
    case SYS_statx: {
      const long result = call.Invoke();
      if (result == 0) ShiftFileTimes(*call.GetPointerArgument<struct statx>(4));
      return result;
    }
    case SYS_connect:
    case SYS_accept4:
    case SYS_timerfd_create: {
      const long result = call.Invoke();
      RecordDescriptorChange();
      return result;
    }
    default:
      return call.Invoke();
  }
}

}  // namespace

WRAPPER long syscall(long number, ...) noexcept {
  // Like libc's syscall(), this reads six arguments regardless of how many were passed.
  SystemCall call = {.number = number};
  va_list list;
  va_start(list, number);
  for (long& argument : call.arguments) argument = va_arg(list, long);
  va_end(list);
  return GetSharedClock() == nullptr ? call.Invoke() : DispatchSyscall(call);
}

}  // namespace retrial::preload
