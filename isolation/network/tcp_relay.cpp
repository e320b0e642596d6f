#include "isolation/network/tcp_relay.h"

#include <netinet/tcp.h>

#include <array>
#include <thread>

#include "isolation/descriptor_passing.h"

namespace retrial {
namespace {

FileDescriptor ConnectToService(const AllowedService& service) {
  for (const IpAddress& address : service.addresses) {
    const int family = address.IsV4() ? AF_INET : AF_INET6;
    const SocketAddress socket_address = Endpoint{address, service.port}.ToSocketAddress(family);
    FileDescriptor connection(socket(family, SOCK_STREAM, 0));
    if (connect(connection.get(), socket_address.get(), socket_address.size) == 0) {
      return connection;
    }
  }
  return {};
}

void CopyStream(int source, int destination) {
  const int enabled = 1;
  setsockopt(destination, IPPROTO_TCP, TCP_NODELAY, &enabled, sizeof enabled);
  std::array<char, 65536> buffer;
  ssize_t byte_count = 0;
  while ((byte_count = read(source, buffer.data(), buffer.size())) > 0) {
    if (send(destination, buffer.data(), byte_count, MSG_NOSIGNAL) != byte_count) break;
  }
  // End of stream is forwarded as a half-close. An error also stops the opposite direction.
  shutdown(destination, byte_count == 0 ? SHUT_WR : SHUT_RDWR);
}

void RelayConnection(FileDescriptor agent, const AllowedService& service) {
  const FileDescriptor server = ConnectToService(service);
  if (!server) return;
  const std::jthread response_thread(CopyStream, server.get(), agent.get());
  CopyStream(agent.get(), server.get());
}

}  // namespace

TcpRelay::TcpRelay(const std::vector<AllowedService>& services)
    : process_([&services](int socket_descriptor) {
        while (true) {
          auto [connection, index] = ReceiveDescriptor(socket_descriptor);
          if (!connection) return;
          std::thread(RelayConnection, std::move(connection), services.at(index)).detach();
        }
      }) {}

void TcpRelay::ForwardConnection(const FileDescriptor& connection, size_t index) const {
  SendDescriptor(process_.socket_descriptor(), connection.get(), index);
}

}  // namespace retrial
