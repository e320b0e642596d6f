#pragma once

#include "injector/pipeline/server_stream.h"
#include "injector/protocols/http1/request_parser.h"
#include "injector/protocols/http1/serializer.h"
#include "net/connection.h"

namespace retrial::http1 {

/// One HTTP/1.x request and its response.
class Http1Stream final : public ServerStream {
 public:
  struct Rejection {
    int status = 400;
    std::string reason;
  };

  /// The references must outlive it.
  Http1Stream(const EventLoop& loop, Connection& connection, const ConnectionInfo& info,
              bool is_connection_reused, bool preserves_header_case);

  /// Parses the connection's buffered input. Invalid input rejects the request.
  void ParseInput();
  bool HasHead() const { return parser_.is_header_done(); }
  const std::optional<Rejection>& GetRejection() const { return rejection_; }
  bool HasResponseStarted() const { return response_state_ != ResponseState::kNotStarted; }
  bool IsConnectionReusable() const;
  /// Accepts a CONNECT request.
  void WriteTunnelResponse();

  const ConnectionInfo& GetConnectionInfo() const override { return info_; }
  bool IsConnectionReused() const override { return is_connection_reused_; }

  Request& GetRequest() override { return parser_.GetRequest(); }
  std::string_view GetOriginalHeaderNames() const override;
  std::optional<uint64_t> GetRequestBodyLength() const override;
  std::string& GetReceivedBody() override { return parser_.GetBody(); }
  bool IsRequestComplete() const override { return parser_.is_done(); }
  const KeyValueList& GetRequestTrailers() const override { return parser_.GetTrailers(); }
  Awaitable<IoResult<>> ReadMore() override;
  void RejectRequest(int status, std::string reason) override;

  bool AllowsResponseBody(int status) const override;
  void WriteInterimResponse(int status, const KeyValueList& headers) override;
  void WriteHead(int status, const KeyValueList& headers,
                 std::optional<uint64_t> body_length) override;
  void WriteData(std::string data) override;
  void FinishResponse(const KeyValueList& trailers) override;
  Awaitable<IoResult<>> Flush() override;

  Awaitable<IoResult<>> Sleep(Duration duration) override { return connection_.Sleep(duration); }
  void CancelSleep() override { connection_.CancelSleep(); }
  void SetCloseCallback(std::function<void(IoError)> callback) override;

  void ResetStream() override;
  void CloseConnectionAfterResponse() override { framing_.keeps_alive = false; }
  void CloseConnection() override { connection_.Close(); }
  void ResetConnection() override { connection_.Reset(); }

 private:
  enum class ResponseState : uint8_t { kNotStarted, kStarted, kFinished };
  enum class BodyDelimiter : uint8_t { kNoBody, kLength, kChunks, kClose };

  void OnHead();
  Awaitable<IoResult<>> FlushAndClose();

  const EventLoop& loop_;
  Connection& connection_;
  const ConnectionInfo& info_;
  RequestParser parser_;
  std::string output_;
  std::optional<Rejection> rejection_;
  Framing framing_;
  ResponseState response_state_ = ResponseState::kNotStarted;
  BodyDelimiter body_delimiter_ = BodyDelimiter::kNoBody;
  bool is_connection_reused_;
  bool is_waiting_for_continue_ = false;
};

}  // namespace retrial::http1
