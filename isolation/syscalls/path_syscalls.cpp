#include "isolation/syscalls/path_syscalls.h"

#include <sys/syscall.h>

namespace retrial {
namespace {

// Missing from older kernel headers. These numbers are the same on every architecture.
constexpr long kFchmodat2 = 452;
constexpr long kSetxattrat = 463;
constexpr long kRemovexattrat = 466;
constexpr long kFileSetattr = 469;

constexpr PathOperand MakeNoFollowOperand(PathAccess access, int name_index) {
  return {.access = access, .name_index = name_index};
}
constexpr PathOperand MakeNoFollowAtOperand(PathAccess access, int directory_index) {
  return {access, directory_index, directory_index + 1};
}
constexpr PathOperand MakeFollowOperand(PathAccess access) {
  return {.access = access, .name_index = 0, .follows_symlink = true};
}
constexpr PathOperand MakeFollowAtOperand(PathAccess access, int flags_index = kNoArgument) {
  return {.access = access,
          .directory_index = 0,
          .name_index = 1,
          .follows_symlink = true,
          .flags_index = flags_index};
}
constexpr PathOperand kDescriptorOperand{.access = PathAccess::kSetAttributes,
                                         .directory_index = 0};

}  // namespace

std::span<const PathSyscall> GetPathSyscalls() {
  using enum PathAccess;
  static constexpr PathSyscall kPathSyscalls[] = {
      {SYS_openat, MakeFollowAtOperand(kOpen)},
      {SYS_openat2, MakeFollowAtOperand(kOpen)},
      {SYS_truncate, MakeFollowOperand(kWrite)},
      {SYS_mkdirat, MakeNoFollowAtOperand(kCreate, 0)},
      {SYS_mknodat, MakeNoFollowAtOperand(kCreate, 0)},
      {SYS_symlinkat, MakeNoFollowAtOperand(kCreate, 1)},
      {SYS_linkat, MakeNoFollowAtOperand(kMove, 0), MakeNoFollowAtOperand(kCreate, 2)},
      {SYS_unlinkat, MakeNoFollowAtOperand(kRemove, 0)},
      {SYS_renameat, MakeNoFollowAtOperand(kMove, 0), MakeNoFollowAtOperand(kReplace, 2)},
      {SYS_renameat2, MakeNoFollowAtOperand(kMove, 0), MakeNoFollowAtOperand(kReplace, 2)},
      {SYS_fchmod, kDescriptorOperand},
      {SYS_fchown, kDescriptorOperand},
      {SYS_fsetxattr, kDescriptorOperand},
      {SYS_fremovexattr, kDescriptorOperand},
      {SYS_fchmodat, MakeFollowAtOperand(kSetAttributes)},
      {kFchmodat2, MakeFollowAtOperand(kSetAttributes, 3)},
      {SYS_fchownat, MakeFollowAtOperand(kSetAttributes, 4)},
      {SYS_utimensat, MakeFollowAtOperand(kSetAttributes, 3)},
      {kSetxattrat, MakeFollowAtOperand(kSetAttributes, 2)},
      {kRemovexattrat, MakeFollowAtOperand(kSetAttributes, 2)},
      {kFileSetattr, MakeFollowAtOperand(kSetAttributes, 4)},
      {SYS_ioctl, kDescriptorOperand},  // Trapped only for requests that change file attributes.
      {SYS_setxattr, MakeFollowOperand(kSetAttributes)},
      {SYS_removexattr, MakeFollowOperand(kSetAttributes)},
      {SYS_lsetxattr, MakeNoFollowOperand(kSetAttributes, 0)},
      {SYS_lremovexattr, MakeNoFollowOperand(kSetAttributes, 0)},
      {SYS_chdir, MakeFollowOperand(kChangeDirectory)},
      {SYS_readlinkat, MakeNoFollowAtOperand(kReadLink, 0)},
      {SYS_newfstatat, MakeFollowAtOperand(kStat, 3)},
      {SYS_statx, MakeFollowAtOperand(kStat, 2)},
      {SYS_getdents64, {.access = kList, .directory_index = 0}},
#ifdef SYS_open  // Newer architectures have only the syscalls above.
      {SYS_open, MakeFollowOperand(kOpen)},
      {SYS_creat, MakeFollowOperand(kWrite)},
      {SYS_mkdir, MakeNoFollowOperand(kCreate, 0)},
      {SYS_mknod, MakeNoFollowOperand(kCreate, 0)},
      {SYS_symlink, MakeNoFollowOperand(kCreate, 1)},
      {SYS_link, MakeNoFollowOperand(kMove, 0), MakeNoFollowOperand(kCreate, 1)},
      {SYS_unlink, MakeNoFollowOperand(kRemove, 0)},
      {SYS_rmdir, MakeNoFollowOperand(kRemove, 0)},
      {SYS_rename, MakeNoFollowOperand(kMove, 0), MakeNoFollowOperand(kReplace, 1)},
      {SYS_chmod, MakeFollowOperand(kSetAttributes)},
      {SYS_chown, MakeFollowOperand(kSetAttributes)},
      {SYS_lchown, MakeNoFollowOperand(kSetAttributes, 0)},
      {SYS_utime, MakeFollowOperand(kSetAttributes)},
      {SYS_utimes, MakeFollowOperand(kSetAttributes)},
      {SYS_futimesat, MakeFollowAtOperand(kSetAttributes)},
      {SYS_readlink, MakeNoFollowOperand(kReadLink, 0)},
      {SYS_lstat, MakeNoFollowOperand(kStat, 0)},
#endif
  };
  return kPathSyscalls;
}

}  // namespace retrial
