#include <dlfcn.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <mqueue.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <threads.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "tests/integration/clock/probe/probe.h"

namespace probe {
namespace {

bool HasFailedWith(long result, int error) { return result == -1 && errno == error; }

/// Calls a function that only programs compiled with _FORTIFY_SOURCE reference.
template <typename... Arguments>
int CallFortified(const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(RTLD_DEFAULT, name))(arguments...);
}

/// As a temporary, its pointer is valid until the end of the full expression.
struct Deadline {
  explicit Deadline(clockid_t clock = CLOCK_REALTIME) : absolute_time(MakeWaitDeadline(clock)) {}
  operator const timespec*() const { return &absolute_time; }
  timespec absolute_time;
};

const sigset_t* GetFullSignalSet() {
  static sigset_t all;
  sigfillset(&all);
  return &all;
}

ProbeCases GetSleepCases() {
  return {
      {"sleep", [] { return sleep(kWaitSeconds) == 0; }},
      {"usleep", [] { return usleep(kWaitSeconds * 1'000'000) == 0; }},
      {"nanosleep", [] { return nanosleep(&kWaitTimespec, nullptr) == 0; }},
      {"thrd_sleep", [] { return thrd_sleep(&kWaitTimespec, nullptr) == 0; }},
      {"clock_nanosleep",
       [] { return clock_nanosleep(CLOCK_BOOTTIME, 0, &kWaitTimespec, {}) == 0; }},
      {"clock_nanosleep_absolute",
       [] { return clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, Deadline(), nullptr) == 0; }},
      {"syscall_nanosleep", [] { return syscall(SYS_nanosleep, &kWaitTimespec, nullptr) == 0; }},
      {"syscall_clock_nanosleep",
       [] {
         const timespec absolute_time = MakeWaitDeadline(CLOCK_MONOTONIC);
         return syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, TIMER_ABSTIME, &absolute_time, 0) ==
                0;
       }},
  };
}

ProbeCases GetPollCases() {
  static epoll_event event;
  static const int epoll = epoll_create1(0);
  return {
      {"poll", [] { return poll(nullptr, 0, kWaitMilliseconds) == 0; }},
      {"__poll_chk",
       [] { return CallFortified("__poll_chk", 0L, 0L, kWaitMilliseconds, 0L) == 0; }},
      {"ppoll", [] { return ppoll(nullptr, 0, &kWaitTimespec, GetFullSignalSet()) == 0; }},
      {"__ppoll_chk",
       [] { return CallFortified("__ppoll_chk", 0L, 0L, &kWaitTimespec, 0L, 0L) == 0; }},
      {"select",
       [] {
         fd_set read_fds;
         FD_ZERO(&read_fds);
         FD_SET(epoll, &read_fds);
         timeval remaining = {.tv_sec = kWaitSeconds};
         const int ready = select(epoll + 1, &read_fds, nullptr, nullptr, &remaining);
         return ready == 0 && !FD_ISSET(epoll, &read_fds) && remaining.tv_sec == 0;
       }},
      {"pselect", [] { return pselect(0, {}, {}, {}, &kWaitTimespec, GetFullSignalSet()) == 0; }},
      {"epoll_wait", [] { return epoll_wait(epoll, &event, 1, kWaitMilliseconds) == 0; }},
      {"epoll_pwait",
       [] { return epoll_pwait(epoll, &event, 1, kWaitMilliseconds, GetFullSignalSet()) == 0; }},
      {"epoll_pwait2", [] { return epoll_pwait2(epoll, &event, 1, &kWaitTimespec, nullptr) == 0; }},
      {"sigtimedwait",
       [] { return HasFailedWith(sigtimedwait(GetFullSignalSet(), {}, &kWaitTimespec), EAGAIN); }},
  };
}

pthread_mutex_t* MakeLockedMutex() {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&mutex);
  return &mutex;
}

pthread_rwlock_t* MakeWriteLockedRwlock() {
  static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
  std::thread([] { pthread_rwlock_wrlock(&lock); }).join();
  return &lock;
}

pthread_t StartPausedThread() {
  pthread_t thread{};
  pthread_create(&thread, nullptr, [](void*) -> void* { return pause(), nullptr; }, nullptr);
  return thread;
}

