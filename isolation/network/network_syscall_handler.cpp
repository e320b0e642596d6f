#include "isolation/network/network_syscall_handler.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <format>

#include "base/text.h"
#include "isolation/files/paths.h"

namespace retrial {
namespace {

Transport DetectTransport(const TrappedSyscall& call) {
  std::array<char, 32> name{};
  getxattr(call.GetDescriptorLink(call.GetIntArgument(0)).c_str(), "system.sockprotoname",
           name.data(), name.size() - 1);
  if (IsOneOf(name.data(), {"TCP", "TCPv6", "MPTCP", "MPTCPv6"})) return Transport::kTcp;
  return IsOneOf(name.data(), {"UDP", "UDPv6"}) ? Transport::kUdp : Transport::kOther;
}

/// libc probes these name service sockets and works without them, so denials are not reported.
bool IsNameServiceSocket(const Path& socket) {
  return ContainsAny(socket.native(), {"/nscd/", "/run/systemd/userdb/", "/run/systemd/resolve/",
                                       "/run/avahi-daemon/", "/sss/pipes/"});
}

}  // namespace

std::optional<SyscallDecision> NetworkSyscallHandler::HandleSyscall(const TrappedSyscall& call) {
  constexpr size_t kMaxMessagesPerSyscall = 1024;
  switch (call.number()) {
    case SYS_bind:
    case SYS_connect:
      return HandleAddress(call, call.argument(1), call.argument(2));
    case SYS_sendto:
      return HandleAddress(call, call.argument(4), call.argument(5));
    case SYS_sendmsg:
      return HandleMessages(call, 1);
    case SYS_sendmmsg:
      return HandleMessages(call, std::min<size_t>(call.GetIntArgument(2), kMaxMessagesPerSyscall));
    default:
      return std::nullopt;
  }
}

SyscallDecision NetworkSyscallHandler::DenyUnreadableAddress() {
  if (errno == EPERM) {
    denial_reporter_.ReportTraffic("all traffic of a process that changed user or is not dumpable");
  }
  return SyscallDecision::Fail(EACCES);
}

SyscallDecision NetworkSyscallHandler::HandleMessages(const TrappedSyscall& call,
                                                      size_t message_count) {
  for (size_t index = 0; index < message_count; ++index) {
    msghdr message{};
    if (!call.ReadMemory(call.argument(1) + index * sizeof(mmsghdr), &message, sizeof message)) {
      return DenyUnreadableAddress();
    }
    if (message.msg_name == nullptr) continue;
    const auto name = reinterpret_cast<uint64_t>(message.msg_name);
    SyscallDecision decision = HandleAddress(call, name, message.msg_namelen);
    if (!decision.should_continue) return decision;
  }
  return SyscallDecision::Continue();
}

SyscallDecision NetworkSyscallHandler::HandleAddress(const TrappedSyscall& call, uint64_t pointer,
                                                     socklen_t size) {
  if (size == 0) return SyscallDecision::Continue();
  SocketAddress address{.size = std::min<socklen_t>(size, sizeof(sockaddr_storage))};
  if (!call.ReadMemory(pointer, &address.storage, address.size)) return DenyUnreadableAddress();
  switch (address.family()) {
    case AF_INET:
    case AF_INET6:
      return HandleIpAddress(call, pointer, address);
    case AF_UNIX:
      return HandleUnixAddress(call, address);
    case AF_NETLINK:
    case AF_ALG:
      return SyscallDecision::Continue();
    case AF_UNSPEC:  // For connect() it disconnects, but a send may interpret it as AF_INET.
      return call.number() == SYS_connect ? SyscallDecision::Continue()
                                          : SyscallDecision::Fail(EAFNOSUPPORT);
    default:
      denial_reporter_.ReportTraffic(std::format("address family {}", address.family()));
      return SyscallDecision::Fail(EAFNOSUPPORT);
  }
}

SyscallDecision NetworkSyscallHandler::HandleIpAddress(const TrappedSyscall& call, uint64_t pointer,
                                                       const SocketAddress& address) {
  const auto requested = Endpoint::FromSocketAddress(address);
  if (!requested) return SyscallDecision::Fail(EINVAL);
  const Transport transport = DetectTransport(call);
  const bool is_bind = call.number() == SYS_bind;
  const auto assigned =
      is_bind ? router_.AssignBindEndpoint(*requested, transport)
              : router_.RouteTraffic(*requested, transport, call.number() == SYS_connect);
  if (!assigned) return SyscallDecision::Fail(ECONNREFUSED);
  if (assigned == requested) return SyscallDecision::Continue();
  const SocketAddress rewritten = assigned->ToSocketAddress(address.family());
  const bool is_written =
      call.WriteMemory(pointer, &rewritten.storage, std::min(rewritten.size, address.size));
  return is_written || is_bind ? SyscallDecision::Continue() : SyscallDecision::Fail(ECONNREFUSED);
}

SyscallDecision NetworkSyscallHandler::HandleUnixAddress(const TrappedSyscall& call,
                                                         const SocketAddress& address) {
  constexpr size_t kNameOffset = offsetof(sockaddr_un, sun_path);
  if (address.size <= kNameOffset) return SyscallDecision::Continue();
  std::string name(reinterpret_cast<const char*>(&address.storage) + kNameOffset,
                   address.size - kNameOffset);
  const bool is_bind = call.number() == SYS_bind;

  if (name.front() == '\0') {
    std::ranges::replace(name, '\0', '@');
    if (is_bind || FindAbstractSocketOwner(name) == SocketOwner::kAgent) {
      return SyscallDecision::Continue();
    }
    denial_reporter_.ReportTraffic("abstract socket " + name);
    return SyscallDecision::Fail(ECONNREFUSED);
  }

  const auto absolute_path = call.MakeAbsolutePath(AT_FDCWD, name.substr(0, name.find('\0')));
  if (!absolute_path) return SyscallDecision::Fail(EACCES);
  if (is_bind) {
    const bool is_new = !EntryExists(*absolute_path);
    SyscallDecision decision = file_handler_.HandleNewEntry(*absolute_path);
    if (decision.should_continue && is_new) {
      reachable_sockets_.insert(ResolveSymlinks(*absolute_path, false));
    }
    return decision;
  }
  const Path socket = ResolveSymlinks(*absolute_path, true);
  if (reachable_sockets_.contains(socket)) return SyscallDecision::Continue();
  if (!EntryExists(socket)) return SyscallDecision::Fail(ENOENT);
  if (!IsNameServiceSocket(socket)) denial_reporter_.ReportConnection(socket);
  return SyscallDecision::Fail(ECONNREFUSED);
}

}  // namespace retrial
