#include "isolation/files/metadata_emulation.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "base/errors.h"

namespace retrial {
namespace {

constexpr size_t kMaxDirectoryBatchBytes = 1 << 20;

template <typename Status>
SyscallDecision ReturnStatus(const TrappedSyscall& call, int output_index, const Status& status) {
  const bool is_written = call.WriteMemory(call.argument(output_index), &status, sizeof status);
  return is_written ? SyscallDecision::Return(0) : SyscallDecision::Fail(EFAULT);
}

/// Returns whether any of the dirent64 `records` changed.
bool ReplacePlaceholderTypes(std::span<char> records, const Path& directory, const FileView& view) {
  bool is_changed = false;
  while (!records.empty()) {
    char& type = records[offsetof(dirent64, d_type)];
    if (type == DT_LNK) {
      const auto status =
          view.FindPlaceholderTarget(directory / &records[offsetof(dirent64, d_name)])
              .and_then(ReadFileStatus);
      if (status) type = static_cast<char>(IFTODT(status->st_mode));
      is_changed = is_changed || status;
    }
    uint16_t record_length = 0;
    std::memcpy(&record_length, &records[offsetof(dirent64, d_reclen)], sizeof record_length);
    records = records.subspan(record_length);
  }
  return is_changed;
}

}  // namespace

SyscallDecision EmulateStat(const TrappedSyscall& call, int name_index, const Path& real_path) {
  if (call.number() == SYS_statx) {
    struct statx status{};
    CheckSyscall(statx(AT_FDCWD, real_path.c_str(), call.GetIntArgument(name_index + 1),
                       call.GetIntArgument(name_index + 2), &status),
                 "statx");
    return ReturnStatus(call, name_index + 3, status);
  }
  struct stat status{};
  CheckSyscall(lstat(real_path.c_str(), &status), "lstat");
  return ReturnStatus(call, name_index + 1, status);
}

SyscallDecision EmulateDirectoryRead(const TrappedSyscall& call, const Path& directory,
                                     const FileView& view) {
  const int descriptor = call.GetIntArgument(0);
  const auto state = call.ReadDescriptorState(descriptor);
  FileDescriptor reopened(
      open(call.GetDescriptorLink(descriptor).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!state || !reopened) return SyscallDecision::Continue();
  CheckSyscall(lseek(reopened.get(), state->offset, SEEK_SET), "lseek");
  std::vector<char> records(
      std::min<size_t>(static_cast<uint32_t>(call.argument(2)), kMaxDirectoryBatchBytes));
  records.resize(
      CheckSyscall(getdents64(reopened.get(), records.data(), records.size()), "getdents64"));
  if (!ReplacePlaceholderTypes(records, directory, view)) return SyscallDecision::Continue();
  if (!call.WriteMemory(call.argument(1), records.data(), records.size())) {
    return SyscallDecision::Fail(EFAULT);
  }
  // Containers deny pidfd_getfd(), so the caller's offset can advance only by replacing its
  // descriptor with the one that was just read.
  call.ReplaceDescriptor(descriptor, reopened, (state->flags & O_CLOEXEC) != 0);
  return SyscallDecision::Return(std::ssize(records));
}

}  // namespace retrial
