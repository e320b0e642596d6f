#include "gameday/metrics/pending_requests.h"

#include <algorithm>

#include "calls/request_fingerprint.h"

namespace retrial {
namespace {

constexpr Duration kMinHangThreshold = 10s;
constexpr Duration kUnknownRouteHangThreshold = 1min;
constexpr Duration kLongRunningHangThreshold = 2min;
constexpr int kHangLatencyFactor = 3;

}  // namespace

void PendingRequests::Insert(const Attempt& attempt, const LatencyHints& hints,
                             RetryDetector::Arrival arrival) {
  entries_.insert_or_assign(attempt.id,
                            Entry{.arrival = arrival,
                                  .route_hash = static_cast<int64_t>(HashCombine(0, attempt.route)),
                                  .arrived_at = attempt.arrived_at,
                                  .hints = hints,
                                  .fault = attempt.fault,
                                  .is_injected = attempt.is_injected});
}

void PendingRequests::RecordResponseStart(const Attempt& attempt, bool is_error) {
  const auto found = entries_.find(attempt.id);
  if (found == entries_.end()) return;
  found->second.response_started_at = attempt.answered_at;
  found->second.is_error = is_error;
}

std::optional<RetryDetector::Arrival> PendingRequests::Remove(const Attempt& attempt) {
  const auto found = entries_.find(attempt.id);
  if (found == entries_.end()) return std::nullopt;
  if (!attempt.is_injected && attempt.response_class == ResponseClass::kOk) {
    Duration& max_latency = max_latency_by_route_[found->second.route_hash];
    max_latency = std::max(max_latency, attempt.answered_at - attempt.arrived_at);
  }
  const RetryDetector::Arrival arrival = found->second.arrival;
  entries_.erase(found);
  return arrival;
}

bool PendingRequests::IsHanging(const Entry& entry, Duration now) const {
  if (IsStall(entry.fault)) return true;  // It can only end as an error.
  const Duration age = now - entry.arrived_at;
  if (age < kMinHangThreshold) return false;
  const bool is_delayed = age < entry.hints.injected_delay;
  if (entry.response_started_at) return is_delayed && entry.fault == Fault::kDribble;
  if (is_delayed) return true;
  const Duration* max_latency = max_latency_by_route_.Find(entry.route_hash);
  Duration threshold =
      max_latency == nullptr ? kUnknownRouteHangThreshold : kHangLatencyFactor * *max_latency;
  if (entry.hints.is_long_running) threshold = std::max(threshold, kLongRunningHangThreshold);
  return age >= threshold;
}

void PendingRequests::AddToMetrics(Duration now, WindowMetrics& metrics) const {
  for (const auto& [id, entry] : entries_) {
    if (IsHanging(entry, now)) {
      ++metrics.hanging_count;
      metrics.counts += CountOutcome(/*is_error=*/true, entry.is_injected);
    } else if (entry.response_started_at >= now - metrics.window) {
      // A finished request is also counted at the time its response started.
      metrics.counts += CountOutcome(entry.is_error, entry.is_injected);
    } else if (entry.response_started_at && !entry.is_error) {
      ++metrics.open_stream_count;
    }
  }
}

}  // namespace retrial
