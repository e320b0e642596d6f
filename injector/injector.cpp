#include "injector/injector.h"

#include <boost/asio/co_spawn.hpp>

#include "injector/backends/mock_backend.h"
#include "injector/backends/proxy_backend.h"
#include "injector/backends/upstream_request.h"
#include "injector/control_handler.h"
#include "injector/pipeline/pipeline.h"
#include "injector/protocols/http1/http1_protocol.h"
#include "net/tcp_server.h"

namespace retrial {

struct Injector::State {
  State(const Dependencies& injector_dependencies, const InjectorConfig& injector_config,
        std::optional<ProxyConfig> proxy_config)
      : dependencies(injector_dependencies),
        config(injector_config),
        pool(dependencies.loop, proxy_config ? proxy_config->ca_file : Path()),
        proxy(CreateProxy(std::move(proxy_config))) {}

  std::shared_ptr<Mock> CreateMock() const {
    return std::make_shared<Mock>(
        dependencies.settings,
        MockOptions{.get_time = [&loop = dependencies.loop] { return loop.WallNow(); },
                    .model_repeats_tools = config.model_repeats_tools,
                    .is_bounded = config.is_long_running});
  }

  std::optional<ProxyBackend> CreateProxy(std::optional<ProxyConfig> proxy_config) {
    if (!proxy_config) return std::nullopt;
    return ProxyBackend(
        {dependencies.loop, pool, recorder, dependencies.host, std::move(*proxy_config)});
  }

  std::vector<Backend*> ListBackends() {
    if (proxy) return {&*proxy, &mock_backend};
    return {&mock_backend};
  }

  TcpServer::Config MakeServerConfig() const {
    // In a trial, the trial's own limits end a connection that never completes a request.
    constexpr Duration kReadTimeout = 5min;
    InjectorHost& host = dependencies.host;
    return {.read_timeout = config.is_long_running ? std::optional(kReadTimeout) : std::nullopt,
            .on_dropped_connection =
                [&host](std::string_view reason) {
                  host.OnNetworkError("dropped a connection: " + std::string(reason));
                },
            .on_exception = [&host](const auto& exception) { host.OnException(exception); }};
  }

  Awaitable<> ServeTraffic(Connection& connection, int64_t id) {
    std::string client =
        dependencies.host.IdentifyConnection(connection.GetSocket().native_handle());
    return protocol.ServeConnection(connection, {id, std::move(client)}, pipeline);
  }

  Dependencies dependencies;
  InjectorConfig config;
  std::shared_ptr<Mock> mock = CreateMock();
  CallIdentifier identifier{dependencies.catalog, config.is_control_run};
  AttemptRecorder recorder{dependencies.loop, config, dependencies.redactor, identifier,
                           dependencies.host};
  DelayRegistry delays;

  CommitScheduler commits{recorder};
  MockBackend mock_backend{commits};
  ConnectionPool pool;
  std::optional<ProxyBackend> proxy;

  Pipeline pipeline{{dependencies.loop, config, dependencies.host, mock, identifier,
                     dependencies.fault_source, ListBackends(), delays, recorder}};
  std::optional<ControlHandler> control_handler;
  http1::Http1Protocol protocol{dependencies.loop, dependencies.authority, proxy.has_value()};
  TcpServer server{dependencies.loop, MakeServerConfig()};
  int pending_fetch_count = 0;
  bool is_shutting_down = false;
};

Injector::Injector(const Dependencies& dependencies, InjectorConfig config,
                   std::optional<ProxyConfig> proxy)
    : state_(std::make_unique<State>(dependencies, config, std::move(proxy))) {}

Injector::~Injector() {
  state_->is_shutting_down = true;
  state_->server.StopAccepting();
  if (std::uncaught_exceptions() == 0) {
    DropConnections();
  } else {
    // A handler has thrown, and running more of them could throw again. The suspended coroutines
    // refer to the state when the event loop destroys them, so it is not freed.
    std::ignore = state_.release();
  }
}

void Injector::Serve(FileDescriptor listening_socket) {
  state_->server.Serve(std::move(listening_socket), TcpServer::PortKind::kTraffic,
                       std::bind_front(&State::ServeTraffic, state_.get()));
}

void Injector::ServeControl(FileDescriptor listening_socket,
                            std::function<Response(const Request&)> handle_request) {
  ControlHandler& handler = state_->control_handler.emplace(std::move(handle_request));
  state_->server.Serve(std::move(listening_socket), TcpServer::PortKind::kControl,
                       [this, &handler](Connection& connection, int64_t id) {
                         return state_->protocol.ServeConnection(connection, {id}, handler);
                       });
}

std::vector<AcceptedConnection> Injector::ListConnections() const {
  return state_->server.ListConnections();
}

bool Injector::TakeConnectionRefusal() { return state_->pipeline.TakeConnectionRefusal(); }

void Injector::DropConnections() {
  do {
    state_->server.DropConnections();
    for (Connection* connection : state_->pool.GetDetachedConnections()) connection->Reset();
    state_->dependencies.loop.Poll();
  } while (state_->server.HasConnections() || state_->pending_fetch_count > 0);
}

size_t Injector::GetDelayedCount() const { return state_->delays.GetDelayedCount(); }
void Injector::CancelAllDelays() { state_->delays.CancelAllDelays(); }

void Injector::StartRun(int run) { state_->pipeline.StartRun(run); }
void Injector::EndRun() { state_->commits.CommitAllWrites(); }

void Injector::ResetMock() {
  state_->commits.DiscardAllWrites();
  state_->recorder.ResetRejectionCount();
  state_->mock = state_->CreateMock();
}

void Injector::FetchStatus(UpstreamAddress address, Duration timeout,
                           std::function<void(const std::expected<int, std::string>&)> on_done) {
  EventLoop& loop = state_->dependencies.loop;
  ++state_->pending_fetch_count;
  asio::co_spawn(loop.GetIoContext().get_executor(),
                 retrial::FetchStatus(loop, state_->pool, std::move(address), timeout),
                 [&state = *state_, on_done = std::move(on_done)](
                     const std::exception_ptr& exception, std::expected<int, std::string> status) {
                   --state.pending_fetch_count;
                   if (exception) {
                     state.dependencies.host.OnException(exception);
                     status = std::unexpected("an internal error");
                   }
                   if (!state.is_shutting_down) on_done(status);
                 });
}

}  // namespace retrial
