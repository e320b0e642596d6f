// Wrappers of waits with an absolute timeout. This list must be complete: an unwrapped function
// would pass a virtual time to the kernel, and wait too long by the whole clock offset.

#include <mqueue.h>
#include <pthread.h>
#include <semaphore.h>
#include <threads.h>

#include "clock/preload/timed_wait.h"

namespace retrial::preload {
namespace {

/// A condition variable's clock cannot be queried, but CLOCK_REALTIME and CLOCK_MONOTONIC differ by
/// decades.
clockid_t InferClock(const timespec* absolute_time) {
  constexpr Nanoseconds kYear = kSecond * 3600 * 24 * 365;
  const bool is_realtime =
      IsValidTimespec(absolute_time) && ToNanoseconds(*absolute_time) > Now(CLOCK_REALTIME) - kYear;
  return is_realtime ? CLOCK_REALTIME : CLOCK_MONOTONIC;
}

/// WaitAbsolute() for a `call` that returns a status code of <threads.h>.
template <typename Call>
int WaitWithStatus(const timespec* absolute_time, Call call, EarlyWakePolicy early_wake_policy) {
  const auto to_error = [&](const timespec* real_time) {
    const int status = call(real_time);
    if (status == thrd_timedout) return ETIMEDOUT;
    return status == thrd_success ? 0 : EINVAL;
  };
  const int error = WaitAbsolute(CLOCK_REALTIME, absolute_time, to_error, early_wake_policy);
  if (error == ETIMEDOUT) return thrd_timedout;
  return error == 0 ? thrd_success : thrd_error;
}

}  // namespace

// Retrying a wait on a condition variable could lose a notification, so an early return is reported
// as a spurious wakeup, which every caller must handle.

WRAPPER int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                   const timespec* absolute_time) {
  const auto call = [&](const timespec* real_time) {
    return NEXT(pthread_cond_timedwait)(condition, mutex, real_time);
  };
  return WaitAbsolute(InferClock(absolute_time), absolute_time, call,
                      EarlyWakePolicy::kReportSpuriousWakeUp);
}

WRAPPER int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                   clockid_t clock, const timespec* absolute_time) {
  const auto call = [&](const timespec* real_time) {
    return NEXT(pthread_cond_clockwait)(condition, mutex, clock, real_time);
  };
  return WaitAbsolute(clock, absolute_time, call, EarlyWakePolicy::kReportSpuriousWakeUp);
}

WRAPPER int cnd_timedwait(cnd_t* condition, mtx_t* mutex, const timespec* absolute_time) {
  const auto call = [&](const timespec* real_time) {
    return NEXT(cnd_timedwait)(condition, mutex, real_time);
  };
  return WaitWithStatus(absolute_time, call, EarlyWakePolicy::kReportSpuriousWakeUp);
}

WRAPPER int mtx_timedlock(mtx_t* mutex, const timespec* absolute_time) {
  const auto call = [&](const timespec* real_time) {
    return NEXT(mtx_timedlock)(mutex, real_time);
  };
  return WaitWithStatus(absolute_time, call, EarlyWakePolicy::kRetryWait);
}

WRAPPER int pthread_mutex_timedlock(pthread_mutex_t* mutex,
                                    const timespec* absolute_time) noexcept {
  return WaitAbsolute(CLOCK_REALTIME, absolute_time, [&](const timespec* real_time) {
    return NEXT(pthread_mutex_timedlock)(mutex, real_time);
  });
}

WRAPPER int pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t clock,
                                    const timespec* absolute_time) noexcept {
  return WaitAbsolute(clock, absolute_time, [&](const timespec* real_time) {
    return NEXT(pthread_mutex_clocklock)(mutex, clock, real_time);
  });
}

WRAPPER int pthread_rwlock_timedrdlock(pthread_rwlock_t* lock,
                                       const timespec* absolute_time) noexcept {
  return WaitAbsolute(CLOCK_REALTIME, absolute_time, [&](const timespec* real_time) {
    return NEXT(pthread_rwlock_timedrdlock)(lock, real_time);
  });
}

WRAPPER int pthread_rwlock_timedwrlock(pthread_rwlock_t* lock,
                                       const timespec* absolute_time) noexcept {
  return WaitAbsolute(CLOCK_REALTIME, absolute_time, [&](const timespec* real_time) {
    return NEXT(pthread_rwlock_timedwrlock)(lock, real_time);
  });
}

WRAPPER int pthread_rwlock_clockrdlock(pthread_rwlock_t* lock, clockid_t clock,
                                       const timespec* absolute_time) noexcept {
  return WaitAbsolute(clock, absolute_time, [&](const timespec* real_time) {
    return NEXT(pthread_rwlock_clockrdlock)(lock, clock, real_time);
  });
}

WRAPPER int pthread_rwlock_clockwrlock(pthread_rwlock_t* lock, clockid_t clock,
                                       const timespec* absolute_time) noexcept {
  return WaitAbsolute(clock, absolute_time, [&](const timespec* real_time) {
    return NEXT(pthread_rwlock_clockwrlock)(lock, clock, real_time);
  });
}

WRAPPER int pthread_timedjoin_np(pthread_t thread, void** result, const timespec* absolute_time) {
  return WaitAbsolute(CLOCK_REALTIME, absolute_time, [&](const timespec* real_time) {
    return NEXT(pthread_timedjoin_np)(thread, result, real_time);
  });
}

WRAPPER int pthread_clockjoin_np(pthread_t thread, void** result, clockid_t clock,
                                 const timespec* absolute_time) {
  return WaitAbsolute(clock, absolute_time, [&](const timespec* real_time) {
    return NEXT(pthread_clockjoin_np)(thread, result, clock, real_time);
  });
}

WRAPPER int sem_timedwait(sem_t* semaphore, const timespec* absolute_time) {
  return WaitWithErrno(CLOCK_REALTIME, absolute_time, [&](const timespec* real_time) {
    return NEXT(sem_timedwait)(semaphore, real_time);
  });
}

WRAPPER int sem_clockwait(sem_t* semaphore, clockid_t clock, const timespec* absolute_time) {
  return WaitWithErrno(clock, absolute_time, [&](const timespec* real_time) {
    return NEXT(sem_clockwait)(semaphore, clock, real_time);
  });
}

WRAPPER int mq_timedsend(mqd_t queue, const char* message, size_t size, unsigned priority,
                         const timespec* absolute_time) {
  return WaitWithErrno(CLOCK_REALTIME, absolute_time, [&](const timespec* real_time) {
    return NEXT(mq_timedsend)(queue, message, size, priority, real_time);
  });
}

WRAPPER ssize_t mq_timedreceive(mqd_t queue, char* message, size_t capacity, unsigned* priority,
                                const timespec* absolute_time) {
  return WaitWithErrno(CLOCK_REALTIME, absolute_time, [&](const timespec* real_time) {
    return NEXT(mq_timedreceive)(queue, message, capacity, priority, real_time);
  });
}

}  // namespace retrial::preload
