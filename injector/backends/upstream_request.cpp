#include "injector/backends/upstream_request.h"

#include <format>

#include "injector/protocols/http1/serializer.h"

namespace retrial {

UpstreamRequest::UpstreamRequest(EventLoop& loop, ConnectionPool& pool,
                                 const UpstreamAddress& address, bool is_head_request)
    : loop_(loop),
      pool_(pool),
      address_(address),
      connection_(pool.AcquireConnection(address)),
      parser_(is_head_request),
      is_head_request_(is_head_request),
      is_connected_(connection_->GetSocket().is_open()) {}

UpstreamRequest::~UpstreamRequest() {
  if (idle_timeout_) {
    loop_.CancelTimer(idle_timer_);
    pool_.GetDetachedConnections().erase(connection_.get());
  }
  if (is_request_sent_ && IsResponseComplete() && parser_->keep_alive() &&
      !connection_->GetReadError() && connection_->GetInput().empty()) {
    pool_.ReleaseConnection(address_, std::move(connection_));
  } else {
    connection_->Close();
  }
}

void UpstreamRequest::Detach(Duration idle_timeout) {
  idle_timeout_ = idle_timeout;
  pool_.GetDetachedConnections().insert(connection_.get());
  loop_.CancelTimer(idle_timer_);
  idle_timer_ = loop_.ScheduleTimer(idle_timeout, [this] {
    SetFailure("no response within " + FormatDuration(*idle_timeout_));
    Abort();
  });
}

Awaitable<> UpstreamRequest::Connect() {
  const auto result = co_await pool_.Connect(*connection_, address_);
  is_connected_ = result.has_value();
  if (result || failure_) co_return;
  failure_ = std::format("cannot connect to {}: {}", address_.FormatOrigin(), result.error());
}

void UpstreamRequest::ShutDownSending() {
  is_request_sent_ = false;  // The connection cannot be reused.
  connection_->ShutDownSending();
}

Awaitable<> UpstreamRequest::ReadMore() {
  const IoResult<> result = co_await connection_->ReadMore();
  result ? ParseInput() : OnReadError(result.error());
}

void UpstreamRequest::ParseInput() {
  while (true) {
    boost::beast::error_code error;
    connection_->ConsumeInput(parser_->Parse(connection_->GetInput(), error));
    if (error) return SetFailure("a malformed response: " + error.message());
    if (!HasFinalHead() || parser_->GetStatus() >= 200) break;
    interim_responses_.push_back({parser_->GetStatus(), std::move(parser_->GetHeaders())});
    parser_.emplace(is_head_request_);
  }
  if (idle_timeout_ && HasFinalHead()) Detach(*idle_timeout_);
}

void UpstreamRequest::OnReadError(IoError error) {
  was_reset_ = error == IoError::kReset;
  // Only a normal close ends a body that has no length and no chunks.
  boost::beast::error_code ignored;
  if (error == IoError::kEndOfStream && HasFinalHead()) parser_->put_eof(ignored);
  if (IsResponseComplete()) return;
  SetFailure(HasFinalHead() ? "the response was truncated"
                            : "the connection ended with no response");
}

void UpstreamRequest::SetFailure(std::string_view reason) {
  if (!failure_) failure_ = std::format("{}: {}", address_.FormatOrigin(), reason);
}

Awaitable<std::expected<int, std::string>> FetchStatus(EventLoop& loop, ConnectionPool& pool,
                                                       UpstreamAddress address, Duration timeout) {
  UpstreamRequest upstream(loop, pool, address, /*is_head_request=*/false);
  upstream.Detach(timeout);
  if (!upstream.IsConnected()) co_await upstream.Connect();
  if (upstream.IsConnected()) {
    const Request request{.method = "GET", .headers = {{"User-Agent", "retrial"}}};
    std::string head;
    http1::AppendRequestHead(head, {.request = request,
                                    .authority = address.FormatAuthority(),
                                    .target = address.ResolveTarget(""),
                                    .body_length = 0});
    std::ignore = co_await upstream.GetConnection().Write(std::move(head));
  }
  while (!upstream.GetFailure() && !upstream.HasFinalHead()) co_await upstream.ReadMore();
  if (upstream.GetFailure()) co_return std::unexpected(*upstream.GetFailure());
  co_return upstream.GetResponse().GetStatus();
}

}  // namespace retrial
