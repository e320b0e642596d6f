#pragma once

#include <vector>

#include "base/duration.h"
#include "journal/wire_format.h"

namespace retrial {

/// The traffic of a time interval. A request is counted on arrival and again on completion.
struct TrafficCounts {
  int64_t first_attempt_count = 0;
  int64_t retry_count = 0;
  int64_t completed_count = 0;  ///< With any outcome.
  int64_t error_count = 0;
  int64_t fault_count = 0;
  int64_t upstream_error_count = 0;  ///< Errors without an injected fault.

  int64_t request_count() const { return first_attempt_count + retry_count; }
  TrafficCounts& operator+=(const TrafficCounts& other);
  bool operator==(const TrafficCounts&) const = default;
};
template <>
struct WireFormat<TrafficCounts>
    : WireFields<TrafficCounts, WireField<"first_attempts", &TrafficCounts::first_attempt_count>,
                 WireField<"retries", &TrafficCounts::retry_count>,
                 WireField<"answers", &TrafficCounts::completed_count>,
                 WireField<"errors", &TrafficCounts::error_count>,
                 WireField<"faults", &TrafficCounts::fault_count>,
                 WireField<"upstream_errors", &TrafficCounts::upstream_error_count>> {};

/// The counts of one completed request.
inline TrafficCounts CountOutcome(bool is_error, bool is_injected) {
  return {.completed_count = 1,
          .error_count = is_error ? 1 : 0,
          .fault_count = is_injected ? 1 : 0,
          .upstream_error_count = is_error && !is_injected ? 1 : 0};
}

/// Traffic counts in at most `kMaxBucketCount` buckets of equal width.
struct TimeSeries {
  static constexpr int64_t kMaxBucketCount = 4096;

  Duration bucket_width = 100ms;
  Duration start{};
  std::vector<TrafficCounts> buckets;

  /// Doubles `bucket_width` when the series is full, so that it covers a whole run.
  void AddWithDownsampling(Duration at, const TrafficCounts& counts);
  /// Evicts the oldest quarter of the buckets when the series is full.
  void AddWithEviction(Duration at, const TrafficCounts& counts);

  /// Sums the buckets that start in [`from`, `to`).
  TrafficCounts SumRange(Duration from, Duration to) const;
  /// Returns [`from`, `to`) in about `max_bucket_count` buckets or fewer. A last bucket that would
  /// end after `to` is omitted.
  TimeSeries Resample(Duration from, Duration to, Duration min_bucket_width,
                      int64_t max_bucket_count) const;
};
template <>
struct WireFormat<TimeSeries>
    : WireFields<TimeSeries, WireField<"width", &TimeSeries::bucket_width>,
                 WireField<"start", &TimeSeries::start>,
                 WireField<"buckets", &TimeSeries::buckets>> {};

}  // namespace retrial
