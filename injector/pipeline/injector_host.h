#pragma once

#include <exception>

#include "calls/call_catalog.h"
#include "injector/pipeline/request_context.h"
#include "journal/events.h"

namespace retrial {

/// The run number of the job's `setup` command, whose requests are neither faulted nor recorded.
constexpr int kSetupRun = 0;

/// The process that hosts the injector: a trial's supervisor, `serve`, or `record`.
class InjectorHost {
 public:
  virtual ~InjectorHost() = default;

  /// Called once for each accepted connection. Each client makes the control run's calls itself.
  virtual std::string IdentifyConnection(int /*socket*/) { return {}; }
  /// Sets `attempt.client`, given the request's head.
  virtual void IdentifyClient(const Request& /*request*/, std::string_view connection_name,
                              Attempt& attempt) {
    attempt.client = connection_name;
  }

  /// The request has been classified and its fault selected. Its attempt will be recorded.
  virtual void OnArrival(const RequestContext& /*context*/) {}
  /// The status is known, and the response's head is about to be written.
  virtual void OnResponseStart(const Attempt& /*attempt*/) {}
  virtual void OnEvent(const Event& event) = 0;
  /// Only with `InjectorConfig::is_control_run`. What it receives is never journalled.
  virtual void OnControlRequest(ObservedRequest&& /*request*/) {}

  /// Kills the agent's process tree. Only with `InjectorConfig::can_kill_agent`.
  virtual void KillAgent() {}

  /// A connection was dropped, or an upstream failed.
  virtual void OnNetworkError(std::string_view /*message*/) {}
  /// An exception ended one connection. By default it also ends the event loop, since a trial with
  /// an internal error has no valid verdict.
  virtual void OnException(const std::exception_ptr& exception) {
    std::rethrow_exception(exception);
  }
};

struct InjectorConfig {
  std::optional<CallId> target;
  Duration silence_duration = 11min;  ///< Unless the step sets `lasting`.
  /// How long an injected error waits for calls that are identical to it.
  Duration identical_call_timeout{};
  bool is_control_run = false;
  bool can_kill_agent = false;  ///< If not, a `kill` step is a reset.
  bool model_repeats_tools = false;
  /// The clients are not Retrial's own, so state is bounded and idle connections time out.
  bool is_long_running = false;
  /// Otherwise the body of a request to a real upstream is journalled by size and digest only.
  bool journals_upstream_bodies = false;
};

}  // namespace retrial
