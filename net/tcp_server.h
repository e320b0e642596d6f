#pragma once

#include <list>
#include <map>
#include <vector>

#include "base/accepted_connection.h"
#include "base/file_descriptor.h"
#include "net/connection.h"
#include "net/descriptor_limit.h"

namespace retrial {

/// Accepts connections and runs one coroutine for each.
class TcpServer {
 public:
  struct Config {
    /// A connection that waits this long for a handshake or for input is closed.
    std::optional<Duration> read_timeout;
    /// Receives the reason why a connection was dropped.
    std::function<void(std::string_view)> on_dropped_connection;
    /// Receives an exception that ended one connection. If it throws, the event loop does.
    std::function<void(std::exception_ptr)> on_exception;
  };
  enum class PortKind {
    kTraffic,
    kControl,  ///< May use reserved descriptors, and evicts its oldest connection at the limit.
  };
  /// Connection ids count from 1.
  using ConnectionHandler = std::function<Awaitable<>(Connection&, int64_t connection_id)>;

  TcpServer(EventLoop& loop, Config config);
  /// Call `DropConnections` first, and run the loop until `HasConnections` is false.
  ~TcpServer();

  void Serve(FileDescriptor listening_socket, PortKind kind, ConnectionHandler handler);
  void StopAccepting();

  std::vector<AcceptedConnection> ListConnections() const;
  bool HasConnections() const { return !connections_.empty(); }
  /// Closes those that are waiting for input, and resets the others.
  void DropConnections();

 private:
  struct Port {
    asio::basic_socket_acceptor<asio::ip::tcp, Executor> acceptor;
    asio::ip::tcp protocol;
    PortKind kind;
    ConnectionHandler handler;
    EventLoop::TimerId retry_timer;
  };
  struct OpenConnection {
    ConnectionPtr connection;
    PortKind kind;
  };

  void WaitForConnections(const std::shared_ptr<Port>& port);
  void AcceptConnections(const std::shared_ptr<Port>& port);
  void StartConnection(const Port& port, FileDescriptor socket);
  void EvictOldestControlConnection();
  void CloseTimedOutConnections();

  EventLoop& loop_;
  Config config_;
  DescriptorLimit descriptor_limit_;
  std::vector<std::shared_ptr<Port>> ports_;
  std::map<int64_t, OpenConnection> connections_;
  int64_t last_connection_id_ = 0;
  EventLoop::TimerId timeout_timer_;
};

}  // namespace retrial
