#include "clock/open_files.h"

#include <dirent.h>
#include <sys/stat.h>

#include <array>
#include <format>
#include <memory>

#include "clock/proc_file.h"

namespace retrial::virtual_time {
namespace {

std::string GetFdDirectory(pid_t thread) { return std::format("/proc/{}/fd", thread); }

struct DirectoryCloser {
  void operator()(DIR* directory) const { closedir(directory); }
};

}  // namespace

void OpenFiles::AddFilesOfProcess(pid_t process, pid_t thread) {
  constexpr std::string_view kSocketPrefix = "socket:[";
  const std::unique_ptr<DIR, DirectoryCloser> directory(opendir(GetFdDirectory(thread).c_str()));
  if (!directory) return;
  while (const dirent* entry = readdir(directory.get())) {
    const std::optional<uint64_t> fd = ParseNumber(entry->d_name);
    if (!fd) continue;
    std::array<char, 32> text;
    const ssize_t size =
        readlinkat(dirfd(directory.get()), entry->d_name, text.data(), text.size());
    const std::string_view target(text.data(), std::max<ssize_t>(size, 0));
    const ProcessDescriptor descriptor = {
        .process = process, .thread = thread, .fd = static_cast<int>(*fd)};
    if (target == "anon_inode:[timerfd]") timers.push_back(descriptor);
    if (target.starts_with(kSocketPrefix)) {
      sockets.emplace(ParseNumber(target.substr(kSocketPrefix.size())).value_or(0), descriptor);
    }
  }
}

size_t CountOpenFiles(pid_t thread) {
  struct stat status = {};
  stat(GetFdDirectory(thread).c_str(), &status);
  return status.st_size;
}

}  // namespace retrial::virtual_time
