// Faults that keep the client waiting.

#include "injector/faults/actions.h"

namespace retrial::faults {

Awaitable<FaultResult> Stall(FaultContext& context, std::string heartbeat) {
  constexpr Duration kHeartbeatInterval = 1s;
  ServerStream& stream = context.GetStream();
  const Duration deadline =
      context.Now() + context.GetStepDuration().value_or(context.GetSilenceDuration());
  while (context.Now() < deadline && !context.IsCancelled()) {
    const Duration remaining = deadline - context.Now();
    IoResult<> result = co_await context.Sleep(
        heartbeat.empty() ? remaining : std::min(remaining, kHeartbeatInterval));
    if (result && !heartbeat.empty()) {
      stream.WriteData(heartbeat);
      result = co_await stream.Flush();
    }
    if (!result) co_return std::unexpected(result.error());
  }
  stream.ResetConnection();
  co_return Delivery::kIncomplete;
}

Awaitable<FaultResult> SendNothing(FaultContext& context) { return Stall(context, ""); }

}  // namespace retrial::faults
