#pragma once

#include <csignal>

#include "clock/preload/attachment.h"

namespace retrial::preload {

/// Installs the handler of kWakeSignal, and clears a deadline that was published before exec.
void InstallWakeHandler(SharedClock& clock);

/// Publishes the calling thread's deadline for the duration of one wrapped call.
///
/// The wrapped call gets the remaining time as its timeout, so it returns by itself unless the
/// clock jumps. After a jump, the host sends kWakeSignal to the thread when its deadline is due. No
/// cleanup is needed if the program leaves the call by longjmp or thread cancellation.
class TimedWait {
 public:
  enum class Outcome {
    kUninterrupted,
    kWoken,
    kSuperseded,  ///< A signal handler started another timed wait during this one.
  };

  explicit TimedWait(Nanoseconds deadline);

  /// Copies `absolute_time` to thread-local storage that the handler of kWakeSignal zeroes, so that
  /// even a call that glibc restarts after EINTR times out.
  static timespec* StoreAbsoluteTimeout(const timespec& absolute_time);

  /// No kWakeSignal for this wait arrives after this returns. Preserves errno.
  Outcome Finish();

 private:
  WaitSlot* slot_ = nullptr;
  uint64_t sequence_number_ = 0;
  bool was_wake_signal_blocked_ = false;
};

/// A copy of a signal set without kWakeSignal. get() returns null if `set` was null.
class SignalSetWithoutWake {
 public:
  explicit SignalSetWithoutWake(const sigset_t* set);
  const sigset_t* get() const { return is_present_ ? &set_ : nullptr; }

 private:
  sigset_t set_;
  bool is_present_;
};

inline int GetErrorNumber(long result) { return result < 0 ? errno : 0; }

/// Converts an error number to the libc convention: returns 0, or sets errno and returns -1.
inline int ReturnWithErrno(int error) {
  if (error == 0) return 0;
  errno = error;
  return -1;
}

/// Runs a `call` that takes a relative timeout and fails with EINTR when signalled. After
/// kWakeSignal it is repeated with a zero timeout, so that it returns its own timeout result.
template <typename Call>
auto WaitRelative(Nanoseconds deadline, Call call) {
  const int saved_errno = errno;
  while (true) {
    const Nanoseconds remaining = GetTimeUntil(deadline);
    if (remaining == 0) return call(remaining);
    TimedWait wait(deadline);
    const auto result = call(remaining);
    if (wait.Finish() != TimedWait::Outcome::kWoken || GetErrorNumber(result) != EINTR) {
      return result;
    }
    errno = saved_errno;
  }
}

/// How to handle a wait that was interrupted before its deadline.
enum class EarlyWakePolicy { kRetryWait, kReportSpuriousWakeUp };

/// Runs a call that takes an absolute timeout on `clock` and returns an error number.
template <typename Call>
int WaitAbsolute(clockid_t clock, const timespec* absolute_time, Call call,
                 EarlyWakePolicy early_wake_policy = EarlyWakePolicy::kRetryWait) {
  if (GetSharedClock() == nullptr || !IsValidTimespec(absolute_time) || !IsVirtualClock(clock)) {
    return call(absolute_time);
  }
  const Nanoseconds deadline = ConvertToDeadline(clock, *absolute_time);
  while (true) {
    TimedWait wait(deadline);
    const int error = call(TimedWait::StoreAbsoluteTimeout(ToRealTime(*absolute_time)));
    const TimedWait::Outcome outcome = wait.Finish();
    const bool was_interrupted =
        (error == EINTR && outcome == TimedWait::Outcome::kWoken) ||
        (error == ETIMEDOUT && outcome != TimedWait::Outcome::kUninterrupted);
    if (!was_interrupted) return error;
    if (GetTimeUntil(deadline) == 0) return ETIMEDOUT;
    if (early_wake_policy == EarlyWakePolicy::kReportSpuriousWakeUp) return 0;
  }
}

/// WaitAbsolute() for a `call` that reports errors through errno.
template <typename Call>
auto WaitWithErrno(clockid_t clock, const timespec* absolute_time, Call call) {
  decltype(call(absolute_time)) result = -1;
  const int error = WaitAbsolute(clock, absolute_time, [&](const timespec* real_time) {
    result = call(real_time);
    return GetErrorNumber(result);
  });
  return error == 0 ? result : ReturnWithErrno(error);
}

}  // namespace retrial::preload
