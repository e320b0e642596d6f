#pragma once

#include <sys/socket.h>
#include <sys/types.h>

#include <array>
#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/file_descriptor.h"

namespace retrial::virtual_time {

struct Address {
  std::array<uint32_t, 4> host{};  ///< In network byte order. IPv4 is stored as ::ffff:a.b.c.d.
  uint16_t port = 0;

  static Address FromSockaddr(const sockaddr_storage& address);
  bool IsLoopback() const;
  std::string ToString() const;
  auto operator<=>(const Address&) const = default;
};

/// The addresses of a connection, from the perspective of one end.
struct SocketPair {
  Address local;
  Address remote;

  SocketPair GetReversed() const { return {.local = remote, .remote = local}; }
};

/// The values are the kernel's.
enum class TcpState : uint8_t {
  kEstablished = 1,
  kSynSent,
  kSynReceived,
  kFinWait1,
  kFinWait2,
  kTimeWait,
  kClosed,
  kCloseWait,
  kLastAck,
  kListening,
  kClosing,
};

struct InetSocket {
  SocketPair endpoints;
  TcpState state;
  ino_t inode;  ///< 0 before accept and after close.
  uint32_t unread_bytes;
  uint32_t unacknowledged_bytes;  ///< Includes `unsent_bytes`. A FIN counts as one byte.
  uint32_t unsent_bytes;
  uint64_t sent_bytes;
  uint64_t received_bytes;
  /// There is data to send, and the zero window probe timer is running.
  bool is_peer_window_zero;
};

struct UnixSocket {
  bool is_connection = false;  ///< False for a listening or datagram socket.
  bool has_peer_closed = false;
  ino_t peer_inode = 0;  ///< 0 before the peer is accepted and after it is closed.
  std::string name;
};

/// Queries the sockets of this network namespace through sock_diag(7).
class SocketTable {
 public:
  SocketTable();

  /// A hash lookup. If no connection matches, returns the listener on `endpoints.local`, if any.
  std::optional<InetSocket> FindTcp(const SocketPair& endpoints);
  /// Costs about as much as 50 calls of FindTcp().
  std::vector<InetSocket> ListSockets(int family, int protocol);
  std::optional<UnixSocket> FindUnix(ino_t inode);

 private:
  using Bytes = std::span<const char>;

  template <typename Request>
  void SendQuery(const Request& request, uint16_t flags,
                 const std::function<void(Bytes)>& on_response);

  FileDescriptor netlink_;
  std::vector<char> buffer_;
};

}  // namespace retrial::virtual_time
