#pragma once

#include <span>

#include "checks/verdict.h"
#include "scenarios/policy.h"

namespace retrial {

/// The delay before one retry, in seconds, over many trials.
struct DelaySamples {
  std::vector<double> sorted;

  double min() const { return sorted.front(); }
  double max() const { return sorted.back(); }
  double median() const { return sorted[sorted.size() / 2]; }
  /// More robust than max(), because CPU contention lengthens a few delays and shortens none.
  double upper_quartile() const { return sorted[(sorted.size() - 1) * 3 / 4]; }
};

/// Indexed by retry, from 0.
using BackoffSamples = std::vector<DelaySamples>;

/// Includes only the retries that every series reached, because a series that is longer has shorter
/// delays and would bias the later samples. Empty if there are fewer than twelve series.
BackoffSamples CollectBackoffSamples(std::span<const RetryDelaySeries> all_series);

/// The most that timing noise may change a delay, in seconds.
double GetNoiseTolerance(double delay_seconds, const Policy::Backoff& backoff);

/// Whether the delays at `retry_index` differ between trials by more than timing noise.
bool HasJitter(const BackoffSamples& samples, size_t retry_index, const Policy::Backoff& backoff);

/// The p-value of a nonparametric exceedance test: the probability that at least as many of
/// `tested` would exceed all of `reference`, if both came from one distribution.
double ComputeExceedanceProbability(std::span<const double> tested,
                                    std::span<const double> reference);

/// `0.5s`.
std::string FormatDelaySeconds(double seconds);

}  // namespace retrial
