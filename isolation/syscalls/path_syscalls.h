#pragma once

#include <optional>
#include <span>

namespace retrial {

/// What a syscall does to a path.
enum class PathAccess {
  kOpen,             ///< Reads, writes or creates, depending on its flags.
  kWrite,            ///< Changes a file's content.
  kSetAttributes,    ///< Changes the mode, owner, times or extended attributes.
  kCreate,           ///< Creates an entry that must not exist.
  kRemove,           ///< Removes an entry.
  kMove,             ///< Renames an entry, or is the source of a hard link.
  kReplace,          ///< Creates or overwrites an entry.
  kChangeDirectory,  ///< Makes it the working directory.
  kReadLink,         ///< Reads the target of a symbolic link.
  kStat,             ///< Reads metadata without following a symbolic link.
  kList,             ///< Reads directory entries.
};

constexpr int kNoArgument = -1;

/// The indexes of the syscall arguments that specify one path.
struct PathOperand {
  PathAccess access;
  int directory_index = kNoArgument;  ///< The base directory descriptor; AT_FDCWD if absent.
  int name_index = kNoArgument;       ///< If absent, the operand is the descriptor itself.
  bool follows_symlink = false;       ///< Applies to the last path component.
  int flags_index = kNoArgument;      ///< That argument may contain AT_SYMLINK_NOFOLLOW.
};

struct PathSyscall {
  long number;
  PathOperand first;
  std::optional<PathOperand> second;
};

/// The trapped syscalls that take a path. For open and readlink, the flags or the buffer are the
/// argument at `name_index + 1`.
std::span<const PathSyscall> GetPathSyscalls();

}  // namespace retrial
