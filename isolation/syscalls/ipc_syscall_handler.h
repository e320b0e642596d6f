#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <span>
#include <utility>

#include "isolation/denial_reporter.h"
#include "isolation/syscalls/trapped_syscall.h"

namespace retrial {

enum class IpcKind { kMessageQueue, kSemaphoreSet, kSharedMemory };

/// A System V IPC system call. Argument 0 is a key if `flags_index` is set, and otherwise an id.
struct IpcSyscall {
  long number;
  IpcKind kind;
  std::optional<int> flags_index;
  std::optional<int> command_index;
};

std::span<const IpcSyscall> GetIpcSyscalls();

/// Emulates an IPC namespace at the `seccomp` level. Keys are private to the trial, ids of other
/// objects are invalid, and the destructor removes the objects that the trial created.
class IpcSyscallHandler {
 public:
  explicit IpcSyscallHandler(DenialReporter& denial_reporter) : denial_reporter_(denial_reporter) {}
  IpcSyscallHandler(const IpcSyscallHandler&) = delete;
  IpcSyscallHandler& operator=(const IpcSyscallHandler&) = delete;
  ~IpcSyscallHandler();

  /// Returns nullopt if `call` is not a System V IPC call.
  std::optional<SyscallDecision> HandleSyscall(const TrappedSyscall& call);

 private:
  struct Object {
    key_t key;
    size_t size;
    bool is_removed = false;  ///< A removed segment stays usable until its last detach.
  };

  SyscallDecision FindOrCreateObject(IpcKind kind, key_t key, size_t size, int flags);
  SyscallDecision HandleOperation(IpcKind kind, int id, std::optional<int> command);

  DenialReporter& denial_reporter_;
  std::map<std::pair<IpcKind, int>, Object> objects_;
};

}  // namespace retrial
