#pragma once

#include <map>

#include "gameday/metrics/pending_requests.h"

namespace retrial {

/// Aggregates attempts and timeline events into a `GameDaySummary`, in bounded memory. It does no
/// I/O and reads no clock.
class TrafficAggregator {
 public:
  explicit TrafficAggregator(GameDaySummary initial_summary)
      : summary_(std::move(initial_summary)) {}

  /// Counts a first attempt or a retry on arrival, so that a delayed request is visible at once.
  void RecordArrival(const Attempt& attempt, const LatencyHints& hints = {});
  void RecordResponseStart(const Attempt& attempt);
  void RecordCompletion(const Attempt& attempt);
  void RecordEvent(const TimelineEvent& event);

  const GameDaySummary& summary() const { return summary_; }
  /// At least the last five minutes, in buckets of 100 ms.
  const TimeSeries& recent_traffic() const { return recent_traffic_; }
  /// Measures the `window` that ends at `now`, including the requests that are hanging.
  WindowMetrics MeasureWindow(Duration now, Duration window) const;
  /// Returns a copy of the summary in which the run and its last phase end at `now`.
  GameDaySummary BuildSummary(Duration now) const;

 private:
  ClientSummary& FindOrAddClient(const Attempt& attempt);
  PhaseSummary* FindPhase(Duration at);
  void AddCounts(const Attempt& attempt, Duration at, const TrafficCounts& counts);
  void RecordAlert(const Attempt& attempt);
  void UpdatePhases(const TimelineEvent& event);

  GameDaySummary summary_;
  TimeSeries recent_traffic_;
  std::map<std::string, size_t, std::less<>> client_indexes_;
  std::optional<size_t> phase_index_;    ///< Of the last phase that started.
  RetryDetector retry_detector_{16384};  ///< Shared by all clients.
  PendingRequests pending_requests_;
  Duration next_alert_event_at_{};
};

}  // namespace retrial
