#pragma once

#include "scenarios/scenario.h"

namespace retrial {

/// When a request reaches the real upstream, relative to its step's delay and fault.
enum class ForwardingMode {
  kNever,
  kPassThrough,   ///< After the delay. The response is streamed to the client.
  kBeforeFault,   ///< Before the delay. The start of the response is buffered for the fault.
  kAfterResponse  ///< After the client has its injected response: `commit: late`.
};

struct ForwardingPlan {
  ForwardingMode mode = ForwardingMode::kPassThrough;
  /// Replaces the step's fault, which would send a 2xx that the upstream has not sent.
  std::optional<Fault> replacement_fault;

  bool operator==(const ForwardingPlan&) const = default;
};

/// `step` is null for normal service. A body that is not `is_body_buffered` cannot be sent later.
ForwardingPlan PlanForwarding(const Step* step, bool is_safe_to_repeat, bool is_body_buffered);

}  // namespace retrial
