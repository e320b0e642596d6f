#include "isolation/network/endpoint.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <format>

#include "base/errors.h"

namespace retrial {
namespace {

constexpr size_t kV4Offset = 12;

}  // namespace

IpAddress IpAddress::FromV4(uint32_t host_order) {
  IpAddress address;
  address.bytes[kV4Offset - 2] = address.bytes[kV4Offset - 1] = 0xff;
  const uint32_t network_order = htonl(host_order);
  std::memcpy(&address.bytes[kV4Offset], &network_order, sizeof network_order);
  return address;
}

std::optional<IpAddress> IpAddress::Parse(const std::string& text) {
  in_addr v4{};
  if (inet_pton(AF_INET, text.c_str(), &v4) == 1) return FromV4(ntohl(v4.s_addr));
  IpAddress v6;
  if (inet_pton(AF_INET6, text.c_str(), v6.bytes.data()) == 1) return v6;
  return std::nullopt;
}

bool IpAddress::IsV4() const {
  return std::equal(bytes.begin(), bytes.begin() + kV4Offset, FromV4(0).bytes.begin());
}

bool IpAddress::IsWildcard() const { return *this == IpAddress{} || *this == FromV4(INADDR_ANY); }

bool IpAddress::IsLocal() const {
  if (IsWildcard()) return true;
  if (IsV4()) return bytes[kV4Offset] == IN_LOOPBACKNET;
  return std::memcmp(bytes.data(), &in6addr_loopback, bytes.size()) == 0;
}

std::optional<Endpoint> Endpoint::FromSocketAddress(const SocketAddress& socket_address) {
  if (socket_address.family() == AF_INET && socket_address.size >= sizeof(sockaddr_in)) {
    sockaddr_in v4{};
    std::memcpy(&v4, &socket_address.storage, sizeof v4);
    return Endpoint{IpAddress::FromV4(ntohl(v4.sin_addr.s_addr)), ntohs(v4.sin_port)};
  }
  if (socket_address.family() == AF_INET6 &&
      socket_address.size >= offsetof(sockaddr_in6, sin6_scope_id)) {
    sockaddr_in6 v6{};
    std::memcpy(&v6, &socket_address.storage, sizeof v6);
    Endpoint endpoint{.port = ntohs(v6.sin6_port)};
    std::memcpy(endpoint.address.bytes.data(), &v6.sin6_addr, sizeof v6.sin6_addr);
    return endpoint;
  }
  return std::nullopt;
}

SocketAddress Endpoint::ToSocketAddress(int family) const {
  SocketAddress socket_address;
  if (family == AF_INET) {
    sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
    std::memcpy(&v4.sin_addr, &address.bytes[kV4Offset], sizeof v4.sin_addr);
    std::memcpy(&socket_address.storage, &v4, socket_address.size = sizeof v4);
  } else {
    sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
    std::memcpy(&v6.sin6_addr, address.bytes.data(), sizeof v6.sin6_addr);
    std::memcpy(&socket_address.storage, &v6, socket_address.size = sizeof v6);
  }
  return socket_address;
}

std::string Endpoint::ToString() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (address.IsV4()) {
    inet_ntop(AF_INET, &address.bytes[kV4Offset], text.data(), text.size());
    return std::format("{}:{}", text.data(), port);
  }
  inet_ntop(AF_INET6, address.bytes.data(), text.data(), text.size());
  return std::format("[{}]:{}", text.data(), port);
}

FileDescriptor OpenLoopbackPort(int type) {
  FileDescriptor descriptor(
      CheckSyscall(socket(AF_INET, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "creating a socket"));
  const SocketAddress address = Endpoint{IpAddress::GetLoopback()}.ToSocketAddress(AF_INET);
  CheckSyscall(bind(descriptor.get(), address.get(), address.size), "opening a port on 127.0.0.1");
  if (type == SOCK_STREAM) {
    CheckSyscall(listen(descriptor.get(), SOMAXCONN), "listening on 127.0.0.1");
  }
  return descriptor;
}

Endpoint GetLocalEndpoint(const FileDescriptor& socket) {
  SocketAddress address;
  CheckSyscall(getsockname(socket.get(), address.get(), &address.size),
               "reading a socket's address");
  return Endpoint::FromSocketAddress(address).value();
}

}  // namespace retrial
