// Faults that begin a successful response and never complete it.

#include <span>

#include "base/text.h"
#include "injector/faults/actions.h"

namespace retrial::faults {
namespace {

enum class Truncation { kHalfBody, kEndStream, kErrorEvent, kStall, kStallWithHeartbeats };

/// The events up to the middle of the generated text.
std::string JoinLeadingEvents(const Response& response) {
  const size_t count = std::min(response.finish_event_index, response.finish_event_index / 2 + 1);
  return Join(std::span(response.sse_events).first(count), "");
}

/// Announces the full length, and writes at most half of the body.
void WriteHalfBody(ServerStream& stream, const Response& response) {
  std::string body = response.body + Join(response.sse_events, "");
  stream.WriteHead(response.status, response.headers, body.size());
  body.resize(std::min(body.size() / 2, response.sse_events.empty()
                                            ? SIZE_MAX
                                            : JoinLeadingEvents(response).size()));
  stream.WriteData(std::move(body));
}

/// Flushes, and then stalls or ends the response. It holds no copy of the response meanwhile.
Awaitable<FaultResult> EndTruncatedResponse(FaultContext& context, bool stalls, bool resets_stream,
                                            std::string heartbeat) {
  ServerStream& stream = context.GetStream();
  if (auto flushed = co_await stream.Flush(); !flushed) co_return std::unexpected(flushed.error());
  if (stalls) co_return co_await Stall(context, std::move(heartbeat));
  if (resets_stream) stream.ResetStream();
  co_return Delivery::kIncomplete;
}

/// For a response that is not an event stream, every truncation sends half of the body.
Awaitable<FaultResult> TruncateResponse(FaultContext& context, Truncation truncation) {
  using enum Truncation;
  ServerStream& stream = context.GetStream();
  OutgoingResponse outgoing = context.BuildResponse();
  const Response& response = outgoing.response;
  if ((response.body.empty() && response.sse_events.empty()) ||
      !stream.AllowsResponseBody(response.status)) {
    return SendBuiltResponse(stream, std::move(outgoing));
  }
  const bool stalls = truncation == kStall || truncation == kStallWithHeartbeats;
  if (response.sse_events.empty() || truncation == kHalfBody) {
    WriteHalfBody(stream, response);
    return EndTruncatedResponse(context, stalls, /*resets_stream=*/true, "");
  }
  stream.WriteHead(response.status, response.headers, std::nullopt);
  stream.WriteData(JoinLeadingEvents(response));
  if (truncation == kErrorEvent) stream.WriteData(context.BuildErrorEvent());
  if (!stalls) stream.FinishResponse({});
  return EndTruncatedResponse(
      context, stalls, /*resets_stream=*/false,
      truncation == kStallWithHeartbeats ? context.BuildHeartbeatEvent() : "");
}

}  // namespace

Awaitable<FaultResult> SendHalfBody(FaultContext& context) {
  return TruncateResponse(context, Truncation::kHalfBody);
}

Awaitable<FaultResult> EndStreamEarly(FaultContext& context) {
  return TruncateResponse(context, Truncation::kEndStream);
}

Awaitable<FaultResult> EndStreamWithError(FaultContext& context) {
  return TruncateResponse(context, Truncation::kErrorEvent);
}

Awaitable<FaultResult> StallStream(FaultContext& context) {
  return TruncateResponse(context, Truncation::kStall);
}

Awaitable<FaultResult> StallStreamWithHeartbeats(FaultContext& context) {
  return TruncateResponse(context, Truncation::kStallWithHeartbeats);
}

}  // namespace retrial::faults
