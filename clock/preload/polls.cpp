// Wrappers of waits for descriptors or signals.

#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include "clock/preload/timed_wait.h"

// NOLINTBEGIN(bugprone-reserved-identifier): what _FORTIFY_SOURCE turns poll and ppoll into.
WRAPPER int __poll_chk(pollfd* fds, nfds_t count, int timeout, size_t capacity);
WRAPPER int __ppoll_chk(pollfd* fds, nfds_t count, const timespec* timeout, const sigset_t* mask,
                        size_t capacity);
// NOLINTEND(bugprone-reserved-identifier)

namespace retrial::preload {
namespace {

/// `call` takes a timeout in milliseconds and a signal mask.
template <typename Call>
int PollMilliseconds(int timeout, const sigset_t* mask, Call call) {
  constexpr Nanoseconds kMillisecond = 1'000'000;
  if (timeout <= 0 || GetSharedClock() == nullptr) return call(timeout, mask);
  const SignalSetWithoutWake wakeable_mask(mask);
  return WaitRelative(GetDeadlineAfter(timeout * kMillisecond), [&](Nanoseconds remaining) {
    return call(RoundUp(remaining, kMillisecond) / kMillisecond, wakeable_mask.get());
  });
}

/// `call` takes a timespec and a signal set.
template <typename Call>
int PollTimespec(const timespec* timeout, const sigset_t* set, Call call) {
  if (!IsValidTimespec(timeout) || GetSharedClock() == nullptr) return call(timeout, set);
  const SignalSetWithoutWake wakeable_set(set);
  return WaitRelative(GetDeadlineAfter(ToNanoseconds(*timeout)), [&](Nanoseconds remaining) {
    const timespec duration = ToTimespec(remaining);
    return call(&duration, wakeable_set.get());
  });
}

}  // namespace

WRAPPER int poll(pollfd* fds, nfds_t count, int timeout) {
  return PollMilliseconds(timeout, nullptr, [&](int time_left, const sigset_t*) {
    return NEXT(poll)(fds, count, time_left);
  });
}

WRAPPER int __poll_chk(pollfd* fds, nfds_t count, int timeout, size_t capacity) {
  return PollMilliseconds(timeout, nullptr, [&](int time_left, const sigset_t*) {
    return NEXT(__poll_chk)(fds, count, time_left, capacity);
  });
}

WRAPPER int ppoll(pollfd* fds, nfds_t count, const timespec* timeout, const sigset_t* mask) {
  return PollTimespec(timeout, mask, [&](const timespec* time_left, const sigset_t* wakeable_mask) {
    return NEXT(ppoll)(fds, count, time_left, wakeable_mask);
  });
}

WRAPPER int __ppoll_chk(pollfd* fds, nfds_t count, const timespec* timeout, const sigset_t* mask,
                        size_t capacity) {
  return PollTimespec(timeout, mask, [&](const timespec* time_left, const sigset_t* wakeable_mask) {
    return NEXT(__ppoll_chk)(fds, count, time_left, wakeable_mask, capacity);
  });
}

WRAPPER int select(int count, fd_set* read_fds, fd_set* write_fds, fd_set* except_fds,
                   timeval* timeout) {
  if (timeout == nullptr || timeout->tv_sec < 0 || timeout->tv_usec < 0 ||
      GetSharedClock() == nullptr) {
    return NEXT(select)(count, read_fds, write_fds, except_fds, timeout);
  }
  const Nanoseconds deadline = GetDeadlineAfter(ToNanoseconds(*timeout));
  const int result = WaitRelative(deadline, [&](Nanoseconds remaining) {
    timeval time_left = ToTimeval(RoundUp(remaining, 1000));
    return NEXT(select)(count, read_fds, write_fds, except_fds, &time_left);
  });
  *timeout = ToTimeval(GetTimeUntil(deadline));
  return result;
}

WRAPPER int pselect(int count, fd_set* read_fds, fd_set* write_fds, fd_set* except_fds,
                    const timespec* timeout, const sigset_t* mask) {
  return PollTimespec(timeout, mask, [&](const timespec* time_left, const sigset_t* wakeable_mask) {
    return NEXT(pselect)(count, read_fds, write_fds, except_fds, time_left, wakeable_mask);
  });
}

WRAPPER int epoll_wait(int epoll, epoll_event* events, int capacity, int timeout) {
  return PollMilliseconds(timeout, nullptr, [&](int time_left, const sigset_t*) {
    return NEXT(epoll_wait)(epoll, events, capacity, time_left);
  });
}

WRAPPER int epoll_pwait(int epoll, epoll_event* events, int capacity, int timeout,
                        const sigset_t* mask) {
  return PollMilliseconds(timeout, mask, [&](int time_left, const sigset_t* wakeable_mask) {
    return NEXT(epoll_pwait)(epoll, events, capacity, time_left, wakeable_mask);
  });
}

#if __GLIBC_PREREQ(2, 35)
WRAPPER int epoll_pwait2(int epoll, epoll_event* events, int capacity, const timespec* timeout,
                         const sigset_t* mask) {
  return PollTimespec(timeout, mask, [&](const timespec* time_left, const sigset_t* wakeable_mask) {
    return NEXT(epoll_pwait2)(epoll, events, capacity, time_left, wakeable_mask);
  });
}
#endif

WRAPPER int sigtimedwait(const sigset_t* signals, siginfo_t* info, const timespec* timeout) {
  return PollTimespec(timeout, signals,
                      [&](const timespec* time_left, const sigset_t* filtered_signals) {
                        return NEXT(sigtimedwait)(filtered_signals, info, time_left);
                      });
}

}  // namespace retrial::preload
