#pragma once

#include "checks/analysis/retry_series.h"

namespace retrial {

/// A retry loop that wraps a client which also retries.
struct StackedLayers {
  size_t inner_attempt_count = 0;
  size_t outer_attempt_count = 0;

  std::string Describe() const;
};

/// Detects stacked layers from a period in the retry-count headers, or else in the delays.
std::optional<StackedLayers> DetectStackedLayers(const RetrySeries& series);

}  // namespace retrial
