#pragma once

#include <functional>

#include "mock/mock.h"
#include "net/awaitable.h"

namespace retrial {

struct ConnectionInfo {
  int64_t id = 0;
  std::string client_name;
};

/// One request and its response, in any protocol. The request's head has already arrived.
///
/// The `Write` functions and `FinishResponse` only buffer; `Flush` sends. One read and one flush or
/// sleep may be pending at a time.
class ServerStream {
 public:
  virtual ~ServerStream() = default;

  virtual const ConnectionInfo& GetConnectionInfo() const = 0;
  virtual bool IsConnectionReused() const = 0;

  /// The stream does not fill in `body`.
  virtual Request& GetRequest() = 0;
  /// The header names in their original case, concatenated. Empty if the case is not preserved.
  virtual std::string_view GetOriginalHeaderNames() const = 0;
  /// Nothing if the request did not announce it.
  virtual std::optional<uint64_t> GetRequestBodyLength() const = 0;
  /// Body bytes are appended here as they arrive. The caller removes what it has processed.
  virtual std::string& GetReceivedBody() = 0;
  virtual bool IsRequestComplete() const = 0;
  virtual const KeyValueList& GetRequestTrailers() const = 0;
  /// Requires an incomplete request. May complete without having added body bytes.
  virtual Awaitable<IoResult<>> ReadMore() = 0;
  /// Makes the protocol send an error once the handler returns, unless a response has begun.
  virtual void RejectRequest(int status, std::string reason) = 0;

  /// Whether a response with `status` to this request can have a body. If not, data is discarded.
  virtual bool AllowsResponseBody(int status) const = 0;
  virtual void WriteInterimResponse(int status, const KeyValueList& headers) = 0;
  virtual void WriteHead(int status, const KeyValueList& headers,
                         std::optional<uint64_t> body_length) = 0;
  virtual void WriteData(std::string data) = 0;
  virtual void FinishResponse(const KeyValueList& trailers) = 0;
  virtual Awaitable<IoResult<>> Flush() = 0;

  /// Waits on the agent's clock. Fails early if the client closes.
  virtual Awaitable<IoResult<>> Sleep(Duration duration) = 0;
  /// Makes a pending `Sleep` succeed, from a later handler.
  virtual void CancelSleep() = 0;
  /// `callback` receives `kEndOfStream` at most once, and then any other error at most once. It is
  /// called immediately if the stream has already ended. An empty one removes the last.
  virtual void SetCloseCallback(std::function<void(IoError)> callback) = 0;

  /// Ends an unfinished response so that the client can tell that it is truncated.
  virtual void ResetStream() = 0;
  virtual void CloseConnectionAfterResponse() = 0;
  virtual void CloseConnection() = 0;
  virtual void ResetConnection() = 0;
};

/// Receives the streams of a listening socket.
class StreamHandler {
 public:
  virtual ~StreamHandler() = default;

  virtual Awaitable<> HandleStream(ServerStream& stream) = 0;
  /// `reason` describes input that was not a valid request, as in "a malformed request: ...".
  virtual void OnRejectedRequest(std::string_view reason) = 0;
};

}  // namespace retrial
