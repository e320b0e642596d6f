// With EMULATE_LINUX_5_15 set, feature probes report only what Ubuntu 22.04's kernel supports. The
// library then uses only those features, for which a newer kernel behaves identically.

#include <linux/landlock.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstdlib>

// NOLINTBEGIN(bugprone-reserved-identifier): the names that the linker's --wrap uses.
extern "C" long __real_syscall(long number, ...);

extern "C" long __wrap_syscall(long number, long a, long b, long c, long d, long e) {
  constexpr unsigned kNewerFilterFlags = ~0U << 5;
  if (getenv("EMULATE_LINUX_5_15") != nullptr) {
    const bool is_version_query = static_cast<unsigned>(c) == LANDLOCK_CREATE_RULESET_VERSION;
    if (number == SYS_landlock_create_ruleset && is_version_query) return 1;
    if (number == SYS_seccomp && (b & kNewerFilterFlags) != 0) {
      errno = EINVAL;
      return -1;
    }
  }
  return __real_syscall(number, a, b, c, d, e);
}

extern "C" int __real_setxattr(const char*, const char*, const void*, size_t, int);

extern "C" int __wrap_setxattr(const char* path, const char* name, const void* value, size_t size,
                               int flags) {
  struct statfs file_system{};
  statfs(path, &file_system);
  if (getenv("EMULATE_LINUX_5_15") != nullptr && file_system.f_type == TMPFS_MAGIC) return -1;
  return __real_setxattr(path, name, value, size, flags);
}
// NOLINTEND(bugprone-reserved-identifier)
