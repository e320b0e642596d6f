#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <csetjmp>
#include <csignal>
#include <mutex>
#include <thread>
#include <vector>

#include "clock/shared_clock.h"
#include "tests/integration/clock/probe/probe.h"

namespace probe {
namespace {

bool SleepsFullDuration() {
  const double start = Now();
  return sleep(kWaitSeconds) == 0 && IsWithinTolerance(Now() - start, kWaitSeconds);
}

std::vector<double> ReadAllClocks() {
  std::vector<double> times;
  for (const clockid_t clock : {CLOCK_REALTIME, CLOCK_REALTIME_COARSE, CLOCK_MONOTONIC, CLOCK_TAI,
                                CLOCK_MONOTONIC_COARSE, CLOCK_MONOTONIC_RAW, CLOCK_BOOTTIME}) {
    times.push_back(Now(clock));
  }
  timeval from_gettimeofday{};
  timespec from_timespec_get{};
  timespec from_syscall{};
  gettimeofday(&from_gettimeofday, nullptr);
  timespec_get(&from_timespec_get, TIME_UTC);
  syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &from_syscall);
  for (const time_t seconds :
       {time(nullptr), from_gettimeofday.tv_sec, from_timespec_get.tv_sec, from_syscall.tv_sec}) {
    times.push_back(seconds);
  }
  return times;
}

bool AdvancesAllClocks() {
  const std::vector<double> before = ReadAllClocks();
  sleep(kWaitSeconds);
  const auto has_advanced = [](double then, double now) {
    return IsWithinTolerance(now - then, kWaitSeconds);
  };
  return std::ranges::equal(before, ReadAllClocks(), has_advanced) &&
         Now(CLOCK_PROCESS_CPUTIME_ID) < 10;
}

bool SurvivesSignalReset() {
  const struct sigaction default_action = {};
  for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) {
    signal(number, SIG_DFL);
    sigaction(number, &default_action, nullptr);
  }
  return SleepsFullDuration();
}

bool PreservesSignalMask() {
  sigset_t mask;
  sigfillset(&mask);
  sigprocmask(SIG_SETMASK, &mask, nullptr);
  const bool has_slept = SleepsFullDuration();
  sigset_t pending;
  sigpending(&pending);
  sigprocmask(SIG_SETMASK, nullptr, &mask);
  return has_slept && sigismember(&mask, retrial::kWakeSignal) == 1 && sigisemptyset(&pending) == 1;
}

bool ForwardsWakeSignal() {
  static volatile sig_atomic_t received_count = 0;
  signal(retrial::kWakeSignal, [](int) { received_count = received_count + 1; });
  return SleepsFullDuration() && raise(retrial::kWakeSignal) == 0 && received_count == 1;
}

bool ReturnsEintr() {
  signal(SIGALRM, [](int) {});
  alarm(kWaitSeconds);
  timespec remaining = {.tv_sec = 3 * kWaitSeconds};
  return nanosleep(&remaining, &remaining) == -1 && errno == EINTR &&
         IsWithinTolerance(2 * kWaitSeconds, remaining.tv_sec - 1);
}

bool PreservesErrno() {
  errno = EDOM;
  return SleepsFullDuration() && errno == EDOM;
}

bool SurvivesLongjmp() {
  static sigjmp_buf jump_buffer;
  signal(SIGALRM, [](int) { siglongjmp(jump_buffer, 1); });
  if (sigsetjmp(jump_buffer, 1) == 0) {
    alarm(kWaitSeconds / 4);
    sleep(kWaitSeconds / 2);
    return false;
  }
  return SleepsFullDuration();
}

bool SleepsInSignalHandler() {
  signal(SIGALRM, [](int) { sleep(kWaitSeconds / 4); });
  alarm(kWaitSeconds / 4);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  const double start = Now();
  std::condition_variable().wait_for(lock, std::chrono::seconds(kWaitSeconds),
                                     [] { return false; });
  return IsWithinTolerance(Now() - start, kWaitSeconds);
}

bool ReacquiresContendedMutex() {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  const std::jthread holder([&] {
    const std::lock_guard held(mutex);
    sleep(kWaitSeconds);
  });
  const double start = Now();
  std::condition_variable().wait_for(lock, std::chrono::seconds(kWaitSeconds / 2));
  lock.unlock();
  return IsWithinTolerance(Now() - start, kWaitSeconds);
}

