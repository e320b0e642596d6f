#pragma once

#include <optional>
#include <span>

#include "isolation/denial_reporter.h"
#include "isolation/syscalls/trapped_syscall.h"

namespace retrial {

/// A system call that changes the priority, affinity, memory placement or limits of a process.
struct ProcessSyscall {
  long number;
  /// If set, argument 0 selects a process (this value), a process group (this value + 1) or a user,
  /// and argument 1 is the id. Otherwise argument 0 is a thread id.
  std::optional<int> process_selector;
};

std::span<const ProcessSyscall> GetProcessSyscalls();

/// Denies a ProcessSyscall whose target is outside the trial. Returns nullopt for other syscalls.
std::optional<SyscallDecision> HandleProcessSyscall(const TrappedSyscall& call,
                                                    DenialReporter& denial_reporter);

}  // namespace retrial
