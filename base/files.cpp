#include "base/files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <format>

#include "base/errors.h"

namespace retrial {
namespace {

/// Stops reading once the content exceeds `max_bytes`.
std::optional<std::string> ReadFileWithLimit(const Path& path, size_t max_bytes) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string content;
  std::array<char, 65536> block;
  while (content.size() <= max_bytes) {
    const ssize_t byte_count = TEMP_FAILURE_RETRY(read(file.get(), block.data(), block.size()));
    if (byte_count < 0) return std::nullopt;
    if (byte_count == 0) break;
    content.append(block.data(), byte_count);
  }
  return content;
}

void AddOwnerPermissions(const Path& directory) {
  namespace fs = std::filesystem;
  std::error_code ignored_error;
  fs::permissions(directory, fs::perms::owner_all, fs::perm_options::add, ignored_error);
  for (const auto& entry : fs::directory_iterator(directory, ignored_error)) {
    if (!entry.is_symlink(ignored_error) && entry.is_directory(ignored_error)) {
      AddOwnerPermissions(entry.path());
    }
  }
}

}  // namespace

std::optional<std::string> TryReadFile(const Path& path) {
  return ReadFileWithLimit(path, SIZE_MAX);
}

std::string ReadFile(const Path& path) {
  auto content = TryReadFile(path);
  if (!content) ThrowErrno("reading " + path.string());
  return std::move(*content);
}

std::string ReadFileTail(const Path& path, size_t max_bytes) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct stat status{};
  if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return "";
  std::string bytes(std::min<size_t>(max_bytes, status.st_size), '\0');
  const ssize_t byte_count =
      pread(file.get(), bytes.data(), bytes.size(), status.st_size - bytes.size());
  bytes.resize(std::max<ssize_t>(byte_count, 0));
  return bytes;
}

std::string ReadUserFile(const Path& path, size_t max_bytes) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  auto content = ReadFileWithLimit(path, max_bytes);
  if (!content) {
    const std::string cause = std::strerror(errno);
    throw ConfigError({.file = path}, "cannot read this file: " + cause, "check the path");
  }
  if (content->size() > max_bytes) {
    throw ConfigError({.file = path}, std::format("the file is over {} MiB", max_bytes >> 20),
                      "split it, or check that it is the file you meant");
  }
  if (content->starts_with(kByteOrderMark)) content->erase(0, kByteOrderMark.size());
  return std::move(*content);
}

FileDescriptor CreateFile(const Path& path) {
  const int fd = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
  return FileDescriptor(CheckSyscall(fd, "creating " + path.string()));
}

void WriteAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t byte_count = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (byte_count < 0) ThrowErrno("writing a file");
    bytes.remove_prefix(byte_count);
  }
}

void WriteFile(const Path& path, std::string_view bytes) {
  WriteAll(CreateFile(path).get(), bytes);
}

void RemoveTree(const Path& path) {
  std::error_code error;
  std::filesystem::remove_all(path, error);
  if (!error) return;
  AddOwnerPermissions(path);
  std::filesystem::remove_all(path, error);
}

TemporaryDirectory::TemporaryDirectory(const Path& parent) : owner_pid_(getpid()) {
  std::string name = std::filesystem::absolute(parent) / "retrial-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) ThrowErrno("creating a directory in " + parent.string());
  path_ = name;
}

TemporaryDirectory::~TemporaryDirectory() {
  if (getpid() == owner_pid_) RemoveTree(path_);
}

}  // namespace retrial
