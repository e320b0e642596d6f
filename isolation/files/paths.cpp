#include "isolation/files/paths.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>

#include <array>
#include <deque>
#include <format>

#include "base/errors.h"

namespace retrial {

bool IsPathWithin(const Path& path, const Path& directory) {
  const std::string& path_text = path.native();
  const std::string& directory_text = directory.native();
  if (directory_text.empty() || !path_text.starts_with(directory_text)) return false;
  return path_text.size() == directory_text.size() || directory_text.back() == '/' ||
         path_text[directory_text.size()] == '/';
}

Path PrependRoot(const Path& root, const Path& path) {
  return path == "/" ? root : root / path.relative_path();
}

Path StripRoot(const Path& root, const Path& path) {
  if (root == "/") return path;
  return path == root ? "/" : path.native().substr(root.native().size());
}

Path GetDescriptorPath(const FileDescriptor& descriptor) {
  return std::format("/proc/self/fd/{}", descriptor.get());
}

FileDescriptor OpenPathDescriptor(const Path& path) {
  return FileDescriptor(
      CheckSyscall(open(path.c_str(), O_PATH | O_CLOEXEC), "opening " + path.string()));
}

std::optional<struct stat> ReadFileStatus(const Path& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) < 0) return std::nullopt;
  return status;
}

bool IsExistingDirectory(const Path& path) {
  std::error_code ignored_error;
  return std::filesystem::is_directory(path, ignored_error);
}

bool IsKernelPath(const Path& path) {
  if (IsPathWithin(path, "/dev")) return !IsPathWithin(path, "/dev/shm");
  return IsPathWithin(path, "/proc") || IsPathWithin(path, "/sys");
}

Path ResolveSymlinks(const Path& path, bool should_follow_last,
                     const std::function<bool(const Path&)>& should_keep_link) {
  int remaining_link_count = 40;  // The kernel's limit.
  std::deque<Path> remaining_components(path.begin(), path.end());
  while (!remaining_components.empty() && remaining_components.back().empty()) {
    remaining_components.pop_back();
  }
  Path prefix = "/";
  while (!remaining_components.empty()) {
    const Path component = std::move(remaining_components.front());
    remaining_components.pop_front();
    if (component.empty() || component == ".") continue;
    prefix = component == ".." ? prefix.parent_path() : prefix / component;
    if ((remaining_components.empty() && !should_follow_last) || IsPathWithin(prefix, "/proc")) {
      continue;
    }
    std::error_code link_error;
    const Path target = std::filesystem::read_symlink(prefix, link_error);
    if (link_error || (should_keep_link && should_keep_link(target)) ||
        remaining_link_count-- <= 0) {
      continue;
    }
    prefix = prefix.parent_path();
    remaining_components.insert(remaining_components.begin(), target.begin(), target.end());
  }
  return prefix;
}

bool CopyFile(const Path& source_path, const Path& destination_path) {
  std::error_code ignored_error;
  // Opening a FIFO has side effects.
  if (!std::filesystem::is_regular_file(source_path, ignored_error)) return false;
  const FileDescriptor source(open(source_path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (fstat(source.get(), &status) < 0) return false;
  const FileDescriptor copy(
      open(destination_path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!copy) return false;
  const bool is_reflink = ioctl(copy.get(), FICLONE, source.get()) == 0;
  for (off_t remaining_bytes = is_reflink ? 0 : status.st_size; remaining_bytes > 0;) {
    const ssize_t count = sendfile(copy.get(), source.get(), nullptr, remaining_bytes);
    if (count < 0) {
      unlink(destination_path.c_str());
      return false;
    }
    remaining_bytes = count == 0 ? 0 : remaining_bytes - count;
  }
  // The copy has a new owner, who must keep the access that they had to the original.
  const bool was_writable = status.st_uid != geteuid() && IsWritable(source_path);
  fchmod(copy.get(), (status.st_mode & ACCESSPERMS) | S_IRUSR | (was_writable ? S_IWUSR : 0));
  const std::array times = {status.st_atim, status.st_mtim};
  futimens(copy.get(), times.data());
  return true;
}

void CopyDirectoryMetadata(const Path& source_path, const Path& destination_path) {
  const auto status = ReadFileStatus(source_path);
  if (!status) return;
  chmod(destination_path.c_str(), (status->st_mode & ACCESSPERMS) | S_IRWXU);
  const std::array times = {status->st_atim, status->st_mtim};
  utimensat(AT_FDCWD, destination_path.c_str(), times.data(), 0);
}

void CopyTree(const Path& source_path, const Path& destination_path) {
  struct stat status{};
  CheckSyscall(lstat(source_path.c_str(), &status), "reading " + source_path.string());
  if (S_ISDIR(status.st_mode)) {
    std::filesystem::create_directory(destination_path);
    for (const auto& entry : std::filesystem::directory_iterator(source_path)) {
      CopyTree(entry.path(), destination_path / entry.path().filename());
    }
    CopyDirectoryMetadata(source_path, destination_path);
  } else if (S_ISLNK(status.st_mode)) {
    std::filesystem::copy_symlink(source_path, destination_path);
  } else if (S_ISREG(status.st_mode)) {
    if (!CopyFile(source_path, destination_path)) ThrowErrno("copying " + source_path.string());
  } else {
    CheckSyscall(mknod(destination_path.c_str(), status.st_mode, 0),
                 "creating " + destination_path.string());
  }
}

bool ReplaceEntry(const Path& path, const std::function<bool(const Path&)>& create_entry) {
  const Path temporary_path = path.parent_path() / ".retrial-new";
  try {
    if (!create_entry(temporary_path)) return false;
  } catch (const std::system_error&) {
    RemoveTree(temporary_path);
    throw;
  }
  // rename() cannot replace a symbolic link with a directory, but RENAME_EXCHANGE can swap them.
  const unsigned flags = IsExistingDirectory(temporary_path) ? RENAME_EXCHANGE : 0;
  const bool is_replaced =
      renameat2(AT_FDCWD, temporary_path.c_str(), AT_FDCWD, path.c_str(), flags) == 0;
  RemoveTree(temporary_path);
  return is_replaced;
}

}  // namespace retrial
