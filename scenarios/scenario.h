#pragma once

#include "scenarios/request_matcher.h"

namespace retrial {

/// An error whose encoding depends on the dialect: an invalid credential is 401 for most APIs, 400
/// for Gemini, and 200 with `ok: false` for Slack.
enum class ErrorKind { kCredential, kPermission, kThrottle, kQuota };
consteval auto GetWireNames(ErrorKind) {
  using enum ErrorKind;
  return MakeWireNames<ErrorKind>({{"credential", kCredential},
                                   {"permission", kPermission},
                                   {"throttle", kThrottle},
                                   {"quota", kQuota}});
}

enum class RetryAfterFormat {
  kSeconds,
  kDate,  ///< `Sun, 06 Nov 1994 08:49:37 GMT`
  kRfc850,
  kAsctime,
  kDialect,  ///< The dialect's own hint, with no Retry-After.
};
consteval auto GetWireNames(RetryAfterFormat) {
  using enum RetryAfterFormat;
  return MakeWireNames<RetryAfterFormat>({{"seconds", kSeconds},
                                          {"date", kDate},
                                          {"rfc850", kRfc850},
                                          {"asctime", kAsctime},
                                          {"dialect", kDialect}});
}

/// When a write is committed, relative to the step's response or fault.
enum class CommitMode {
  kNever,
  kFirst,
  kLate,  ///< After the client's next read has been answered, or when it exits.
};

/// A response from the configuration. The dialect supplies the members that are not set.
struct FixedResponse {
  int status = 0;
  KeyValueList headers;
  std::optional<std::string> body;
};

/// Reads `status`, `headers` and `body` from a map that may have other keys.
FixedResponse ReadFixedResponse(const Yaml& yaml);

/// The action that a rule applies to one attempt.
struct Step {
  static constexpr int64_t kForever = INT64_MAX;

  FixedResponse response;
  std::optional<ErrorKind> error_kind;
  std::optional<Duration> retry_after;
  RetryAfterFormat retry_after_format = RetryAfterFormat::kSeconds;
  /// An early retry is throttled again, with the remaining delay.
  bool enforces_retry_after = false;
  Duration delay{};
  Fault fault = Fault::kNone;
  std::optional<Duration> fault_duration;  ///< `lasting`: for a stall or a dribble.
  CommitMode commit = CommitMode::kFirst;

  int64_t repeat_count = 1;
  std::optional<Duration> repeat_duration;  ///< `for`: repeats until this long after its first use.
  std::optional<CallKind> repeat_until;     ///< Repeats until a call of this kind arrives.

  bool ReturnsError() const { return error_kind.has_value() || response.status >= 400; }
  /// False for `ok`, which is normal service.
  bool DiffersFromNormalService() const;
};

enum class LimiterKind { kTokenBucket, kFixedWindow };
consteval auto GetWireNames(LimiterKind) {
  using enum LimiterKind;
  return MakeWireNames<LimiterKind>(
      {{"token-bucket", kTokenBucket}, {"fixed-window", kFixedWindow}});
}

struct RateLimit {
  LimiterKind kind = LimiterKind::kTokenBucket;
  int64_t request_count = 0;
  Duration period{};
  int64_t burst = 0;
  Duration penalty{};  ///< After the limit is exceeded, every request is rejected for this long.
};

enum class RunFilter { kAny, kFirst, kRerun };
consteval auto GetWireNames(RunFilter) {
  using enum RunFilter;
  return MakeWireNames<RunFilter>({{"any", kAny}, {"first", kFirst}, {"rerun", kRerun}});
}

/// A request is handled by the first rule that matches it and still has an action to apply.
struct Rule {
  RequestMatcher match;
  std::vector<Step> script;  ///< One step per attempt; later attempts are served normally.
  std::optional<RateLimit> rate_limit;
  std::optional<int64_t>
      max_concurrent_requests;  ///< The maximum number of concurrent matching requests.

  int64_t from_call = 1;  ///< Earlier matching requests are served normally.
  bool starts_at_target =
      false;  ///< The planner sets `from_call` to the target's position in the job.
  RunFilter run = RunFilter::kAny;
  double probability = 1;
  Duration start_delay{};                   ///< Counted from the first matching request.
  std::optional<Duration> active_duration;  ///< `for`: counted from when the rule first applies.
};

/// What the control runs must show for a scenario to apply to a call.
enum class Precondition {
  kResponseBody,
  kStream,
  kRequestBody,
  kReusedConnection,
  kDialectWaitHint,
  kQuota,
  kToolCall,       ///< The model offered tools before this call.
  kBatch,          ///< The first of several distinct calls on its route.
  kSteadyTraffic,  ///< The first of several calls on its route, distinct or identical.
  kSafeRepeat,     ///< Sending it again cannot duplicate a write.
  kNoKey,          ///< It has no idempotency key.
  kQueue,          ///< Made while a queue message was unsettled.
  kFleet,
  kIsolation,
};
consteval auto GetWireNames(Precondition) {
  using enum Precondition;
  return MakeWireNames<Precondition>({{"reply-body", kResponseBody},
                                      {"stream", kStream},
                                      {"request-body", kRequestBody},
                                      {"reused-connection", kReusedConnection},
                                      {"own-wait-hint", kDialectWaitHint},
                                      {"quota", kQuota},
                                      {"tool-call", kToolCall},
                                      {"batch", kBatch},
                                      {"steady-traffic", kSteadyTraffic},
                                      {"safe-repeat", kSafeRepeat},
                                      {"no-key", kNoKey},
                                      {"queue", kQueue},
                                      {"fleet", kFleet},
                                      {"seal", kIsolation}});
}

/// Which of the eligible calls a scenario targets.
enum class TargetScope {
  kCall,   ///< Every call.
  kRoute,  ///< The last call on each route, which no later identical call can be confused with.
  kJob,    ///< Only the first call.
};
consteval auto GetWireNames(TargetScope) {
  using enum TargetScope;
  return MakeWireNames<TargetScope>({{"call", kCall}, {"route", kRoute}, {"job", kJob}});
}

/// The `aim` key: expands a scenario into one trial per eligible call, which `call: target`
/// matches.
struct TargetSelector {
  std::vector<CallKind> kinds;
  std::vector<Precondition> preconditions;
  std::vector<std::string> checks;
  TargetScope scope = TargetScope::kCall;
  int repeat_count = 1;  ///< Trials per target, whose samples are combined.
};

struct Scenario {
  std::string name;
  std::string description;
  std::vector<Rule> rules;
  std::optional<TargetSelector> target_selector;

  bool is_east_of_utc = false;       ///< Runs the agent in a time zone east of UTC.
  bool allows_keep_alive = true;     ///< If false, the connection is closed after each request.
  bool model_repeats_tools = false;  ///< The model calls a tool again after it reports an error.
  bool drains_queue = false;         ///< Reruns the agent while delivered messages are unsettled.
  int copy_count = 1;                ///< Agents that are started concurrently, on shared state.

  /// Estimates the duration for an agent that waits and retries, so that long trials can start
  /// first.
  Duration EstimateDuration() const;
};

Step ReadStep(const Yaml& yaml);
RateLimit ReadRateLimit(const Yaml& yaml);
Rule ReadRule(const Yaml& yaml);
Scenario ReadScenario(const Yaml& yaml);

/// Loads the file `file_or_name` if it exists, and otherwise the built-in scenario of that name.
Scenario LoadScenario(const std::string& file_or_name);

}  // namespace retrial
