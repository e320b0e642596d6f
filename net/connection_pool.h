#pragma once

#include <map>
#include <set>
#include <vector>

#include "base/files.h"
#include "net/certificate_authority.h"
#include "net/connection.h"
#include "net/descriptor_limit.h"
#include "net/upstream_address.h"

namespace retrial {

/// Opens connections to upstreams, and keeps idle ones for reuse.
class ConnectionPool {
 public:
  /// A non-empty `ca_file` replaces the system's trust store. Throws a ConfigError if it contains
  /// no certificate.
  ConnectionPool(EventLoop& loop, Path ca_file);
  ~ConnectionPool();

  /// Returns an idle connection, or a new one for which the caller must await `Connect`.
  ConnectionPtr AcquireConnection(const UpstreamAddress& address);
  void ReleaseConnection(const UpstreamAddress& address, ConnectionPtr connection);

  /// Resolves the host, connects, and verifies the certificate.
  Awaitable<std::expected<void, std::string>> Connect(Connection& connection,
                                                      const UpstreamAddress& address);

  /// Connections in use whose request no client is waiting for. A shutdown has to reset them.
  std::set<Connection*>& GetDetachedConnections() { return detached_connections_; }

 private:
  struct IdleConnection {
    ConnectionPtr connection;
    int64_t released_in_sweep = 0;
  };
  /// Shared with the resolver's handler, which cannot be cancelled.
  struct Resolution {
    std::vector<asio::ip::tcp::endpoint> endpoints;
    std::string error;
    Duration expires_at = Duration::max();
    std::vector<ConnectionPtr> waiters;

    bool IsPending() const { return endpoints.empty() && error.empty(); }
  };
  struct HostEntry {
    std::shared_ptr<Resolution> resolution;
    std::vector<IdleConnection> idle_connections;  ///< Oldest first.
  };

  std::shared_ptr<Resolution> ResolveHost(const UpstreamAddress& address);
  Awaitable<std::expected<void, std::string>> ConnectWithoutTimeout(Connection& connection,
                                                                    const UpstreamAddress& address);
  std::expected<void, std::string> OpenSocket(Socket& socket, asio::ip::tcp protocol) const;
  SSL_CTX* GetTlsContext();
  SSL* CreateTlsSession(const std::string& host);
  void ScheduleSweep();
  void CloseExpiredConnections();

  EventLoop& loop_;
  Path ca_file_;
  DescriptorLimit descriptor_limit_;
  std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> tls_context_;
  asio::ip::tcp::resolver resolver_;
  std::map<UpstreamAddress, HostEntry> hosts_;
  std::set<Connection*> detached_connections_;
  std::optional<EventLoop::TimerId> sweep_timer_;
  int64_t sweep_count_ = 0;
};

}  // namespace retrial
