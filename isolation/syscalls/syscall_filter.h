#pragma once

#include <string>

#include "base/file_descriptor.h"
#include "isolation/isolation_manager.h"

namespace retrial {

/// The seccomp program that traps an agent's syscalls for its supervisor to handle.
class SyscallFilter {
 public:
  /// `has_project_mounts`: directories in the project are overlaid on first use, which changes
  /// their inode numbers, so lstat() must count as a use.
  SyscallFilter(IsolationLevel level, bool has_project_mounts);

  /// Irreversibly applies the filter to this process and its descendants, and returns the seccomp
  /// notification descriptor. Call DropPrivileges() first.
  FileDescriptor Install() const;

 private:
  std::string program_;
};

/// Disables setuid programs and drops every capability that could undo the isolation. Root keeps
/// its capabilities for file access and for changing user ids.
void DropPrivileges();

}  // namespace retrial
