#include "isolation/syscalls/ipc_syscall_handler.h"

#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <format>

namespace retrial {
namespace {

constexpr IpcSyscall kIpcSyscalls[] = {
    {.number = SYS_msgget, .kind = IpcKind::kMessageQueue, .flags_index = 1},
    {.number = SYS_msgsnd, .kind = IpcKind::kMessageQueue},
    {.number = SYS_msgrcv, .kind = IpcKind::kMessageQueue},
    {.number = SYS_msgctl, .kind = IpcKind::kMessageQueue, .command_index = 1},
    {.number = SYS_semget, .kind = IpcKind::kSemaphoreSet, .flags_index = 2},
    {.number = SYS_semop, .kind = IpcKind::kSemaphoreSet},
    {.number = SYS_semtimedop, .kind = IpcKind::kSemaphoreSet},
    {.number = SYS_semctl, .kind = IpcKind::kSemaphoreSet, .command_index = 2},
    {.number = SYS_shmget, .kind = IpcKind::kSharedMemory, .flags_index = 2},
    {.number = SYS_shmat, .kind = IpcKind::kSharedMemory},
    {.number = SYS_shmctl, .kind = IpcKind::kSharedMemory, .command_index = 1},
};

std::string_view GetIpcKindName(IpcKind kind) {
  if (kind == IpcKind::kMessageQueue) return "System V message queue";
  return kind == IpcKind::kSemaphoreSet ? "System V semaphore set" : "System V shared memory";
}

int GetIpcObject(IpcKind kind, key_t key, size_t size, int flags) {
  if (kind == IpcKind::kMessageQueue) return msgget(key, flags);
  if (kind == IpcKind::kSemaphoreSet) return semget(key, static_cast<int>(size), flags);
  return shmget(key, size, flags);
}

int RemoveIpcObject(IpcKind kind, int id) {
  if (kind == IpcKind::kMessageQueue) return msgctl(id, IPC_RMID, nullptr);
  return kind == IpcKind::kSemaphoreSet ? semctl(id, 0, IPC_RMID) : shmctl(id, IPC_RMID, nullptr);
}

/// Whether `command` reads system-wide information, in which case argument 0 is not an id.
bool IsSystemQuery(IpcKind kind, int command) {
  if (command == IPC_INFO) return true;
  if (kind == IpcKind::kMessageQueue) return command == MSG_INFO || command == MSG_STAT;
  if (kind == IpcKind::kSemaphoreSet) return command == SEM_INFO || command == SEM_STAT;
  return command == SHM_INFO || command == SHM_STAT;
}

}  // namespace

std::span<const IpcSyscall> GetIpcSyscalls() { return kIpcSyscalls; }

IpcSyscallHandler::~IpcSyscallHandler() {
  for (const auto& [handle, object] : objects_) {
    if (!object.is_removed) RemoveIpcObject(handle.first, handle.second);
  }
}

std::optional<SyscallDecision> IpcSyscallHandler::HandleSyscall(const TrappedSyscall& call) {
  const auto* entry = std::ranges::find(kIpcSyscalls, call.number(), &IpcSyscall::number);
  if (entry == std::ranges::end(kIpcSyscalls)) return std::nullopt;
  const auto read_argument = [&](int index) { return call.GetIntArgument(index); };
  if (!entry->flags_index) {
    return HandleOperation(entry->kind, call.GetIntArgument(0),
                           entry->command_index.transform(read_argument));
  }
  size_t size = 0;
  if (entry->kind == IpcKind::kSharedMemory) size = call.argument(1);
  if (entry->kind == IpcKind::kSemaphoreSet) size = static_cast<uint32_t>(call.argument(1));
  return FindOrCreateObject(entry->kind, call.GetIntArgument(0), size,
                            read_argument(*entry->flags_index));
}

SyscallDecision IpcSyscallHandler::FindOrCreateObject(IpcKind kind, key_t key, size_t size,
                                                      int flags) {
  if (key != IPC_PRIVATE) {
    for (const auto& [handle, object] : objects_) {
      if (handle.first != kind || object.key != key || object.is_removed) continue;
      if ((flags & IPC_CREAT) != 0 && (flags & IPC_EXCL) != 0) return SyscallDecision::Fail(EEXIST);
      return size > object.size ? SyscallDecision::Fail(EINVAL)
                                : SyscallDecision::Return(handle.second);
    }
    if ((flags & IPC_CREAT) == 0) return SyscallDecision::Fail(ENOENT);
  }
  const int id = GetIpcObject(kind, IPC_PRIVATE, size, flags);
  if (id < 0) return SyscallDecision::Fail(errno);
  objects_.insert_or_assign({kind, id}, Object{.key = key, .size = size});
  return SyscallDecision::Return(id);
}

SyscallDecision IpcSyscallHandler::HandleOperation(IpcKind kind, int id,
                                                   std::optional<int> command) {
  if (command && IsSystemQuery(kind, *command)) return SyscallDecision::Continue();
  const auto object = objects_.find({kind, id});
  if (object == objects_.end()) {
    if (id >= 0) denial_reporter_.ReportTraffic(std::format("{} {}", GetIpcKindName(kind), id));
    return SyscallDecision::Fail(EINVAL);
  }
  if (command != IPC_RMID) return SyscallDecision::Continue();
  if (RemoveIpcObject(kind, id) < 0) return SyscallDecision::Fail(errno);
  object->second.is_removed = true;
  return SyscallDecision::Return(0);
}

}  // namespace retrial
