#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>

#include "base/file_descriptor.h"

namespace retrial {

/// An IP address. IPv4 is stored in IPv4-mapped form, so that both notations compare equal.
struct IpAddress {
  std::array<uint8_t, 16> bytes{};

  static IpAddress FromV4(uint32_t host_order);
  static IpAddress GetLoopback() { return FromV4(INADDR_LOOPBACK); }
  static std::optional<IpAddress> Parse(const std::string& text);

  bool IsV4() const;
  bool IsWildcard() const;
  /// Loopback or the wildcard address, which are equivalent as destinations.
  bool IsLocal() const;

  auto operator<=>(const IpAddress&) const = default;
};

/// A `sockaddr` of any family, with its length.
struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  int family() const { return storage.ss_family; }
  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
};

struct Endpoint {
  IpAddress address;
  uint16_t port = 0;

  /// Returns nullopt unless `socket_address` is a complete IPv4 or IPv6 address.
  static std::optional<Endpoint> FromSocketAddress(const SocketAddress& socket_address);
  SocketAddress ToSocketAddress(int family) const;
  /// `192.0.2.1:80` or `[::1]:80`.
  std::string ToString() const;

  bool operator==(const Endpoint&) const = default;
};

/// Returns a non-blocking socket on a free port of 127.0.0.1, listening if `type` is SOCK_STREAM.
FileDescriptor OpenLoopbackPort(int type);
Endpoint GetLocalEndpoint(const FileDescriptor& socket);

}  // namespace retrial
