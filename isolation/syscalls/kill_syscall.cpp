#include "isolation/syscalls/kill_syscall.h"

#include <algorithm>
#include <csignal>

#include "base/process.h"

namespace retrial {

SyscallDecision HandleKillSyscall(const TrappedSyscall& call) {
  constexpr pid_t kCallerProcessGroup = 0;
  constexpr pid_t kAllProcesses = -1;
  const pid_t target = call.GetIntArgument(0);
  if (target == kCallerProcessGroup) return SyscallDecision::Continue();
  if (target == kAllProcesses) return SyscallDecision::Fail(EPERM);
  // The agent has its own session, so no process group spans the trial's boundary.
  const auto is_target = [&](pid_t process_id) {
    return target > 0 ? process_id == target : -getpgid(process_id) == target;
  };
  // One scan can miss an orphan while it is being reparented to the supervisor.
  for (int scan_index = 0; scan_index < 2; ++scan_index) {
    if (std::ranges::any_of(ListDescendants(), is_target)) return SyscallDecision::Continue();
  }
  return SyscallDecision::Fail(kill(target, 0) == 0 ? EPERM : errno);
}

}  // namespace retrial
