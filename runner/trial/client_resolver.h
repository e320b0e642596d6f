#pragma once

#include <map>
#include <optional>
#include <string>

#include "clock/socket_table.h"

namespace retrial {

/// Identifies the agents of a fleet, which share one IP address, by their session ids.
class ClientResolver {
 public:
  /// Returns a name such as `agent-3` for `socket`, a connection that the injector accepted, or
  /// nothing if the peer has closed its socket.
  std::optional<std::string> FindClientName(int socket);

 private:
  virtual_time::SocketTable socket_table_;
  /// Agents are numbered from 1, in the order of their first connections.
  std::map<pid_t, size_t> agent_number_by_session_;
};

}  // namespace retrial
