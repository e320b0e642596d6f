#pragma once

#include <string>

#include "isolation/network/endpoint.h"

namespace retrial {

enum class Transport { kTcp, kUdp, kOther };

/// Which processes hold the sockets that are bound to a local address.
enum class SocketOwner { kNone, kAgent, kExternal };

SocketOwner FindSocketOwner(const Endpoint& local, Transport transport);

/// `name` is an abstract Unix socket name, with `@` for each NUL byte.
SocketOwner FindAbstractSocketOwner(const std::string& name);

}  // namespace retrial
