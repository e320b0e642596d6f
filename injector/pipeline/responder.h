#pragma once

#include "injector/pipeline/pipeline.h"

namespace retrial {

/// Takes one request from the selection of its fault to the end of its response, and provides what
/// a fault action needs.
class Responder final : public FaultContext {
 public:
  /// All the references must outlive it.
  Responder(const Pipeline::Dependencies& dependencies, RequestContext& context,
            ServerStream& stream, BackendCall& call)
      : dependencies_(dependencies),
        context_(context),
        stream_(stream),
        call_(call),
        generation_(dependencies.delays.GetGeneration()) {}

  /// Executes the call, waits for the step's delay, and applies the fault action.
  Awaitable<FaultResult> Respond();

  ServerStream& GetStream() override { return stream_; }
  OutgoingResponse BuildResponse() override;
  std::string BuildErrorEvent() override;
  std::string BuildHeartbeatEvent() override;
  std::optional<Duration> GetStepDuration() const override {
    return context_.GetStep()->fault_duration;
  }
  Duration GetSilenceDuration() const override { return dependencies_.config.silence_duration; }
  Duration Now() const override { return dependencies_.loop.Now(); }
  Awaitable<IoResult<>> Sleep(Duration duration) override;
  bool IsCancelled() const override { return dependencies_.delays.IsCancelled(generation_); }
  void KillAgent() override { dependencies_.host.KillAgent(); }

 private:
  Duration ComputeDelay() const;
  bool HasPendingIdenticalCalls() const;
  Awaitable<FaultResult> ExecuteAndRespond(Duration delay);
  Awaitable<IoResult<>> DelayResponse(Duration delay);

  const Pipeline::Dependencies& dependencies_;
  RequestContext& context_;
  ServerStream& stream_;
  BackendCall& call_;
  DelayRegistry::Generation generation_;
};

}  // namespace retrial
