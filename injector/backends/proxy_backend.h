#pragma once

#include "injector/backends/proxy_config.h"
#include "injector/pipeline/attempt_recorder.h"
#include "injector/pipeline/backend.h"
#include "net/connection_pool.h"

namespace retrial {

/// Forwards requests to real upstreams, over HTTP/1.1.
class ProxyBackend final : public Backend {
 public:
  /// The references must outlive the backend.
  struct Dependencies {
    EventLoop& loop;
    ConnectionPool& pool;
    AttemptRecorder& recorder;
    InjectorHost& host;
    ProxyConfig config;
  };

  explicit ProxyBackend(Dependencies dependencies) : dependencies_(std::move(dependencies)) {}

  std::unique_ptr<BackendCall> CreateCall(RequestContext& context, ServerStream& stream) override;

 private:
  Dependencies dependencies_;
};

}  // namespace retrial
