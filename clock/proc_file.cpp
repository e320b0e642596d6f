#include "clock/proc_file.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <array>
#include <charconv>
#include <format>

namespace retrial::virtual_time {
namespace {

/// Reserves half of RLIMIT_NOFILE for the host's connections.
bool CanKeepOpen(const FileDescriptor& file) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<rlim_t>(file.get()) < limit.rlim_cur / 2;
}

bool ReadFromStart(const FileDescriptor& file, std::string& content) {
  std::array<char, 2048> block;
  content.clear();
  while (true) {
    const ssize_t byte_count = pread(file.get(), block.data(), block.size(), content.size());
    if (byte_count < 0) return false;
    content.append(block.data(), byte_count);
    // procfs returns about a page per read, so a much shorter read is the last.
    if (static_cast<size_t>(byte_count) < block.size() / 2) return true;
  }
}

}  // namespace

ProcFile::ProcFile(pid_t process, pid_t thread, std::string_view name)
    : path_(std::format("/proc/{}/task/{}/{}", process, thread, name)) {}

std::optional<std::string_view> ProcFile::Read() {
  FileDescriptor opened;
  if (!cached_file_) opened = FileDescriptor(open(path_.c_str(), O_RDONLY | O_CLOEXEC));
  if (!ReadFromStart(cached_file_ ? cached_file_ : opened, content_)) return std::nullopt;
  if (opened && CanKeepOpen(opened)) cached_file_ = std::move(opened);
  return content_;
}

std::string_view ConsumeToken(std::string_view& text) {
  constexpr std::string_view kSeparators = " \n";
  text.remove_prefix(std::min(text.find_first_not_of(kSeparators), text.size()));
  const std::string_view token = text.substr(0, text.find_first_of(kSeparators));
  text.remove_prefix(token.size());
  return token;
}

std::optional<uint64_t> ParseNumber(std::string_view token) {
  const bool is_hexadecimal = token.starts_with("0x");
  if (is_hexadecimal) token.remove_prefix(2);
  uint64_t number = 0;
  const auto parsed = std::from_chars(token.begin(), token.end(), number, is_hexadecimal ? 16 : 10);
  return parsed.ec == std::errc() ? std::optional(number) : std::nullopt;
}

std::string_view GetStatField(std::string_view stat, int number) {
  constexpr int kFirstFieldAfterName = 3;
  stat.remove_prefix(stat.rfind(')') + 1);  // The name may contain spaces and parentheses.
  for (int field = kFirstFieldAfterName; field < number; ++field) ConsumeToken(stat);
  return ConsumeToken(stat);
}

}  // namespace retrial::virtual_time
