#include "injector/pipeline/request_body.h"

#include "base/text.h"
#include "calls/decompress.h"

namespace retrial {

bool ExpectsContinue(const Request& request) {
  return EqualsIgnoringCase(request.GetHeader("expect"), "100-continue");
}

Awaitable<IoResult<>> ReceiveBody(ServerStream& stream, size_t max_bytes) {
  // One read may pass `max_bytes`, which would otherwise double the buffer.
  constexpr size_t kReadHeadroom = 256 << 10;
  std::string& body = stream.GetReceivedBody();
  body.reserve(
      std::min<uint64_t>(stream.GetRequestBodyLength().value_or(0), max_bytes + kReadHeadroom));
  IoResult<> result;
  if (!stream.IsRequestComplete() && ExpectsContinue(stream.GetRequest())) {
    stream.WriteInterimResponse(100, {});
    result = co_await stream.Flush();
  }
  while (result && !stream.IsRequestComplete() && body.size() <= max_bytes) {
    result = co_await stream.ReadMore();
  }
  co_return result;
}

bool MoveBodyToRequest(ServerStream& stream, size_t max_bytes) {
  std::string& received = stream.GetReceivedBody();
  std::string& body = stream.GetRequest().body;
  body.swap(received);
  if (body.size() <= max_bytes) return stream.IsRequestComplete();
  received.assign(body, max_bytes);
  body.resize(max_bytes);
  return false;
}

bool DecodeBody(RequestContext& context, size_t max_bytes) {
  Request& request = context.request;
  const std::string_view encoding = request.GetHeader("content-encoding");
  if (encoding.empty() || request.body.empty()) return true;
  std::optional<std::string> decoded = Decompress(ToLower(encoding), request.body, max_bytes);
  if (decoded) context.encoded_body = std::exchange(request.body, std::move(*decoded));
  return decoded.has_value();
}

}  // namespace retrial
