#include "net/listening_socket.h"

#include <boost/asio/ip/tcp.hpp>
#include <cstring>
#include <format>

#include "base/errors.h"

namespace retrial {

ListeningSocket OpenListeningSocket(const ListenAddress& address, const std::string& port_flag) {
  std::string host = address.host == "localhost" ? "127.0.0.1" : address.host;
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  boost::system::error_code parse_error;
  boost::asio::ip::tcp::endpoint endpoint(boost::asio::ip::make_address(host, parse_error),
                                          address.port);
  if (parse_error) {
    throw ConfigError(std::format("'{}' is not an address to listen on", address.host),
                      "write an IP address of this machine, or 0.0.0.0 for all of them");
  }

  // `acceptor::open` does not set close-on-exec.
  FileDescriptor socket(::socket(endpoint.protocol().family(), SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int enabled = 1;
  socklen_t size = endpoint.size();
  if (!socket ||
      setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &enabled, sizeof enabled) != 0 ||
      bind(socket.get(), endpoint.data(), size) != 0 || listen(socket.get(), SOMAXCONN) != 0) {
    const int error = errno;
    throw ConfigError(
        std::format("cannot listen on {} port {}: {}", host, address.port, std::strerror(error)),
        error == EADDRINUSE || error == EACCES
            ? std::format("choose another port with {0}; {0} 0 selects a free one", port_flag)
            : "name an address that this machine has");
  }
  CheckSyscall(getsockname(socket.get(), endpoint.data(), &size), "getsockname");
  return {.socket = std::move(socket),
          .url = std::format("http://{}:{}", endpoint.address().is_v6() ? "[" + host + "]" : host,
                             endpoint.port()),
          .is_loopback = endpoint.address().is_loopback()};
}

std::string GetPeerAddress(int socket) {
  namespace ip = boost::asio::ip;
  ip::tcp::endpoint peer;
  socklen_t size = peer.capacity();
  if (getpeername(socket, peer.data(), &size) != 0) return "unknown";
  const ip::address address = peer.address();
  if (!address.is_v6() || !address.to_v6().is_v4_mapped()) return address.to_string();
  return ip::make_address_v4(ip::v4_mapped, address.to_v6()).to_string();
}

}  // namespace retrial
