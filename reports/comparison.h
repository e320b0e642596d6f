#pragma once

#include "reports/report.h"

namespace retrial {

/// Classifies each failure of either run by the other's outcome for the same check and trial.
Comparison CompareRuns(const Report& baseline, const Report& current);

/// `new`, `not retested`
std::string GetLabel(Change change);

/// `Failures compared with the run of 2027-01-02 18:00:10 UTC: 1 new, 2 fixed, 0 unchanged`
std::string FormatComparisonSummary(const Comparison& comparison);

/// `context.sections`, preceded by a section for `context.comparison` if it is set.
std::vector<ReportSection> ListSections(const ReportContext& context);

}  // namespace retrial
