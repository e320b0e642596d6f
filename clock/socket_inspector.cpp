#include "clock/socket_inspector.h"

#include <netinet/in.h>
#include <sys/xattr.h>

#include <algorithm>
#include <format>

#include "clock/program_inspector.h"

namespace retrial::virtual_time {
namespace {

/// The kernel does not show whether a UDP query has been answered, so a new socket connected to
/// kDnsPort counts as in flight for this long.
constexpr Duration kDnsQueryTimeout = 1s;
constexpr uint16_t kDnsPort = 53;

bool IsAnyOf(TcpState state, std::initializer_list<TcpState> states) {
  return std::ranges::find(states, state) != states.end();
}

bool HasSentFin(const InetSocket& end) {
  using enum TcpState;
  return IsAnyOf(end.state, {kFinWait1, kFinWait2, kTimeWait, kLastAck, kClosing});
}

bool HasReceivedFin(const InetSocket& end) {
  using enum TcpState;
  return IsAnyOf(end.state, {kCloseWait, kTimeWait, kLastAck, kClosing});
}

/// Whether `receiver` has all the data that can arrive before it reads. A delayed ACK takes up to
/// 40 ms, so this compares byte counters and does not rely on the send queue alone.
bool HasDeliveredAllData(const InetSocket& sender, const InetSocket& receiver) {
  if (sender.unacknowledged_bytes == 0 || HasReceivedFin(receiver)) return true;
  if (sender.is_peer_window_zero) return receiver.unread_bytes > 0;
  return sender.unsent_bytes == 0 && receiver.received_bytes >= sender.sent_bytes &&
         !HasSentFin(sender);
}

bool IsQuiescent(const std::optional<InetSocket>& first, const std::optional<InetSocket>& second) {
  if (first && second) {
    const auto handshake_states = {TcpState::kSynSent, TcpState::kSynReceived};
    if (IsAnyOf(first->state, handshake_states) || IsAnyOf(second->state, handshake_states)) {
      return false;
    }
    return HasDeliveredAllData(*first, *second) && HasDeliveredAllData(*second, *first);
  }
  // If only one end exists, it has either received the peer's FIN or is about to be reset.
  const std::optional<InetSocket>& remaining_end = first ? first : second;
  return !remaining_end ||
         (HasReceivedFin(*remaining_end) && remaining_end->unacknowledged_bytes == 0);
}

/// Returns `TCP`, `UDPv6`, `UNIX-STREAM`, `NETLINK` and so on.
std::string ReadProtocolName(const ProcessDescriptor& descriptor) {
  std::array<char, 32> name{};
  const std::string path = std::format("/proc/{}/fd/{}", descriptor.thread, descriptor.fd);
  getxattr(path.c_str(), "system.sockprotoname", name.data(), name.size() - 1);
  return name.data();
}

/// The host may have accepted a connection that ClockHost::list_connections does not return yet.
bool IsNewlyAcceptedByHost(const InetSocket& end) {
  if (end.sent_bytes != 0 || end.unread_bytes < end.received_bytes) return false;
  OpenFiles host_files;
  host_files.AddFilesOfProcess(getpid(), getpid());
  return host_files.sockets.contains(end.inode);
}

std::string FormatExternalConnection(const ProcessDescriptor& descriptor, std::string_view peer) {
  return std::format("{} has a connection open to {}", FormatProgramName(descriptor.thread), peer);
}

}  // namespace

void SocketInspector::SetSockets(std::map<ino_t, ProcessDescriptor> sockets) {
  agent_sockets_ = std::move(sockets);
  // An ignored socket may have been connected since it was classified.
  std::erase_if(socket_infos_, [&](const auto& entry) {
    return entry.second.kind == Kind::kIgnored || !agent_sockets_.contains(entry.first);
  });
}

SocketInspector::Status SocketInspector::InspectSockets() {
  const std::vector<AcceptedConnection> accepted = host_.list_connections();
  Status status;
  std::set<ino_t> mock_clients;
  if (accepted.empty()) accepted_endpoints_.clear();
  for (const AcceptedConnection& connection : accepted) {
    const std::optional<SocketPair> endpoints = GetEndpoints(connection);
    if (!endpoints) continue;
    const std::optional<InetSocket> client = FindConnectedSocket(endpoints->GetReversed());
    status.has_data_in_flight |= !IsQuiescent(FindConnectedSocket(*endpoints), client);
    if (!client) continue;
    mock_clients.insert(client->inode);
    socket_infos_[client->inode] = {.kind = Kind::kTcp, .endpoints = client->endpoints};
  }

  SocketsByProtocol sockets_by_protocol;
  for (const auto& [inode, descriptor] : agent_sockets_) {
    if (mock_clients.contains(inode)) continue;
    if (!socket_infos_.contains(inode)) {
      socket_infos_[inode] = ClassifySocket(inode, descriptor, sockets_by_protocol);
    }
    const SocketInfo& info = socket_infos_[inode];
    if (info.kind == Kind::kTcp) InspectTcpSocket(info.endpoints, descriptor, status);
    if (info.kind == Kind::kUnix) InspectUnixSocket(inode, descriptor, status);
    if (info.kind == Kind::kDnsQuery) {
      status.has_data_in_flight |= GetMonotonicTime() < info.first_seen_at + kDnsQueryTimeout;
    }
  }
  return status;
}

/// Returns nullopt if `connection` had already been reset when it was first listed.
std::optional<SocketPair> SocketInspector::GetEndpoints(const AcceptedConnection& connection) {
  const auto cached = accepted_endpoints_.find(connection.id);
  if (cached != accepted_endpoints_.end()) return cached->second;
  sockaddr_storage local{};
  sockaddr_storage remote{};
  socklen_t local_size = sizeof local;
  socklen_t remote_size = sizeof remote;
  if (getsockname(connection.socket, reinterpret_cast<sockaddr*>(&local), &local_size) != 0 ||
      getpeername(connection.socket, reinterpret_cast<sockaddr*>(&remote), &remote_size) != 0) {
    return std::nullopt;
  }
  const SocketPair endpoints = {.local = Address::FromSockaddr(local),
                                .remote = Address::FromSockaddr(remote)};
  mock_addresses_.insert(endpoints.local);
  return accepted_endpoints_[connection.id] = endpoints;
}

std::optional<InetSocket> SocketInspector::FindConnectedSocket(const SocketPair& endpoints) {
  const std::optional<InetSocket> found = table_.FindTcp(endpoints);
  return found && found->state != TcpState::kListening ? found : std::nullopt;
}

SocketInspector::SocketInfo SocketInspector::ClassifySocket(
    ino_t inode, const ProcessDescriptor& descriptor, SocketsByProtocol& sockets_by_protocol) {
  const std::string protocol = ReadProtocolName(descriptor);
  if (protocol.starts_with("UNIX")) return {.kind = Kind::kUnix};
  const bool is_tcp = protocol.starts_with("TCP");
  if (!is_tcp && !protocol.starts_with("UDP")) return {};

  if (!sockets_by_protocol.contains(protocol)) {
    const int family = protocol.ends_with("v6") ? AF_INET6 : AF_INET;
    sockets_by_protocol[protocol] = table_.ListSockets(family, is_tcp ? IPPROTO_TCP : IPPROTO_UDP);
  }
  const std::vector<InetSocket>& listing = sockets_by_protocol[protocol];
  const auto found = std::ranges::find(listing, inode, &InetSocket::inode);
  // sock_diag does not list a socket that has been reset.
  if (found == listing.end() || found->endpoints.remote.port == 0) return {};
  if (is_tcp) return {.kind = Kind::kTcp, .endpoints = found->endpoints};
  return {.kind = found->endpoints.remote.port == kDnsPort ? Kind::kDnsQuery : Kind::kIgnored};
}

void SocketInspector::InspectTcpSocket(const SocketPair& endpoints,
                                       const ProcessDescriptor& descriptor, Status& status) {
  const std::optional<InetSocket> agent_end = FindConnectedSocket(endpoints);
  // A socket that the agent has closed since the scan has inode 0.
  if (!agent_end || agent_end->inode == 0) return;
  const std::optional<InetSocket> peer_end = FindConnectedSocket(endpoints.GetReversed());
  const bool has_peer_closed =
      peer_end ? peer_end->inode == 0 && HasSentFin(*peer_end) : endpoints.remote.IsLoopback();
  const bool is_unaccepted = peer_end && peer_end->inode == 0 && !has_peer_closed;

  if (has_peer_closed || mock_addresses_.contains(endpoints.remote) ||
      (peer_end && agent_sockets_.contains(peer_end->inode)) ||
      (is_unaccepted && IsListenerInTree(endpoints))) {
    status.has_data_in_flight |= !IsQuiescent(agent_end, peer_end);
  } else if (HasReceivedFin(*agent_end)) {
    return;  // The external peer can send no more data.
  } else if (is_unaccepted || (peer_end && IsNewlyAcceptedByHost(*peer_end))) {
    status.has_data_in_flight = true;
  } else {
    status.external_connection =
        FormatExternalConnection(descriptor, host_.get_peer_name(endpoints.remote.ToString()));
  }
}

bool SocketInspector::IsListenerInTree(const SocketPair& endpoints) {
  const SocketPair listener_endpoints = {.local = endpoints.remote,
                                         .remote = {.host = endpoints.local.host}};
  const std::optional<InetSocket> listener = table_.FindTcp(listener_endpoints);
  return listener && agent_sockets_.contains(listener->inode);
}

void SocketInspector::InspectUnixSocket(ino_t inode, const ProcessDescriptor& descriptor,
                                        Status& status) {
  const UnixSocket agent_end = table_.FindUnix(inode).value_or(UnixSocket{});
  if (!agent_end.is_connection || agent_end.has_peer_closed ||
      agent_sockets_.contains(agent_end.peer_inode)) {
    // Delivery is synchronous, so no data is ever in flight.
    socket_infos_[inode].kind = Kind::kIgnored;
    return;
  }
  // The socket that an external server has accepted has a name. An unnamed peer is most likely one
  // end of a socket pair that is being passed between processes.
  const std::string name = table_.FindUnix(agent_end.peer_inode).value_or(UnixSocket{}).name;
  if (agent_end.peer_inode == 0 || name.empty()) {
    status.has_data_in_flight = true;
  } else {
    status.external_connection = FormatExternalConnection(descriptor, name);
  }
}

}  // namespace retrial::virtual_time
