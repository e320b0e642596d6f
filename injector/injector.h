#pragma once

#include <expected>

#include "base/accepted_connection.h"
#include "base/file_descriptor.h"
#include "injector/backends/proxy_config.h"
#include "injector/pipeline/injector_host.h"
#include "journal/redactor.h"
#include "net/certificate_authority.h"
#include "net/event_loop.h"

namespace retrial {

/// Connects the listening sockets, the protocol, the pipeline and the backends.
class Injector {
 public:
  /// The references must outlive the injector.
  struct Dependencies {
    EventLoop& loop;
    InjectorHost& host;
    FaultSource& fault_source;
    const ApiSettings& settings;
    const CallCatalog& catalog;
    Redactor& redactor;
    CertificateAuthority& authority;
  };

  /// Without `proxy`, the mock executes every request.
  Injector(const Dependencies& dependencies, InjectorConfig config,
           std::optional<ProxyConfig> proxy = std::nullopt);
  /// Drops every connection first.
  ~Injector();

  void Serve(FileDescriptor listening_socket);
  /// These requests go to `handle_request`. The port stays reachable at the descriptor limit.
  void ServeControl(FileDescriptor listening_socket,
                    std::function<Response(const Request&)> handle_request);
  std::vector<AcceptedConnection> ListConnections() const;
  /// Whether to refuse the connection that the agent is opening. A refusal is recorded.
  bool TakeConnectionRefusal();
  /// Ends every connection, and returns when their attempts have been recorded. It runs the
  /// event loop, so a handler must not call it.
  void DropConnections();

  /// The number of requests that a delay, a dribble or a stall is holding.
  size_t GetDelayedCount() const;
  /// Delays and dribbles end with their response, and stalls with a reset.
  void CancelAllDelays();

  void StartRun(int run);
  /// Commits the writes that `commit: late` has deferred.
  void EndRun();
  /// Discards the mock's records and deferred writes.
  void ResetMock();

  /// Sends one GET. `on_done` is not called once the injector is being destroyed.
  void FetchStatus(UpstreamAddress address, Duration timeout,
                   std::function<void(const std::expected<int, std::string>&)> on_done);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace retrial
