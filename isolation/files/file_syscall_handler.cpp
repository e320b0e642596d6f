#include "isolation/files/file_syscall_handler.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "isolation/files/devices.h"
#include "isolation/files/metadata_emulation.h"

namespace retrial {
namespace {

constexpr size_t kMaxWrittenPaths = 10'000;

SyscallDecision ForwardResult(int result) {
  return result < 0 ? SyscallDecision::Fail(errno) : SyscallDecision::Return(0);
}

SyscallDecision OpenReplacementFile(const Path& path, int flags) {
  FileDescriptor file(open(path.c_str(), flags | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!file) return SyscallDecision::Fail(errno);
  return {.descriptor = std::move(file), .close_on_exec = (flags & O_CLOEXEC) != 0};
}

SyscallDecision OpenMemoryFile(std::string_view content) {
  FileDescriptor file(CheckSyscall(memfd_create("replacement", MFD_CLOEXEC), "creating a memfd"));
  WriteAll(file.get(), content);
  lseek(file.get(), 0, SEEK_SET);
  return {.descriptor = std::move(file)};
}

/// Whether the kernel fails `access` to `path` anyway, with ENOENT, ENOTDIR or EEXIST.
bool WillKernelReject(const Path& path, PathAccess access) {
  if (!IsExistingDirectory(path.parent_path())) return true;
  if (access == PathAccess::kWrite || access == PathAccess::kReplace) return false;
  return EntryExists(path) == (access == PathAccess::kCreate);
}

/// Whether `path` is a cache or telemetry file of a runtime or tool, and not output of the job.
bool IsToolCacheFile(const Path& path) {
  return path.extension() == ".pyc" || BytecodeCache::IsTemporaryBytecodeFile(path) ||
         ContainsAny(path.native(), {"/go-build", "/go/telemetry/", "/.npm/", "/hsperfdata_",
                                     "/node-compile-cache/", "/.cache/uv/", "/.cache/pip/"});
}

int GetDirectoryDescriptor(const TrappedSyscall& call, const PathOperand& operand) {
  return operand.directory_index == kNoArgument ? AT_FDCWD
                                                : call.GetIntArgument(operand.directory_index);
}

bool IsSameVersion(const struct stat& left, const struct stat& right) {
  return left.st_size == right.st_size && left.st_mtim.tv_sec == right.st_mtim.tv_sec &&
         left.st_mtim.tv_nsec == right.st_mtim.tv_nsec;
}

}  // namespace

SyscallDecision FileSyscallHandler::HandleSyscall(const TrappedSyscall& call) {
  const auto entry = std::ranges::find(GetPathSyscalls(), call.number(), &PathSyscall::number);
  const PathOperand& first = entry->first;
  if (first.access == PathAccess::kOpen) return HandleOpen(call, first);
  if (first.access == PathAccess::kReadLink || first.access == PathAccess::kStat ||
      first.access == PathAccess::kList) {
    return HandleMetadataRead(call, first);
  }
  const auto path = ResolveOperand(call, first);
  if (!path) return SyscallDecision::Continue();
  if (entry->second) {
    const auto destination = ResolveOperand(call, *entry->second);
    return destination ? HandleRenameOrLink(call, *path, *destination, entry->second->access)
                       : SyscallDecision::Continue();
  }
  if (first.access == PathAccess::kChangeDirectory) {
    if (IsExistingDirectory(*path) && !IsKernelPath(*path)) {
      view_.MakePrivate(*path, PathAccess::kChangeDirectory);
    }
    return SyscallDecision::Continue();
  }
  if (first.access == PathAccess::kCreate && !EntryExists(*path) &&
      (bytecode_cache_.IsRedirectedDirectory(*path) ||
       bytecode_cache_.CreateCacheDirectory(*path))) {
    return SyscallDecision::Return(0);
  }
  return first.access == PathAccess::kRemove ? HandleRemoval(call, *path)
                                             : HandleChange(*path, first.access);
}

SyscallDecision FileSyscallHandler::HandleRemoval(const TrappedSyscall& call, const Path& path) {
  if (const auto redirected_path = RedirectSharedMemory(path)) {
    return ForwardResult(unlink(redirected_path->c_str()));
  }
  SyscallDecision decision = HandleChange(path, PathAccess::kRemove);
  if (!decision.should_continue || call.number() != SYS_unlinkat || IsKernelPath(path)) {
    return decision;
  }
  // `rm -r` opens a directory before its first removal there causes an overlay to be mounted.
  if (!view_.ReachesRealMount(call.GetDescriptorLink(call.GetIntArgument(0)))) return decision;
  return ForwardResult(unlinkat(AT_FDCWD, path.c_str(), call.GetIntArgument(2)));
}

std::optional<Path> FileSyscallHandler::ResolveOperand(const TrappedSyscall& call,
                                                       const PathOperand& operand) const {
  const bool has_name = operand.name_index != kNoArgument && call.argument(operand.name_index) != 0;
  const auto name = has_name ? call.ReadString(call.argument(operand.name_index)) : "";
  if (!name || (name->empty() && operand.directory_index == kNoArgument)) return std::nullopt;
  const auto path = call.MakeAbsolutePath(GetDirectoryDescriptor(call, operand), *name);
  if (!path) return std::nullopt;
  const bool has_no_follow_flag = operand.flags_index != kNoArgument &&
                                  (call.argument(operand.flags_index) & AT_SYMLINK_NOFOLLOW) != 0;
  return view_.ResolveViewSymlinks(*path, operand.follows_symlink && !has_no_follow_flag);
}

SyscallDecision FileSyscallHandler::HandleOpen(const TrappedSyscall& call,
                                               const PathOperand& operand) {
  open_how how{.flags = call.argument(operand.name_index + 1)};
  if (call.number() == SYS_openat2 && !call.ReadMemory(how.flags, &how, sizeof how)) {
    return SyscallDecision::Continue();
  }
  const int flags = static_cast<int>(how.flags);
  const auto name = call.ReadString(call.argument(operand.name_index));
  if (!name || name->empty()) return SyscallDecision::Continue();
  const Path lookup_path = call.GetLookupPath(GetDirectoryDescriptor(call, operand), *name);
  struct stat status{};
  const bool exists = stat(lookup_path.c_str(), &status) == 0;
  if (exists && (flags & O_PATH) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) {
    const auto special_path = ResolveOperand(call, operand);
    // Under /proc, as with /dev/stdout, `status` describes one of the supervisor's descriptors.
    if (!special_path || IsPathWithin(*special_path, "/proc")) return SyscallDecision::Continue();
    if (S_ISFIFO(status.st_mode)) return HandleFifoOpen(*special_path, lookup_path);
    if (IsProtectedDevice(status, flags)) return DenyAccess(*special_path);
  }
  if ((flags & (O_ACCMODE | O_CREAT | O_TRUNC)) == O_RDONLY) {
    // Reads work through a placeholder, so a directory is prepared only for the flags that precede
    // changes relative to its descriptor.
    if (S_ISDIR(status.st_mode) &&
        ((flags & (O_NOFOLLOW | O_PATH)) != 0 || view_.ReachesRealMount(lookup_path))) {
      if (const auto directory = ResolveOperand(call, operand)) view_.PrepareDirectory(*directory);
    }
    return HandleReadOnlyOpen(call, operand, *name, flags);
  }

  const auto path = ResolveOperand(call, operand);
  if (!path) return SyscallDecision::Continue();
  const auto redirected_path = BytecodeCache::IsTemporaryBytecodeFile(*path)
                                   ? bytecode_cache_.RedirectFile(*path)
                                   : RedirectSharedMemory(*path);
  if (redirected_path) return OpenReplacementFile(*redirected_path, flags);
  const bool has_create_flag = (flags & O_CREAT) != 0;
  if (!has_create_flag && !EntryExists(*path)) return SyscallDecision::Continue();
  return HandleChange(
      *path, has_create_flag && (flags & O_EXCL) != 0 ? PathAccess::kCreate : PathAccess::kWrite);
}

SyscallDecision FileSyscallHandler::HandleReadOnlyOpen(const TrappedSyscall& call,
                                                       const PathOperand& operand,
                                                       const std::string& name, int flags) {
  if ((flags & O_NOFOLLOW) != 0) {
    PathOperand no_follow_operand = operand;
    no_follow_operand.follows_symlink = false;
    const auto real_path = ResolveOperand(call, no_follow_operand).and_then([&](const Path& path) {
      return view_.FindPlaceholderTarget(path);
    });
    // The kernel does not inject O_PATH descriptors.
    if (real_path) return OpenReplacementFile(*real_path, flags & ~O_PATH);
  }
  // TLS libraries read their trust stores with fopen(), which sets none of these flags. A store is
  // identified by `name`, without resolving symbolic links.
  const bool is_fopen = (flags & (O_CLOEXEC | O_DIRECTORY | O_NOFOLLOW | O_NONBLOCK)) == 0;
  return is_fopen && name.starts_with('/') ? HandleConfigFileOpen(name)
                                           : SyscallDecision::Continue();
}

/// Reading a FIFO consumes its data, so every open must reach a private pipe.
SyscallDecision FileSyscallHandler::HandleFifoOpen(const Path& path, const Path& lookup_path) {
  const bool is_private = !IsKernelPath(path) && view_.MakePrivate(path, PathAccess::kWrite) &&
                          !view_.ReachesRealMount(lookup_path);
  return is_private ? SyscallDecision::Continue() : DenyAccess(path);
}

SyscallDecision FileSyscallHandler::DenyAccess(const Path& path) {
  denial_reporter_.ReportWrite(view_.ToRealPath(path));
  return SyscallDecision::Fail(EACCES);
}

SyscallDecision FileSyscallHandler::HandleConfigFileOpen(const Path& path) const {
  // c-ares discards a response whose source is not the address that it queried.
  if (path == "/etc/resolv.conf") return OpenMemoryFile("nameserver 127.0.0.1\n");
  const auto store = trust_stores_.FindReplacementContent(path);
  return store ? OpenMemoryFile(*store) : SyscallDecision::Continue();
}

/// Emulates the syscalls that would reveal a placeholder as a symbolic link.
SyscallDecision FileSyscallHandler::HandleMetadataRead(const TrappedSyscall& call,
                                                       const PathOperand& operand) {
  if (operand.access == PathAccess::kList) {
    const auto directory = call.MakeAbsolutePath(call.GetIntArgument(0), "");
    if (!directory || !view_.MayContainPlaceholders(*directory)) return SyscallDecision::Continue();
    return EmulateDirectoryRead(call, *directory, view_);
  }
  const auto name = call.ReadString(call.argument(operand.name_index));
  if (!name || name->empty()) return SyscallDecision::Continue();
  // Tree walkers compare the inode from lstat() with the one that they open next. Module resolvers
  // and `ls` use statx() and do not, which keeps dependency directories shared.
  const bool precedes_open = operand.access == PathAccess::kStat && call.number() != SYS_statx;
  // One lookup decides most syscalls; ResolveOperand() makes one for each path component.
  const auto status =
      ReadFileStatus(call.GetLookupPath(GetDirectoryDescriptor(call, operand), *name));
  const bool is_relevant =
      status && (S_ISLNK(status->st_mode) || (precedes_open && S_ISDIR(status->st_mode)));
  const auto path = is_relevant ? ResolveOperand(call, operand) : std::nullopt;
  if (!path) return SyscallDecision::Continue();
  if (precedes_open && IsExistingDirectory(*path)) view_.PrepareDirectory(*path);
  const auto real_path = view_.FindPlaceholderTarget(*path);
  if (!real_path) return SyscallDecision::Continue();
  return operand.access == PathAccess::kStat ? EmulateStat(call, operand.name_index, *real_path)
                                             : SyscallDecision::Fail(EINVAL);
}

/// Handles a rename, for which `access` to the new name is kReplace, or a hard link.
SyscallDecision FileSyscallHandler::HandleRenameOrLink(const TrappedSyscall& call,
                                                       const Path& source, const Path& destination,
                                                       PathAccess access) {
  const bool is_bytecode = BytecodeCache::IsTemporaryBytecodeFile(source);
  const auto redirected_source =
      is_bytecode ? bytecode_cache_.RedirectFile(source) : RedirectSharedMemory(source);
  const auto redirected_destination =
      is_bytecode ? bytecode_cache_.RedirectFile(destination) : RedirectSharedMemory(destination);
  if (redirected_source && redirected_destination) {
    const auto operation = access == PathAccess::kReplace ? rename : link;
    return ForwardResult(operation(redirected_source->c_str(), redirected_destination->c_str()));
  }
  if (!IsKernelPath(source) && WillKernelReject(source, PathAccess::kMove)) {
    return SyscallDecision::Continue();
  }
  SyscallDecision decision = HandleChange(source, PathAccess::kMove);
  if (decision.should_continue) decision = HandleChange(destination, access);
  if (!decision.should_continue || view_.AllowsCrossDirectoryMoves()) return decision;

  // The supervisor is not confined, so it must verify that both paths are private.
  const bool takes_flags = call.number() == SYS_renameat2 || call.number() == SYS_linkat;
  const int flags = takes_flags ? call.GetIntArgument(4) : 0;
  if (!view_.MakePrivate(source, PathAccess::kMove) || !view_.MakePrivate(destination, access)) {
    return decision;
  }
  if (access == PathAccess::kReplace) {
    return ForwardResult(renameat2(AT_FDCWD, source.c_str(), AT_FDCWD, destination.c_str(), flags));
  }
  const bool follows_symlink =
      (flags & AT_SYMLINK_FOLLOW) != 0 && std::filesystem::is_symlink(source);
  return follows_symlink ? std::move(decision)
                         : ForwardResult(link(source.c_str(), destination.c_str()));
}

SyscallDecision FileSyscallHandler::HandleChange(const Path& path, PathAccess access) {
  if (IsKernelPath(path) || WillKernelReject(path, access)) return SyscallDecision::Continue();
  if (!view_.MakePrivate(path, access)) {
    // A write that the user's own permissions forbid is not reported as a denial.
    const Path real_path = view_.GetOriginalPath(path);
    if (IsWritable(real_path) || IsWritable(real_path.parent_path())) {
      denial_reporter_.ReportWrite(view_.ToRealPath(path));
    }
    return SyscallDecision::Fail(EACCES);
  }
  const bool is_write = access == PathAccess::kWrite || access == PathAccess::kCreate ||
                        access == PathAccess::kReplace;
  const bool is_evidence =
      is_write && !IsPathWithin(path, view_.private_directory()) && !IsToolCacheFile(path);
  if (is_evidence && written_paths_.size() < kMaxWrittenPaths &&
      written_path_set_.insert(path).second) {
    written_paths_.push_back(path);
  }
  return SyscallDecision::Continue();
}

/// Python's multiprocessing uses named semaphores and shared memory, which libc creates only in
/// /dev/shm. They are always opened for writing, so every access is redirected.
std::optional<Path> FileSyscallHandler::RedirectSharedMemory(const Path& path) {
  const std::string name = path.filename();
  const bool is_named_object =
      path.parent_path() == "/dev/shm" && (name.starts_with("sem.") || name.starts_with("psm_"));
  if (!is_named_object || view_.MakePrivate(path, PathAccess::kCreate)) return std::nullopt;
  return view_.private_directory().parent_path() / name;
}

std::vector<Path> FileSyscallHandler::ListWrittenFiles(size_t max_count) const {
  std::vector<Path> written;
  for (const Path& path : written_paths_) {
    if (written.size() == max_count) break;
    const auto current_status = ReadFileStatus(path);
    if (!current_status || !S_ISREG(current_status->st_mode)) continue;
    const auto original_status = ReadFileStatus(view_.GetOriginalPath(path));
    if (!original_status || !IsSameVersion(*original_status, *current_status)) {
      written.push_back(path);
    }
  }
  return written;
}

}  // namespace retrial
