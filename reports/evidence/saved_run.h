#pragma once

// Reads a run from its output directory.

#include "reports/report.h"

namespace retrial {

/// A run as LoadRun() returns it, without an evaluation.
struct SavedRun {
  Path directory;
  Report report;
};

/// Loads everything but `Report::evaluation`. An interrupted run has no policy.yaml, and gets the
/// default policy. Throws a ConfigError if `directory` holds no run.
Report LoadRun(const Path& directory);

/// Sets `report.evaluation` and `report.lost_segment_count` from the journals in `directory`.
void EvaluateJournals(const Path& directory, Report& report);
/// The same for a sharded run: `trial_directories` maps each trial name to an output directory.
void EvaluateJournals(const std::map<std::string, Path>& trial_directories, Report& report);

/// Evaluates the journals of `record.trials` that `output_directory` holds.
Report EvaluateDirectory(const Path& output_directory, AuditRecord record, Policy policy);

}  // namespace retrial
