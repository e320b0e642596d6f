#include "checks/backoff/backoff_samples.h"

#include <algorithm>
#include <cmath>

namespace retrial {

BackoffSamples CollectBackoffSamples(std::span<const RetryDelaySeries> all_series) {
  constexpr size_t kMinSampleCount = 12;
  if (all_series.size() < kMinSampleCount) return {};
  BackoffSamples samples(std::ranges::min_element(all_series, {}, &RetryDelaySeries::size)->size());
  for (size_t retry_index = 0; retry_index < samples.size(); ++retry_index) {
    std::vector<double>& delays = samples[retry_index].sorted;
    for (const RetryDelaySeries& series : all_series)
      delays.push_back(ToSeconds(series[retry_index]));
    std::ranges::sort(delays);
  }
  return samples;
}

double GetNoiseTolerance(double delay_seconds, const Policy::Backoff& backoff) {
  return std::max(ToSeconds(backoff.noise), backoff.noise_fraction * delay_seconds);
}

bool HasJitter(const BackoffSamples& samples, size_t retry_index, const Policy::Backoff& backoff) {
  const auto get_spread = [&](size_t index) {
    return samples[index].upper_quartile() - samples[index].min();
  };
  if (get_spread(retry_index) <= GetNoiseTolerance(samples[retry_index].min(), backoff))
    return false;
  // Jitter also affects an adjacent retry, and a brief scheduling delay does not.
  const double noise = ToSeconds(backoff.noise);
  return retry_index + 1 == samples.size() || get_spread(retry_index + 1) > noise ||
         (retry_index > 0 && get_spread(retry_index - 1) > noise / 2);
}

double ComputeExceedanceProbability(std::span<const double> tested,
                                    std::span<const double> reference) {
  const double threshold = std::ranges::max(reference);
  auto remaining_count = static_cast<double>(tested.size());
  double probability = 1;
  for (const double value : tested) {
    if (value <= threshold) continue;
    probability *= remaining_count / (remaining_count + static_cast<double>(reference.size()));
    --remaining_count;
  }
  return probability;
}

std::string FormatDelaySeconds(double seconds) {
  return FormatDuration(Duration(std::llround(seconds * 1e6)));
}

}  // namespace retrial
