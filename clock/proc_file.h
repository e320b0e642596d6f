#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/file_descriptor.h"

namespace retrial::virtual_time {

/// A file in /proc/PID/task/TID that is read repeatedly. It stays open, which makes a read several
/// times cheaper, unless the process is near its descriptor limit.
class ProcFile {
 public:
  ProcFile(pid_t process, pid_t thread, std::string_view name);

  /// Returns nullopt if the thread no longer exists or access is denied. The result is valid until
  /// the next call.
  std::optional<std::string_view> Read();

 private:
  std::string path_;
  FileDescriptor cached_file_;
  std::string content_;
};

/// Removes the next whitespace-separated token from `text` and returns it.
std::string_view ConsumeToken(std::string_view& text);

/// Parses a decimal number, or a hexadecimal one with the prefix `0x`.
std::optional<uint64_t> ParseNumber(std::string_view token);

/// Returns field `number` of a stat file, numbered as in proc(5). `number` must be at least 3.
std::string_view GetStatField(std::string_view stat, int number);

}  // namespace retrial::virtual_time
