#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/duration.h"
#include "clock/open_files.h"
#include "clock/preload_clock.h"
#include "clock/socket_table.h"

namespace retrial::virtual_time {

/// Decides whether data could still arrive on a socket of a blocked agent.
class SocketInspector {
 public:
  struct Status {
    bool has_data_in_flight = false;
    /// Describes a connection whose peer is neither the mock nor a process in the tree.
    std::optional<std::string> external_connection;
  };

  explicit SocketInspector(const ClockHost& host) : host_(host) {}

  /// Replaces the set of sockets that the process tree has open, keyed by inode.
  void SetSockets(std::map<ino_t, ProcessDescriptor> sockets);

  Status InspectSockets();

 private:
  enum class Kind { kIgnored, kTcp, kUnix, kDnsQuery };
  struct SocketInfo {
    Kind kind = Kind::kIgnored;
    SocketPair endpoints;
    Duration first_seen_at = GetMonotonicTime();
  };
  using SocketsByProtocol = std::map<std::string, std::vector<InetSocket>>;

  std::optional<SocketPair> GetEndpoints(const AcceptedConnection& connection);
  std::optional<InetSocket> FindConnectedSocket(const SocketPair& endpoints);
  SocketInfo ClassifySocket(ino_t inode, const ProcessDescriptor& descriptor,
                            SocketsByProtocol& sockets_by_protocol);
  void InspectTcpSocket(const SocketPair& endpoints, const ProcessDescriptor& descriptor,
                        Status& status);
  void InspectUnixSocket(ino_t inode, const ProcessDescriptor& descriptor, Status& status);
  bool IsListenerInTree(const SocketPair& endpoints);

  const ClockHost& host_;
  SocketTable table_;
  std::map<ino_t, ProcessDescriptor> agent_sockets_;
  std::map<ino_t, SocketInfo> socket_infos_;
  std::map<uint64_t, SocketPair> accepted_endpoints_;
  std::set<Address> mock_addresses_;
};

}  // namespace retrial::virtual_time
