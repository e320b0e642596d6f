#include "isolation/files/overlay_view.h"

#include <sys/mount.h>
#include <sys/xattr.h>

#include <algorithm>
#include <format>

#include "base/errors.h"
#include "isolation/files/copy_plan.h"
#include "isolation/files/mounts.h"

namespace retrial {
namespace {

/// An overlay cannot copy up an entry if it or an ancestor has an unmapped owner or group. lchown()
/// with -1 for both ids triggers a copy-up and changes nothing.
bool FailsCopyUp(const Path& path) {
  return lchown(path.c_str(), -1, -1) < 0 && errno == EOVERFLOW;
}

bool MayBeUnmapped(const struct stat& status) {
  constexpr uid_t kOverflowId = 65534;
  return status.st_uid == kOverflowId || status.st_gid == kOverflowId;
}

bool SupportsUserXattrs(const Path& directory) {
  return setxattr(directory.c_str(), "user.retrial", "", 0, 0) == 0;
}

}  // namespace

OverlayPlan::OverlayPlan(const TrialPaths& paths, bool has_host_root_privileges)
    : is_host_root(has_host_root_privileges), mount_points(ListMountPoints()) {
  if (is_host_root) return;
  std::vector<Path> directories = {paths.working_directory, paths.home_directory};
  for (const auto& [kind, path] : ScanWorkingDirectory(paths)) {
    const auto status = kind == CopyStep::kCreateDirectory ? ReadFileStatus(path) : std::nullopt;
    const bool is_foreign = status && (status->st_uid != geteuid() || status->st_gid != getegid());
    if (is_foreign && IsWritable(path)) directories.push_back(path);
  }
  for (Path directory : directories) {
    while (!directory.empty() && foreign_directories.insert(directory).second) {
      directory = directory.parent_path();
    }
  }
}

OverlayView::OverlayView(const TrialPaths& paths, const OverlayPlan& plan)
    : paths_(paths), plan_(plan), mount_points_(plan.mount_points) {
  EnterReadOnlyRoot();
  // An unprivileged overlay needs user xattrs to remove a real directory. tmpfs supports them from
  // Linux 6.6.
  if (!plan.is_host_root && !SupportsUserXattrs(GetDescriptorPath(staging_directory_)) &&
      SupportsUserXattrs(GetOriginalPath(paths.scratch_directory))) {
    disk_layer_directory_.emplace(GetOriginalPath(paths.scratch_directory));
  }
  // These are mounted eagerly, because a process does not see a new mount on its working directory.
  // std::set orders each directory before its descendants.
  for (const Path& directory :
       std::set{paths.working_directory, paths.home_directory, paths.temporary_directory}) {
    if (directory == paths.working_directory) {
      MakeDirectoryPrivate(directory);
    } else if (!directory.empty()) {
      MakePrivate(directory, PathAccess::kChangeDirectory);
    }
  }
  CreateTrialDirectories();
  for (const auto& [view_path, real_path] : plan.replacement_files) {
    if (!EntryExists(view_path)) continue;
    BindMount(GetOriginalPath(real_path), view_path);
    MakeMountReadOnly(view_path);
    mount_points_.insert(view_path);
  }
}

void OverlayView::EnterReadOnlyRoot() {
  SetPropagation("/", MS_REC | MS_PRIVATE);
  real_root_ = OpenPathDescriptor("/");
  const Path staging_directory = paths_.scratch_directory / "stage";
  std::filesystem::create_directory(staging_directory);
  MountFileSystem("tmpfs", staging_directory);
  staging_directory_ = OpenPathDescriptor(staging_directory);

  const Path root = staging_directory / "root";
  std::filesystem::create_directory(root);
  // Excludes the staging mount from the recursive bind mount.
  SetPropagation(staging_directory, MS_UNBINDABLE);
  BindMount("/", root);
  SetPropagation(staging_directory, MS_PRIVATE);
  MakeMountReadOnly(root);
  MountFileSystem("proc", root / "proc", "", MS_NOSUID | MS_NODEV | MS_NOEXEC);
  BindMount(root / "proc/sys", root / "proc/sys");
  MakeMountReadOnly(root / "proc/sys");
  ChangeRoot(root);
}

/// A job may rename a temporary file into its project, which works only within one mount. If the
/// two are on separate overlays, TMPDIR moves to the project's overlay, provided that the root of
/// that overlay is above the project.
void OverlayView::CreateTrialDirectories() {
  const auto find_overlay_root = [&](Path directory) {
    while (!overlay_roots_.contains(directory) && directory != "/") {
      directory = directory.parent_path();
    }
    return directory;
  };
  const Path overlay_root = find_overlay_root(paths_.working_directory);
  const bool should_relocate = overlay_root != find_overlay_root(paths_.temporary_directory) &&
                               overlay_root != paths_.working_directory;
  if (!should_relocate) MakeDirectoryPrivate(paths_.scratch_directory);
  const Path base = should_relocate ? overlay_root / ".retrial-trial" : paths_.scratch_directory;
  private_directory_ = base / "trial";
  std::filesystem::create_directories(private_directory_);
  if (should_relocate) {
    temporary_directory_ = base / "tmp";
    std::filesystem::create_directory(temporary_directory_);
  }
  BindMount(GetOriginalPath(paths_.bytecode_directory), paths_.bytecode_directory);
  mount_points_.insert(paths_.bytecode_directory);
}

void OverlayView::RewriteCommand(Command& command) const {
  if (!temporary_directory_.empty()) command.environment["TMPDIR"] = temporary_directory_;
}

Path OverlayView::GetOriginalPath(const Path& path) const {
  return GetDescriptorPath(real_root_) / path.relative_path();
}

bool OverlayView::MakePrivate(const Path& path, PathAccess access) try {
  const auto status = ReadFileStatus(path);
  const bool is_directory = status && S_ISDIR(status->st_mode);
  const bool is_in_place =
      status && (access == PathAccess::kWrite || access == PathAccess::kSetAttributes ||
                 access == PathAccess::kChangeDirectory);
  const Path directory = is_in_place && is_directory ? path : path.parent_path();

  // The user's real permissions still apply.
  const Path changed_path = is_in_place ? path : directory;
  if (!CanUserWrite(changed_path)) return !IsOnReadOnlyMount(changed_path);
  // Running processes would not see a new root mount.
  if (directory == "/" && !private_directory_.empty() && IsOnReadOnlyMount(directory)) return false;
  if (access == PathAccess::kChangeDirectory && NeedsSplitting(directory)) return true;

  MakeDirectoryPrivate(directory);
  if (is_directory && split_entries_.contains(path)) DetachSplitDirectory(path, access);
  if (is_directory && access == PathAccess::kMove) MakeDirectoryMovable(path);
  if (!status || is_directory) return true;
  if (IsOnReadOnlyMount(path) && !S_ISLNK(status->st_mode)) return MakeFilePrivate(path);
  const bool keeps_content = is_in_place || access == PathAccess::kMove;
  if (keeps_content && S_ISREG(status->st_mode) && MayBeUnmapped(*status) && FailsCopyUp(path)) {
    return ReplaceEntry(path,
                        [&](const Path& temporary_path) { return CopyFile(path, temporary_path); });
  }
  return true;
} catch (const std::system_error&) {
  return false;  // Some file systems cannot be overlaid.
}

bool OverlayView::ReachesRealMount(const Path& lookup_path) const {
  return IsOnReadOnlyMount(lookup_path);
}

void OverlayView::PrepareDirectory(const Path& directory) {
  if (IsPathWithin(directory, paths_.working_directory) && IsOnReadOnlyMount(directory)) {
    MakePrivate(directory, PathAccess::kChangeDirectory);
  }
}

/// A mount point cannot be removed or renamed, so it becomes a plain directory with the same
/// content.
void OverlayView::DetachSplitDirectory(const Path& directory, PathAccess access) {
  const bool is_removal = access == PathAccess::kRemove || access == PathAccess::kReplace;
  if (access != PathAccess::kMove && !(is_removal && std::filesystem::is_empty(directory))) return;
  if (plan_.mount_points.contains(directory) || NeedsSplitting(directory)) return;
  // Detaching would disconnect the agent's working directory or Retrial's files.
  if (IsPathWithin(paths_.working_directory, directory) ||
      IsPathWithin(paths_.shared_directory, directory)) {
    return;
  }
  const Path copy = directory.parent_path() / ".retrial-detached";
  RemoveTree(copy);
  CopyTree(directory, copy);
  // Unmounts the overlay, then the bind mount.
  while (umount2(directory.c_str(), MNT_DETACH) == 0) continue;
  std::filesystem::rename(copy, directory);
  for (std::set<Path>* paths : {&split_entries_, &overlay_roots_, &mount_points_}) {
    std::erase_if(*paths, [&](const Path& path) { return IsPathWithin(path, directory); });
  }
}

/// The project is writable even on a read-only mount, as it is with CopyView.
bool OverlayView::CanUserWrite(const Path& path) const {
  if (IsWritable(GetOriginalPath(path))) return true;
  return errno == ENOENT || (errno == EROFS && IsPathWithin(path, paths_.working_directory));
}

/// Only host root's overlays can rename a real directory. For other users it is recreated in the
/// upper layer.
void OverlayView::MakeDirectoryMovable(const Path& directory) {
  if (plan_.is_host_root || mount_points_.contains(directory) ||
      !IsExistingDirectory(GetOriginalPath(directory))) {
    return;
  }
  const std::vector<Path> entries = ListDirectoryEntries(directory);
  for (const Path& entry : entries) {
    if (mount_points_.contains(entry) || !MakePrivate(entry, PathAccess::kMove)) return;
  }
  const Path rebuilt = directory.parent_path() / ".retrial-rebuilt";
  std::filesystem::create_directory(rebuilt, directory);
  for (const Path& entry : entries) std::filesystem::rename(entry, rebuilt / entry.filename());
  std::filesystem::rename(rebuilt, directory);
}

/// Mounts the overlay on the highest ancestor that the user may write, so that renames below that
/// ancestor stay within one mount.
void OverlayView::MakeDirectoryPrivate(const Path& directory) {
  if (IsOnReadOnlyMount(directory)) {
    Path overlay_root = directory;
    while (overlay_root != "/" && !mount_points_.contains(overlay_root) &&
           IsWritable(GetOriginalPath(overlay_root.parent_path())) &&
           !NeedsSplitting(overlay_root.parent_path())) {
      overlay_root = overlay_root.parent_path();
    }
    MountOverlay(overlay_root);
  }
  while (!plan_.is_host_root && FailsCopyUp(directory)) {
    Path overlay_root = directory;
    while (FailsCopyUp(overlay_root.parent_path())) overlay_root = overlay_root.parent_path();
    if (overlay_roots_.contains(overlay_root)) return;
    MountOverlay(overlay_root);
  }
}

/// `file` is a mount point. This view's mounts can be unmounted; the host's can only be hidden.
bool OverlayView::MakeFilePrivate(const Path& file) {
  if (!plan_.mount_points.contains(file) && umount2(file.c_str(), MNT_DETACH) == 0) {
    mount_points_.erase(file);
    split_entries_.erase(file);
    return ReplaceEntry(file, [&](const Path& temporary_path) {
      return CopyFile(GetOriginalPath(file), temporary_path);
    });
  }
  const Path copy = AllocateStagingPath();
  if (!CopyFile(file, copy)) return false;
  BindMount(copy, file);
  return true;
}

bool OverlayView::NeedsSplitting(const Path& directory) const {
  const auto next = plan_.mount_points.upper_bound(directory);
  return !plan_.is_host_root && next != plan_.mount_points.end() && IsPathWithin(*next, directory);
}

std::vector<Path> OverlayView::ListChildMounts(const Path& directory) const {
  std::vector<Path> child_mounts;
  for (const Path& mount_point : mount_points_) {
    if (mount_point == directory || !IsPathWithin(mount_point, directory)) continue;
    if (child_mounts.empty() || !IsPathWithin(mount_point, child_mounts.back())) {
      child_mounts.push_back(mount_point);
    }
  }
  return child_mounts;
}

void OverlayView::MountOverlay(const Path& directory) {
  const Path staging_path = AllocateStagingPath();
  std::filesystem::create_directory(staging_path);
  if (NeedsSplitting(directory)) {
    BuildSplitDirectory(directory, staging_path);
  } else {
    BuildOverlay(directory, staging_path);
  }
  if (directory == "/") {
    ChangeRoot(staging_path);
  } else {
    MoveMount(staging_path, directory);
  }
  overlay_roots_.insert(directory);
  mount_points_.insert(directory);
}

void OverlayView::BuildOverlay(const Path& directory, const Path& destination) {
  const Path layer_directory =
      disk_layer_directory_ ? disk_layer_directory_->path() : GetDescriptorPath(staging_directory_);
  const Path upper_directory = layer_directory / AllocateStagingPath().filename();
  const Path work_directory = layer_directory / AllocateStagingPath().filename();
  CreateMatchingDirectory(directory, upper_directory);
  for (const Path& foreign_directory : plan_.foreign_directories) {
    if (foreign_directory != directory && IsPathWithin(foreign_directory, directory)) {
      CreateMatchingDirectory(
          foreign_directory, PrependRoot(upper_directory, StripRoot(directory, foreign_directory)));
    }
  }
  std::filesystem::create_directory(work_directory);
  // Passed by descriptor, because a comma or a colon in a path would terminate the option.
  const FileDescriptor lower = OpenPathDescriptor(GetOriginalPath(directory));
  const FileDescriptor upper = OpenPathDescriptor(upper_directory);
  const FileDescriptor work = OpenPathDescriptor(work_directory);
  MountFileSystem(
      "overlay", destination,
      std::format("lowerdir={},upperdir={},workdir={},{}", GetDescriptorPath(lower).native(),
                  GetDescriptorPath(upper).native(), GetDescriptorPath(work).native(),
                  plan_.is_host_root ? "redirect_dir=on,index=off" : "userxattr"));
  for (const Path& mount_point : ListChildMounts(directory)) {
    const Path staged_path = PrependRoot(destination, StripRoot(directory, mount_point));
    if (EntryExists(mount_point) && EntryExists(staged_path)) BindMount(mount_point, staged_path);
  }
}

/// Recreates one directory level on tmpfs and bind-mounts each entry, so that each can get its own
/// overlay later.
void OverlayView::BuildSplitDirectory(const Path& directory, const Path& destination) {
  MountFileSystem("tmpfs", destination, "mode=0755");
  for (const Path& entry : ListDirectoryEntries(directory)) {
    const Path staged_path = destination / entry.filename();
    const auto status = ReadFileStatus(entry);
    if (!status) continue;
    if (S_ISLNK(status->st_mode) || S_ISFIFO(status->st_mode)) {
      CopyTree(entry, staged_path);  // A bind mount of a FIFO would be the real pipe.
      continue;
    }
    if (S_ISDIR(status->st_mode)) {
      std::filesystem::create_directory(staged_path);
    } else {
      CreateFile(staged_path);
    }
    BindMount(entry, staged_path);
    mount_points_.insert(entry);
    split_entries_.insert(entry);
  }
}

void OverlayView::CreateMatchingDirectory(const Path& directory, const Path& destination) const {
  const auto status = ReadFileStatus(GetOriginalPath(directory));
  if (!status) return;
  std::filesystem::create_directory(destination);
  if (plan_.is_host_root) {
    CheckSyscall(chown(destination.c_str(), status->st_uid, status->st_gid),
                 "copying a directory's owner");
  }
  CheckSyscall(chmod(destination.c_str(), (status->st_mode & ALLPERMS) | S_IRWXU),
               "copying a directory's mode");
}

Path OverlayView::AllocateStagingPath() {
  return GetDescriptorPath(staging_directory_) / std::to_string(++staging_path_count_);
}

}  // namespace retrial
