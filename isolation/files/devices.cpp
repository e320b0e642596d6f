#include "isolation/files/devices.h"

#include <fcntl.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>
#include <format>

#include "base/process.h"
#include "isolation/files/copy_plan.h"

namespace retrial {
namespace {

// From the kernel's Documentation/admin-guide/devices.txt.
constexpr unsigned kPseudoterminalMajor = 136;
/// Virtual consoles and serial ports; USB modems; USB serial; low-density serial; hypervisors.
constexpr std::array kTerminalMajors = {4U, 166U, 188U, 204U, 229U};

/// Whether a process in the trial holds the master side of /dev/pts/`index`.
bool IsTrialPseudoterminal(unsigned index) {
  const std::string field = std::format("\ntty-index:\t{}\n", index);
  const auto is_master = [&](const Path& fdinfo) {
    return TryReadFile(fdinfo).value_or("").contains(field);
  };
  return std::ranges::any_of(ListDescendants(), [&](pid_t process_id) {
    return std::ranges::any_of(ListDirectoryEntries(std::format("/proc/{}/fdinfo", process_id)),
                               is_master);
  });
}

}  // namespace

bool IsProtectedDevice(const struct stat& status, int open_flags) {
  if (S_ISBLK(status.st_mode)) return (open_flags & O_ACCMODE) != O_RDONLY;
  if (!S_ISCHR(status.st_mode)) return false;
  const dev_t device = status.st_rdev;
  if (major(device) == kPseudoterminalMajor) return !IsTrialPseudoterminal(minor(device));
  const dev_t console = makedev(5, 1);
  return device == console || std::ranges::contains(kTerminalMajors, major(device));
}

}  // namespace retrial
