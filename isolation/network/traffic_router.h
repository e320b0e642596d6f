#pragma once

#include <map>
#include <optional>
#include <vector>

#include "isolation/denial_reporter.h"
#include "isolation/network/allow_list.h"
#include "isolation/network/name_table.h"
#include "isolation/network/socket_owners.h"
#include "isolation/network/tcp_relay.h"

namespace retrial {

/// Decides the real destination of an agent's IP traffic, and owns the DNS, sink and relay sockets.
class TrafficRouter {
 public:
  /// `relay` may be null if no service is allowed.
  TrafficRouter(const Endpoint& mock, const IsolationCallbacks& callbacks,
                const std::vector<AllowedService>& allowed_services, const TcpRelay* relay,
                bool has_network_namespace, DenialReporter& denial_reporter);

  /// Returns the endpoint that replaces `destination`, or nullopt if the traffic is denied.
  std::optional<Endpoint> RouteTraffic(Endpoint destination, Transport transport, bool is_connect);

  /// Returns the endpoint to bind when the agent requests `requested`.
  Endpoint AssignBindEndpoint(Endpoint requested, Transport transport);

  /// Returns the allowed service that is relayed at `address`, or else `address`.
  std::string GetPeerName(const std::string& address) const;

  /// HandlePendingEvents() has work when one of these is readable.
  std::vector<int> ListDescriptors() const;
  void HandlePendingEvents();

 private:
  struct LoopbackSocket {
    explicit LoopbackSocket(int type)
        : socket(OpenLoopbackPort(type)), endpoint(GetLocalEndpoint(socket)) {}
    FileDescriptor socket;
    Endpoint endpoint;
  };

  std::optional<Endpoint> RouteStream(Endpoint destination);
  std::optional<Endpoint> RouteDatagram(const Endpoint& destination, bool is_connect);
  std::string FormatDestination(const Endpoint& destination) const;

  Endpoint mock_;
  const IsolationCallbacks& callbacks_;
  const std::vector<AllowedService>& allowed_services_;
  const TcpRelay* relay_;
  bool has_network_namespace_;
  DenialReporter& denial_reporter_;
  NameTable names_;
  LoopbackSocket name_server_{SOCK_DGRAM};
  LoopbackSocket sink_{SOCK_DGRAM};              ///< Never read.
  std::vector<LoopbackSocket> relay_listeners_;  ///< One for each allowed service.
  std::map<uint16_t, uint16_t> remapped_ports_;  ///< From the requested port to the assigned port.
};

}  // namespace retrial
