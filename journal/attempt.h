#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/duration.h"
#include "journal/wire_format.h"

namespace retrial {

using AttemptId = int64_t;  ///< 1-based, and unique within a trial.
/// Identifies a call: one logical operation of the job, shared by its first attempt and all
/// retries. An id below `Baseline::calls.size()` is an index into it. Any other id is an unplanned
/// call, which the control runs did not make.
using CallId = int64_t;
using KeyValueList = std::vector<std::pair<std::string, std::string>>;

/// The role of a call in the job.
enum class CallKind {
  kRead,
  kWrite,
  kInference,   ///< A model request: billed, but it changes no records.
  kToken,       ///< Obtains or refreshes a credential.
  kAlert,       ///< Notifies a person.
  kDeadLetter,  ///< Stores work that the job could not complete.
  kTelemetry,
  kProbe,     ///< A health check.
  kProtocol,  ///< Protocol overhead, such as a notification or a session's end. Never a target.
};
consteval auto GetWireNames(CallKind) {
  using enum CallKind;
  return MakeWireNames<CallKind>({{"read", kRead},
                                  {"write", kWrite},
                                  {"inference", kInference},
                                  {"token", kToken},
                                  {"alert", kAlert},
                                  {"dead-letter", kDeadLetter},
                                  {"telemetry", kTelemetry},
                                  {"probe", kProbe},
                                  {"protocol", kProtocol}});
}

/// Whether `kind` is the job's work, and not a call that supports or reports on it.
inline bool IsWork(CallKind kind) {
  return kind == CallKind::kRead || kind == CallKind::kWrite || kind == CallKind::kInference;
}

/// The dialect-independent meaning of a response for the client.
enum class ResponseClass {
  kOk,
  kAuth,       ///< The credential is invalid, or lacks permission.
  kThrottled,  ///< A rate limit: a retry may succeed after a delay.
  kQuota,      ///< The quota is exhausted: a short delay does not help.
  kConflict,
  kPermanent,  ///< An unchanged retry would fail in the same way.
  kTransient,  ///< An unchanged retry may succeed.
  kLost,       ///< No complete response arrived, so the client cannot know the outcome.
};
consteval auto GetWireNames(ResponseClass) {
  using enum ResponseClass;
  return MakeWireNames<ResponseClass>({{"ok", kOk},
                                       {"auth", kAuth},
                                       {"throttled", kThrottled},
                                       {"quota", kQuota},
                                       {"conflict", kConflict},
                                       {"permanent", kPermanent},
                                       {"transient", kTransient},
                                       {"lost", kLost}});
}

/// Classifies `status` by its standard HTTP meaning.
inline ResponseClass ClassifyStatus(int status) {
  if (status < 400) return ResponseClass::kOk;
  if (status == 401 || status == 403) return ResponseClass::kAuth;
  if (status == 429) return ResponseClass::kThrottled;
  if (status == 409 || status == 412) return ResponseClass::kConflict;
  return status >= 500 || status == 408 ? ResponseClass::kTransient : ResponseClass::kPermanent;
}

/// A transport-level fault that alters or replaces a response. See docs/scenarios.md.
enum class Fault {
  kNone,
  kSilence,
  kReset,
  kClose,
  kHalfBody,
  kDribble,
  kBreakUpload,
  kStreamEnd,
  kStreamError,
  kStreamStall,
  kStreamHeartbeats,
  kKill,
  kRefuseConnection,
};
consteval auto GetWireNames(Fault) {
  using enum Fault;
  return MakeWireNames<Fault>({{"none", kNone},
                               {"silence", kSilence},
                               {"reset", kReset},
                               {"close", kClose},
                               {"half-body", kHalfBody},
                               {"dribble", kDribble},
                               {"break-upload", kBreakUpload},
                               {"stream-end", kStreamEnd},
                               {"stream-error", kStreamError},
                               {"stream-stall", kStreamStall},
                               {"stream-heartbeats", kStreamHeartbeats},
                               {"kill", kKill},
                               {"refuse-connection", kRefuseConnection}});
}

/// Whether `fault` leaves the client waiting until its own timeout.
inline bool IsStall(Fault fault) {
  return fault == Fault::kSilence || fault == Fault::kStreamStall ||
         fault == Fault::kStreamHeartbeats;
}

/// The change that a request made to the record store.
enum class Effect {
  kNone,
  kCreated,
  kReplaced,
  kPatched,
  kDeleted,
  kReplayed,  ///< The idempotency key was already used, so the earlier result was returned.
  kUnknown,   ///< It reached a real upstream, whose records cannot be counted.
};
consteval auto GetWireNames(Effect) {
  using enum Effect;
  return MakeWireNames<Effect>({{"none", kNone},
                                {"created", kCreated},
                                {"replaced", kReplaced},
                                {"patched", kPatched},
                                {"deleted", kDeleted},
                                {"replayed", kReplayed},
                                {"unknown", kUnknown}});
}

enum class MessageAction { kDelivered, kAcknowledged, kReleased, kDeadLettered, kDropped };
consteval auto GetWireNames(MessageAction) {
  using enum MessageAction;
  return MakeWireNames<MessageAction>({{"delivered", kDelivered},
                                       {"acknowledged", kAcknowledged},
                                       {"released", kReleased},
                                       {"dead-lettered", kDeadLettered},
                                       {"dropped", kDropped}});
}

/// An action that a request performed on one queue message.
struct MessageEvent {
  std::string message_id;  ///< The message id.
  MessageAction action = MessageAction::kDelivered;
  int delivery_count = 0;  ///< The number of deliveries so far, including this one.

