#include "net/connection_pool.h"

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <cstring>
#include <ranges>

#include "base/errors.h"
#include "base/file_descriptor.h"

namespace retrial {
namespace {

constexpr Duration kConnectTimeout = 10s;
constexpr Duration kAddressLifetime = 30s;
/// A request that races with the upstream's idle timeout fails, and is never retried. An idle
/// connection is closed after two sweeps: before Gunicorn's 2 s, and Node's and Uvicorn's 5 s.
constexpr Duration kSweepInterval = 750ms;

}  // namespace

ConnectionPool::ConnectionPool(EventLoop& loop, Path ca_file)
    : loop_(loop),
      ca_file_(std::move(ca_file)),
      tls_context_(nullptr, SSL_CTX_free),
      resolver_(loop.GetIoContext()) {
  if (!ca_file_.empty()) GetTlsContext();
}

ConnectionPool::~ConnectionPool() {
  if (sweep_timer_) loop_.CancelTimer(*sweep_timer_);
  for (HostEntry& host : hosts_ | std::views::values) {
    for (const IdleConnection& idle : host.idle_connections) idle.connection->Close();
  }
}

ConnectionPtr ConnectionPool::AcquireConnection(const UpstreamAddress& address) {
  std::vector<IdleConnection>& idle = hosts_[address].idle_connections;
  while (!idle.empty()) {
    ConnectionPtr connection = std::move(idle.back().connection);
    idle.pop_back();
    connection->SetCloseCallback(nullptr);
    if (!connection->GetReadError() && connection->GetInput().empty()) return connection;
    connection->Close();
  }
  return std::make_shared<Connection>(loop_);
}

void ConnectionPool::ReleaseConnection(const UpstreamAddress& address, ConnectionPtr connection) {
  connection->SetCloseCallback([idle = connection.get()](IoError) { idle->Close(); });
  hosts_[address].idle_connections.push_back({std::move(connection), sweep_count_});
  ScheduleSweep();
}

void ConnectionPool::ScheduleSweep() {
  if (sweep_timer_) return;
  sweep_timer_ = loop_.ScheduleTimer(kSweepInterval, [this] { CloseExpiredConnections(); });
}

void ConnectionPool::CloseExpiredConnections() {
  sweep_timer_.reset();
  for (HostEntry& host : hosts_ | std::views::values) {
    std::erase_if(host.idle_connections, [&](const IdleConnection& idle) {
      if (idle.released_in_sweep < sweep_count_) idle.connection->Close();
      return idle.connection->IsClosedLocally();
    });
    if (!host.idle_connections.empty()) ScheduleSweep();
  }
  ++sweep_count_;
}

std::shared_ptr<ConnectionPool::Resolution> ConnectionPool::ResolveHost(
    const UpstreamAddress& address) {
  std::shared_ptr<Resolution>& cached = hosts_[address].resolution;
  if (cached && cached->error.empty() && loop_.Now() < cached->expires_at) return cached;
  cached = std::make_shared<Resolution>();
  boost::system::error_code parse_error;
  if (const auto literal = asio::ip::make_address(address.host, parse_error); !parse_error) {
    cached->endpoints.emplace_back(literal, address.port);
    return cached;
  }
  resolver_.async_resolve(
      address.host, std::to_string(address.port), asio::ip::resolver_base::numeric_service,
      [resolution = cached, &loop = loop_](boost::system::error_code error, const auto& results) {
        resolution->endpoints.assign(results.begin(), results.end());
        if (results.empty()) resolution->error = error.message();
        resolution->expires_at = loop.Now() + kAddressLifetime;
        for (const auto& waiter : std::exchange(resolution->waiters, {})) waiter->CancelSleep();
      });
  return cached;
}

Awaitable<std::expected<void, std::string>> ConnectionPool::Connect(
    Connection& connection, const UpstreamAddress& address) {
  const auto has_timed_out = std::make_shared<bool>();
  const EventLoop::TimerId timer =
      loop_.ScheduleTimer(kConnectTimeout, [has_timed_out, self = connection.shared_from_this()] {
        *has_timed_out = true;
        self->Reset();
      });
  auto result = co_await ConnectWithoutTimeout(connection, address);
  loop_.CancelTimer(timer);
  if (*has_timed_out)
    co_return std::unexpected("timed out after " + FormatDuration(kConnectTimeout));
  co_return result;
}

Awaitable<std::expected<void, std::string>> ConnectionPool::ConnectWithoutTimeout(
    Connection& connection, const UpstreamAddress& address) {
  const std::shared_ptr<Resolution> resolution = ResolveHost(address);
  if (resolution->IsPending()) {
    resolution->waiters.push_back(connection.shared_from_this());
    std::ignore = co_await connection.Sleep(2 * kConnectTimeout);
  }
  std::string error_message = resolution->error;
  Socket& socket = connection.GetSocket();
  for (const asio::ip::tcp::endpoint& endpoint : resolution->endpoints) {
    if (connection.IsClosedLocally()) break;
    if (auto opened = OpenSocket(socket, endpoint.protocol()); !opened) {
      error_message = std::move(opened.error());
      continue;
    }
    boost::system::error_code error;
    co_await socket.async_connect(endpoint,
                                  asio::redirect_error(asio::use_awaitable_t<Executor>(), error));
    if (error) {
      error_message = std::strerror(error.value());
      continue;
    }
    if (!address.uses_tls) co_return std::expected<void, std::string>();
    const auto handshake = co_await connection.PerformHandshake(CreateTlsSession(address.host),
                                                                Connection::TlsRole::kClient);
    co_return handshake.transform_error([](const std::string& reason) { return "TLS: " + reason; });
  }
  co_return std::unexpected(error_message);
}

std::expected<void, std::string> ConnectionPool::OpenSocket(Socket& socket,
                                                            asio::ip::tcp protocol) const {
  socket.close();
  // `Socket::open` does not set close-on-exec.
  FileDescriptor descriptor(::socket(protocol.family(), SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!descriptor) return std::unexpected(std::strerror(errno));
  if (!descriptor_limit_.AllowsTraffic(descriptor.get())) {
    return std::unexpected(descriptor_limit_.DescribeExhaustion());
  }
  socket.assign(protocol, descriptor.Release());
  socket.non_blocking(true);
  socket.set_option(asio::ip::tcp::no_delay(true));
  return {};
}

SSL_CTX* ConnectionPool::GetTlsContext() {
  if (tls_context_) return tls_context_.get();
  tls_context_.reset(SSL_CTX_new(TLS_client_method()));
  if (!tls_context_) throw std::runtime_error("SSL_CTX_new failed");
  SSL_CTX_set_verify(tls_context_.get(), SSL_VERIFY_PEER, nullptr);
  if (ca_file_.empty()) {
    SSL_CTX_set_default_verify_paths(tls_context_.get());
  } else if (SSL_CTX_load_verify_file(tls_context_.get(), ca_file_.c_str()) != 1) {
    throw ConfigError({.file = ca_file_}, "cannot read a certificate from this file",
                      "name a PEM file with the authority that signed the upstream's certificate");
  }
  return tls_context_.get();
}

SSL* ConnectionPool::CreateTlsSession(const std::string& host) {
  SSL* session = SSL_new(GetTlsContext());
  if (session == nullptr) throw std::runtime_error("SSL_new failed");
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host.c_str()) != 1) {
    SSL_set1_host(session, host.c_str());
    SSL_set_tlsext_host_name(session, host.c_str());
  }
  return session;
}

}  // namespace retrial
