#pragma once

#include <compare>
#include <string>
#include <string_view>

namespace retrial {

/// A real service to which requests are forwarded.
struct UpstreamAddress {
  bool uses_tls = false;
  std::string host;  ///< An IPv6 address has no brackets.
  int port = 80;
  std::string base_path;  ///< Prefixed to each request's path. May end with a query.

  /// The value of the Host header.
  std::string FormatAuthority() const;
  /// The scheme and authority.
  std::string FormatOrigin() const;
  /// Combines `base_path` with a request's path and query.
  std::string ResolveTarget(std::string_view target) const;

  auto operator<=>(const UpstreamAddress&) const = default;
};

/// Throws a ConfigError unless `url` is an HTTP or HTTPS URL.
UpstreamAddress ParseUpstreamAddress(std::string_view url);

}  // namespace retrial
