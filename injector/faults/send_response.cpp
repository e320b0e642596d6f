// Normal service, and the fault that only slows it down.

#include "base/text.h"
#include "injector/faults/actions.h"

namespace retrial::faults {
namespace {

void WriteResponseHead(ServerStream& stream, const OutgoingResponse& outgoing) {
  const Response& response = outgoing.response;
  std::optional<uint64_t> body_length;
  if (outgoing.reader != nullptr) {
    body_length = outgoing.reader->GetBodyLength();
  } else if (response.sse_events.empty()) {
    body_length = response.body.size();
  }
  stream.WriteHead(response.status, response.headers, body_length);
}

/// Sends what is buffered in `stream`, then each part that `reader` receives, then the end.
Awaitable<FaultResult> SendRemainingBody(ServerStream& stream, ResponseReader* reader) {
  static const KeyValueList kNoTrailers;
  while (reader != nullptr && !reader->IsComplete()) {
    if (auto flushed = co_await stream.Flush(); !flushed) {
      co_return std::unexpected(flushed.error());
    }
    IoResult<std::string> part = co_await reader->ReadBodyPart();
    if (!part) co_return std::unexpected(part.error());
    stream.WriteData(std::move(*part));
  }
  stream.FinishResponse(reader != nullptr ? reader->GetTrailers() : kNoTrailers);
  const IoResult<> flushed = co_await stream.Flush();
  co_return flushed.transform([] { return Delivery::kComplete; });
}

}  // namespace

Awaitable<FaultResult> SendBuiltResponse(ServerStream& stream, OutgoingResponse outgoing) {
  WriteResponseHead(stream, outgoing);
  stream.WriteData(std::move(outgoing.response.body));
  for (std::string& event : outgoing.response.sse_events) stream.WriteData(std::move(event));
  return SendRemainingBody(stream, outgoing.reader);
}

Awaitable<FaultResult> SendResponse(FaultContext& context) {
  return SendBuiltResponse(context.GetStream(), context.BuildResponse());
}

/// Sends the head immediately, and spreads the buffered part of the body over the step's duration.
Awaitable<FaultResult> DribbleResponse(FaultContext& context) {
  constexpr Duration kDefaultDuration = 10s;
  constexpr size_t kMaxPartCount = 20;
  ServerStream& stream = context.GetStream();
  const OutgoingResponse outgoing = context.BuildResponse();
  WriteResponseHead(stream, outgoing);
  const std::string body = outgoing.response.body + Join(outgoing.response.sse_events, "");
  const size_t part_count = std::clamp<size_t>(body.size(), 1, kMaxPartCount);
  const Duration interval = context.GetStepDuration().value_or(kDefaultDuration) / part_count;
  for (size_t index = 0; index < part_count; ++index) {
    IoResult<> result = co_await stream.Flush();
    if (result) result = co_await context.Sleep(interval);
    if (!result) co_return std::unexpected(result.error());
    const size_t start = body.size() * index / part_count;
    stream.WriteData(body.substr(start, body.size() * (index + 1) / part_count - start));
  }
  co_return co_await SendRemainingBody(stream, outgoing.reader);
}

}  // namespace retrial::faults
