#include "isolation/network/traffic_router.h"

#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <format>

namespace retrial {
namespace {

constexpr uint16_t kDnsPort = 53;

/// Ports of mail, shell, directory, database and broker protocols. Denying a connection reports the
/// service that the agent needs, whereas the HTTP mock would make its client hang or misparse.
constexpr std::array kNonHttpPorts = {
    21,   22,   23,   25,   53,   88,   110,  143,  389,  445,  465,   514,   587,   636,
    993,  995,  1433, 1521, 1883, 2181, 3306, 4222, 5432, 5433, 5439,  5671,  5672,  6379,
    6380, 6432, 6543, 7687, 8883, 9042, 9092, 9093, 9094, 9418, 11211, 26257, 26379, 27017};

std::string GetLocalHostName() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

}  // namespace

TrafficRouter::TrafficRouter(const Endpoint& mock, const IsolationCallbacks& callbacks,
                             const std::vector<AllowedService>& allowed_services,
                             const TcpRelay* relay, bool has_network_namespace,
                             DenialReporter& denial_reporter)
    : mock_(mock),
      callbacks_(callbacks),
      allowed_services_(allowed_services),
      relay_(relay),
      has_network_namespace_(has_network_namespace),
      denial_reporter_(denial_reporter),
      names_(TryReadFile("/etc/hosts").value_or(""), GetLocalHostName()) {
  while (relay_listeners_.size() < allowed_services.size()) {
    relay_listeners_.emplace_back(SOCK_STREAM);
  }
}

std::optional<Endpoint> TrafficRouter::RouteTraffic(Endpoint destination, Transport transport,
                                                    bool is_connect) {
  if (transport == Transport::kTcp) {
    const auto route = RouteStream(destination);
    const bool may_be_faulted = route == mock_ && is_connect && callbacks_.should_refuse_connection;
    return may_be_faulted && callbacks_.should_refuse_connection() ? std::nullopt : route;
  }
  if (transport == Transport::kUdp) return RouteDatagram(destination, is_connect);
  denial_reporter_.ReportTraffic("ip " + FormatDestination(destination));
  return std::nullopt;
}

std::optional<Endpoint> TrafficRouter::RouteStream(Endpoint destination) {
  // A restarted syscall, or a client that reuses its sockaddr, passes an already rewritten address.
  if (destination == mock_) return destination;
  const auto name = names_.FindHostName(destination.address);
  for (size_t index = 0; index < allowed_services_.size(); ++index) {
    const Endpoint& relay_endpoint = relay_listeners_[index].endpoint;
    if (destination == relay_endpoint || allowed_services_[index].Matches(destination, name)) {
      return relay_endpoint;
    }
  }
  if (name && !std::ranges::contains(kNonHttpPorts, destination.port)) return mock_;

  if (names_.IsLocalHostAddress(destination.address)) {
    destination.address = IpAddress::GetLoopback();
  }
  if (destination.address.IsLocal()) {
    if (destination.port == mock_.port) return mock_;
    const auto mapping = remapped_ports_.find(destination.port);
    const Endpoint server{destination.address,
                          mapping == remapped_ports_.end() ? destination.port : mapping->second};
    if (FindSocketOwner(server, Transport::kTcp) == SocketOwner::kAgent) return server;
  }
  denial_reporter_.ReportConnection(FormatDestination(destination));
  return std::nullopt;
}

std::optional<Endpoint> TrafficRouter::RouteDatagram(const Endpoint& destination, bool is_connect) {
  if (destination == name_server_.endpoint || destination == sink_.endpoint) return destination;
  if (destination.port == kDnsPort) return name_server_.endpoint;
  const bool is_local = destination.address.IsLocal();
  const SocketOwner owner =
      is_local ? FindSocketOwner(destination, Transport::kUdp) : SocketOwner::kNone;
  if (owner == SocketOwner::kAgent) return destination;

  // To sort its results, getaddrinfo() connects a UDP socket to each address and sends nothing. It
  // returns those same sockaddr buffers, so they must not be rewritten. Nor are they reported.
  const bool is_in_hosts_file =
      names_.FindHostName(destination.address) && !IsSyntheticAddress(destination.address);
  const bool may_be_address_sorting =
      is_local || is_in_hosts_file || names_.IsLocalHostAddress(destination.address);
  if (is_connect && may_be_address_sorting && owner == SocketOwner::kNone) {
    return is_local && has_network_namespace_ ? std::optional(destination) : std::nullopt;
  }
  // Dropping datagrams causes no error, so a job that sends metrics continues as in production.
  denial_reporter_.ReportTraffic("udp " + FormatDestination(destination));
  return sink_.endpoint;
}

Endpoint TrafficRouter::AssignBindEndpoint(Endpoint requested, Transport transport) {
  if (names_.IsLocalHostAddress(requested.address)) requested.address = IpAddress::GetLoopback();
  if (has_network_namespace_ || transport != Transport::kTcp || requested.port == 0) {
    return requested;
  }
  // Concurrent trials share the host's ports, so a fixed port would conflict.
  const auto is_assigned = [&](const auto& mapping) { return mapping.second == requested.port; };
  if (std::ranges::any_of(remapped_ports_, is_assigned)) return requested;
  uint16_t& assigned_port = remapped_ports_[requested.port];
  if (assigned_port == 0) assigned_port = LoopbackSocket(SOCK_STREAM).endpoint.port;
  return {requested.address, assigned_port};
}

std::string TrafficRouter::FormatDestination(const Endpoint& destination) const {
  const auto name = names_.FindHostName(destination.address);
  return name ? std::format("{}:{}", *name, destination.port) : destination.ToString();
}

std::string TrafficRouter::GetPeerName(const std::string& address) const {
  for (size_t index = 0; index < allowed_services_.size(); ++index) {
    if (relay_listeners_[index].endpoint.ToString() != address) continue;
    return std::format("{}:{}", allowed_services_[index].host, allowed_services_[index].port);
  }
  return address;
}

std::vector<int> TrafficRouter::ListDescriptors() const {
  std::vector<int> descriptors = {name_server_.socket.get()};
  for (const LoopbackSocket& listener : relay_listeners_) {
    descriptors.push_back(listener.socket.get());
  }
  return descriptors;
}

void TrafficRouter::HandlePendingEvents() {
  std::array<char, 1500> query;
  SocketAddress client_address;
  const int server = name_server_.socket.get();
  const ssize_t size =
      recvfrom(server, query.data(), query.size(), 0, client_address.get(), &client_address.size);
  if (size > 0) {
    if (const auto response = names_.AnswerQuery({query.data(), static_cast<size_t>(size)})) {
      sendto(server, response->data(), response->size(), 0, client_address.get(),
             client_address.size);
    }
  }
  for (size_t index = 0; index < relay_listeners_.size(); ++index) {
    const int listener = relay_listeners_[index].socket.get();
    const FileDescriptor connection(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
    if (connection) relay_->ForwardConnection(connection, index);
  }
}

}  // namespace retrial
