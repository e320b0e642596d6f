#pragma once

#include <cstdint>

namespace retrial {

/// The server side of one open connection from the agent to the injector.
struct AcceptedConnection {
  int socket = -1;
  uint64_t id = 0;  ///< Unique within a trial, whereas descriptors are reused.
};

}  // namespace retrial
