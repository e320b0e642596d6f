// Faults that end the connection before any response.

#include "injector/faults/actions.h"

namespace retrial::faults {

Awaitable<FaultResult> CloseConnection(FaultContext& context) {
  context.GetStream().CloseConnection();
  co_return Delivery::kIncomplete;
}

Awaitable<FaultResult> ResetConnection(FaultContext& context) {
  context.GetStream().ResetConnection();
  co_return Delivery::kIncomplete;
}

/// Kills first, so that the agent cannot react to the reset.
Awaitable<FaultResult> KillAgent(FaultContext& context) {
  context.KillAgent();
  return ResetConnection(context);
}

}  // namespace retrial::faults
