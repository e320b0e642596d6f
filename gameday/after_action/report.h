#pragma once

#include "gameday/metrics/window_metrics.h"
#include "reports/html/html.h"

namespace retrial {

constexpr const char* kAfterActionFile = "after-action.html";
constexpr const char* kSummaryFile = "gameday.json";

struct KeyMetric {
  std::string label;
  std::string value;
  std::string detail;
};

/// Adds diagnostics for a failure, an abort and each phase that injected no fault. The last two
/// also mark `record` as unfinished.
void AddPlanDiagnostics(const GameDaySummary& summary, AuditRecord& record);

/// Attaches after-action.html and gameday.json to an evaluated `report`, and adds the key metrics
/// and the phase table to its other formats.
void AttachAfterActionReport(const GameDaySummary& summary, Report& report);

/// Time to first alert, time to recover, peak amplification and steady state, in that order.
std::vector<KeyMetric> ComputeKeyMetrics(const GameDaySummary& summary);
/// For the terminal.
std::string FormatKeyMetrics(const GameDaySummary& summary);

ReportSection BuildPhaseSection(const GameDaySummary& summary);
ReportSection BuildEventSection(const GameDaySummary& summary);

/// The time that one bar covers in a chart of `duration`.
Duration ChooseChartBucketWidth(Duration duration);
Html RenderTrafficChart(const GameDaySummary& summary);
std::string RenderAfterActionPage(const GameDaySummary& summary, const Report& report);

}  // namespace retrial
