#pragma once

#include "injector/faults/fault_action.h"
#include "injector/pipeline/request_context.h"

namespace retrial {

/// One request's execution by a backend. The pipeline calls the functions in the order below.
class BackendCall {
 public:
  enum class BodyState {
    kBuffered,   ///< `request.body` has all that classification needs.
    kForwarded,  ///< The same, but the request is already executing and cannot get a fault.
    kInvalid,    ///< The client closed, or the request was rejected. It is not an attempt.
  };

  virtual ~BackendCall() = default;

  /// Receives the body. If `may_inject` is false, the request will get no fault.
  virtual Awaitable<BodyState> ReadBody(bool may_inject) = 0;
  /// Applies the step's commit mode. A backend that needs no I/O sets `context.result` here. It may
  /// replace a step that it cannot apply safely.
  virtual void Start() = 0;

  /// Whether `Execute` must be awaited, and when, relative to the step's delay.
  enum class Timing { kNever, kBeforeDelay, kAfterDelay };
  virtual Timing GetExecuteTiming() const { return Timing::kNever; }
  /// Sets `context.result`. Fails only if the client's stream has ended.
  virtual Awaitable<IoResult<>> Execute() { co_return IoResult<>(); }
  /// Null if `context.result` has the whole response and nothing describes its framing.
  virtual ResponseReader* GetResponseReader() { return nullptr; }

  /// Whether the call will still read `context.request`. If so, `Finish` must be awaited.
  virtual bool HasPendingWork() const { return false; }
  virtual Awaitable<> Finish() { co_return; }
  virtual void OnRecorded() {}
};

/// Executes requests: the mock, or the proxy to a real upstream.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Called with the request's head only. Returns null to leave the request to the next backend.
  /// Both arguments outlive the call object.
  virtual std::unique_ptr<BackendCall> CreateCall(RequestContext& context,
                                                  ServerStream& stream) = 0;
};

}  // namespace retrial
