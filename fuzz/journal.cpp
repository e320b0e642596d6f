// Reads the input as a traffic journal, evaluates every check on it, and renders the reports.

#include "journal/journal.h"

#include "checks/evaluator.h"
#include "fuzz/target.h"
#include "reports/evidence/publish.h"

namespace retrial {

void Fuzz(std::string_view input) {
  static const TemporaryDirectory kDirectory;
  static const Policy kPolicy = LoadPolicy("default");
  const Trial trial = {.name = "traffic", .kind = TrialKind::kTraffic};
  WriteFile(GetJournalPath(kDirectory.path(), trial), input);
  const AuditRecord record = {.mode = RunMode::kServe,
                              .checks = GetEnabledChecks(kPolicy, /*all=*/true),
                              .trials = {trial}};
  Report report = EvaluateDirectory(kDirectory.path(), record, kPolicy);
  report.controls = "frameworks: []";
  RenderReports(report, {});
}

}  // namespace retrial
