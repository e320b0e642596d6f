#include "reports/formats/run_summary.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "reports/formats/escaping.h"

namespace retrial {
namespace {

std::string AppendReason(const std::string& property, const std::string& reason) {
  return reason.empty() ? property : std::format("{} ({})", property, reason);
}

/// A game day can fail on its own thresholds while every check passes.
bool IsFailedGameDay(const Report& report) {
  return report.record.mode == RunMode::kGameDay && report.evaluation.outcome == Outcome::kFail;
}

}  // namespace

std::string FormatHeadline(const Report& report) {
  std::map<DisplayStatus, int> status_counts;
  int required_count = 0;
  for (const Verdict& verdict : report.evaluation.verdicts) {
    if (verdict.is_required) ++required_count;
    if (verdict.is_required || verdict.outcome == Outcome::kFail)
      ++status_counts[GetDisplayStatus(verdict)];
  }
  std::vector<std::string> parts;
  const auto add_count = [&](DisplayStatus status, std::string_view label) {
    if (status_counts[status] == 0) return;
    const std::string denominator = parts.empty() ? std::format(" of {}", required_count) : "";
    parts.push_back(std::format("{}{} {}", status_counts[status], denominator, label));
  };
  add_count(DisplayStatus::kFail, "failed");
  add_count(DisplayStatus::kInconclusive, "inconclusive");
  if (parts.empty() && report.evaluation.outcome == Outcome::kInconclusive) {
    parts.emplace_back("inconclusive: the run is not complete");
  }
  if (parts.empty()) {
    add_count(DisplayStatus::kPass, "passed");
    add_count(DisplayStatus::kSkipped, "skipped");
  }
  if (parts.empty() && required_count == 0) parts.emplace_back("no check is required");
  add_count(DisplayStatus::kWaived, "waived");
  if (status_counts[DisplayStatus::kAdvisoryFail] > 0) {
    parts.push_back(FormatCount(status_counts[DisplayStatus::kAdvisoryFail], "advisory failure"));
  }
  const AuditRecord& record = report.record;
  if (record.shard_count > 1) {
    parts.push_back(std::format("in shard {} of {} only", record.shard_number, record.shard_count));
  }
  if (!record.only_trials.empty()) parts.emplace_back("in the chosen trials only");
  return (IsFailedGameDay(report) ? "the game day failed; checks: " : "") + Join(parts, ", ");
}

std::vector<std::string> ListRunProperties(const Report& report) {
  const AuditRecord& record = report.record;
  const Totals totals = ComputeTotals(report.evaluation);
  if (record.mode != RunMode::kAudit) {
    return {FormatCount(totals.attempt_count, "request"), FormatCount(totals.fault_count, "fault"),
            FormatDuration(record.wall_duration)};
  }
  const std::string completed_prefix = totals.completed_trial_count == totals.planned_trial_count
                                           ? ""
                                           : std::format("{} of ", totals.completed_trial_count);
  // A killed run has no `wall_duration`.
  const std::string wall_time_suffix =
      record.wall_duration > 0s ? " in " + FormatDuration(record.wall_duration) : "";
  std::vector<std::string> properties = {
      completed_prefix + FormatCount(totals.planned_trial_count, "trial"),
      FormatDuration(totals.agent_time) + " of agent time" + wall_time_suffix,
      AppendReason(GetWireName(record.clock) + " clock", record.clock_reason)};
  if (!record.isolation_level.empty())
    properties.push_back(AppendReason("seal: " + record.isolation_level, record.isolation_reason));
  return properties;
}

std::vector<Diagnostic> GetDiagnostics(const Report& report) {
  const AuditRecord& record = report.record;
  std::vector<Diagnostic> diagnostics;
  if (record.fatal_diagnostic) diagnostics.push_back(*record.fatal_diagnostic);
  diagnostics.append_range(record.diagnostics);
  diagnostics.append_range(report.evaluation.diagnostics);
  if (!record.is_finished && !record.fatal_diagnostic && !IsFailedGameDay(report)) {
    diagnostics.push_back({"The run is not complete, so it cannot pass."});
  }
  if (record.shard_count > 1) {
    diagnostics.push_back(
        {std::format("This is shard {} of {}: the verdict covers only its trials.",
                     record.shard_number, record.shard_count),
         "Pass every shard's directory to `retrial report` to merge them."});
  }
  if (!record.only_trials.empty()) {
    diagnostics.push_back(
        {"The verdict covers only the chosen trials: " + Join(record.only_trials, ", ") + "."});
  }
  for (const Waiver& waiver : record.waivers) {
    const auto is_waiver_check_failed = [&](const Verdict& verdict) {
      return verdict.id == waiver.check && GetDisplayStatus(verdict) == DisplayStatus::kFail;
    };
    if (!IsExpired(waiver, record) ||
        std::ranges::none_of(report.evaluation.verdicts, is_waiver_check_failed)) {
      continue;
    }
    diagnostics.push_back(
        {std::format("The waiver for {} on {} expired on {}.", waiver.check, waiver.route,
                     waiver.expiry_date),
         std::format("Fix the failure, or ask {} to renew it in retrial.yaml.", waiver.owner)});
  }
  if (report.lost_segment_count > 0) {
    diagnostics.push_back({std::format("The journal is partial: rotation removed {}.",
                                       FormatCount(report.lost_segment_count, "segment"))});
  }
  return diagnostics;
}

std::string_view GetBlockedOperationsHeading(const AuditRecord& record) {
  return record.mode == RunMode::kAudit ? "Blocked by isolation" : "Malformed requests";
}

std::string FormatCommand(const AuditRecord& record) {
  if (!record.command.empty()) return FormatPrintableCommand(record.command);
  if (!record.invocation.empty()) return FormatPrintableCommand(record.invocation);
  return "retrial " + GetWireName(record.mode);
}

bool IsExpired(const Waiver& waiver, const AuditRecord& record) {
  return waiver.expiry_date <
         std::format("{:%F}", std::chrono::floor<std::chrono::seconds>(record.started_at));
}

std::string FormatUtcTime(WallTime time) {
  return std::format("{:%F %T} UTC", std::chrono::floor<std::chrono::seconds>(time));
}

std::string FormatIsoTime(WallTime time) {
  return std::format("{:%FT%T}Z", std::chrono::floor<std::chrono::seconds>(time));
}

}  // namespace retrial
