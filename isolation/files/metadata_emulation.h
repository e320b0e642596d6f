#pragma once

#include "isolation/files/file_view.h"
#include "isolation/syscalls/trapped_syscall.h"

namespace retrial {

/// Emulates lstat(), newfstatat() or statx() with the metadata of `real_path`. The output arguments
/// follow the one at `name_index`.
SyscallDecision EmulateStat(const TrappedSyscall& call, int name_index, const Path& real_path);

/// Emulates getdents64() on `directory`, reporting each placeholder with the type of its target.
/// The kernel executes the syscall if the next batch of entries has no placeholder.
SyscallDecision EmulateDirectoryRead(const TrappedSyscall& call, const Path& directory,
                                     const FileView& view);

}  // namespace retrial
