#pragma once

#include "isolation/syscalls/trapped_syscall.h"

namespace retrial {

/// Restricts kill() to the trial's processes on kernels without Landlock signal scoping. A job that
/// kills its previous instance by name or by pid file would otherwise kill the real one.
SyscallDecision HandleKillSyscall(const TrappedSyscall& call);

}  // namespace retrial