bool CancelsSleepingThread() {
  pthread_t thread{};
  pthread_create(
      &thread, nullptr, [](void*) -> void* { return sleep(kWaitSeconds), nullptr; }, nullptr);
  sleep(kWaitSeconds / 2);
  void* result = nullptr;
  pthread_cancel(thread);
  pthread_join(thread, &result);
  return result == PTHREAD_CANCELED && SleepsFullDuration();
}

bool AcceptsMaxDuration() {
  std::thread([] {
    const timespec max_duration = {.tv_sec = std::numeric_limits<time_t>::max()};
    nanosleep(&max_duration, nullptr);
    _exit(1);
  }).detach();
  return SleepsFullDuration();
}

bool WakesManyThreadsOnTime() {
  constexpr int kThreadCount = 300;
  std::atomic<int> late_count = 0;
  std::vector<std::jthread> threads;
  for (int index = 1; index <= kThreadCount; ++index) {
    threads.emplace_back([&late_count, seconds = index % 5 * kWaitSeconds] {
      const double start = Now();
      sleep(seconds);
      if (!IsWithinTolerance(Now() - start, seconds)) ++late_count;
    });
  }
  threads.clear();
  return late_count == 0;
}

bool IgnoresZombieChild() {
  sleep(1);
  if (fork() == 0) _exit(0);
  const pid_t sleeping_child = fork();
  if (sleeping_child == 0) _exit(SleepsFullDuration() ? 0 : 1);
  sleep(kWaitSeconds / 2);
  int status = 1;
  waitpid(sleeping_child, &status, 0);
  return status == 0;
}

bool SurvivesMainThreadExit() {
  std::thread([] { _exit(SleepsFullDuration() ? 0 : 1); }).detach();
  syscall(SYS_exit, 0);
  return false;
}

/// Whether every variant of stat reports that `path` was modified `age` seconds ago.
bool HasAge(const char* path, double age) {
  struct stat from_stat = {};
  struct stat from_xstat = {};
  struct statx from_statx = {};
  struct statx from_syscall = {};
  stat(path, &from_stat);
  using OldStat = int (*)(int, const char*, struct stat*);
  reinterpret_cast<OldStat>(dlsym(RTLD_DEFAULT, "__xstat"))(0, path, &from_xstat);
  statx(AT_FDCWD, path, 0, STATX_MTIME, &from_statx);
  syscall(SYS_statx, AT_FDCWD, path, 0, STATX_MTIME, &from_syscall);
  const std::array timestamps = {from_stat.st_mtime, from_xstat.st_mtime,
                                 time_t{from_statx.stx_mtime.tv_sec},
                                 time_t{from_syscall.stx_mtime.tv_sec}};
  return std::ranges::all_of(timestamps, [&](time_t timestamp) {
    return IsWithinTolerance(Now(CLOCK_REALTIME) - timestamp, age);
  });
}

bool AdvancesFileAges() {
  close(creat("first", 0600));
  sleep(kWaitSeconds);
  close(creat("second", 0600));
  close(creat("dated", 0600));
  const timeval earlier = {.tv_sec = time(nullptr) - kWaitSeconds / 2};
  utimes("dated", std::array{earlier, earlier}.data());
  if (!HasAge("first", kWaitSeconds) || !HasAge("second", 0) ||
      !HasAge("dated", kWaitSeconds * 0.5))
    return false;
  sleep(kWaitSeconds);
  utimes("first", nullptr);
  return HasAge("first", 0) && HasAge("second", kWaitSeconds) &&
         HasAge("dated", kWaitSeconds * 1.5);
}

}  // namespace

ProbeCases GetLibcSemanticsCases() {
  return {
      {"AdvancesAllClocks", AdvancesAllClocks},
      {"SurvivesSignalReset", SurvivesSignalReset},
      {"PreservesSignalMask", PreservesSignalMask},
      {"ForwardsWakeSignal", ForwardsWakeSignal},
      {"ReturnsEintr", ReturnsEintr},
      {"PreservesErrno", PreservesErrno},
      {"SurvivesLongjmp", SurvivesLongjmp},
      {"SleepsInSignalHandler", SleepsInSignalHandler},
      {"ReacquiresContendedMutex", ReacquiresContendedMutex},
      {"CancelsSleepingThread", CancelsSleepingThread},
      {"AcceptsMaxDuration", AcceptsMaxDuration},
      {"WakesManyThreadsOnTime", WakesManyThreadsOnTime},
      {"IgnoresZombieChild", IgnoresZombieChild},
      {"SurvivesMainThreadExit", SurvivesMainThreadExit},
      {"AdvancesFileAges", AdvancesFileAges},
  };
}

}  // namespace probe
