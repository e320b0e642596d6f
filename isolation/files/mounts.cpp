#include "isolation/files/mounts.h"

#include <fcntl.h>
#include <mntent.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include <array>
#include <format>

#include "base/errors.h"

namespace retrial {

std::set<Path> ListMountPoints() {
  FILE* table = setmntent("/proc/self/mounts", "re");
  if (table == nullptr) ThrowErrno("reading the mount table");
  std::set<Path> mount_points;
  while (const mntent* entry = getmntent(table)) mount_points.insert(entry->mnt_dir);
  endmntent(table);
  return mount_points;
}

void MountFileSystem(const char* type, const Path& mount_point, const std::string& options,
                     unsigned long flags) {
  CheckSyscall(mount(type, mount_point.c_str(), type, flags, options.c_str()),
               std::format("mounting {}", type));
}

void BindMount(const Path& source, const Path& mount_point) {
  CheckSyscall(mount(source.c_str(), mount_point.c_str(), nullptr, MS_BIND | MS_REC, nullptr),
               "mounting " + source.string());
}

void MoveMount(const Path& source, const Path& mount_point) {
  CheckSyscall(mount(source.c_str(), mount_point.c_str(), nullptr, MS_MOVE, nullptr),
               "moving a mount to " + mount_point.string());
}

void SetPropagation(const Path& mount_point, unsigned long flags) {
  CheckSyscall(mount(nullptr, mount_point.c_str(), nullptr, flags, nullptr),
               "setting mount propagation");
}

void MakeMountReadOnly(const Path& mount_point) {
  // A struct mount_attr, which glibc declares only from 2.36: set, clear, propagation, namespace.
  const std::array<uint64_t, 4> attributes = {MS_RDONLY, 0, 0, 0};
  CheckSyscall(syscall(SYS_mount_setattr, AT_FDCWD, mount_point.c_str(), AT_RECURSIVE,
                       attributes.data(), sizeof attributes),
               "making mounts read-only");
}

bool IsOnReadOnlyMount(const Path& path) {
  struct statvfs status{};
  return statvfs(path.c_str(), &status) < 0 || (status.f_flag & ST_RDONLY) != 0;
}

void ChangeRoot(const Path& mount_point) {
  // pivot_root() would require unmounting the old tree, which is slow, and overlays still need it.
  std::filesystem::current_path(mount_point);
  MoveMount(".", "/");
  CheckSyscall(chroot("."), "changing the root directory");
}

}  // namespace retrial
