#include "clock/file_locks.h"

#include <algorithm>
#include <format>

#include "base/files.h"
#include "base/text.h"
#include "clock/proc_file.h"

namespace retrial::virtual_time {
namespace {

/// Whether `thread` has another descriptor that holds a lock on `locked_file`. /proc/locks is
/// unsuitable: it names the process that acquired a lock, which may have passed the descriptor on.
bool HoldsFileLock(pid_t thread, const Path& locked_file) {
  std::error_code error;
  std::filesystem::directory_iterator file(std::format("/proc/{}/fd", thread), error);
  for (; file != std::filesystem::directory_iterator(); file.increment(error)) {
    if (file->path() == locked_file || !std::filesystem::equivalent(*file, locked_file, error)) {
      continue;
    }
    const Path fdinfo_path = std::format("/proc/{}/fdinfo", thread) / file->path().filename();
    if (TryReadFile(fdinfo_path).value_or("").contains("\nlock:")) return true;
  }
  return false;
}

}  // namespace

bool IsLockHeldInTree(pid_t waiter, const std::map<pid_t, pid_t>& live_threads) {
  const std::string syscall_file =
      TryReadFile(std::format("/proc/{}/syscall", waiter)).value_or("");
  std::string_view tokens = syscall_file;
  ConsumeToken(tokens);
  const std::optional<uint64_t> fd = ParseNumber(ConsumeToken(tokens));
  if (!fd) return false;
  const Path locked_file = std::format("/proc/{}/fd/{}", waiter, *fd);
  return std::ranges::any_of(
      live_threads, [&](const auto& entry) { return HoldsFileLock(entry.second, locked_file); });
}

}  // namespace retrial::virtual_time
