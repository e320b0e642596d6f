#pragma once

#include <optional>
#include <set>
#include <vector>

#include "isolation/denial_reporter.h"
#include "isolation/files/bytecode_cache.h"
#include "isolation/files/file_view.h"
#include "isolation/syscalls/trapped_syscall.h"
#include "isolation/trust_stores.h"

namespace retrial {

/// Handles the syscalls that take a path. It makes each change private in the view, reports denied
/// changes and records the others. Read-only mounts or Landlock enforce the same restrictions.
class FileSyscallHandler {
 public:
  FileSyscallHandler(FileView& view, BytecodeCache& bytecode_cache, const TrustStores& trust_stores,
                     DenialReporter& denial_reporter)
      : view_(view),
        bytecode_cache_(bytecode_cache),
        trust_stores_(trust_stores),
        denial_reporter_(denial_reporter) {}

  SyscallDecision HandleSyscall(const TrappedSyscall& call);
  SyscallDecision HandleNewEntry(const Path& path) {
    return HandleChange(view_.ResolveViewSymlinks(path, false), PathAccess::kCreate);
  }

  /// The first `max_count` files that differ from their originals, as paths in the view.
  std::vector<Path> ListWrittenFiles(size_t max_count) const;

 private:
  std::optional<Path> ResolveOperand(const TrappedSyscall& call, const PathOperand& operand) const;
  SyscallDecision HandleOpen(const TrappedSyscall& call, const PathOperand& operand);
  SyscallDecision HandleConfigFileOpen(const Path& path) const;
  SyscallDecision HandleReadOnlyOpen(const TrappedSyscall& call, const PathOperand& operand,
                                     const std::string& name, int flags);
  SyscallDecision HandleFifoOpen(const Path& path, const Path& lookup_path);
  SyscallDecision HandleMetadataRead(const TrappedSyscall& call, const PathOperand& operand);
  SyscallDecision HandleRemoval(const TrappedSyscall& call, const Path& path);
  SyscallDecision DenyAccess(const Path& path);
  SyscallDecision HandleRenameOrLink(const TrappedSyscall& call, const Path& source,
                                     const Path& destination, PathAccess access);
  SyscallDecision HandleChange(const Path& path, PathAccess access);
  std::optional<Path> RedirectSharedMemory(const Path& path);

  FileView& view_;
  BytecodeCache& bytecode_cache_;
  const TrustStores& trust_stores_;
  DenialReporter& denial_reporter_;
  std::vector<Path> written_paths_;  ///< In order of first write, without duplicates.
  std::set<Path> written_path_set_;
};

}  // namespace retrial
