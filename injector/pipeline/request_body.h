#pragma once

#include "injector/pipeline/request_context.h"
#include "injector/pipeline/server_stream.h"

namespace retrial {

/// The limit for a body that is held in memory, before and after decompression.
constexpr size_t kMaxBodyBytes = 256 << 20;

bool ExpectsContinue(const Request& request);

/// Reads until the request is complete, or more than `max_bytes` of its body have been received.
/// Answers `Expect: 100-continue`.
Awaitable<IoResult<>> ReceiveBody(ServerStream& stream, size_t max_bytes);

/// Moves at most `max_bytes` of the received body to the request. Returns whether that was all.
bool MoveBodyToRequest(ServerStream& stream, size_t max_bytes);

/// Undoes the Content-Encoding of a complete `context.request.body`. Returns false, and changes
/// nothing, if the body is invalid or would exceed `max_bytes`.
bool DecodeBody(RequestContext& context, size_t max_bytes);

}  // namespace retrial
