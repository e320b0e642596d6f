#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"
#include "isolation/network/endpoint.h"

namespace retrial {

/// A real TCP service that the agent may reach.
struct AllowedService {
  std::string host;
  uint16_t port = 0;
  std::vector<IpAddress> addresses;

  /// `name` is the host name that the agent resolved to `destination`, if any.
  bool Matches(const Endpoint& destination, const std::optional<std::string>& name) const;
};

struct AllowList {
  std::vector<AllowedService> services;
  std::vector<Path> sockets;  ///< With symbolic links resolved.

  bool empty() const { return services.empty() && sockets.empty(); }
};

/// Parses and resolves the values of --allow. Throws a ConfigError for an invalid one.
AllowList ParseAllowList(std::span<const std::string> entries, const Path& working_directory);

}  // namespace retrial
