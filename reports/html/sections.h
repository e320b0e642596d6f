#pragma once

// The sections of report.html. Each is empty if the run has no data for it.

#include "reports/html/html.h"

namespace retrial {

/// A table of trial results, with one row per fault and one column per call.
Html RenderTrialGrid(const Report& report);

/// The element id of `finding`, which must be an element of `verdict.findings`.
std::string GetFindingAnchor(const Verdict& verdict, const Finding& finding);
Html RenderFindingCards(const AuditRecord& record, const Verdict& verdict);
/// ListFindingDetails() as a definition list.
Html RenderFindingDetails(const AuditRecord& record, const Finding& finding);

/// One row per timeline entry, drawn on a shared time axis.
Html RenderTimelineTable(const Finding& finding);
Html RenderTimelineLegend();

/// The measured retry delays, plotted against the policy's limits.
Html RenderBackoffPlot(const Report& report);

/// The section for auditors: the test subject, the method, coverage gaps and compliance controls.
Html RenderComplianceSection(const Report& report, const std::string& journals_digest);

}  // namespace retrial
