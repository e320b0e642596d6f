#include "checks/analysis/stacked_layers.h"

#include <format>

namespace retrial {
namespace {

/// A retained attempt has no headers but its retry counters.
bool IsRetryCounterPeriodic(const std::vector<AttemptPtr>& attempts, size_t period) {
  for (size_t index = period; index < attempts.size(); ++index) {
    if (attempts[index]->headers != attempts[index - period]->headers) return false;
  }
  return true;
}

/// For a `period` above 1, ignores the delays between periods, which belong to the outer layer.
bool AreDelaysPeriodic(const std::vector<AttemptPtr>& attempts, size_t period) {
  constexpr double kMaxRatio = 1.4;
  // The offset keeps the ratio of two near-zero delays close to 1.
  const auto get_delay_before = [&](size_t index) {
    return ToSeconds(attempts[index]->arrived_at - attempts[index - 1]->answered_at + 50ms);
  };
  for (size_t index = period + 1; index < attempts.size(); ++index) {
    if (period > 1 && index % period == 0) continue;
    const double ratio = get_delay_before(index) / get_delay_before(index - period);
    if (ratio > kMaxRatio || ratio < 1 / kMaxRatio) return false;
  }
  return true;
}

}  // namespace

std::string StackedLayers::Describe() const {
  return std::format("stacked retry layers multiply: {} × {}", inner_attempt_count,
                     outer_attempt_count);
}

std::optional<StackedLayers> DetectStackedLayers(const RetrySeries& series) {
  const std::vector<AttemptPtr>& attempts = series.attempts();
  const bool has_counter = !IsRetryCounterPeriodic(attempts, 1);
  if (!has_counter && AreDelaysPeriodic(attempts, 1)) return std::nullopt;
  for (size_t period = 2; 2 * period <= attempts.size(); ++period) {
    if (attempts.size() % period != 0) continue;
    // Two periods of two attempts have one pair of delays to compare, which may match by chance.
    const bool is_periodic = has_counter
                                 ? IsRetryCounterPeriodic(attempts, period)
                                 : attempts.size() > 4 && AreDelaysPeriodic(attempts, period);
    if (is_periodic) return StackedLayers{period, attempts.size() / period};
  }
  return std::nullopt;
}

}  // namespace retrial
