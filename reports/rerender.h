#pragma once

#include <functional>

#include "reports/evidence/layout.h"
#include "reports/evidence/shards.h"
#include "reports/fleet.h"

namespace retrial {

struct RerenderOptions {
  std::vector<Path> input_directories;
  Path output_directory = kDefaultReportDirectory;
  std::string policy;  ///< A name or a file; empty to keep each run's policy.
  Path controls;
  Path baseline;
  /// Called after the digests are checked. It may replace the runs, e.g. to merge replicas.
  std::function<void(std::vector<SavedRun>&)> regroup;
  /// Called for a single run's report, after evaluation and before publishing.
  std::function<void(Report&)> annotate;
};

/// Evaluates saved runs again and publishes the result in `options.output_directory`, without
/// changing the inputs. Shards of one audit are merged, with their journals; several runs become a
/// fleet. Throws a ConfigError if an input does not match its SHA256SUMS.
std::variant<Report, Fleet> RerenderReports(const RerenderOptions& options);

}  // namespace retrial