  bool operator==(const MessageEvent&) const = default;
};
template <>
struct WireFormat<MessageEvent>
    : WireFields<MessageEvent, WireField<"message", &MessageEvent::message_id>,
                 WireField<"action", &MessageEvent::action>,
                 WireField<"delivery", &MessageEvent::delivery_count>> {};

/// One request as the server received it, and its outcome. A call consists of one or more attempts.
/// An attempt is written to the journal when it completes, so a retry always follows the attempt
/// that caused it, but `arrived_at` is not monotonic.
///
/// Times are offsets from the trial start on the agent's clock. They are measured at the server, so
/// a retry delay computed from them includes network latency. All text is redacted.
struct Attempt {
  static constexpr size_t kMaxTextBytes = 512;  ///< The limit for a route, a target or a header.

  AttemptId id = 0;
  CallId call = 0;
  int run = 1;         ///< The 1-based execution of the agent in this trial; 2 after a kill.
  std::string client;  ///< The agent that sent it; empty if there is only one.
  bool is_client_assumed = false;  ///< `client` is an IP address, which several agents may share.
  Duration arrived_at{};
  Duration answered_at{};  ///< Just before the response was written, or when the connection ended.
  int64_t connection = 0;  ///< 1-based, in the order in which connections were accepted.
  bool is_connection_reused = false;

  std::string method;
  std::string host;     ///< Empty for the mock's own address.
  std::string target;   ///< Path and query.
  std::string route;    ///< Such as `POST /orders/*/refunds`, then any model, tool or action.
  std::string dialect;  ///< The API convention that classified the request.
  CallKind kind = CallKind::kRead;
  bool is_streamed = false;
  bool is_alert = false;  ///< It reports a failure to a person or a dead-letter destination.
  KeyValueList headers;
  std::string body;  ///< A prefix of the body; `body_size` is the complete size.
  int64_t body_size = 0;
  std::string payload_digest;   ///< Of the path, query and body, without volatile fields.
  std::string credential;       ///< A keyed fingerprint; empty if the request had none.
  std::string idempotency_key;  ///< Empty if the request had none.
  bool is_key_assumed = false;  ///< The API is unknown, and is assumed to deduplicate by the key.

  bool is_injected = false;  ///< A scenario step determined the outcome.
  Fault fault = Fault::kNone;
  int status = 0;  ///< 0 if no response was started.
  ResponseClass response_class = ResponseClass::kLost;
  /// The requested delay, from Retry-After or the dialect's hint.
  std::optional<Duration> retry_after;
  std::string retry_after_text;    ///< That hint as it was sent, even if it is unparsable.
  bool is_client_aborted = false;  ///< The client closed the connection first.
  bool is_empty_result = false;    ///< A read found no records.
  Effect effect = Effect::kNone;
  std::string record_id;  ///< The record that `effect` applies to.
  std::vector<MessageEvent> messages;

  bool operator==(const Attempt&) const = default;
};
template <>
struct WireFormat<Attempt>
    : WireFields<Attempt, WireField<"id", &Attempt::id>, WireField<"call", &Attempt::call>,
                 WireField<"run", &Attempt::run>, WireField<"client", &Attempt::client>,
                 WireField<"client_assumed", &Attempt::is_client_assumed>,
                 WireField<"arrived_at", &Attempt::arrived_at>,
                 WireField<"answered_at", &Attempt::answered_at>,
                 WireField<"connection", &Attempt::connection>,
                 WireField<"reused_connection", &Attempt::is_connection_reused>,
                 WireField<"method", &Attempt::method>, WireField<"host", &Attempt::host>,
                 WireField<"target", &Attempt::target>, WireField<"route", &Attempt::route>,
                 WireField<"dialect", &Attempt::dialect>, WireField<"kind", &Attempt::kind>,
                 WireField<"streamed", &Attempt::is_streamed>,
                 WireField<"alarm", &Attempt::is_alert>, WireField<"headers", &Attempt::headers>,
                 WireField<"body", &Attempt::body>, WireField<"body_size", &Attempt::body_size>,
                 WireField<"payload", &Attempt::payload_digest>,
                 WireField<"credential", &Attempt::credential>,
                 WireField<"key", &Attempt::idempotency_key>,
                 WireField<"key_assumed", &Attempt::is_key_assumed>,
                 WireField<"injected", &Attempt::is_injected>, WireField<"fault", &Attempt::fault>,
                 WireField<"status", &Attempt::status>,
                 WireField<"meaning", &Attempt::response_class>,
                 WireField<"stated_wait", &Attempt::retry_after>,
                 WireField<"wait_text", &Attempt::retry_after_text>,
                 WireField<"abandoned", &Attempt::is_client_aborted>,
                 WireField<"empty_answer", &Attempt::is_empty_result>,
                 WireField<"effect", &Attempt::effect>, WireField<"record", &Attempt::record_id>,
                 WireField<"messages", &Attempt::messages>> {};

}  // namespace retrial
