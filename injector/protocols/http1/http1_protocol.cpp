#include "injector/protocols/http1/http1_protocol.h"

#include <openssl/ssl.h>

#include "injector/faults/actions.h"
#include "injector/pipeline/response_builder.h"
#include "injector/protocols/http1/http1_stream.h"

namespace retrial::http1 {
namespace {

Awaitable<> SendRejection(Http1Stream& stream, StreamHandler& handler) {
  const auto& [status, reason] = *stream.GetRejection();
  handler.OnRejectedRequest(reason);
  if (stream.HasResponseStarted()) co_return;
  stream.CloseConnectionAfterResponse();
  std::ignore = co_await faults::SendBuiltResponse(
      stream, {BuildInternalErrorResponse(status, "bad_request", reason)});
}

}  // namespace

Awaitable<> Http1Protocol::ServeConnection(Connection& connection, ConnectionInfo info,
                                           StreamHandler& handler) {
  if (!co_await AcceptTlsIfOffered(connection, "", handler)) co_return;
  for (bool is_reused = false;;) {
    // An idle connection holds no stream.
    if (connection.GetInput().empty() && !co_await connection.ReadMore()) co_return;
    const auto stream =
        std::make_unique<Http1Stream>(loop_, connection, info, is_reused, preserves_header_case_);
    stream->ParseInput();
    while (!stream->HasHead() && !stream->GetRejection()) {
      if (!co_await stream->ReadMore()) break;
    }
    if (stream->HasHead() && !stream->GetRejection()) {
      if (stream->GetRequest().method == "CONNECT") {
        if (!co_await OpenTunnel(connection, *stream, handler)) co_return;
        continue;
      }
      co_await connection.YieldToBatch();
      co_await handler.HandleStream(*stream);
      is_reused = true;
    }
    if (stream->GetRejection()) co_await SendRejection(*stream, handler);
    if (!stream->IsConnectionReusable()) co_return;
  }
}

Awaitable<IoResult<>> Http1Protocol::AcceptTlsIfOffered(Connection& connection, std::string host,
                                                        StreamHandler& handler) {
  constexpr char kTlsHandshakeRecord = 0x16;
  if (connection.GetInput().empty()) {
    if (auto read = co_await connection.ReadMore(); !read) co_return read;
  }
  if (connection.UsesTls() || !connection.GetInput().starts_with(kTlsHandshakeRecord)) {
    co_return IoResult<>();
  }
  SSL* session = SSL_new(authority_.GetServerContext(host.empty() ? "127.0.0.1" : host));
  if (session == nullptr) throw std::runtime_error("SSL_new failed");
  const auto handshake =
      co_await connection.PerformHandshake(session, Connection::TlsRole::kServer);
  if (handshake) co_return IoResult<>();
  if (!connection.IsClosedLocally()) {
    handler.OnRejectedRequest("a TLS handshake that failed: " + handshake.error());
  }
  co_return std::unexpected(IoError::kReset);
}

Awaitable<IoResult<>> Http1Protocol::OpenTunnel(Connection& connection, Http1Stream& stream,
                                                StreamHandler& handler) {
  stream.WriteTunnelResponse();
  if (auto flushed = co_await stream.Flush(); !flushed) co_return flushed;
  co_return co_await AcceptTlsIfOffered(connection, stream.GetRequest().host, handler);
}

}  // namespace retrial::http1
