#pragma once

// Writes a run's reports to its output directory.

#include "reports/evidence/checksums.h"
#include "reports/evidence/saved_run.h"

namespace retrial {

/// The text of each report, by file name. A pure function of its arguments.
std::map<std::string, std::string> RenderReports(const Report& report,
                                                 const Checksums& journal_checksums);

/// Writes the record, the policy, every report and SHA256SUMS. The journals in `output_directory`
/// must be flushed and closed.
void PublishReports(const Path& output_directory, Report report);

/// Writes `files`, and a SHA256SUMS that lists them and the entries of `checksums`. If a write
/// fails, it throws std::system_error and `output_directory` is unchanged.
void WriteEvidence(const Path& output_directory, const std::map<std::string, std::string>& files,
                   Checksums checksums);

}  // namespace retrial
