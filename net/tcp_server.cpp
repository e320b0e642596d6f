#include "net/tcp_server.h"

#include <boost/asio/co_spawn.hpp>
#include <ranges>

namespace retrial {

TcpServer::TcpServer(EventLoop& loop, Config config) : loop_(loop), config_(std::move(config)) {
  if (config_.read_timeout) CloseTimedOutConnections();
}

TcpServer::~TcpServer() {
  StopAccepting();
  loop_.CancelTimer(timeout_timer_);
}

void TcpServer::Serve(FileDescriptor listening_socket, PortKind kind, ConnectionHandler handler) {
  using asio::ip::tcp;
  decltype(Port::acceptor) acceptor(loop_.GetIoContext().get_executor(), tcp::v4(),
                                    listening_socket.Release());
  acceptor.non_blocking(true);
  acceptor.set_option(tcp::no_delay(true));  // Accepted sockets inherit it.
  const tcp protocol = acceptor.local_endpoint().protocol();
  ports_.push_back(std::make_shared<Port>(std::move(acceptor), protocol, kind, std::move(handler)));
  WaitForConnections(ports_.back());
}

void TcpServer::StopAccepting() {
  for (const std::shared_ptr<Port>& port : ports_) {
    loop_.CancelTimer(port->retry_timer);
    boost::system::error_code ignored;
    std::ignore = port->acceptor.close(ignored);
  }
}

void TcpServer::WaitForConnections(const std::shared_ptr<Port>& port) {
  port->acceptor.async_wait(Socket::wait_read, [this, port](boost::system::error_code) {
    if (port->acceptor.is_open()) AcceptConnections(port);
  });
}

void TcpServer::AcceptConnections(const std::shared_ptr<Port>& port) {
  constexpr int kMaxBatchSize = 32;
  for (int count = 0; count < kMaxBatchSize; ++count) {
    // `async_accept` does not set close-on-exec, so the agent would inherit the socket.
    FileDescriptor socket(accept4(port->acceptor.native_handle(), nullptr, nullptr, SOCK_CLOEXEC));
    if (socket) {
      StartConnection(*port, std::move(socket));
    } else if (errno == EMFILE || errno == ENFILE) {
      // The listening socket stays readable, so waiting on it would spin.
      port->retry_timer = loop_.ScheduleTimer(50ms, [this, port] { AcceptConnections(port); });
      return;
    } else {
      break;
    }
  }
  WaitForConnections(port);
}

void TcpServer::StartConnection(const Port& port, FileDescriptor socket) {
  if (port.kind == PortKind::kControl) {
    if (!descriptor_limit_.AllowsControl(socket.get())) EvictOldestControlConnection();
  } else if (!descriptor_limit_.AllowsTraffic(socket.get())) {
    return config_.on_dropped_connection(descriptor_limit_.DescribeExhaustion());
  }
  auto connection = std::make_shared<Connection>(loop_);
  boost::system::error_code error;
  if (connection->GetSocket().assign(port.protocol, socket.get(), error)) {
    return config_.on_dropped_connection(error.message());
  }
  socket.Release();
  connection->GetSocket().non_blocking(true);

  const int64_t id = ++last_connection_id_;
  const auto entry =
      connections_.emplace_hint(connections_.end(), id, OpenConnection{connection, port.kind});
  asio::co_spawn(loop_.GetIoContext().get_executor(), port.handler(*connection, id),
                 [this, entry](const std::exception_ptr& exception) {
                   Connection& finished = *entry->second.connection;
                   exception ? finished.Reset() : finished.Close();
                   connections_.erase(entry);
                   if (exception) config_.on_exception(exception);
                 });
}

void TcpServer::EvictOldestControlConnection() {
  for (const auto& [connection, kind] : connections_ | std::views::values) {
    if (kind == PortKind::kControl && !connection->IsClosedLocally()) return connection->Close();
  }
}

void TcpServer::CloseTimedOutConnections() {
  constexpr int kChecksPerTimeout = 20;
  const Duration cutoff = loop_.Now() - *config_.read_timeout;
  for (const auto& [connection, kind] : connections_ | std::views::values) {
    if (connection->GetReadStartTime().value_or(Duration::max()) <= cutoff) connection->Close();
  }
  timeout_timer_ = loop_.ScheduleTimer(*config_.read_timeout / kChecksPerTimeout,
                                       [this] { CloseTimedOutConnections(); });
}

std::vector<AcceptedConnection> TcpServer::ListConnections() const {
  std::vector<AcceptedConnection> accepted;
  for (const auto& [id, entry] : connections_) {
    if (entry.connection->IsClosedLocally()) continue;
    accepted.push_back({entry.connection->GetSocket().native_handle(), static_cast<uint64_t>(id)});
  }
  return accepted;
}

void TcpServer::DropConnections() {
  for (const auto& [connection, kind] : connections_ | std::views::values) {
    // A reset would discard the end of a completed response that is still in the send buffer.
    connection->GetReadStartTime() ? connection->Close() : connection->Reset();
  }
}

}  // namespace retrial
