#include "reports/formats/json_report.h"

#include <boost/json/serialize.hpp>
#include <set>

#include "base/text.h"
#include "journal/codec.h"
#include "reports/formats/finding_details.h"
#include "reports/formats/run_summary.h"
#include "reports/formats/timeline.h"

namespace retrial {
namespace {

namespace json = boost::json;

/// Converts `value` with the journal's codec, so that it has its wire names.
template <typename T>
json::value ToJsonValue(const T& value) {
  return json::parse(ToJson(value));
}

json::value ToJsonString(const std::string& text) { return json::string(EscapeInvalidUtf8(text)); }

json::array BuildTimelineJson(const Finding& finding) {
  json::array entries;
  const std::vector<TimelineLine> lines = DescribeTimeline(finding);
  for (size_t index = 0; index < lines.size(); ++index) {
    const TimelineLine& line = lines[index];
    json::object entry = {{"subject", ToJsonString(line.subject)},
                          {"detail", ToJsonString(line.detail)},
                          {"result", ToJsonString(line.result)},
                          {"note", ToJsonString(line.annotation)}};
    if (line.at) entry["at_us"] = line.at->count();
    if (const auto* attempt = std::get_if<Attempt>(&finding.timeline[index].event)) {
      entry["attempt"] = attempt->id;
    }
    entries.push_back(std::move(entry));
  }
  return entries;
}

json::object BuildFindingJson(const AuditRecord& record, const Finding& finding) {
  json::object object = {{"trial", ToJsonString(finding.trial)},
                         {"route", ToJsonString(finding.route)},
                         {"summary", ToJsonString(finding.summary)},
                         {"cause", ToJsonString(finding.cause)},
                         {"fix", ToJsonString(finding.fix)},
                         {"replay", FormatReplayCommand(record, finding)},
                         {"timeline", BuildTimelineJson(finding)},
                         {"omitted_moments", finding.omitted_entry_count},
                         {"written_files", ToJsonValue(finding.written_files)}};
  if (!finding.client.empty()) object["client"] = ToJsonString(finding.client);
  if (finding.waiver) object["waiver"] = ToJsonValue(*finding.waiver);
  return object;
}

json::array BuildChecksJson(const AuditRecord& record, const std::vector<Verdict>& verdicts) {
  json::array checks;
  for (const Verdict& verdict : verdicts) {
    json::array findings;
    for (const Finding& finding : verdict.findings)
      findings.push_back(BuildFindingJson(record, finding));
    json::object check = {
        {"id", ToJsonString(verdict.id)},       {"verdict", GetWireName(verdict.outcome)},
        {"required", verdict.is_required},      {"waived", verdict.is_waived},
        {"title", ToJsonString(verdict.title)}, {"summary", ToJsonString(verdict.summary)},
        {"notes", ToJsonValue(verdict.notes)},  {"finding_count", verdict.finding_count},
        {"findings", std::move(findings)}};
    if (!verdict.retry_delays.empty()) check["waits_us"] = ToJsonValue(verdict.retry_delays);
    checks.push_back(std::move(check));
  }
  return checks;
}

json::array BuildTrialsJson(const std::vector<TrialResult>& results) {
  json::array trials;
  for (const TrialResult& result : results) {
    json::object verdicts;
    for (const auto& [check, outcome] : result.outcomes) verdicts[check] = GetWireName(outcome);
    json::object trial = {{"name", ToJsonString(result.trial.name)},
                          {"purpose", GetWireName(result.trial.kind)},
                          {"scenario", ToJsonString(result.trial.scenario)},
                          {"route", ToJsonString(result.route)},
                          {"ran", result.is_complete},
                          {"runs", result.run_count},
                          {"attempts", result.attempt_count},
                          {"faults_delivered", result.injected_fault_count},
                          {"verdicts", std::move(verdicts)}};
    if (result.is_complete) {
      trial["closure"] = GetWireName(result.end.stop_reason);
      trial["clock"] = GetWireName(result.end.clock);
      trial["jumps"] = result.end.jump_count;
      trial["agent_time_us"] = result.end.at.count();
      trial["wall_time_us"] = result.end.wall_duration.count();
    }
    trials.push_back(std::move(trial));
  }
  return trials;
}

}  // namespace

std::string RenderJsonReport(const Report& report) {
  const AuditRecord& record = report.record;
  const Evaluation& evaluation = report.evaluation;
  const Totals totals = ComputeTotals(evaluation);
  json::object clients;
  for (const auto& [client, verdicts] : evaluation.clients) {
    clients[EscapeInvalidUtf8(client)] = BuildChecksJson(record, verdicts);
  }
  json::object root = {{"format", kFormatVersion},
                       {"generator", "retrial"},
                       {"version", ToJsonString(record.version)},
                       {"mode", GetWireName(record.mode)},
                       {"verdict", GetWireName(evaluation.outcome)},
                       {"summary", ToJsonString(FormatHeadline(report))},
                       {"finished", record.is_finished},
                       {"shard", record.shard_number},
                       {"shards", record.shard_count},
                       {"only_trials", ToJsonValue(record.only_trials)},
                       {"lost_segments", report.lost_segment_count},
                       {"command", ToJsonValue(record.command)},
                       {"started_at", FormatIsoTime(record.started_at)},
                       {"policy", ToJsonString(report.policy.name)},
                       {"seed", record.seed},
                       {"clock", GetWireName(record.clock)},
                       {"clock_reason", ToJsonString(record.clock_reason)},
                       {"seal", ToJsonString(record.isolation_level)},
                       {"seal_reason", ToJsonString(record.isolation_reason)},
                       {"runs", totals.run_count},
                       {"jumps", totals.jump_count},
                       {"agent_time_us", totals.agent_time.count()},
                       {"wall_time_us", record.wall_duration.count()},
                       {"notices", ToJsonValue(GetDiagnostics(report))},
                       {"checks", BuildChecksJson(record, evaluation.verdicts)},
                       {"clients", std::move(clients)},
                       {"trials", BuildTrialsJson(evaluation.trials)},
                       {"left_out", ToJsonValue(record.skipped_trials)},
                       {"refused", ToJsonValue(evaluation.blocked_operations)},
                       {"waivers", ToJsonValue(record.waivers)},
                       {"provenance", ToJsonValue(report.context.provenance)}};
  if (const auto& comparison = report.context.comparison) {
    root["baseline"] = {{"started_at", FormatIsoTime(comparison->baseline_started_at)},
                        {"failures", ToJsonValue(comparison->failures)}};
  }
  return json::serialize(root) + "\n";
}

std::string RenderJsonReport(const Fleet& fleet) {
  json::array agents;
  int64_t run_count = 0;
  std::set<ClockKind> clocks;
  for (const auto& [name, digest, report] : fleet.agents) {
    agents.push_back({{"name", ToJsonString(name)},
                      {"evidence_sha256", digest},
                      {"report", json::parse(RenderJsonReport(report))}});
    run_count += ComputeTotals(report.evaluation).run_count;
    clocks.insert(report.record.clock);
  }
  const json::object root = {
      {"format", kFormatVersion},
      {"generator", "retrial"},
      {"mode", "fleet"},
      {"verdict", GetWireName(GetFleetOutcome(fleet))},
      {"summary", FormatHeadline(fleet)},
      {"clock", GetWireName(clocks.size() == 1 ? *clocks.begin() : ClockKind::kMixed)},
      {"runs", run_count},
      {"checks", BuildChecksJson({}, SelectWorstVerdicts(fleet))},
      {"agents", std::move(agents)}};
  return json::serialize(root) + "\n";
}

}  // namespace retrial
