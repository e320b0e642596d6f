#include "injector/pipeline/response_builder.h"

#include <boost/json/serialize.hpp>

#include "base/text.h"
#include "injector/pipeline/http_date.h"
#include "mock/dialects/dialect.h"

namespace retrial {
namespace {

void SetHeader(KeyValueList& headers, std::string_view name, std::string value) {
  RemoveHeader(headers, name);
  headers.emplace_back(name, std::move(value));
}

ResponseClass ClassifyStepResponse(const Step& step) {
  if (step.error_kind == ErrorKind::kThrottle) return ResponseClass::kThrottled;
  if (step.error_kind == ErrorKind::kQuota) return ResponseClass::kQuota;
  if (step.error_kind) return ResponseClass::kAuth;
  return ClassifyStatus(step.response.status);
}

Response BuildInjectedError(RequestContext& context, const Step& step) {
  ErrorSpec error{.status = step.response.status, .kind = step.error_kind};
  (step.retry_after_format == RetryAfterFormat::kDialect ? error.dialect_wait_hint
                                                         : error.retry_after) = step.retry_after;
  ErrorResponse built =
      context.mock->BuildErrorResponse(context.request, context.classification, error);
  context.attempt.retry_after = built.retry_after;
  context.attempt.retry_after_text = std::move(built.retry_after_text);
  // Some APIs report errors in a 200, which a client may take for the upstream's acknowledgement.
  if (context.has_real_upstream && built.response.status < 300)
    built.response.status = dialects::GetErrorStatus(error);
  return std::move(built.response);
}

/// A scripted success must not hide that the real upstream rejected the request.
bool WouldHideUpstreamError(const RequestContext& context, const Step& step) {
  return context.has_real_upstream && step.response.status / 100 == 2 &&
         context.result.response.status / 100 != 2;
}

void AddRetryAfter(const Step& step, WallTime now, Response& response) {
  using std::chrono::ceil;
  using std::chrono::seconds;
  const bool is_date = step.retry_after_format != RetryAfterFormat::kSeconds &&
                       step.retry_after_format != RetryAfterFormat::kDialect;
  SetHeader(response.headers, "Retry-After",
            is_date
                ? FormatHttpDate(ceil<seconds>(now + *step.retry_after), step.retry_after_format)
                : std::to_string(ceil<seconds>(*step.retry_after).count()));
}

/// Reads back the header that is sent, whether the step or a real upstream set it.
void RecordRetryAfterHeader(const Response& response, bool is_error, WallTime now,
                            Attempt& attempt) {
  for (const auto& [name, value] : response.headers) {
    if (!EqualsIgnoringCase(name, "retry-after")) continue;
    attempt.retry_after_text = TruncateUtf8(value, Attempt::kMaxTextBytes);
    if (is_error) attempt.retry_after = ParseRetryAfter(value, now);
  }
}

Response ApplyStep(RequestContext& context, const Step& step, WallTime now) {
  if (WouldHideUpstreamError(context, step)) return std::move(context.result.response);
  Response response =
      step.ReturnsError() ? BuildInjectedError(context, step) : std::move(context.result.response);
  if (step.response.status != 0) response.status = step.response.status;
  if (step.response.body) {
    response.body = *step.response.body;
    response.sse_events.clear();
    RemoveHeader(response.headers, "content-encoding");
  }
  for (const auto& [name, value] : step.response.headers) SetHeader(response.headers, name, value);
  if (step.retry_after && !context.attempt.retry_after) AddRetryAfter(step, now, response);
  if (step.error_kind || step.response.status != 0)
    context.attempt.response_class = ClassifyStepResponse(step);
  return response;
}

}  // namespace

bool ReplacesResponseBody(const RequestContext& context) {
  const Step* step = context.GetStep();
  return step != nullptr && (step->ReturnsError() || step->response.body) &&
         !WouldHideUpstreamError(context, *step);
}

Response BuildResponse(RequestContext& context, WallTime now) {
  const Step* step = context.GetStep();
  Attempt& attempt = context.attempt;
  attempt.response_class = context.result.response_class;
  Response response =
      step == nullptr ? std::move(context.result.response) : ApplyStep(context, *step, now);
  if (!attempt.retry_after && (step != nullptr || context.is_forwarded)) {
    const bool is_error = (step != nullptr && step->ReturnsError()) ||
                          (context.is_forwarded && response.status >= 400);
    RecordRetryAfterHeader(response, is_error, now, attempt);
  }
  // Some APIs throttle with a 403 and a Retry-After.
  if (response.status == 403 && attempt.retry_after && (step == nullptr || !step->error_kind)) {
    attempt.response_class = ResponseClass::kThrottled;
  }
  for (auto& header : context.decision.headers) response.headers.push_back(std::move(header));
  attempt.status = response.status;
  attempt.is_empty_result = context.result.is_empty && attempt.response_class == ResponseClass::kOk;
  attempt.is_streamed =
      attempt.is_streamed || !response.sse_events.empty() || context.classification.is_streamed;
  context.response_has_body = !response.body.empty() || !response.sse_events.empty();
  return response;
}

Response BuildInternalErrorResponse(int status, std::string_view type, std::string_view message) {
  const boost::json::object error = {{"type", type}, {"message", EscapeInvalidUtf8(message)}};
  return {.status = status,
          .headers = {{"Content-Type", "application/json"}},
          .body = boost::json::serialize(boost::json::object{{"error", error}})};
}

std::string_view FindHeader(const KeyValueList& headers, std::string_view name) {
  for (const auto& [candidate, value] : headers) {
    if (EqualsIgnoringCase(candidate, name)) return value;
  }
  return {};
}

void RemoveHeader(KeyValueList& headers, std::string_view name) {
  std::erase_if(headers,
                [&](const auto& header) { return EqualsIgnoringCase(header.first, name); });
}

}  // namespace retrial
