// The part of ProxyCall that receives the request and sends it to the upstream.

#include <boost/asio/co_spawn.hpp>

#include "injector/backends/proxy_call.h"
#include "injector/pipeline/request_body.h"
#include "injector/protocols/http1/serializer.h"

namespace retrial {
namespace {

/// Rules and dialects see this much of a forwarded body.
constexpr size_t kMaxInspectedBytes = 4 << 20;
/// A body of this size fits in the socket's buffer, and is sent together with the head.
constexpr size_t kMaxInlineBodyBytes = 16 << 10;

}  // namespace

size_t ProxyCall::GetMaxBufferedBytes() const {
  return dependencies_.config.on_response ? kMaxBodyBytes : kMaxInspectedBytes;
}

bool ProxyCall::IsBodyBuffered() const {
  return stream_.IsRequestComplete() && stream_.GetReceivedBody().empty();
}

Awaitable<BackendCall::BodyState> ProxyCall::ReadBody(bool may_inject) {
  // These clients may wait for the upstream's response before they send the rest of the body.
  const bool is_interactive = !stream_.IsRequestComplete() && (!stream_.GetRequestBodyLength() ||
                                                               ExpectsContinue(context_.request));
  return is_interactive && !may_inject ? StreamRequest() : BufferRequest();
}

Awaitable<BackendCall::BodyState> ProxyCall::BufferRequest() {
  const size_t max_bytes = GetMaxBufferedBytes();
  if (!stream_.IsRequestComplete()) {
    if (!co_await ReceiveBody(stream_, max_bytes)) co_return BodyState::kInvalid;
  }
  // A body that cannot be decoded is for the upstream to reject.
  if (MoveBodyToRequest(stream_, max_bytes)) DecodeBody(context_, max_bytes);
  co_return BodyState::kBuffered;
}

/// Forwards the request before it is classified, which is only possible if it can get no fault.
Awaitable<BackendCall::BodyState> ProxyCall::StreamRequest() {
  mode_ = ForwardingMode::kPassThrough;
  CreateUpstreamRequest();
  WatchClient();
  if (!upstream_->IsConnected()) co_await upstream_->Connect();
  if (upstream_->IsConnected()) {
    is_collecting_body_ = true;
    co_await StartUpload();
    while (is_collecting_body_ && !upstream_->HasFinalHead() && !upstream_->GetFailure()) {
      co_await upstream_->ReadMore();
      co_await RelayInterimResponses();
    }
    is_collecting_body_ = false;
    if (IsBodyBuffered() && context_.unbuffered_body.GetSize() == 0) {
      DecodeBody(context_, GetMaxBufferedBytes());
    }
  } else if (co_await BufferRequest() == BodyState::kInvalid) {
    co_return BodyState::kInvalid;
  }
  co_return client_error_ ? BodyState::kInvalid : BodyState::kForwarded;
}

void ProxyCall::CreateUpstreamRequest() {
  upstream_.emplace(dependencies_.loop, dependencies_.pool, address_,
                    context_.request.method == "HEAD");
}

Awaitable<> ProxyCall::StartUpload() {
  upload_state_ = UploadState::kRunning;
  const bool is_small = IsBodyBuffered() && context_.request.body.size() <= kMaxInlineBodyBytes;
  if (is_small || !upstream_ || !upstream_->IsConnected()) return UploadRequest();
  return SpawnUpload();
}

Awaitable<> ProxyCall::SpawnUpload() {
  is_upload_spawned_ = true;
  asio::co_spawn(dependencies_.loop.GetIoContext().get_executor(), UploadRequest(),
                 [this](const std::exception_ptr& exception) {
                   if (exception) {
                     stream_.ResetConnection();
                     dependencies_.host.OnException(exception);
                   }
                   is_upload_spawned_ = false;
                   upload_done_.Notify();
                 });
  co_return;
}

/// Consumes the client's whole request, even if there is no upstream or it stops reading.
Awaitable<> ProxyCall::UploadRequest() {
  bool can_send = upstream_ && upstream_->IsConnected();
  std::string output;
  if (can_send) {
    output = SerializeHead();
    const std::string_view buffered =
        context_.encoded_body.empty() ? context_.request.body : context_.encoded_body;
    if (buffered.size() <= kMaxInlineBodyBytes || !stream_.GetRequestBodyLength()) {
      AppendBodyPart(output, buffered);
    } else {
      Connection& connection = upstream_->GetConnection();
      can_send = (co_await connection.Write(std::exchange(output, {}))).has_value();
      if (can_send) can_send = (co_await connection.WriteWithoutCopy(buffered)).has_value();
    }
  }
  while (true) {
    TakeReceivedBody(output);
    const bool is_last_part = stream_.IsRequestComplete();
    if (can_send && !output.empty()) {
      can_send = (co_await upstream_->GetConnection().Write(std::move(output))).has_value();
    }
    output.clear();
    if (is_last_part) break;
    if (const IoResult<> result = co_await stream_.ReadMore(); !result) {
      AbortForClient(result.error());
      can_send = false;
      break;
    }
  }
  if (can_send) upstream_->MarkRequestSent();
  upload_state_ = UploadState::kDone;
  ForwardHalfClose();
}

std::string ProxyCall::SerializeHead() const {
  std::string head;
  http1::AppendRequestHead(head, {.request = context_.request,
                                  .original_header_names = stream_.GetOriginalHeaderNames(),
                                  .authority = address_.FormatAuthority(),
                                  .target = address_.ResolveTarget(context_.request.target),
                                  .body_length = stream_.GetRequestBodyLength(),
                                  .forwards_expect = is_collecting_body_});
  return head;
}

/// Keeps the framing that the client chose.
void ProxyCall::AppendBodyPart(std::string& output, std::string_view part) const {
  if (!stream_.GetRequestBodyLength()) return http1::AppendChunk(output, part);
  output += part;
}

void ProxyCall::TakeReceivedBody(std::string& output) {
  std::string& received = stream_.GetReceivedBody();
  AppendBodyPart(output, received);
  if (stream_.IsRequestComplete() && !stream_.GetRequestBodyLength()) {
    http1::AppendLastChunk(output, stream_.GetRequestTrailers());
  }
  std::string_view uncollected = received;
  if (is_collecting_body_) {
    std::string& body = context_.request.body;
    const std::string_view collected = uncollected.substr(0, GetMaxBufferedBytes() - body.size());
    body += collected;
    uncollected.remove_prefix(collected.size());
    is_collecting_body_ = uncollected.empty() && !stream_.IsRequestComplete();
    if (!is_collecting_body_) upstream_->GetConnection().InterruptRead();
  }
  context_.unbuffered_body.Update(uncollected);
  received.clear();
}

void ProxyCall::WatchClient() {
  stream_.SetCloseCallback([this](IoError error) { OnClientClosed(error); });
}

void ProxyCall::OnClientClosed(IoError error) {
  if (error == IoError::kEndOfStream) {
    is_half_closed_ = true;
    ForwardHalfClose();
  } else if (!upstream_->IsResponseComplete()) {
    AbortForClient(error);
  } else if (upload_state_ == UploadState::kRunning) {
    upstream_->Detach(kDetachedTimeout);
  }
}

/// TCP does not distinguish a client that has left from one that only stopped sending. The
/// upstream gets the same half-close, and its response is still relayed. The attempt is recorded as
/// aborted now, so that it precedes any retry.
void ProxyCall::ForwardHalfClose() {
  if (!is_half_closed_ || !is_executing_ || upload_state_ != UploadState::kDone || client_error_ ||
      upstream_->IsResponseComplete() || context_.is_recorded) {
    return;
  }
  if (mode_ != ForwardingMode::kPassThrough) return AbortForClient(IoError::kEndOfStream);
  MarkEffectUnknown();
  dependencies_.recorder.RecordAbortedAttempt(context_);
  upstream_->ShutDownSending();
  upstream_->Detach(kDetachedTimeout);
}

void ProxyCall::AbortForClient(IoError error) {
  if (!client_error_) client_error_ = error;
  if (upstream_) upstream_->Abort();
}

}  // namespace retrial
