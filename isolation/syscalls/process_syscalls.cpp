#include "isolation/syscalls/process_syscalls.h"

#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <format>

#include "base/process.h"

namespace retrial {
namespace {

constexpr int kIoPriorityProcessSelector = 1;  // IOPRIO_WHO_PROCESS.

constexpr ProcessSyscall kProcessSyscalls[] = {
    {SYS_setpriority, PRIO_PROCESS},
    {SYS_ioprio_set, kIoPriorityProcessSelector},
    {SYS_sched_setaffinity},
    {SYS_sched_setscheduler},
    {SYS_sched_setparam},
    {SYS_sched_setattr},
    {SYS_prlimit64},
    {SYS_migrate_pages},
    {SYS_move_pages},
};

/// Returns nullopt if the thread does not exist.
std::optional<pid_t> ReadParentId(pid_t thread_id) {
  constexpr std::string_view kField = "\nPPid:";
  const auto status = TryReadFile(std::format("/proc/{}/status", thread_id));
  if (!status || !status->contains(kField)) return std::nullopt;
  return std::stoi(status->substr(status->find(kField) + kField.size()));
}

/// The supervisor is a subreaper, so it is an ancestor of every process in the trial.
bool IsTrialThread(pid_t thread_id) {
  auto ancestor = ReadParentId(thread_id);
  while (ancestor && *ancestor != getpid()) ancestor = ReadParentId(*ancestor);
  return ancestor.has_value();
}

/// The agent has its own session, so no process group spans the trial's boundary.
bool IsTrialProcessGroup(pid_t group_id) {
  return std::ranges::any_of(ListDescendants(), [&](pid_t id) { return getpgid(id) == group_id; });
}

}  // namespace

std::span<const ProcessSyscall> GetProcessSyscalls() { return kProcessSyscalls; }

std::optional<SyscallDecision> HandleProcessSyscall(const TrappedSyscall& call,
                                                    DenialReporter& denial_reporter) {
  const auto* entry = std::ranges::find(kProcessSyscalls, call.number(), &ProcessSyscall::number);
  if (entry == std::ranges::end(kProcessSyscalls)) return std::nullopt;
  const int scope = entry->process_selector ? call.GetIntArgument(0) - *entry->process_selector : 0;
  const pid_t id = call.GetIntArgument(entry->process_selector ? 1 : 0);
  if (scope == 0) {
    if (id == 0 || IsTrialThread(id)) return SyscallDecision::Continue();
    if (!ReadParentId(id)) return SyscallDecision::Fail(ESRCH);
  }
  if (scope == 1 && (id == 0 || IsTrialProcessGroup(id))) return SyscallDecision::Continue();
  denial_reporter.ReportTraffic("a scheduling or limit change to a process outside the trial");
  return SyscallDecision::Fail(EPERM);
}

}  // namespace retrial
