#pragma once

#include <linux/seccomp.h>

#include <cstdint>
#include <optional>
#include <string>

#include "base/file_descriptor.h"
#include "base/files.h"

namespace retrial {

/// The supervisor's response to a trapped syscall.
struct SyscallDecision {
  bool should_continue = false;  ///< The kernel executes the syscall.
  int error = 0;
  int64_t result = 0;
  FileDescriptor descriptor;  ///< Injected into the caller; its number there is the result.
  bool close_on_exec = false;

  static SyscallDecision Continue() { return {.should_continue = true}; }
  static SyscallDecision Fail(int error) { return {.error = error}; }
  static SyscallDecision Return(int64_t result) { return {.result = result}; }
};

/// A syscall that is suspended until the supervisor responds.
///
/// Another thread could change its arguments after they are read, so a decision protects against
/// accidents and not against a malicious agent.
class TrappedSyscall {
 public:
  /// Returns nullopt if the caller has been killed or interrupted.
  static std::optional<TrappedSyscall> Receive(int listener);

  long number() const { return notification_.data.nr; }
  uint64_t argument(int index) const { return notification_.data.args[index]; }
  int GetIntArgument(int index) const { return static_cast<int>(argument(index)); }

  bool ReadMemory(uint64_t address, void* destination, size_t size) const;
  bool WriteMemory(uint64_t address, const void* source, size_t size) const;
  std::optional<std::string> ReadString(uint64_t address) const;

  /// The link under /proc for one of the caller's descriptors, or for AT_FDCWD.
  Path GetDescriptorLink(int descriptor) const;

  /// Joins `name` to the path of the caller's descriptor `directory`, without resolving symbolic
  /// links in `name`. An empty `name` denotes the descriptor itself.
  std::optional<Path> MakeAbsolutePath(int directory, const std::string& name) const;

  /// A path that the supervisor resolves to the same file as the caller's lookup of `name` in
  /// `directory`, even if a later mount hides that directory.
  Path GetLookupPath(int directory, const std::string& name) const {
    return GetDescriptorLink(directory) / name;
  }

  struct DescriptorState {
    off_t offset = 0;
    int flags = 0;
  };
  std::optional<DescriptorState> ReadDescriptorState(int descriptor) const;
  /// Like dup3() of `file` onto the caller's `descriptor`.
  void ReplaceDescriptor(int descriptor, const FileDescriptor& file, bool close_on_exec) const;

  void SendResponse(const SyscallDecision& decision) const;

 private:
  explicit TrappedSyscall(int listener) : listener_(listener) {}

  int listener_;
  seccomp_notif notification_{};
};

}  // namespace retrial
