#pragma once

#include "journal/audit_record.h"
#include "runner/control_report.h"
#include "scenarios/job.h"

namespace retrial {

/// Returns why the control run cannot be used as a baseline, with a remedy, or nothing if it can.
std::optional<Diagnostic> DiagnoseControlRun(const ControlReport& report, const Job& job);

/// Returns warnings about successful control runs, such as a job that had no input to process.
std::vector<Diagnostic> FindControlRunWarnings(const CallCatalog& catalog);

}  // namespace retrial
