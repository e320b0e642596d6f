#pragma once

#include <sys/stat.h>

#include <functional>
#include <optional>

#include "base/files.h"

namespace retrial {

/// Whether `path` is `directory` or a descendant of it. The comparison is lexical.
bool IsPathWithin(const Path& path, const Path& directory);

/// Convert between an absolute `path` and the corresponding path under `root`.
Path PrependRoot(const Path& root, const Path& path);
Path StripRoot(const Path& root, const Path& path);

/// Returns /proc/self/fd/N for `descriptor`.
Path GetDescriptorPath(const FileDescriptor& descriptor);
FileDescriptor OpenPathDescriptor(const Path& path);

/// Neither follows a symbolic link in the last component.
std::optional<struct stat> ReadFileStatus(const Path& path);
inline bool EntryExists(const Path& path) { return ReadFileStatus(path).has_value(); }

bool IsExistingDirectory(const Path& path);
inline bool IsWritable(const Path& path) { return access(path.c_str(), W_OK) == 0; }

/// Whether `path` is under /proc, /sys or /dev. /dev/shm holds data and is excluded.
bool IsKernelPath(const Path& path);

/// Resolves dots and symbolic links in the existing part of the absolute `path`. Keeps links for
/// which `should_keep_link` is true, and links under /proc, which depend on the calling process.
Path ResolveSymlinks(const Path& path, bool should_follow_last,
                     const std::function<bool(const Path& target)>& should_keep_link = {});

/// Copies a regular file's content, mode and times to a new file. Returns whether it succeeded.
bool CopyFile(const Path& source_path, const Path& destination_path);

/// Copies a directory's times and mode. The copy stays accessible to its owner.
void CopyDirectoryMetadata(const Path& source_path, const Path& destination_path);

/// Copies a directory tree with its symbolic links, FIFOs, modes and times. Throws on failure.
void CopyTree(const Path& source_path, const Path& destination_path);

/// Calls `create_entry` with a temporary path beside `path`, then atomically replaces `path`.
bool ReplaceEntry(const Path& path,
                  const std::function<bool(const Path& temporary_path)>& create_entry);

}  // namespace retrial
