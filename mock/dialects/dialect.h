#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "calls/http_method.h"
#include "mock/dialects/errors.h"
#include "mock/store/record_store.h"

namespace retrial {
namespace dialects {

/// The state that all dialects of one `Mock` share.
struct MockContext {
  const ApiSettings& settings;
  MockOptions options;
  RecordStore record_store;

  int64_t GetUnixSeconds() const;
};

/// Whether `host` is `domain` or one of its subdomains.
bool IsInDomain(std::string_view host, std::string_view domain);
/// The scheme and authority that the request was sent to, for links that a client may follow.
std::string GetOrigin(const Request& request);
/// Ignores a trailing slash.
std::string_view GetLastSegment(std::string_view path);
/// Returns `search` for `/documents:search`, or an empty view if the last segment has no colon.
std::string_view GetCustomMethod(std::string_view path);
/// Returns `7` for `/issues/7/comments` and `issues`, or an empty view if `segment` is absent.
std::string_view GetSegmentAfter(std::string_view path, std::string_view segment);
inline bool IsSafeMethod(const Request& request) { return retrial::IsSafeMethod(request.method); }
inline CallKind ClassifyByMethod(const Request& request) {
  return IsSafeMethod(request) ? CallKind::kRead : CallKind::kWrite;
}
/// `is_documented`: the API was recognised, and its documentation gives this request's kind.
inline KindSource GetKindSource(bool is_documented) {
  return is_documented ? KindSource::kDialect : KindSource::kHeuristic;
}

}  // namespace dialects

/// When a recorded response replaces the response of a provider's dialect to a read.
enum class RecordingFallback {
  kNever,
  kWhenNoData,    ///< The dialect's result is empty or guessed.
  kUntilWritten,  ///< Also for a single record, until the trial writes that resource.
};

/// Emulates one API. To add a dialect, subclass this and list its factory in registry.h.
class Dialect {
 public:
  explicit Dialect(dialects::MockContext& context) : context_(context) {}
  virtual ~Dialect() = default;

  /// Returns nullopt if `request` belongs to another dialect. It is called for every request, so
  /// test the host, path and headers before parsing the body.
  virtual std::optional<Classification> ClassifyRequest(const Request& request) const = 0;

  /// Not called for a repeated idempotency key: `Mock` replays the stored response.
  virtual BackendResult ExecuteRequest(const Request& request, const Classification& classification,
                                       bool commit) = 0;

  /// Called with the `result` of any dialect, if recordings or OpenAPI files are loaded.
  virtual void AmendResult(const Request& /*request*/, const Classification& /*classification*/,
                           bool /*commit*/, BackendResult& /*result*/) {}

  virtual RecordingFallback GetRecordingFallback() const { return RecordingFallback::kNever; }

  virtual ErrorResponse BuildErrorResponse(const Request& request,
                                           const ErrorSpec& error_spec) const;

  /// The scope in which an idempotency key must be unique. Defaults to one route of one host.
  virtual std::string GetKeyScope(const Request& request,
                                  const Classification& classification) const;
  /// Requests with the same idempotency key must have equal canonical payloads. The default is
  /// empty, which disables the comparison.
  virtual std::string CanonicalizePayload(const Request& /*request*/) const { return {}; }
  /// The response to a repeated idempotency key with the same payload.
  virtual Response BuildReplayResponse(const Request& request, const Response& previous) const;
  /// The response to a repeated idempotency key with a different payload.
  virtual Response BuildKeyReuseResponse() const;

  virtual std::string BuildErrorEvent(const Request& request) const;
  virtual std::string BuildHeartbeatEvent() const { return ": keep-alive\n\n"; }

 protected:
  /// Rejects `request` with this dialect's error for `status`.
  BackendResult RejectRequest(const Request& request, int status) const;

  dialects::MockContext& context() const { return context_; }

 private:
  dialects::MockContext& context_;
};

}  // namespace retrial
