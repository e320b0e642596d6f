#pragma once

#include <optional>
#include <set>
#include <span>

#include "isolation/files/file_syscall_handler.h"
#include "isolation/network/traffic_router.h"
#include "isolation/syscalls/trapped_syscall.h"

namespace retrial {

/// Handles the syscalls that take a socket address. It redirects one by rewriting the address in
/// the caller's memory, which works for every runtime, including statically linked programs.
class NetworkSyscallHandler {
 public:
  NetworkSyscallHandler(TrafficRouter& router, FileSyscallHandler& file_handler,
                        std::span<const Path> allowed_sockets, DenialReporter& denial_reporter)
      : router_(router),
        file_handler_(file_handler),
        denial_reporter_(denial_reporter),
        reachable_sockets_(allowed_sockets.begin(), allowed_sockets.end()) {}

  /// Returns nullopt if `call` takes no socket address.
  std::optional<SyscallDecision> HandleSyscall(const TrappedSyscall& call);

 private:
  SyscallDecision DenyUnreadableAddress();
  SyscallDecision HandleMessages(const TrappedSyscall& call, size_t message_count);
  SyscallDecision HandleAddress(const TrappedSyscall& call, uint64_t pointer, socklen_t size);
  SyscallDecision HandleIpAddress(const TrappedSyscall& call, uint64_t pointer,
                                  const SocketAddress& address);
  SyscallDecision HandleUnixAddress(const TrappedSyscall& call, const SocketAddress& address);

  TrafficRouter& router_;
  FileSyscallHandler& file_handler_;
  DenialReporter& denial_reporter_;
  std::set<Path> reachable_sockets_;  ///< Allowed by --allow, or bound by the agent.
};

}  // namespace retrial
