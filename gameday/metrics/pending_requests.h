#pragma once

#include "base/lru_map.h"
#include "calls/retry_detector.h"
#include "gameday/metrics/window_metrics.h"

namespace retrial {

/// What is known on arrival about how long a request takes.
struct LatencyHints {
  Duration injected_delay{};     ///< The duration of an injected delay or dribble.
  bool is_long_running = false;  ///< A model call, or a long poll of a queue.
};

/// The requests that have arrived and have not finished. Decides which of them are hanging.
class PendingRequests {
 public:
  void Insert(const Attempt& attempt, const LatencyHints& hints, RetryDetector::Arrival arrival);
  /// The response head is being sent. The request is no longer hanging, unless a fault holds it.
  void RecordResponseStart(const Attempt& attempt, bool is_error);
  /// Returns the `arrival` that was inserted, or nothing if the attempt is not pending.
  std::optional<RetryDetector::Arrival> Remove(const Attempt& attempt);

  /// Adds the pending requests to the window that ends at `now`. A hanging request counts as an
  /// error. Nothing is stored, so a request that finishes counts once, by its outcome.
  void AddToMetrics(Duration now, WindowMetrics& metrics) const;

 private:
  struct Entry {
    RetryDetector::Arrival arrival;
    int64_t route_hash = 0;
    Duration arrived_at{};
    LatencyHints hints;
    Fault fault = Fault::kNone;
    bool is_injected = false;
    bool is_error = false;
    std::optional<Duration> response_started_at;
  };

  bool IsHanging(const Entry& entry, Duration now) const;

  boost::unordered_flat_map<AttemptId, Entry> entries_;
  LruMap<Duration> max_latency_by_route_;  ///< Of successes without an injected fault.
};

}  // namespace retrial
