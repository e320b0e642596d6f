#pragma once

#include "journal/audit_record.h"
#include "runner/scheduler.h"

namespace retrial {

struct AuditOptions {
  Job job;
  Policy policy;
  Path output_directory;
  std::vector<std::string> planned_check_ids;  ///< The checks whose trials are run.
  bool use_real_clock = false;
  std::optional<int> max_busy_trial_count;  ///< `--jobs`. The default is the number of CPUs.
  int fleet_size = 0;
  std::optional<IsolationLevel> isolation_level;  ///< The default is the strongest available.
  bool stop_after_control_runs = false;

  std::function<EarlyStopPredicate(const AuditRecord&)> make_early_stop_predicate;
  ProgressCallback on_progress = [](auto...) {};
  /// Called after the options have been validated and before `output_directory` is written to.
  std::function<void()> on_validated = [] {};
};

/// Runs the control runs, then plans and runs the trials. Writes their journals below
/// `options.output_directory`.
///
/// On entry, `record` describes the request and may contain secrets. The audit adds its results to
/// it. It is redacted whenever it is saved, and when this function returns or throws `Interrupted`.
void RunAudit(const AuditOptions& options, AuditRecord& record);

}  // namespace retrial
