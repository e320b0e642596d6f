#pragma once

#include "checks/backoff/backoff_samples.h"

namespace retrial {

/// Statistical tests that compare the delays before different retries.
class GrowthAnalysis {
 public:
  /// `samples` must cover at least two retries, and it and `backoff` must outlive this object.
  /// `group_count` is the number of sample groups that share the audit's false-failure rate.
  GrowthAnalysis(const BackoffSamples& samples, const Policy::Backoff& backoff, size_t group_count);

  /// Whether the last delay is significantly longer than the first.
  bool ShowsGrowth() const;
  /// Whether the delays stay below the first one grown by one step, or doubled if there are more
  /// than two retries. A cap may stop the growth only after that.
  bool ShowsNoGrowth() const;
  /// Whether some delay below the cap grew by less than `backoff.growth` per step.
  bool ShowsSlowGrowth() const;
  /// Whether the steps are equal and the last is too small. Only the equal steps distinguish
  /// 1, 2, 3, 4 from exponential growth with a cap of 4.
  bool ShowsSlowLinearGrowth() const;

 private:
  /// Every delay includes network latency, which does not grow.
  double EstimateLatency(double delay) const;
  std::vector<double> ScaleDelays(size_t retry_index, double factor) const;
  double ComputeIncreasePValue(size_t earlier_index, size_t later_index) const;
  bool IsBelowCap(size_t retry_index) const;

  const BackoffSamples& samples_;
  const Policy::Backoff& backoff_;
  double test_significance_;  ///< The group's false-failure rate, halved for no and slow growth.
  double pair_significance_;  ///< For one comparison of two retries.
};

}  // namespace retrial
