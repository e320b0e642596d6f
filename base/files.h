#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/file_descriptor.h"

namespace retrial {

using Path = std::filesystem::path;

/// Returns `nullopt` and sets errno if `path` cannot be read. Supports /proc files and pipes.
std::optional<std::string> TryReadFile(const Path& path);
std::string ReadFile(const Path& path);

/// Returns the last `max_bytes` of a regular file, or an empty string for any other `path`.
std::string ReadFileTail(const Path& path, size_t max_bytes);

/// Reads an input file and removes its UTF-8 byte-order mark. Throws a ConfigError if it is
/// unreadable or larger than `max_bytes`.
std::string ReadUserFile(const Path& path, size_t max_bytes);

/// Creates or truncates `path` for writing. Does not follow a symbolic link in the last component.
FileDescriptor CreateFile(const Path& path);
void WriteAll(int fd, std::string_view bytes);
void WriteFile(const Path& path, std::string_view bytes);

/// Removes `path` recursively, including directories without write permission. Ignores errors.
void RemoveTree(const Path& path);

/// A directory with mode 0700. The destructor removes it recursively, except in a forked child.
class TemporaryDirectory {
 public:
  explicit TemporaryDirectory(const Path& parent = std::filesystem::temp_directory_path());
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  const Path& path() const { return path_; }

 private:
  Path path_;
  pid_t owner_pid_;
};

}  // namespace retrial
