#include "injector/protocols/http1/http1_stream.h"

#include "base/text.h"
#include "injector/pipeline/request_body.h"

namespace retrial::http1 {
namespace {

Http1Stream::Rejection DescribeParseError(const boost::beast::error_code& error,
                                          std::string_view input) {
  if (input.starts_with("PRI * HTTP/2")) {
    return {505, "HTTP/2 or gRPC, which Retrial does not support"};
  }
  if (error == http::error::header_limit) return {431, "a request with over 256 KiB of headers"};
  return {400, "a malformed request: " + error.message()};
}

}  // namespace

Http1Stream::Http1Stream(const EventLoop& loop, Connection& connection, const ConnectionInfo& info,
                         bool is_connection_reused, bool preserves_header_case)
    : loop_(loop),
      connection_(connection),
      info_(info),
      parser_(preserves_header_case),
      is_connection_reused_(is_connection_reused) {
  parser_.GetRequest().uses_tls = connection.UsesTls();
}

void Http1Stream::ParseInput() {
  const std::string_view input = connection_.GetInput();
  // Some clients send an extra line break after a body.
  const size_t skipped =
      parser_.got_some() ? 0 : std::min(input.find_first_not_of("\r\n"), input.size());
  const bool had_head = HasHead();
  boost::beast::error_code error;
  const size_t consumed = parser_.Parse(input.substr(skipped), error);
  if (error) {
    rejection_ = DescribeParseError(error, input);
  } else if (!had_head && HasHead()) {
    OnHead();
  }
  connection_.ConsumeInput(skipped + consumed);
}

void Http1Stream::OnHead() {
  const Request& request = parser_.GetRequest();
  framing_ = {.keeps_alive = parser_.keep_alive(), .supports_chunks = !parser_.IsHttp10()};
  is_waiting_for_continue_ = !IsRequestComplete() && ExpectsContinue(request);
  if (parser_.HasUnsupportedTransferEncoding()) {
    RejectRequest(501, "a Transfer-Encoding other than chunked");
  } else if (EqualsIgnoringCase(request.GetHeader("upgrade"), "websocket")) {
    RejectRequest(501, "a WebSocket, which Retrial does not support");
  }
}

bool Http1Stream::IsConnectionReusable() const {
  return response_state_ == ResponseState::kFinished && framing_.keeps_alive && !rejection_ &&
         IsRequestComplete() && !connection_.IsClosedLocally();
}

std::string_view Http1Stream::GetOriginalHeaderNames() const {
  return parser_.GetOriginalHeaderNames();
}

std::optional<uint64_t> Http1Stream::GetRequestBodyLength() const {
  if (parser_.chunked()) return std::nullopt;
  return parser_.content_length().value_or(0);
}

Awaitable<IoResult<>> Http1Stream::ReadMore() {
  // A larger body fills whole segments, which Nagle's algorithm does not delay.
  constexpr size_t kMaxAcknowledgedBodyBytes = 64 << 10;
  if (GetReceivedBody().size() < kMaxAcknowledgedBodyBytes) connection_.SendAcknowledgement();
  if (auto read = co_await connection_.ReadMore(); !read) co_return read;
  ParseInput();
  if (rejection_) co_return std::unexpected(IoError::kReset);
  co_return IoResult<>();
}

void Http1Stream::RejectRequest(int status, std::string reason) {
  rejection_ = {status, std::move(reason)};
}

bool Http1Stream::AllowsResponseBody(int status) const {
  return StatusAllowsBody(status) && parser_.GetRequest().method != "HEAD";
}

void Http1Stream::WriteTunnelResponse() { AppendInterimResponse(output_, 200, {}); }

void Http1Stream::WriteInterimResponse(int status, const KeyValueList& headers) {
  if (status == 100) is_waiting_for_continue_ = false;
  if (!parser_.IsHttp10()) AppendInterimResponse(output_, status, headers);
}

void Http1Stream::WriteHead(int status, const KeyValueList& headers,
                            std::optional<uint64_t> body_length) {
  using enum BodyDelimiter;
  // The client may or may not send the body now, so the next request's start would be ambiguous.
  if (is_waiting_for_continue_ && !IsRequestComplete()) framing_.keeps_alive = false;
  AppendResponseHead(output_, status, headers, body_length, loop_.WallNow(), framing_);
  response_state_ = ResponseState::kStarted;
  body_delimiter_ = framing_.supports_chunks ? kChunks : kClose;
  if (body_length) body_delimiter_ = kLength;
  if (!AllowsResponseBody(status)) body_delimiter_ = kNoBody;
}

void Http1Stream::WriteData(std::string data) {
  if (body_delimiter_ == BodyDelimiter::kNoBody) return;
  if (body_delimiter_ == BodyDelimiter::kChunks) return AppendChunk(output_, data);
  if (output_.empty()) return output_.swap(data);
  output_ += data;
}

void Http1Stream::FinishResponse(const KeyValueList& trailers) {
  if (body_delimiter_ == BodyDelimiter::kChunks) AppendLastChunk(output_, trailers);
  response_state_ = ResponseState::kFinished;
}

Awaitable<IoResult<>> Http1Stream::Flush() {
  // The client must not wait for the close while the handler has other work, such as a late commit.
  const bool closes =
      response_state_ == ResponseState::kFinished && !framing_.keeps_alive && IsRequestComplete();
  return closes ? FlushAndClose() : connection_.Write(std::exchange(output_, {}));
}

Awaitable<IoResult<>> Http1Stream::FlushAndClose() {
  const IoResult<> result = co_await connection_.Write(std::exchange(output_, {}));
  connection_.Close();
  co_return result;
}

void Http1Stream::SetCloseCallback(std::function<void(IoError)> callback) {
  connection_.SetCloseCallback(std::move(callback));
}

void Http1Stream::ResetStream() {
  // A normal close would look like the end of a body that only a close delimits.
  body_delimiter_ == BodyDelimiter::kClose ? connection_.Reset() : connection_.Close();
}

}  // namespace retrial::http1
