#include "isolation/files/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/syscall.h>

#include <algorithm>

#include "base/errors.h"
#include "isolation/files/paths.h"

namespace retrial {
namespace {

// The kernel headers at build time may be older than the running kernel.
struct LandlockRuleset {
  uint64_t files = 0;
  uint64_t network = 0;
  uint64_t scopes = 0;
};
constexpr uint64_t kReferRight = 1 << 13;     // Version 2.
constexpr uint64_t kTruncateRight = 1 << 14;  // Version 3.
constexpr uint64_t kSignalScope = 1 << 1;     // Version 6.

constexpr uint64_t kEntryRights =
    LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE | LANDLOCK_ACCESS_FS_MAKE_CHAR |
    LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_SOCK |
    LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_BLOCK | LANDLOCK_ACCESS_FS_MAKE_SYM;

long GrantAccess(const FileDescriptor& ruleset, int file, uint64_t rights) {
  const landlock_path_beneath_attr rule{.allowed_access = rights, .parent_fd = file};
  return syscall(SYS_landlock_add_rule, ruleset.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

}  // namespace

int GetLandlockVersion() {
  const long version =
      syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
  return std::max(0, static_cast<int>(version));
}

void RestrictWrites(std::span<const Path> directories) {
  const int version = GetLandlockVersion();
  const uint64_t file_rights = LANDLOCK_ACCESS_FS_WRITE_FILE | (version >= 3 ? kTruncateRight : 0);
  const LandlockRuleset handled{
      .files = file_rights | kEntryRights | (version >= 2 ? kReferRight : 0),
      .scopes = HasLandlockSignalScope() ? kSignalScope : 0};
  const long result = syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
  const FileDescriptor ruleset(
      static_cast<int>(CheckSyscall(result, "creating a Landlock ruleset")));

  for (const Path& directory : directories) {
    CheckSyscall(GrantAccess(ruleset, OpenPathDescriptor(directory).get(), handled.files),
                 "adding a Landlock rule");
  }
  // Errors are ignored: a device may be missing, and standard output needs no rule if it is a pipe.
  for (const char* name : {"null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts"}) {
    const FileDescriptor device(open((Path("/dev") / name).c_str(), O_PATH | O_CLOEXEC));
    GrantAccess(ruleset, device.get(), file_rights);
  }
  GrantAccess(ruleset, STDOUT_FILENO, file_rights);
  CheckSyscall(syscall(SYS_landlock_restrict_self, ruleset.get(), 0), "enforcing Landlock");
}

}  // namespace retrial
