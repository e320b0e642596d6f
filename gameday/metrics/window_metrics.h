#pragma once

#include "gameday/summary.h"

namespace retrial {

/// The traffic of a time window. The baseline is the plan's first phase, if that was clean, scaled
/// to the length of the window.
struct WindowMetrics {
  TrafficCounts counts;
  Duration window{};
  double baseline_first_attempt_count = 0;
  double baseline_success_count = 0;
  int64_t hanging_count = 0;      ///< Included in `counts`, as completed and as errors.
  int64_t open_stream_count = 0;  ///< Successful responses that began earlier and are still open.

  double error_rate() const;
  double upstream_error_rate() const;
  /// Requests per first attempt. The divisor is at least the baseline, because clients that are
  /// retrying make fewer first attempts, which would inflate the ratio.
  double amplification() const;
  /// Successes as a fraction of the baseline, or 1 without a baseline.
  double throughput() const;

  /// `120 requests, 0% errors, amplification 1×`
  std::string FormatLabel() const;
};

WindowMetrics ComputeWindowMetrics(const GameDaySummary& summary, const TimeSeries& series,
                                   Duration from, Duration to);

/// Describes the first of `limits` that `metrics` violates. A rate that is computed from fewer than
/// `limits.min_requests` requests is not checked.
std::optional<std::string> FindThresholdViolation(const TrafficLimits& limits,
                                                  const WindowMetrics& metrics);
/// Like `FindThresholdViolation`, but fewer than `limits.min_requests` requests is a violation too.
std::optional<std::string> FindSteadyStateViolation(const TrafficLimits& limits,
                                                    const WindowMetrics& metrics);
/// `errors at most 5%, amplification at most 1.5×, over 10s`
std::string FormatLimits(const TrafficLimits& limits);

struct AmplificationPeak {
  double amplification = 1;
  Duration at{};
};
constexpr Duration kPeakWindow = 2s;
/// The maximum over windows of `kPeakWindow`, or of one bucket if that is wider.
AmplificationPeak FindPeakAmplification(const GameDaySummary& summary, Duration from, Duration to);

/// The latest end of a phase with faults or of a fired fault.
std::optional<Duration> FindLastFaultEnd(const GameDaySummary& summary);
/// The plan's steady state, or default limits if it has none.
TrafficLimits GetRecoveryLimits(const GameDaySummary& summary);
/// The time from `fault_end` to the start of the first steady window that ends by `until`, if any.
std::optional<Duration> ComputeRecoveryTime(const GameDaySummary& summary, Duration fault_end,
                                            Duration until);

/// `1×`, `3.4×`
std::string FormatFactor(double factor);

}  // namespace retrial
