#include "gameday/after_action/report.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "journal/codec.h"
#include "reports/formats/escaping.h"

namespace retrial {
namespace {

KeyMetric ComputeAlertMetric(const GameDaySummary& summary) {
  KeyMetric metric{"Time to first alert", "none", "no alert arrived after the first fault"};
  if (!summary.first_fault_at) metric.detail = "no fault was injected";
  if (!summary.first_fault_at || !summary.first_alert_at) return metric;
  metric.value = FormatDuration(*summary.first_alert_at - *summary.first_fault_at);
  metric.detail =
      "after the first fault, at " + FormatElapsedTime(*summary.first_fault_at - summary.origin());
  return metric;
}

KeyMetric ComputeRecoveryMetric(const GameDaySummary& summary) {
  KeyMetric metric{"Time to recover", "unknown", "no fault was injected"};
  const std::optional<Duration> fault_end = FindLastFaultEnd(summary);
  if (!fault_end || !summary.first_fault_at) return metric;
  const Duration observed_duration = summary.ended_at - *fault_end;
  if (const auto recovery_time = ComputeRecoveryTime(summary, *fault_end, summary.ended_at)) {
    metric.value = FormatDuration(*recovery_time);
    metric.detail =
        "after the last fault ended, at " + FormatElapsedTime(*fault_end - summary.origin());
  } else if (observed_duration < 2 * summary.traffic.bucket_width) {
    metric.detail = "no clean service followed the last fault";
  } else {
    metric.value = "over " + FormatDuration(observed_duration);
    metric.detail = "it had not recovered when the game day ended";
  }
  return metric;
}

KeyMetric ComputeAmplificationMetric(const GameDaySummary& summary) {
  const AmplificationPeak peak = FindPeakAmplification(summary, summary.origin(), summary.ended_at);
  KeyMetric metric{"Peak amplification", FormatFactor(peak.amplification), "nothing was retried"};
  if (peak.amplification == 1) return metric;
  metric.detail = "at " + FormatElapsedTime(peak.at - summary.origin());
  for (const PhaseSummary& phase : summary.phases) {
    if (phase.started_at && phase.started_at <= peak.at && peak.at < phase.ended_at) {
      metric.detail += ", in " + phase.name;
    }
  }
  return metric;
}

KeyMetric ComputeSteadyStateMetric(const GameDaySummary& summary) {
  const auto& limits = summary.metadata.steady_state;
  if (!limits) return {"Steady state", "not checked", "the plan sets none"};
  const auto steady_count =
      std::ranges::count(summary.phases, std::optional(true), &PhaseSummary::is_steady);
  const auto clean_count = std::ranges::count(summary.phases, true, &PhaseSummary::is_clean);
  return {"Steady state", std::format("{} of {} held", steady_count, clean_count),
          FormatLimits(*limits)};
}

/// Recovery from a phase with faults is measured in the clean service that follows it.
std::string FormatPhaseOutcome(const GameDaySummary& summary, size_t index) {
  const PhaseSummary& phase = summary.phases[index];
  if (phase.is_steady) return *phase.is_steady ? "steady" : "NOT steady";
  if (phase.is_clean || !phase.ended_at) return "";
  if (phase.counts.fault_count == 0) return "no fault was injected";
  const auto later_phases = std::span(summary.phases).subspan(index + 1);
  const auto next = std::ranges::find_if(
      later_phases, [](const PhaseSummary& other) { return !other.is_clean && other.started_at; });
  const Duration until = next == later_phases.end() ? summary.ended_at : *next->started_at;
  if (until - *phase.ended_at < 2 * summary.traffic.bucket_width) return "";
  const auto recovery_time = ComputeRecoveryTime(summary, *phase.ended_at, until);
  return recovery_time ? "recovered in " + FormatDuration(*recovery_time) : "did not recover";
}

}  // namespace

std::vector<KeyMetric> ComputeKeyMetrics(const GameDaySummary& summary) {
  return {ComputeAlertMetric(summary), ComputeRecoveryMetric(summary),
          ComputeAmplificationMetric(summary), ComputeSteadyStateMetric(summary)};
}

ReportSection BuildPhaseSection(const GameDaySummary& summary) {
  ReportSection section{.title = "Planned and actual phases",
                        .columns = {"Phase", "Plan", "Ran", "Requests", "Faults", "Errors",
                                    "Peak amplification", "Outcome"}};
  for (size_t index = 0; index < summary.phases.size(); ++index) {
    const PhaseSummary& phase = summary.phases[index];
    std::vector<std::string>& row = section.rows.emplace_back();
    row = {phase.name, std::format("{}: {}", FormatDuration(phase.planned_duration), phase.faults)};
    if (!phase.started_at || !phase.ended_at) {
      row.resize(section.columns.size());
      row.back() = "not run";
      continue;
    }
    const AmplificationPeak peak =
        FindPeakAmplification(summary, *phase.started_at, *phase.ended_at);
    row.insert(
        row.end(),
        {std::format("{} from {}", FormatDuration(*phase.ended_at - *phase.started_at),
                     FormatElapsedTime(*phase.started_at - summary.origin())),
         std::to_string(phase.counts.request_count()), std::to_string(phase.counts.fault_count),
         FormatPercentage(WindowMetrics{.counts = phase.counts}.error_rate()),
         FormatFactor(peak.amplification), FormatPhaseOutcome(summary, index)});
  }
  return section;
}

ReportSection BuildEventSection(const GameDaySummary& summary) {
  ReportSection section{.title = "Notes and events", .columns = {"Time", "Event", "Detail"}};
  std::vector<TimelineEvent> events = summary.events;
  std::ranges::stable_sort(events, {}, &TimelineEvent::at);
  for (const TimelineEvent& event : events) {
    section.rows.push_back(
        {FormatElapsedTime(event.at - summary.origin()), GetWireName(event.kind), event.text});
  }
  return section;
}

void AddPlanDiagnostics(const GameDaySummary& summary, AuditRecord& record) {
  const auto mark_unfinished = [&](Diagnostic diagnostic) {
    record.diagnostics.push_back(std::move(diagnostic));
    record.is_finished = false;
  };
  if (const TimelineEvent* abort = summary.FindEvent(TimelineEventKind::kAbort)) {
    return mark_unfinished(
        {std::format("The game day was aborted at {}: {}.",
                     FormatElapsedTime(abort->at - summary.origin()), abort->text)});
  }
  if (!record.failure.empty())
    record.diagnostics.push_back({"The fleet failed: " + record.failure + "."});
  for (const PhaseSummary& phase : summary.phases) {
    if (phase.is_clean || phase.counts.fault_count > 0) continue;
    mark_unfinished(
        {std::format("No fault was injected in '{}', so it tested nothing.", phase.name),
         "Check that the fleet points at Retrial, and is within the blast radius."});
  }
}

void AttachAfterActionReport(const GameDaySummary& summary, Report& report) {
  ReportSection overview{.title = "Game day: " + summary.metadata.name,
                         .paragraphs = {std::format("{} has the full report.", kAfterActionFile)},
                         .columns = {"Metric", "Result", "Detail"}};
  for (const auto& [label, value, detail] : ComputeKeyMetrics(summary)) {
    overview.rows.push_back({label, value, detail});
  }
  report.context.sections = {overview, BuildPhaseSection(summary)};
  report.attachments[kSummaryFile] = ToJson(summary) + "\n";
  report.attachments[kAfterActionFile] = RenderAfterActionPage(summary, report);
}

std::string FormatKeyMetrics(const GameDaySummary& summary) {
  std::string text = "\n";
  for (const auto& [label, value, detail] : ComputeKeyMetrics(summary)) {
    text += std::format("  {:21}{:13}{}\n", label, value, EscapeControlCharacters(detail));
  }
  return text;
}

}  // namespace retrial
