#include "gameday/metrics/window_metrics.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "base/text.h"

namespace retrial {
namespace {

double ComputeRatio(int64_t numerator, int64_t denominator) {
  return denominator == 0 ? 0 : static_cast<double>(numerator) / static_cast<double>(denominator);
}

bool ExceedsLimit(double value, const std::optional<Ratio>& limit) {
  return limit && Ratio::FromDouble(value).millionths > limit->millionths;
}

}  // namespace

std::string FormatFactor(double factor) {
  return std::format("{:g}×", std::round(factor * 10) / 10);
}

double WindowMetrics::error_rate() const {
  return ComputeRatio(counts.error_count, counts.completed_count);
}

double WindowMetrics::upstream_error_rate() const {
  return ComputeRatio(counts.upstream_error_count, counts.completed_count - counts.fault_count);
}

double WindowMetrics::amplification() const {
  const double first_attempt_count = std::max(
      {static_cast<double>(counts.first_attempt_count), baseline_first_attempt_count, 1.0});
  return 1 + static_cast<double>(counts.retry_count) / first_attempt_count;
}

double WindowMetrics::throughput() const {
  if (baseline_success_count == 0) return 1;
  return static_cast<double>(counts.completed_count - counts.error_count) / baseline_success_count;
}

std::string WindowMetrics::FormatLabel() const {
  return std::format("{}, {} errors, amplification {}",
                     FormatCount(counts.completed_count, "request"), FormatPercentage(error_rate()),
                     FormatFactor(amplification()));
}

WindowMetrics ComputeWindowMetrics(const GameDaySummary& summary, const TimeSeries& series,
                                   Duration from, Duration to) {
  WindowMetrics metrics{.counts = series.SumRange(from, to), .window = to - from};
  if (summary.phases.empty()) return metrics;
  const PhaseSummary& baseline = summary.phases.front();
  if (!baseline.is_clean || !baseline.started_at || !baseline.ended_at ||
      baseline.ended_at <= baseline.started_at)
    return metrics;
  const double scale =
      ToSeconds(metrics.window) / ToSeconds(*baseline.ended_at - *baseline.started_at);
  metrics.baseline_first_attempt_count =
      static_cast<double>(baseline.counts.first_attempt_count) * scale;
  metrics.baseline_success_count =
      static_cast<double>(baseline.counts.completed_count - baseline.counts.error_count) * scale;
  return metrics;
}

std::optional<std::string> FindThresholdViolation(const TrafficLimits& limits,
                                                  const WindowMetrics& metrics) {
  const TrafficCounts& counts = metrics.counts;
  const auto format_violation = [&](std::string_view metric_name, const std::string& value,
                                    const std::string& limit) {
    const std::string hanging_suffix =
        metrics.hanging_count == 0
            ? ""
            : std::format(" ({} hanging)", FormatCount(metrics.hanging_count, "request"));
    return std::format("{} was {} over {}{}, and the limit is {}", metric_name, value,
                       FormatDuration(metrics.window), hanging_suffix, limit);
  };
  if (counts.completed_count >= limits.min_request_count &&
      ExceedsLimit(metrics.error_rate(), limits.error_rate)) {
    return format_violation("the error rate", FormatPercentage(metrics.error_rate()),
                            FormatPercentage(limits.error_rate->value()));
  }
  if (counts.completed_count - counts.fault_count >= limits.min_request_count &&
      ExceedsLimit(metrics.upstream_error_rate(), limits.upstream_error_rate)) {
    return format_violation("the upstream error rate",
                            FormatPercentage(metrics.upstream_error_rate()),
                            FormatPercentage(limits.upstream_error_rate->value()));
  }
  if (counts.request_count() >= limits.min_request_count &&
      ExceedsLimit(metrics.amplification(), limits.amplification)) {
    return format_violation("amplification", FormatFactor(metrics.amplification()),
                            FormatFactor(limits.amplification->value()));
  }
  if (limits.throughput && metrics.throughput() < limits.throughput->value()) {
    return format_violation("throughput",
                            FormatPercentage(metrics.throughput()) + " of the baseline",
                            FormatPercentage(limits.throughput->value()));
  }
  return std::nullopt;
}

std::optional<std::string> FindSteadyStateViolation(const TrafficLimits& limits,
                                                    const WindowMetrics& metrics) {
  const int64_t request_count = metrics.counts.completed_count + metrics.open_stream_count;
  if (request_count >= limits.min_request_count) return FindThresholdViolation(limits, metrics);
  return std::format("{} in {}, and min_requests is {}", FormatCount(request_count, "request"),
                     FormatDuration(metrics.window), limits.min_request_count);
}

std::string FormatLimits(const TrafficLimits& limits) {
  std::vector<std::string> parts;
  if (limits.error_rate)
    parts.push_back("errors at most " + FormatPercentage(limits.error_rate->value()));
  if (limits.upstream_error_rate) {
    parts.push_back("upstream errors at most " +
                    FormatPercentage(limits.upstream_error_rate->value()));
  }
  if (limits.amplification) {
    parts.push_back("amplification at most " + FormatFactor(limits.amplification->value()));
  }
  if (limits.throughput) {
    parts.push_back("throughput at least " + FormatPercentage(limits.throughput->value()));
  }
  return std::format("{}, over {}", Join(parts, ", "), FormatDuration(limits.window));
}

AmplificationPeak FindPeakAmplification(const GameDaySummary& summary, Duration from, Duration to) {
  const TimeSeries& traffic = summary.traffic;
  const Duration window = std::max(std::min(kPeakWindow, to - from), traffic.bucket_width);
  AmplificationPeak peak{.at = from};
  for (Duration at = std::max(from, 0us); at + window <= to; at += traffic.bucket_width) {
    const double amplification =
        ComputeWindowMetrics(summary, traffic, at, at + window).amplification();
    if (amplification > peak.amplification) peak = {amplification, at + window / 2};
  }
  return peak;
}

std::optional<Duration> FindLastFaultEnd(const GameDaySummary& summary) {
  std::optional<Duration> fault_end;
  for (const PhaseSummary& phase : summary.phases) {
    if (!phase.is_clean) fault_end = std::max(fault_end, phase.ended_at);
  }
  for (const TimelineEvent& event : summary.events) {
    if (event.kind == TimelineEventKind::kExpire)
      fault_end = std::max(fault_end, std::optional(event.at));
  }
  return fault_end;
}

TrafficLimits GetRecoveryLimits(const GameDaySummary& summary) {
  return summary.metadata.steady_state.value_or(
      TrafficLimits{.window = 5s,
                    .error_rate = Ratio::FromDouble(0.05),
                    .amplification = Ratio::FromDouble(1.2)});
}

std::optional<Duration> ComputeRecoveryTime(const GameDaySummary& summary, Duration fault_end,
                                            Duration until) {
  const TrafficLimits limits = GetRecoveryLimits(summary);
  const TimeSeries& traffic = summary.traffic;
  const Duration window =
      std::max(std::min(limits.window, (until - fault_end) / 2), traffic.bucket_width);
  for (Duration at = fault_end; at + window <= until; at += traffic.bucket_width) {
    // A window whose first bucket has no success would report the recovery too early.
    const TrafficCounts first_bucket = traffic.SumRange(at, at + traffic.bucket_width);
    if (first_bucket.completed_count == first_bucket.error_count) continue;
    if (!FindSteadyStateViolation(limits, ComputeWindowMetrics(summary, traffic, at, at + window)))
      return at - fault_end;
  }
  return std::nullopt;
}

}  // namespace retrial
