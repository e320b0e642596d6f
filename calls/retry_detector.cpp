#include "calls/retry_detector.h"

#include "calls/request_identity.h"

namespace retrial {
namespace {

constexpr size_t kRecurringSlotCount = 1 << 16;
constexpr size_t kMaxRouteHistories = 32;
/// The same request this long after a failure is more likely the job's next run.
constexpr Duration kMaxRetryDelay = 15min;

uint64_t HashRequest(const Attempt& attempt) {
  return HashRequestIdentity(attempt.client, attempt.route, attempt.payload_digest);
}

}  // namespace

void RecurringRequestSet::Insert(uint64_t request_hash) {
  slots_.resize(kRecurringSlotCount);
  slots_[request_hash % kRecurringSlotCount] = request_hash;
}

bool RecurringRequestSet::Contains(uint64_t request_hash) const {
  return !slots_.empty() && slots_[request_hash % kRecurringSlotCount] == request_hash;
}

bool RetryDetector::Failure::IsExpiredAt(Duration time) const {
  return time - answered_at > kMaxRetryDelay;
}

RetryDetector::RetryMatch RetryDetector::ObserveAttempt(const Attempt& attempt,
                                                        RecurringRequestSet& recurring) {
  const uint64_t request_hash = HashRequest(attempt);
  const bool succeeded = attempt.response_class == ResponseClass::kOk;
  if (succeeded && !has_seen_failure_) {
    recurring.Insert(request_hash);
    return {attempt.call};
  }
  RouteHistory& history = GetRouteHistory(attempt);
  const RetryMatch match = MatchFailure(attempt, request_hash, history, recurring);
  if (succeeded) {
    recurring.Insert(request_hash);
    EraseFailure(attempt, request_hash);
    return match;
  }
  ++recent_failure_count_;
  if (attempt.response_class == ResponseClass::kAuth || attempt.retry_after)
    history.had_rejection = true;
  InsertFailure(attempt, request_hash, match.call);
  return match;
}

RetryDetector::Arrival RetryDetector::ClassifyArrival(const Attempt& attempt) {
  const uint64_t request_hash = HashRequest(attempt);
  if (has_seen_failure_) {
    if (calls_by_key_.Find(attempt.call) != nullptr) return {request_hash, true};
    const Failure* failure = failures_by_request_.Find(static_cast<int64_t>(request_hash));
    if (failure != nullptr && !failure->IsExpiredAt(attempt.arrived_at)) {
      return {request_hash, !request_rates_.ConsumeInterval(request_hash, attempt.arrived_at)};
    }
  }
  request_rates_.RecordFirstAttempt(request_hash, attempt.arrived_at);
  return {request_hash, false};
}

void RetryDetector::RecordOutcome(const Attempt& attempt, const Arrival& arrival, bool failed) {
  if (failed) return InsertFailure(attempt, arrival.request_hash, attempt.call);
  request_rates_.RecordSuccess(arrival.request_hash);
  if (has_seen_failure_) EraseFailure(attempt, arrival.request_hash);
}

void RetryDetector::InsertFailure(const Attempt& attempt, uint64_t request_hash, CallId call) {
  has_seen_failure_ = true;
  failures_by_request_[static_cast<int64_t>(request_hash)] = {
      call, attempt.connection, attempt.answered_at,
      attempt.response_class != ResponseClass::kLost};
  if (!attempt.idempotency_key.empty()) calls_by_key_[attempt.call] = call;
}

void RetryDetector::EraseFailure(const Attempt& attempt, uint64_t request_hash) {
  failures_by_request_.Erase(static_cast<int64_t>(request_hash));
  calls_by_key_.Erase(attempt.call);
}

RetryDetector::RetryMatch RetryDetector::MatchFailure(const Attempt& attempt, uint64_t request_hash,
                                                      RouteHistory& history,
                                                      RecurringRequestSet& recurring) const {
  const bool has_key = !attempt.idempotency_key.empty();
  if (const CallId* call = has_key ? calls_by_key_.Find(attempt.call) : nullptr) {
    history.had_repeat = history.reuses_keys = true;
    return {*call, true};
  }
  const Failure* failure = failures_by_request_.Find(static_cast<int64_t>(request_hash));
  if (failure == nullptr) {
    if (history.had_rejection) history.had_other_request_after_rejection = true;
  } else {
    history.had_repeat = true;
    // It was sent before the failed attempt was answered, so that response did not cause it.
    if (failure->was_answered && attempt.arrived_at < failure->answered_at) {
      recurring.Insert(request_hash);
    }
  }
  const bool is_expired = failure != nullptr && failure->IsExpiredAt(attempt.arrived_at);
  if (!recurring.Contains(request_hash) && !is_expired) {
    return failure == nullptr ? RetryMatch{attempt.call} : RetryMatch{failure->call, true};
  }

  const bool is_same_connection = failure != nullptr && failure->connection == attempt.connection;
  RetryAmbiguity ambiguity = has_key ? RetryAmbiguity::kOtherWrite : RetryAmbiguity::kNewWork;
  if (attempt.is_client_assumed && !is_same_connection) ambiguity = RetryAmbiguity::kOtherSender;
  const bool is_new_call = failure == nullptr || (has_key && history.reuses_keys);
  return {is_new_call ? attempt.call : failure->call, failure != nullptr, ambiguity};
}

RetryDetector::RouteHistory& RetryDetector::GetRouteHistory(const Attempt& attempt) {
  const auto found = route_histories_.find(attempt.route);
  if (found != route_histories_.end()) return found->second;
  const bool has_capacity = route_histories_.size() < kMaxRouteHistories;
  if (attempt.response_class != ResponseClass::kOk && has_capacity)
    return route_histories_[attempt.route];
  return untracked_history_ = {};
}

std::optional<std::string> RetryDetector::FindRouteWithUndetectableRetries() const {
  for (const auto& [route, history] : route_histories_) {
    if (history.had_other_request_after_rejection && !history.had_repeat) return route;
  }
  return std::nullopt;
}

void RetryDetector::EvictStaleEntries() {
  failures_by_request_.EvictStaleEntries();
  calls_by_key_.EvictStaleEntries();
  older_failure_count_ = std::exchange(recent_failure_count_, 0);
}

}  // namespace retrial
