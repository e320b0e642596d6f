#include "net/upstream_address.h"

#include <boost/url/parse.hpp>
#include <charconv>
#include <format>

#include "base/errors.h"
#include "base/text.h"

namespace retrial {

std::string UpstreamAddress::FormatAuthority() const {
  std::string authority = host.contains(':') ? "[" + host + "]" : host;
  if (port != (uses_tls ? 443 : 80)) Append(authority, ":", std::to_string(port));
  return authority;
}

std::string UpstreamAddress::FormatOrigin() const {
  return (uses_tls ? "https://" : "http://") + FormatAuthority();
}

std::string UpstreamAddress::ResolveTarget(std::string_view target) const {
  if (target == "*") return "*";
  std::string_view path = std::string_view(base_path).substr(0, base_path.find('?'));
  const std::string_view query =
      std::string_view(base_path).substr(std::min(path.size() + 1, base_path.size()));
  if (path.ends_with('/') && !target.empty()) path.remove_suffix(1);
  if (path.empty() && target.empty()) path = "/";
  if (query.empty()) return Concat(path, target);
  return Concat(path, target, target.contains('?') ? "&" : "?", query);
}

UpstreamAddress ParseUpstreamAddress(std::string_view url) {
  constexpr const char* kHint =
      "write it like https://staging.example.com or http://localhost:8080";
  const auto parsed = boost::urls::parse_uri(Trim(url));
  if (parsed && parsed->has_userinfo()) {
    throw ConfigError("the URL contains a user name or password",
                      "remove it: each client's own Authorization header is forwarded");
  }
  const std::string scheme = parsed ? ToLower(parsed->scheme()) : "";
  if (!IsOneOf(scheme, {"http", "https"}) || parsed->host_address().empty()) {
    throw ConfigError(std::format("'{}' is not an HTTP or HTTPS URL", url), kHint);
  }
  UpstreamAddress address{.uses_tls = scheme == "https", .host = ToLower(parsed->host_address())};
  address.port = address.uses_tls ? 443 : 80;
  // Boost.URL's `port_number` wraps around on overflow.
  const std::string_view port = parsed->port();
  const auto result = std::from_chars(port.begin(), port.end(), address.port);
  if (result.ec == std::errc::result_out_of_range || address.port < 1 ||
      address.port > UINT16_MAX) {
    throw ConfigError(std::format("'{}' has no valid port", url), kHint);
  }
  address.base_path = parsed->encoded_path();
  if (parsed->has_query()) address.base_path.append("?").append(parsed->encoded_query());
  return address;
}

}  // namespace retrial
