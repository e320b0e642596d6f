#pragma once

#include <vector>

#include "base/process.h"
#include "isolation/files/paths.h"
#include "isolation/syscalls/path_syscalls.h"

namespace retrial {

/// The real directories that a trial uses, with symbolic links resolved.
struct TrialPaths {
  Path working_directory;
  Path home_directory;  ///< Empty if there is none.
  Path temporary_directory;
  Path output_directory;
  Path shared_directory;    ///< Retrial's files.
  Path scratch_directory;   ///< This library's files, inside `shared_directory`.
  Path bytecode_directory;  ///< Writable by every trial, inside `scratch_directory`.
};

/// The file system as one trial's agent sees it: the real files plus the trial's private changes.
class FileView {
 public:
  virtual ~FileView() = default;

  virtual const Path& private_directory() const = 0;

  /// Rewrites the working directory, arguments and environment of `command` to refer to the view.
  virtual void RewriteCommand(Command& command) const = 0;

  /// Runs in the agent's process, before execve().
  virtual void ConfineProcess() const {}

  /// Convert between a real path and the agent's path for the same file.
  virtual Path ToViewPath(const Path& real_path) const { return real_path; }
  virtual Path ToRealPath(const Path& path) const { return path; }

  /// Returns the path at which the supervisor finds the unmodified original of the agent's `path`.
  virtual Path GetOriginalPath(const Path& path) const = 0;

  /// Whether the kernel lets the agent rename or link across directories.
  virtual bool AllowsCrossDirectoryMoves() const { return true; }

  /// Like ResolveSymlinks(), but never leaves the view.
  virtual Path ResolveViewSymlinks(const Path& path, bool should_follow_last) {
    return ResolveSymlinks(path, should_follow_last);
  }

  /// Ensures that `access` to the resolved `path` changes no real file. Returns false if it cannot.
  virtual bool MakePrivate(const Path& path, PathAccess access) = 0;

  /// Whether `path` lies where the view has placeholders: symbolic links to real files that the
  /// agent must see as those files.
  virtual bool MayContainPlaceholders(const Path& /*path*/) const { return false; }
  virtual std::optional<Path> FindPlaceholderTarget(const Path& /*path*/) const {
    return std::nullopt;
  }

  /// Whether `lookup_path`, from TrappedSyscall::GetLookupPath(), resolves to a read-only mount of
  /// the real files. That remains true after MakePrivate() if the lookup starts at a descriptor
  /// that was opened earlier.
  virtual bool ReachesRealMount(const Path& /*lookup_path*/) const { return false; }

  /// Called before the agent opens or examines `directory`, so that later changes relative to its
  /// descriptor are private.
  virtual void PrepareDirectory(const Path& directory) = 0;
};

}  // namespace retrial
