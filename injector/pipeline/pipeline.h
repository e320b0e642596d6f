#pragma once

#include "injector/pipeline/attempt_recorder.h"
#include "injector/pipeline/backend.h"
#include "injector/pipeline/delay_registry.h"

namespace retrial {

/// The request path: read, classify, identify, select a fault, execute, respond, record. It has no
/// socket, and depends on a protocol, a fault source and a backend only through their interfaces.
class Pipeline final : public StreamHandler {
 public:
  /// All of these must outlive the pipeline.
  struct Dependencies {
    const EventLoop& loop;
    const InjectorConfig& config;
    InjectorHost& host;
    /// Classifies requests and builds errors, for every backend. Its owner may replace it.
    const std::shared_ptr<Mock>& mock;
    CallIdentifier& identifier;
    FaultSource& fault_source;
    std::vector<Backend*> backends;  ///< The last one must accept every request.
    DelayRegistry& delays;
    AttemptRecorder& recorder;
  };

  explicit Pipeline(Dependencies dependencies) : dependencies_(std::move(dependencies)) {}

  Awaitable<> HandleStream(ServerStream& stream) override;
  void OnRejectedRequest(std::string_view reason) override;

  /// Whether to refuse the connection that the agent is opening. A refusal is recorded.
  bool TakeConnectionRefusal();
  void StartRun(int run);

 private:
  void ClassifyAndIdentify(RequestContext& context) const;
  MatchInput MakeMatchInput(const RequestContext& context) const;
  bool MayInject(const Request& request) const;
  bool WillBreakUpload(const RequestContext& context, const ServerStream& stream) const;
  std::unique_ptr<BackendCall> CreateBackendCall(RequestContext& context,
                                                 ServerStream& stream) const;
  void SelectFault(RequestContext& context, bool may_inject, bool is_upload_broken) const;

  Dependencies dependencies_;
  int run_ = 1;
};

}  // namespace retrial
