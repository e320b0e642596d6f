#include "isolation/syscalls/trapped_syscall.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

#include <array>
#include <climits>
#include <format>
#include <sstream>

#include "base/errors.h"

namespace retrial {

std::optional<TrappedSyscall> TrappedSyscall::Receive(int listener) {
  TrappedSyscall call(listener);
  if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call.notification_) < 0) return std::nullopt;
  return call;
}

bool TrappedSyscall::ReadMemory(uint64_t address, void* destination, size_t size) const {
  const iovec local_range{destination, size};
  const iovec remote_range{reinterpret_cast<void*>(address), size};
  return process_vm_readv(notification_.pid, &local_range, 1, &remote_range, 1, 0) ==
         static_cast<ssize_t>(size);
}

bool TrappedSyscall::WriteMemory(uint64_t address, const void* source, size_t size) const {
  // An interrupted caller may already have reused this memory.
  if (ioctl(listener_, SECCOMP_IOCTL_NOTIF_ID_VALID, &notification_.id) < 0) return false;
  const iovec local_range{const_cast<void*>(source), size};
  const iovec remote_range{reinterpret_cast<void*>(address), size};
  return process_vm_writev(notification_.pid, &local_range, 1, &remote_range, 1, 0) ==
         static_cast<ssize_t>(size);
}

std::optional<std::string> TrappedSyscall::ReadString(uint64_t address) const {
  std::string text;
  std::array<char, 512> buffer;
  while (text.size() < PATH_MAX) {
    // An aligned block never crosses into the next page, which may be unmapped.
    const size_t size = buffer.size() - address % buffer.size();
    if (!ReadMemory(address, buffer.data(), size)) return std::nullopt;
    const std::string_view chunk(buffer.data(), size);
    const size_t end = chunk.find('\0');
    text += chunk.substr(0, end);
    if (end != std::string_view::npos) return text;
    address += size;
  }
  return std::nullopt;
}

Path TrappedSyscall::GetDescriptorLink(int descriptor) const {
  if (descriptor == AT_FDCWD) return std::format("/proc/{}/cwd", notification_.pid);
  return std::format("/proc/{}/fd/{}", notification_.pid, descriptor);
}

std::optional<Path> TrappedSyscall::MakeAbsolutePath(int directory, const std::string& name) const {
  if (name.starts_with('/')) return name;
  std::error_code error;
  const Path base = std::filesystem::read_symlink(GetDescriptorLink(directory), error);
  if (error || !base.is_absolute()) return std::nullopt;
  return name.empty() ? base : base / name;
}

std::optional<TrappedSyscall::DescriptorState> TrappedSyscall::ReadDescriptorState(
    int descriptor) const {
  std::istringstream fields(
      TryReadFile(std::format("/proc/{}/fdinfo/{}", notification_.pid, descriptor)).value_or(""));
  DescriptorState state;
  std::string label;  // `pos:`, then `flags:`.
  if (!(fields >> label >> state.offset >> label >> std::oct >> state.flags)) return std::nullopt;
  return state;
}

void TrappedSyscall::ReplaceDescriptor(int descriptor, const FileDescriptor& file,
                                       bool close_on_exec) const {
  const seccomp_notif_addfd request{.id = notification_.id,
                                    .flags = SECCOMP_ADDFD_FLAG_SETFD,
                                    .srcfd = static_cast<uint32_t>(file.get()),
                                    .newfd = static_cast<uint32_t>(descriptor),
                                    .newfd_flags = close_on_exec ? O_CLOEXEC : 0U};
  CheckSyscall(TEMP_FAILURE_RETRY(ioctl(listener_, SECCOMP_IOCTL_NOTIF_ADDFD, &request)),
               "replacing a descriptor");
}

void TrappedSyscall::SendResponse(const SyscallDecision& decision) const {
  seccomp_notif_resp response{
      .id = notification_.id, .val = decision.result, .error = -decision.error};
  if (decision.should_continue) response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
  if (decision.descriptor) {
    const seccomp_notif_addfd request{.id = notification_.id,
                                      .srcfd = static_cast<uint32_t>(decision.descriptor.get()),
                                      .newfd_flags = decision.close_on_exec ? O_CLOEXEC : 0U};
    const int number = TEMP_FAILURE_RETRY(ioctl(listener_, SECCOMP_IOCTL_NOTIF_ADDFD, &request));
    response.val = number < 0 ? 0 : number;
    response.error = number < 0 ? -errno : 0;
  }
  // Fails only if the caller is no longer waiting.
  TEMP_FAILURE_RETRY(ioctl(listener_, SECCOMP_IOCTL_NOTIF_SEND, &response));
}

}  // namespace retrial
