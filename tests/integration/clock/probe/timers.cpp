#include <poll.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <csignal>

#include "tests/integration/clock/probe/probe.h"

namespace probe {
namespace {

/// Blocks `signal`, calls `arm`, and waits for `count` deliveries. Returns the last.
siginfo_t WaitForSignal(int signal, const std::function<void()>& arm, int count = 1) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, signal);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  arm();
  siginfo_t info{};
  for (int received_count = 0; received_count < count; ++received_count) {
    sigwaitinfo(&signals, &info);
  }
  return info;
}

bool WaitForAlarm() {
  alarm(10 * kWaitSeconds);
  unsigned previous_seconds = 0;
  WaitForSignal(SIGALRM, [&] { previous_seconds = alarm(kWaitSeconds); });
  return IsWithinTolerance(10 * kWaitSeconds, previous_seconds) && alarm(0) == 0;
}

bool WaitForPeriodicAlarm() {
  constexpr int kTickCount = 4;
  const timeval period = {.tv_sec = kWaitSeconds / kTickCount};
  itimerval setting = {.it_interval = period, .it_value = period};
  WaitForSignal(SIGALRM, [&] { setitimer(ITIMER_REAL, &setting, nullptr); }, kTickCount);
  setting = {};
  getitimer(ITIMER_REAL, &setting);
  return setting.it_interval.tv_sec == period.tv_sec && setting.it_value.tv_sec <= period.tv_sec;
}

bool WaitForPosixTimer(int delivery, int flags) {
  constexpr int kValue = 42;
  sigevent event = {.sigev_value = {kValue}, .sigev_signo = SIGUSR1, .sigev_notify = delivery};
  event._sigev_un._tid = gettid();
  timer_t timer{};
  timer_create(CLOCK_REALTIME, &event, &timer);
  itimerspec setting = {.it_value = flags == 0 ? kWaitTimespec : MakeWaitDeadline(CLOCK_REALTIME)};
  const siginfo_t info = WaitForSignal(SIGUSR1, [&] {
    timer_settime(timer, flags, &setting, nullptr);
    timer_gettime(timer, &setting);
  });
  return info.si_code == SI_TIMER && info.si_value.sival_int == kValue &&
         IsWithinTolerance(kWaitSeconds, setting.it_value.tv_sec);
}

bool SleepPastDeletedTimer() {
  timer_t timer{};
  timer_create(CLOCK_MONOTONIC, nullptr, &timer);
  const itimerspec setting = {.it_value = {.tv_sec = kWaitSeconds / 2}};
  timer_settime(timer, 0, &setting, nullptr);
  return timer_delete(timer) == 0 && sleep(kWaitSeconds) == 0;
}

bool WaitForTimerFd(int flags) {
  const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
  const itimerspec setting = {.it_value =
                                  flags == 0 ? kWaitTimespec : MakeWaitDeadline(CLOCK_MONOTONIC)};
  timerfd_settime(timer, flags, &setting, nullptr);
  sleep(kWaitSeconds / 2);
  pollfd poll_fds = {.fd = timer, .events = POLLIN};
  return poll(&poll_fds, 1, 10 * kWaitMilliseconds) == 1;
}

}  // namespace

ProbeCases GetTimerCases() {
  return {
      {"alarm", WaitForAlarm},
      {"setitimer", WaitForPeriodicAlarm},
      {"timer_settime", [] { return WaitForPosixTimer(SIGEV_SIGNAL, 0); }},
      {"timer_settime_absolute", [] { return WaitForPosixTimer(SIGEV_THREAD_ID, TIMER_ABSTIME); }},
      {"timer_delete", SleepPastDeletedTimer},
      {"timerfd_settime", [] { return WaitForTimerFd(0); }},
      {"timerfd_settime_absolute", [] { return WaitForTimerFd(TFD_TIMER_ABSTIME); }},
  };
}

}  // namespace probe
