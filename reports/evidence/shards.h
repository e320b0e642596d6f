#pragma once

#include "reports/evidence/saved_run.h"

namespace retrial {

/// One audit, and the output directory that holds each of its trials.
struct MergedRun {
  Report report;
  std::map<std::string, Path> trial_directories;  ///< By name; only trials that ran.
};

/// Merges the shards of one audit into one record, which is unfinished if any shard is missing or
/// unfinished. Throws a ConfigError if `shards` are not from the same audit.
MergedRun MergeShards(std::vector<SavedRun> shards);

}  // namespace retrial
