#pragma once

#include "injector/pipeline/server_stream.h"
#include "net/connection.h"

namespace retrial {

/// Turns the bytes of a connection into streams.
class Protocol {
 public:
  virtual ~Protocol() = default;

  /// Returns when the connection can carry no more requests. The caller closes it.
  virtual Awaitable<> ServeConnection(Connection& connection, ConnectionInfo info,
                                      StreamHandler& handler) = 0;
};

}  // namespace retrial
