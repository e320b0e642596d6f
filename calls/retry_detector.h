#pragma once

#include <map>

#include "base/lru_map.h"
#include "calls/request_rates.h"
#include "journal/attempt.h"

namespace retrial {

/// The alternative explanation for a request that repeats a failed one, by increasing uncertainty.
enum class RetryAmbiguity {
  kNone,
  kNewWork,      ///< The client also sends this request as a first attempt.
  kOtherWrite,   ///< The same, and it has a new idempotency key.
  kOtherSender,  ///< Another process at the same address may have sent it.
};

/// Hashes of the requests that have succeeded or were sent concurrently, so that a repeat need not
/// be a retry. The size is fixed: a new hash evicts an earlier one.
class RecurringRequestSet {
 public:
  void Insert(uint64_t request_hash);
  bool Contains(uint64_t request_hash) const;

 private:
  std::vector<uint64_t> slots_;
};

/// Detects retries in traffic that has no control run. A retry has the idempotency key, or else the
/// client, route and payload, of a failed attempt.
///
/// Checks call ObserveAttempt() for each finished attempt. Live metrics call ClassifyArrival() and
/// later RecordOutcome().
class RetryDetector {
 public:
  struct RetryMatch {
    CallId call = 0;  ///< That of the failed attempt, even if the retry has a new key.
    bool follows_failure = false;
    RetryAmbiguity ambiguity = RetryAmbiguity::kNone;
  };

  struct Arrival {
    uint64_t request_hash = 0;
    bool is_retry = false;
  };

  RetryDetector() = default;
  /// Keeps at least `capacity` failures.
  explicit RetryDetector(size_t capacity)
      : failures_by_request_(capacity), calls_by_key_(capacity) {}

  /// Classifies a finished attempt and records its outcome.
  RetryMatch ObserveAttempt(const Attempt& attempt, RecurringRequestSet& recurring);

  /// Classifies an attempt that has no outcome yet. A repeat that may be new work is a retry if it
  /// exceeds the rate at which the request was sent while it succeeded.
  Arrival ClassifyArrival(const Attempt& attempt);
  void RecordOutcome(const Attempt& attempt, const Arrival& arrival, bool failed);

  /// A route on which rejections were followed only by different requests, and no retry was
  /// detected. Those may be retries whose body changes, so the route cannot support a pass.
  std::optional<std::string> FindRouteWithUndetectableRetries() const;

  /// The number of failures that ObserveAttempt() has seen and that have not been evicted.
  int64_t GetFailureCount() const { return recent_failure_count_ + older_failure_count_; }
  /// Evicts the entries that have not been used since the previous call.
  void EvictStaleEntries();

 private:
  struct Failure {
    CallId call = 0;
    int64_t connection = 0;
    Duration answered_at{};
    bool was_answered = false;

    bool IsExpiredAt(Duration time) const;
  };

  struct RouteHistory {
    bool had_rejection = false;
    bool had_other_request_after_rejection = false;
    bool had_repeat = false;
    bool reuses_keys = false;
  };

  RetryMatch MatchFailure(const Attempt& attempt, uint64_t request_hash, RouteHistory& history,
                          RecurringRequestSet& recurring) const;
  void InsertFailure(const Attempt& attempt, uint64_t request_hash, CallId call);
  void EraseFailure(const Attempt& attempt, uint64_t request_hash);
  RouteHistory& GetRouteHistory(const Attempt& attempt);

  LruMap<Failure> failures_by_request_;
  LruMap<CallId> calls_by_key_;  ///< By `Attempt::call`, which is derived from the key.
  bool has_seen_failure_ = false;
  RequestRates request_rates_;
  std::map<std::string, RouteHistory, std::less<>> route_histories_;
  RouteHistory untracked_history_;
  int64_t recent_failure_count_ = 0;
  int64_t older_failure_count_ = 0;
};

}  // namespace retrial
