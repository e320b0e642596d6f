#include "isolation/network/allow_list.h"

#include <netdb.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <format>

#include "base/errors.h"
#include "base/text.h"

namespace retrial {
namespace {

constexpr const char* kAllowSyntaxHint =
    "give HOST:PORT, such as localhost:5432 or [::1]:5432, or the path of a Unix socket";

[[noreturn]] void ThrowInvalidEntry(std::string_view entry, std::string_view cause,
                                    const std::string& hint = kAllowSyntaxHint) {
  throw ConfigError(std::format("--allow {}: {}", entry, cause), hint);
}

std::vector<IpAddress> ResolveHost(const std::string& host, std::string_view entry) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* results = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &results); error != 0) {
    ThrowInvalidEntry(entry, std::format("cannot resolve '{}': {}", host, gai_strerror(error)),
                      "check the name, or give its address");
  }
  std::vector<IpAddress> addresses;
  for (const addrinfo* item = results; item != nullptr; item = item->ai_next) {
    SocketAddress socket_address{.size = item->ai_addrlen};
    std::memcpy(&socket_address.storage, item->ai_addr, socket_address.size);
    if (const auto endpoint = Endpoint::FromSocketAddress(socket_address)) {
      addresses.push_back(endpoint->address);
    }
  }
  freeaddrinfo(results);
  return addresses;
}

AllowedService ParseService(std::string_view entry) {
  const size_t colon = entry.rfind(':');
  if (colon == std::string_view::npos || entry.ends_with(']')) ThrowInvalidEntry(entry, "no port");
  AllowedService service{.host = ToLower(entry.substr(0, colon))};
  const std::string_view port = entry.substr(colon + 1);
  const auto [end, error] = std::from_chars(port.begin(), port.end(), service.port);
  if (error != std::errc() || end != port.end() || service.port == 0) {
    ThrowInvalidEntry(entry, "the port must be a number from 1 to 65535");
  }
  if (service.host.starts_with('[') && service.host.ends_with(']')) {
    service.host = service.host.substr(1, service.host.size() - 2);
  }
  if (service.host.ends_with('.')) service.host.pop_back();
  if (service.host.empty()) ThrowInvalidEntry(entry, "no host");
  service.addresses = ResolveHost(service.host, entry);
  return service;
}

Path ParseSocket(std::string_view entry, const Path& path) {
  std::error_code error;
  Path real_path = std::filesystem::canonical(path, error);
  if (error) {
    ThrowInvalidEntry(entry, error.message(), "start the service first, or check the path");
  }
  if (!std::filesystem::is_socket(real_path)) {
    ThrowInvalidEntry(entry, "this is not a socket",
                      "name the socket itself, such as /run/postgresql/.s.PGSQL.5432");
  }
  return real_path;
}

}  // namespace

bool AllowedService::Matches(const Endpoint& destination,
                             const std::optional<std::string>& name) const {
  if (destination.port != port) return false;
  // The resolver may have appended a search domain.
  if (name && (*name == host || name->starts_with(host + "."))) return true;
  return std::ranges::any_of(addresses, [&](const IpAddress& address) {
    return address == destination.address || (address.IsLocal() && destination.address.IsLocal());
  });
}

AllowList ParseAllowList(std::span<const std::string> entries, const Path& working_directory) {
  AllowList allow_list;
  for (const std::string& untrimmed_entry : entries) {
    const std::string_view entry = Trim(untrimmed_entry);
    std::error_code ignored_error;
    // The message omits the URL, which may contain a password.
    if (entry.contains("://")) throw ConfigError("--allow does not take a URL", kAllowSyntaxHint);
    if (entry.contains("/") ||
        std::filesystem::is_socket(working_directory / entry, ignored_error)) {
      allow_list.sockets.push_back(ParseSocket(entry, working_directory / entry));
    } else {
      allow_list.services.push_back(ParseService(entry));
    }
  }
  return allow_list;
}

}  // namespace retrial