pthread_cond_t* MakeCondition(clockid_t clock) {
  static pthread_cond_t condition;
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
  pthread_condattr_setclock(&attributes, clock);
  pthread_cond_init(&condition, &attributes);
  return &condition;
}

/// Calls that return ETIMEDOUT.
ProbeCases GetLockCases() {
  constexpr clockid_t kSteady = CLOCK_MONOTONIC;
  const std::map<std::string, int (*)()> calls = {
      {"pthread_cond_timedwait",
       [] {
         return pthread_cond_timedwait(MakeCondition(CLOCK_REALTIME), MakeLockedMutex(),
                                       Deadline());
       }},
      {"pthread_cond_timedwait_monotonic",
       [] {
         return pthread_cond_timedwait(MakeCondition(kSteady), MakeLockedMutex(),
                                       Deadline(kSteady));
       }},
      {"pthread_cond_clockwait",
       [] {
         return pthread_cond_clockwait(MakeCondition(kSteady), MakeLockedMutex(), kSteady,
                                       Deadline(kSteady));
       }},
      {"pthread_mutex_timedlock",
       [] { return pthread_mutex_timedlock(MakeLockedMutex(), Deadline()); }},
      {"pthread_mutex_clocklock",
       [] { return pthread_mutex_clocklock(MakeLockedMutex(), kSteady, Deadline(kSteady)); }},
      {"pthread_rwlock_timedrdlock",
       [] { return pthread_rwlock_timedrdlock(MakeWriteLockedRwlock(), Deadline()); }},
      {"pthread_rwlock_timedwrlock",
       [] { return pthread_rwlock_timedwrlock(MakeWriteLockedRwlock(), Deadline()); }},
      {"pthread_rwlock_clockrdlock",
       [] {
         return pthread_rwlock_clockrdlock(MakeWriteLockedRwlock(), kSteady, Deadline(kSteady));
       }},
      {"pthread_rwlock_clockwrlock",
       [] {
         return pthread_rwlock_clockwrlock(MakeWriteLockedRwlock(), kSteady, Deadline(kSteady));
       }},
      {"pthread_timedjoin_np",
       [] { return pthread_timedjoin_np(StartPausedThread(), {}, Deadline()); }},
      {"pthread_clockjoin_np",
       [] {
         return pthread_clockjoin_np(StartPausedThread(), nullptr, kSteady, Deadline(kSteady));
       }},
  };
  ProbeCases cases;
  for (const auto& [name, call] : calls) {
    cases[name] = [wait = call] { return wait() == ETIMEDOUT; };
  }
  return cases;
}

sem_t* MakeEmptySemaphore() {
  static sem_t semaphore;
  sem_init(&semaphore, 0, 0);
  return &semaphore;
}

mtx_t* MakeLockedC11Mutex() {
  static mtx_t mutex;
  mtx_init(&mutex, mtx_timed);
  mtx_lock(&mutex);
  return &mutex;
}

mqd_t MakeSingleSlotQueue() {
  const std::string name = "/clock-probe-" + std::to_string(getpid());
  mq_attr attributes = {.mq_maxmsg = 1, .mq_msgsize = 1};
  const mqd_t queue = mq_open(name.c_str(), O_RDWR | O_CREAT, 0600, &attributes);
  mq_unlink(name.c_str());
  return queue;
}

ProbeCases GetOtherWaitCases() {
  static uint32_t futex_word = 0;
  static char message = 0;
  static cnd_t condition;
  return {
      {"sem_timedwait",
       [] { return HasFailedWith(sem_timedwait(MakeEmptySemaphore(), Deadline()), ETIMEDOUT); }},
      {"sem_clockwait",
       [] {
         const Deadline deadline(CLOCK_MONOTONIC);
         return HasFailedWith(sem_clockwait(MakeEmptySemaphore(), CLOCK_MONOTONIC, deadline),
                              ETIMEDOUT);
       }},
      {"mtx_timedlock",
       [] { return mtx_timedlock(MakeLockedC11Mutex(), Deadline()) == thrd_timedout; }},
      {"cnd_timedwait",
       [] {
         cnd_init(&condition);
         return cnd_timedwait(&condition, MakeLockedC11Mutex(), Deadline()) == thrd_timedout;
       }},
      {"mq_timedreceive",
       [] {
         return HasFailedWith(mq_timedreceive(MakeSingleSlotQueue(), &message, 1, {}, Deadline()),
                              ETIMEDOUT);
       }},
      {"mq_timedsend",
       [] {
         const mqd_t queue = MakeSingleSlotQueue();
         mq_send(queue, &message, 1, 0);
         return HasFailedWith(mq_timedsend(queue, &message, 1, 0, Deadline()), ETIMEDOUT);
       }},
      {"futex",
       [] {
         return HasFailedWith(syscall(SYS_futex, &futex_word, FUTEX_WAIT, 0, &kWaitTimespec),
                              ETIMEDOUT);
       }},
      {"futex_absolute",
       [] {
         const timespec absolute_time = MakeWaitDeadline(CLOCK_MONOTONIC);
         return HasFailedWith(
             syscall(SYS_futex, &futex_word, FUTEX_WAIT_BITSET, 0, &absolute_time, 0, ~0),
             ETIMEDOUT);
       }},
  };
}

