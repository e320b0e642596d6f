#include "clock/thread_state.h"

#include <sys/syscall.h>

#include <array>

#include "clock/proc_file.h"

namespace retrial::virtual_time {
namespace {

ThreadState ClassifyByTimeoutPointer(uint64_t pointer) {
  return pointer != 0 ? ThreadState::kTimedWait : ThreadState::kUntimedWait;
}

bool IsFiniteTimeout(uint64_t milliseconds) { return static_cast<int>(milliseconds) >= 0; }

}  // namespace

ThreadState ParseSyscallFile(std::string_view syscall_file) {
  // The file contains "running", or -1 outside a system call, or the call's number and arguments.
  const std::optional<uint64_t> number = ParseNumber(ConsumeToken(syscall_file));
  if (!number) return ThreadState::kBusy;
  std::array<uint64_t, 5> arguments{};
  for (uint64_t& argument : arguments) {
    argument = ParseNumber(ConsumeToken(syscall_file)).value_or(0);
  }

  switch (*number) {
#ifdef SYS_poll  // Newer architectures have only the general forms.
    case SYS_poll:
      return IsFiniteTimeout(arguments[2]) ? ThreadState::kTimedWait : ThreadState::kUntimedWait;
    case SYS_select:
      return ClassifyByTimeoutPointer(arguments[4]);
    case SYS_pause:
      return ThreadState::kUntimedWait;
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
      return IsFiniteTimeout(arguments[3]) ? ThreadState::kTimedEpollWait
                                           : ThreadState::kUntimedWait;
    case SYS_epoll_pwait2:
      return arguments[3] != 0 ? ThreadState::kTimedEpollWait : ThreadState::kUntimedWait;
    case SYS_ppoll:
    case SYS_rt_sigtimedwait:
      return ClassifyByTimeoutPointer(arguments[2]);
#ifdef SYS_futex_waitv
    case SYS_futex_waitv:
#endif
    case SYS_futex:
      return ClassifyByTimeoutPointer(arguments[3]);
    case SYS_pselect6:
    case SYS_mq_timedsend:
    case SYS_mq_timedreceive:
      return ClassifyByTimeoutPointer(arguments[4]);
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
      return ThreadState::kSleeping;
    case SYS_flock:
    case SYS_fcntl:
      return ThreadState::kLockWait;
    case SYS_wait4:
    case SYS_waitid:
    case SYS_rt_sigsuspend:
    case SYS_accept:
    case SYS_accept4:
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendfile:
    case SYS_splice:
    case SYS_tee:
      return ThreadState::kUntimedWait;
    default:
      return ThreadState::kOtherWait;
  }
}

}  // namespace retrial::virtual_time
