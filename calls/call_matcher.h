#pragma once

#include "calls/call_catalog.h"

namespace retrial {

struct CallIdentity {
  CallId call = 0;
  std::string route;
  std::string payload_digest;
  const CallCatalog::Call* planned_call = nullptr;
  bool is_on_alert_route = false;  ///< A control run sent alerts on this route.
};

/// Returns an id that is above any catalog index, and that a JSON number represents exactly.
CallId MakeUnplannedCallId(uint64_t hash);

/// Matches each request of a trial to the call of which it is an attempt.
class CallMatcher {
 public:
  explicit CallMatcher(const CallCatalog& catalog);

  /// Returns the control run's call on the same route that is closest to `fingerprint`. Ties prefer
  /// a call that awaits a retry, then the first that has not started. If the route is unknown, or
  /// the request is a write that reports a failure, the call is unplanned: its id is a hash of
  /// `client`, the route, and `idempotency_key` or else the payload digest.
  CallIdentity IdentifyCall(const RequestFingerprint& fingerprint, CallKind kind,
                            std::string_view client, std::string_view idempotency_key) const;

  void RecordArrival(CallId call, std::string_view idempotency_key = {});
  void RecordCompletion(CallId call, bool awaits_retry);
  void StartRun();

  /// Whether `call` is on its first attempt in this run, and an identical call has not started.
  bool HasPendingIdenticalCalls(CallId call) const;
  /// Returns the call that the job is expected to attempt next, or `nullopt` if none remains.
  std::optional<CallId> FindNextExpectedCall() const;

 private:
  /// In descending order of priority for matching a request.
  enum class State { kAwaitsRetry, kNotStarted, kInFlight, kDone };

  struct CallProgress {
    State state = State::kNotStarted;
    int64_t attempt_count = 0;
    bool has_failed = false;  ///< The last attempt failed, in this run or an earlier one.
    std::string last_idempotency_key;
  };

  CallId SelectCallInGroup(const std::vector<CallId>& group) const;
  CallId FindClosestCall(const RequestFingerprint& fingerprint,
                         const CallCatalog::RouteEntry& route) const;
  bool IsFailureReport(const RequestFingerprint& fingerprint, std::string_view idempotency_key,
                       CallId closest_call) const;
  bool IsPlanned(CallId call) const { return call < std::ssize(progress_); }

  const CallCatalog& catalog_;
  std::vector<CallProgress> progress_;
};

}  // namespace retrial
