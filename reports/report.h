#pragma once

#include "checks/verdict.h"
#include "reports/context.h"
#include "scenarios/policy.h"

namespace retrial {

/// An evaluated run: the input of every report format.
struct Report {
  AuditRecord record;
  Policy policy;
  Evaluation evaluation;
  int64_t lost_segment_count = 0;  ///< Journal segments that rotation removed.
  ReportContext context;           ///< PublishReports() collects the provenance if it is empty.
  std::string controls;            ///< The text of a controls file; empty for the built-in one.
  /// Additional files to publish, by name. kPublishedFiles must list each.
  std::map<std::string, std::string> attachments;
};

/// 1 for a failure, 3 for inconclusive, and otherwise 0.
inline int GetExitStatus(Outcome outcome) {
  if (outcome == Outcome::kFail) return 1;
  return outcome == Outcome::kInconclusive ? 3 : 0;
}
inline int GetExitStatus(const Evaluation& evaluation) { return GetExitStatus(evaluation.outcome); }

}  // namespace retrial
