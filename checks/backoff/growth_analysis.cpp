#include "checks/backoff/growth_analysis.h"

#include <algorithm>
#include <cmath>

namespace retrial {
namespace {

/// Divided among all the comparisons of an audit (a Bonferroni correction).
constexpr double kFalseFailureRate = 0.001;
constexpr double kFalsePassRate = 0.025;

}  // namespace

GrowthAnalysis::GrowthAnalysis(const BackoffSamples& samples, const Policy::Backoff& backoff,
                               size_t group_count)
    : samples_(samples),
      backoff_(backoff),
      test_significance_(kFalseFailureRate / 2 / static_cast<double>(group_count)),
      pair_significance_(test_significance_ /
                         static_cast<double>(samples.size() * samples.size())) {}

bool GrowthAnalysis::ShowsGrowth() const {
  return ComputeIncreasePValue(0, samples_.size() - 1) < kFalsePassRate;
}

bool GrowthAnalysis::ShowsNoGrowth() const {
  const size_t start_index = std::min<size_t>(2, samples_.size() - 1);
  const double factor = start_index == 1 ? backoff_.growth : std::max(2.0, backoff_.growth);
  std::vector<double> later_delays;
  for (const DelaySamples& delays : std::span(samples_).subspan(start_index)) {
    later_delays.append_range(delays.sorted);
  }
  return ComputeExceedanceProbability(ScaleDelays(0, factor), later_delays) < test_significance_ &&
         (start_index == 1 || !ShowsGrowth());
}

bool GrowthAnalysis::ShowsSlowGrowth() const {
  for (size_t later = 1; later < samples_.size(); ++later) {
    if (!IsBelowCap(later)) continue;
    for (size_t earlier = 0; earlier < later; ++earlier) {
      const std::vector<double> expected_delays =
          ScaleDelays(earlier, std::pow(backoff_.growth, later - earlier));
      if (ComputeExceedanceProbability(expected_delays, samples_[later].sorted) <
          pair_significance_) {
        return true;
      }
    }
  }
  return false;
}

bool GrowthAnalysis::ShowsSlowLinearGrowth() const {
  const size_t last_index = samples_.size() - 1;
  if (last_index < 3) return false;
  const auto get_level = [&](size_t index) {
    return (samples_[index].min() + samples_[index].upper_quartile()) / 2;
  };
  const double step = (get_level(last_index) - get_level(0)) / static_cast<double>(last_index);
  for (size_t index = 1; index <= last_index; ++index) {
    if (std::abs(get_level(index) - get_level(index - 1) - step) > step / 4) return false;
  }
  return ComputeExceedanceProbability(ScaleDelays(last_index - 1, backoff_.growth),
                                      samples_[last_index].sorted) < pair_significance_;
}

double GrowthAnalysis::EstimateLatency(double delay) const {
  return std::min(ToSeconds(backoff_.noise), delay / 5);
}

std::vector<double> GrowthAnalysis::ScaleDelays(size_t retry_index, double factor) const {
  std::vector<double> delays = samples_[retry_index].sorted;
  for (double& delay : delays) delay = (delay - EstimateLatency(delay)) * factor;
  return delays;
}

double GrowthAnalysis::ComputeIncreasePValue(size_t earlier_index, size_t later_index) const {
  std::vector<double> earlier_delays = samples_[earlier_index].sorted;
  for (double& delay : earlier_delays) delay += EstimateLatency(delay);
  return ComputeExceedanceProbability(samples_[later_index].sorted, earlier_delays);
}

bool GrowthAnalysis::IsBelowCap(size_t retry_index) const {
  for (size_t later = retry_index + 1; later < samples_.size(); ++later) {
    if (ComputeIncreasePValue(retry_index, later) < pair_significance_) return true;
  }
  return false;
}

}  // namespace retrial
