#include "injector/backends/proxy_call.h"

#include "base/text.h"
#include "calls/decompress.h"
#include "injector/pipeline/request_body.h"
#include "injector/pipeline/response_builder.h"

namespace retrial {
namespace {

/// A fault gets at most this much of a response.
constexpr size_t kMaxBufferedResponseBytes = 1 << 20;
constexpr size_t kBufferedEventCount = 4;

bool IsEventStream(const KeyValueList& headers) {
  return FindHeader(headers, "content-type").starts_with("text/event-stream");
}

/// The complete server-sent events at the start of an uncompressed event stream.
std::vector<std::string> SplitEvents(const KeyValueList& headers, std::string_view body) {
  std::vector<std::string> events;
  if (!IsEventStream(headers) || !FindHeader(headers, "content-encoding").empty()) return events;
  while (events.size() < kBufferedEventCount) {
    const size_t blank_line = std::min(body.find("\n\n"), body.find("\n\r\n"));
    if (blank_line == std::string_view::npos) break;
    events.emplace_back(body.substr(0, body.find('\n', blank_line + 1) + 1));
    body.remove_prefix(events.back().size());
  }
  return events;
}

}  // namespace

void ProxyCall::Start() {
  const ForwardingPlan plan = PlanForwarding(
      context_.GetStep(), context_.classification.IsSafeToRepeat(), IsBodyBuffered());
  mode_ = plan.mode;
  context_.is_forwarded = mode_ != ForwardingMode::kNever;
  if (plan.replacement_fault) context_.attempt.fault = *plan.replacement_fault;
}

BackendCall::Timing ProxyCall::GetExecuteTiming() const {
  if (mode_ == ForwardingMode::kPassThrough) return Timing::kAfterDelay;
  const bool discards_body = mode_ == ForwardingMode::kNever && !IsBodyBuffered() &&
                             context_.attempt.fault != Fault::kBreakUpload;
  return mode_ == ForwardingMode::kBeforeFault || discards_body ? Timing::kBeforeDelay
                                                                : Timing::kNever;
}

Awaitable<IoResult<>> ProxyCall::Execute() {
  if (mode_ == ForwardingMode::kNever) {
    co_await StartUpload();
  } else {
    if (!upstream_) CreateUpstreamRequest();
    is_executing_ = true;
    WatchClient();
    co_await ReadResponseStart();
    if (is_half_closed_ && upstream_->GetFailure()) AbortForClient(IoError::kEndOfStream);
    if (!client_error_) SetResult();
  }
  if (client_error_) co_return std::unexpected(*client_error_);
  co_return IoResult<>();
}

Awaitable<> ProxyCall::ReadResponseStart() {
  if (!upstream_->IsConnected() && !upstream_->GetFailure()) co_await upstream_->Connect();
  MarkEffectUnknown();
  if (upload_state_ == UploadState::kNotStarted) co_await StartUpload();
  while (!upstream_->GetFailure() && NeedsMoreOfResponse()) {
    co_await upstream_->ReadMore();
    if (upstream_->HasInterimResponses()) co_await RelayInterimResponses();
  }
}

void ProxyCall::MarkEffectUnknown() {
  if (upstream_->IsConnected() && context_.attempt.kind == CallKind::kWrite) {
    context_.attempt.effect = Effect::kUnknown;
  }
}

bool ProxyCall::NeedsMoreOfResponse() {
  if (!upstream_->HasFinalHead()) return true;
  if (upstream_->IsResponseComplete()) return false;
  http1::ResponseParser& response = upstream_->GetResponse();
  const std::string& body = response.GetBody();
  if (mode_ != ForwardingMode::kPassThrough) {
    return body.size() < kMaxBufferedResponseBytes &&
           SplitEvents(response.GetHeaders(), body).size() < kBufferedEventCount;
  }
  if (context_.attempt.fault == Fault::kDribble) return body.empty();
  // A recording needs the whole body, and the job may exit as soon as it has the status.
  return dependencies_.config.on_response && body.size() <= kMaxBodyBytes &&
         (response.content_length() ||
          FindHeader(response.GetHeaders(), "content-type").starts_with("application/json"));
}

Awaitable<> ProxyCall::RelayInterimResponses() {
  const std::vector<Response> responses = upstream_->TakeInterimResponses();
  if (responses.empty() || mode_ != ForwardingMode::kPassThrough) co_return;
  for (const Response& response : responses) {
    stream_.WriteInterimResponse(response.status, response.headers);
  }
  if (const IoResult<> result = co_await stream_.Flush(); !result) AbortForClient(result.error());
}

void ProxyCall::SetResult() {
  Response& result = context_.result.response;
  if (upstream_->GetFailure()) {
    ReportFailure();
    result = BuildInternalErrorResponse(502, "bad_gateway", *upstream_->GetFailure());
  } else {
    http1::ResponseParser& response = upstream_->GetResponse();
    result = {response.GetStatus(), std::move(response.GetHeaders()),
              std::exchange(response.GetBody(), {})};
    context_.attempt.is_streamed = IsEventStream(result.headers);
    if (dependencies_.config.on_response) response_copy_ = result;
    if (GetFaultAction(context_.attempt.fault).response_use ==
        FaultAction::ResponseUse::kTruncated) {
      result.sse_events = SplitEvents(result.headers, result.body);
    }
    streams_response_ = result.sse_events.empty();
    if (!streams_response_) result.body.clear();
    // The last two events may be a finish reason and an end marker.
    result.finish_event_index = std::max<size_t>(result.sse_events.size(), 2) - 2;
  }
  context_.result.response_class = ClassifyStatus(result.status);
}

std::optional<uint64_t> ProxyCall::GetBodyLength() const {
  if (const auto length = upstream_->GetResponse().content_length()) return *length;
  return std::nullopt;
}

Awaitable<IoResult<std::string>> ProxyCall::ReadBodyPart() {
  co_await upstream_->ReadMore();
  if (client_error_) co_return std::unexpected(*client_error_);
  if (upstream_->GetFailure()) {
    if (!is_half_closed_) ReportFailure();
    upstream_->WasReset() ? stream_.ResetConnection() : stream_.ResetStream();
    co_return std::unexpected(IoError::kClosedLocally);
  }
  std::string part = std::exchange(upstream_->GetResponse().GetBody(), {});
  if (response_copy_ && response_copy_->body.size() <= kMaxBodyBytes) response_copy_->body += part;
  co_return part;
}

bool ProxyCall::HasPendingWork() const {
  return is_upload_spawned_ || mode_ == ForwardingMode::kAfterResponse || response_copy_;
}

Awaitable<> ProxyCall::Finish() {
  if (mode_ == ForwardingMode::kAfterResponse) {
    CreateUpstreamRequest();
    upstream_->Detach(kDetachedTimeout);
    co_await ReadResponseStart();
    ReportFailure();
  }
  // An upstream that has accepted the request still gets the rest of it. Otherwise it is discarded.
  if (is_upload_spawned_ && (!IsComplete() || upstream_->GetResponse().GetStatus() >= 300)) {
    upstream_->Abort();
  }
  while (is_upload_spawned_) co_await upload_done_.Wait();
  if (response_copy_ && IsComplete()) ReportResponse();
}

void ProxyCall::ReportFailure() const {
  if (const auto& failure = upstream_->GetFailure()) dependencies_.host.OnNetworkError(*failure);
}

void ProxyCall::ReportResponse() {
  Response& response = *response_copy_;
  if (response.body.size() > kMaxBodyBytes) return;
  std::optional<std::string> decoded = Decompress(
      ToLower(FindHeader(response.headers, "content-encoding")), response.body, kMaxBodyBytes);
  if (decoded && *decoded != response.body) {
    response.body = std::move(*decoded);
    RemoveHeader(response.headers, "content-encoding");
  }
  dependencies_.config.on_response(context_.request, response);
}

}  // namespace retrial
