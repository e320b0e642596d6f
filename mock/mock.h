#pragma once

#include <functional>
#include <memory>

#include "base/environment.h"
#include "scenarios/api_settings.h"

namespace retrial {

/// The path of RETRIAL_ALERT_URL on the mock's address.
constexpr std::string_view kAlertPath = "/_retrial/alerts";

struct Response {
  int status = 200;
  KeyValueList headers;  ///< The server adds Date, Connection and the length.
  std::string body;
  /// If not empty, the response streams these server-sent events and `body` is unused. Generated
  /// text spans several events, so that a fault can truncate it.
  std::vector<std::string> sse_events;
  size_t finish_event_index = 0;  ///< The event that completes the model's output.
};

class Dialect;

/// The evidence for a request's kind.
enum class KindSource {
  kMethod,     ///< The HTTP method.
  kDeclared,   ///< retrial.yaml.
  kDialect,    ///< The documented behaviour of a recognised API.
  kHeuristic,  ///< A guess from a name, a path or a header.
};

/// The properties of a request that are known before it is executed.
struct Classification {
  Dialect* dialect = nullptr;
  std::string_view dialect_name;  ///< Has static storage.
  CallKind kind = CallKind::kRead;
  KindSource kind_source = KindSource::kHeuristic;
  std::string operation;  ///< The model, tool or action, which is part of the route.
  bool is_streamed = false;
  std::string idempotency_key;  ///< Empty if the API does not deduplicate this write.
  bool is_key_assumed = false;
  bool is_deduplicated_by_dialect = false;  ///< As a FIFO queue does; `Mock` then does not.

  /// The request goes to a recognised alert destination. Unless `is_declared_alert` is set, it is
  /// not a failure signal if the control runs used the same route.
  bool is_alert = false;
  bool is_declared_alert = false;  ///< retrial.yaml declares it an alert or a dead letter.
  bool is_optional = false;
  bool is_patch_non_idempotent = false;

  // Capabilities that select additional trials.
  bool has_dialect_wait_hint = false;
  bool has_quota = false;
  bool offers_tools = false;

  /// A read or a model call that changes state at the provider, as receiving from a queue does.
  bool has_side_effects = false;

  /// Whether a real upstream may execute the request more than once. Never true by a heuristic.
  bool IsSafeToRepeat() const;
};

struct BackendResult {
  Response response;
  /// Can be an error without any fault, as for a missing record or a reused idempotency key.
  ResponseClass response_class = ResponseClass::kOk;
  Effect effect = Effect::kNone;
  std::string record_id;
  bool is_empty = false;    ///< A read found no records or messages.
  bool is_guessed = false;  ///< The response format is a guess.
  Duration delay{};         ///< How long an empty long poll delays the response.
  std::vector<MessageEvent> messages;
};

/// An error to inject: a literal `status`, or a `kind` that the dialect maps to its own error.
struct ErrorSpec {
  int status = 0;
  std::optional<ErrorKind> kind;
  /// A delay to state in the provider's own format. The caller adds any Retry-After header.
  std::optional<Duration> dialect_wait_hint;
  /// The caller's Retry-After value. Gemini repeats it in the body, where its clients read it.
  std::optional<Duration> retry_after;
};

struct ErrorResponse {
  Response response;
  /// The minimum delay that the response states for `dialect_wait_hint`, after rounding.
  std::optional<Duration> retry_after;
  std::string retry_after_text;
};

struct MockOptions {
  std::function<WallTime()> get_time;  ///< On the agent's clock.
  bool model_repeats_tools = false;
  /// Evicts old records and idempotency keys, which bounds memory in a long-running server.
  bool is_bounded = false;
};

/// All emulated APIs and their record store, for one trial. It is independent of sockets, scenarios
/// and the journal. Responses are deterministic.
class Mock {
 public:
  /// `settings` must outlive it.
  Mock(const ApiSettings& settings, MockOptions options);
  ~Mock();

  /// Selects the dialect and applies the user's route settings. Has no side effects.
  Classification ClassifyRequest(const Request& request);

  /// Executes `request` without a fault. If `commit` is false, the response is the same and nothing
  /// is stored.
  BackendResult ExecuteRequest(const Request& request, const Classification& classification,
                               bool commit);

  /// An error in the dialect's format, without a should-retry header. A 401 has WWW-Authenticate.
  ErrorResponse BuildErrorResponse(const Request& request, const Classification& classification,
                                   const ErrorSpec& error_spec);

  /// The stream events for a mid-stream error and for a keep-alive.
  std::string BuildErrorEvent(const Request& request, const Classification& classification);
  std::string BuildHeartbeatEvent(const Classification& classification);

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// Points the SDKs of the imitated providers at `url`, and replaces their keys with dummies.
void RedirectProviders(Environment& environment, const std::string& url);

}  // namespace retrial
