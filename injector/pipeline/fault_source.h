#pragma once

#include <memory>

#include "scenarios/scenario.h"

namespace retrial {

/// The parts of a request that rules match on.
struct MatchInput {
  const Request& request;
  const Attempt& attempt;
  std::string_view operation;
  bool is_target = false;
  bool is_safe_to_repeat = false;
};

struct FaultDecision {
  std::shared_ptr<const Step> step;  ///< Null for normal service.
  KeyValueList headers;              ///< Added to the response, with or without a step.
  /// Counts the request as in progress, for load shedding, until it is destroyed.
  std::vector<std::shared_ptr<const void>> concurrency_slots;
};

/// Decides which fault a request gets: a scenario's rules, or a game day's plan.
class FaultSource {
 public:
  virtual ~FaultSource() = default;

  /// If false, no request can get a fault now, so the proxy need not buffer one.
  virtual bool HasActiveRules() const = 0;
  virtual bool AllowsKeepAlive() const = 0;

  /// Called before there is a request to match. Consumes the step if it returns true.
  virtual bool TakeConnectionRefusal(bool target_is_next, int run, Duration now) = 0;
  /// Called with the request's head only. Does not change any state.
  virtual bool WillBreakUpload(const MatchInput& input) const = 0;
  virtual FaultDecision SelectFault(const MatchInput& input) = 0;
  /// Reports the Retry-After that `step` produced, which an enforcing step applies to retries.
  virtual void RecordRetryAfter(const Attempt& attempt,
                                const std::shared_ptr<const Step>& step) = 0;
};

/// Whether the client gets anything but the backend's complete response.
inline bool AltersResponse(const Step& step) {
  return step.error_kind || step.response.status != 0 || step.response.body ||
         (step.fault != Fault::kNone && step.fault != Fault::kDribble);
}

}  // namespace retrial