int SetSocketTimeouts(int fd) {
  const timeval timeout = {.tv_sec = kWaitSeconds};
  setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  return fd;
}

/// Returns a socket whose receive buffer is empty and whose send buffer is full.
int MakeBlockedSocket() {
  std::array<int, 2> fds{};
  socketpair(AF_UNIX, SOCK_STREAM, 0, fds.data());
  const std::array<char, 4096> filler{};
  while (send(fds[0], filler.data(), filler.size(), MSG_DONTWAIT) > 0) continue;
  return SetSocketTimeouts(fds[0]);
}

int MakeIdleListener() {
  const int listener = socket(AF_UNIX, SOCK_STREAM, 0);
  const sockaddr autobind_address = {.sa_family = AF_UNIX};
  if (bind(listener, &autobind_address, sizeof autobind_address.sa_family) != 0) return -1;
  listen(listener, 1);
  return SetSocketTimeouts(listener);
}

/// Calls that fail with EAGAIN.
ProbeCases GetSocketTimeoutCases() {
  static char byte = 0;
  static iovec buffer = {.iov_base = &byte, .iov_len = 1};
  static msghdr message = {.msg_iov = &buffer, .msg_iovlen = 1};
  const std::map<std::string, std::function<long(int)>> calls = {
      {"read", [](int fd) { return read(fd, &byte, 1); }},
      {"__read_chk", [](int fd) { return CallFortified("__read_chk", fd, &byte, 1L, 1L); }},
      {"readv", [](int fd) { return readv(fd, &buffer, 1); }},
      {"recv", [](int fd) { return recv(fd, &byte, 1, 0); }},
      {"__recv_chk", [](int fd) { return CallFortified("__recv_chk", fd, &byte, 1L, 1L, 0); }},
      {"recvfrom", [](int fd) { return recvfrom(fd, &byte, 1, 0, nullptr, nullptr); }},
      {"__recvfrom_chk",
       [](int fd) { return CallFortified("__recvfrom_chk", fd, &byte, 1L, 1L, 0, 0L, 0L); }},
      {"recvmsg", [](int fd) { return recvmsg(fd, &message, 0); }},
      {"write", [](int fd) { return write(fd, &byte, 1); }},
      {"writev", [](int fd) { return writev(fd, &buffer, 1); }},
      {"send", [](int fd) { return send(fd, &byte, 1, 0); }},
      {"sendto", [](int fd) { return sendto(fd, &byte, 1, 0, nullptr, 0); }},
      {"sendmsg", [](int fd) { return sendmsg(fd, &message, 0); }},
      {"accept", [](int) { return accept(MakeIdleListener(), nullptr, nullptr); }},
      {"accept4", [](int) { return accept4(MakeIdleListener(), nullptr, nullptr, 0); }},
  };
  ProbeCases cases;
  for (const auto& [name, call] : calls) {
    cases[name] = [transfer = call] {
      return HasFailedWith(transfer(MakeBlockedSocket()), EAGAIN);
    };
  }
  return cases;
}

}  // namespace

ProbeCases GetWaitCases() {
  ProbeCases cases;
  for (const auto get_cases :
       {GetSleepCases, GetPollCases, GetLockCases, GetOtherWaitCases, GetSocketTimeoutCases}) {
    cases.merge(get_cases());
  }
  return cases;
}

}  // namespace probe
