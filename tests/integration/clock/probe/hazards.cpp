#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>
#include <vector>

#include "clock/shared_clock.h"
#include "tests/integration/clock/probe/probe.h"

namespace probe {
namespace {

/// The timeout far exceeds any delay from CPU starvation, so only a false jump triggers it.
void StartWatchdog() {
  std::thread([] {
    sleep(1000);
    _exit(2);
  }).detach();
}

class Pipe {
 public:
  Pipe() {
    if (pipe(fds_.data()) != 0) _exit(3);
  }
  void WriteByte() const {
    if (write(fds_[1], "", 1) != 1) _exit(3);
  }
  void ReadByte() const {
    char byte = 0;
    if (read(fds_[0], &byte, 1) != 1) _exit(3);
  }

 private:
  std::array<int, 2> fds_{};
};

void BusyWait(std::chrono::microseconds duration) {
  const auto end = std::chrono::steady_clock::now() + duration;
  while (std::chrono::steady_clock::now() < end) continue;
}

/// Threads pass a byte around a ring, with short sleeps and forks. The byte travels against the
/// order of thread IDs, so that one pass over the threads can observe each as blocked.
bool PassTokenAroundRing() {
  constexpr int kThreadCount = 8;
  constexpr int kRoundCount = 500;
  StartWatchdog();
  const std::array<Pipe, kThreadCount> pipes;
  std::vector<std::jthread> threads;
  threads.reserve(kThreadCount);
  for (int index = 0; index < kThreadCount; ++index) {
    threads.emplace_back([&pipes, index] {
      for (int round = 0; round < kRoundCount; ++round) {
        pipes[index].ReadByte();
        const int step = round * kThreadCount + index;
        if (step % 7 == 0) usleep(100 + step % 400);
        if (step % 5 == 0) BusyWait(30us);
        if (step % 199 == 0 && fork() == 0) _exit(0);
        if (step % 199 == 0) wait(nullptr);
        pipes[(index + kThreadCount - 1) % kThreadCount].WriteByte();
      }
    });
  }
  pipes.front().WriteByte();
  threads.clear();
  return true;
}

/// The first and last of many threads alternate. Each is blocked for much of one inspection pass.
bool AlternateTwoThreads() {
  constexpr int kIdleThreadCount = 40;
  constexpr int kRoundCount = 1500;
  StartWatchdog();
  const Pipe request_pipe;
  const Pipe response_pipe;
  for (int index = 0; index < kIdleThreadCount; ++index) std::thread(pause).detach();
  const std::jthread last_thread([&] {
    for (int round = 0; round < kRoundCount; ++round) {
      request_pipe.ReadByte();
      BusyWait(std::chrono::microseconds(round % 200));
      response_pipe.WriteByte();
    }
  });
  for (int round = 0; round < kRoundCount; ++round) {
    request_pipe.WriteByte();
    response_pipe.ReadByte();
    BusyWait(std::chrono::microseconds(round % 170));
  }
  return true;
}

bool RepeatShortSleeps() {
  StartWatchdog();
  for (int round = 0; round < 20; ++round) {
    usleep(2000);
    BusyWait(5ms);
  }
  return true;
}

bool RunBusyLoop() {
  StartWatchdog();
  BusyWait(100ms);
  return true;
}

bool WriteSynchronously() {
  StartWatchdog();
  const int file = open("synced", O_WRONLY | O_CREAT | O_DSYNC, 0600);
  const std::vector<char> block(1 << 18);
  for (int round = 0; round < 20; ++round) {
    if (write(file, block.data(), block.size()) < 0 || fsync(file) != 0) return false;
  }
  return true;
}

/// The syscall file of a stopped process, like that of one in uninterruptible sleep, still shows
/// its last system call.
bool StopChildDuringRead() {
  StartWatchdog();
  const Pipe pipe;
  const pid_t reader = fork();
  if (reader == 0) {
    pipe.ReadByte();
    _exit(0);
  }
  sleep(1);
  kill(reader, SIGSTOP);
  waitpid(reader, nullptr, WUNTRACED);
  pipe.WriteByte();
  usleep(100'000);
  kill(reader, SIGCONT);
  return wait(nullptr) == reader;
}

/// libc's resolver and Go's runtime also wait without calling an interposed function.
bool PollWithoutWrapper() {
  StartWatchdog();
  using Poll = int (*)(pollfd*, nfds_t, int);
  void* libc = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);
  return reinterpret_cast<Poll>(dlsym(libc, "poll"))(nullptr, 0, 200) == 0;
}

bool ArmSigevThreadTimer() {
  StartWatchdog();
  sleep(kWaitSeconds);
  sigevent event = {.sigev_notify = SIGEV_THREAD};
  event.sigev_notify_function = [](sigval) { _exit(0); };
  timer_t timer{};
  timer_create(CLOCK_MONOTONIC, &event, &timer);
  itimerspec setting{};
  clock_gettime(CLOCK_MONOTONIC, &setting.it_value);
  setting.it_value =
      retrial::ToTimespec(retrial::ToNanoseconds(setting.it_value) + retrial::kSecond / 5);
  timer_settime(timer, TIMER_ABSTIME, &setting, nullptr);
  pause();
  return false;
}

}  // namespace

ProbeCases GetHazardCases() {
  return {
      {"PassTokenAroundRing", PassTokenAroundRing}, {"AlternateTwoThreads", AlternateTwoThreads},
      {"RepeatShortSleeps", RepeatShortSleeps},     {"RunBusyLoop", RunBusyLoop},
      {"WriteSynchronously", WriteSynchronously},   {"StopChildDuringRead", StopChildDuringRead},
      {"PollWithoutWrapper", PollWithoutWrapper},   {"ArmSigevThreadTimer", ArmSigevThreadTimer},
  };
}

}  // namespace probe
