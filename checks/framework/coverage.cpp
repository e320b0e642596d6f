#include "checks/framework/coverage.h"

#include <algorithm>
#include <format>
#include <ranges>

#include "base/text.h"
#include "checks/analysis/route_glob.h"
#include "checks/registry.h"

namespace retrial {
namespace {

constexpr size_t kMaxTrackedNameCount = 2048;

enum class AffectedChecks { kAll, kRecordCounting };

/// Returns whether the run includes an affected check.
bool MarkInconclusive(Evaluation& evaluation, AffectedChecks affected, const std::string& reason) {
  bool has_affected_check = false;
  for (Verdict& verdict : evaluation.verdicts) {
    const bool counts_records = FindCheck(verdict.id).counts_records;
    if (affected == AffectedChecks::kRecordCounting && !counts_records) continue;
    has_affected_check = true;
    verdict.is_waived = false;
    if (verdict.outcome >= Outcome::kInconclusive) {
      verdict.notes.push_back("inconclusive: " + reason);
      continue;
    }
    verdict.outcome = Outcome::kInconclusive;
    verdict.summary = reason;
    verdict.notes.clear();
  }
  return has_affected_check;
}

std::string JoinNames(const std::ranges::sized_range auto& names) {
  constexpr size_t kMaxListedCount = 20;
  const auto listed = names | std::views::take(kMaxListedCount) | std::ranges::to<std::vector>();
  const size_t omitted_count = names.size() - listed.size();
  return Join(listed, ", ") + (omitted_count > 0 ? std::format(" and {} more", omitted_count) : "");
}

bool HasSetting(const ConfigEntry& entry, ConfigSetting setting) {
  return std::ranges::contains(entry.settings, setting);
}

std::string_view GetRouteKey(ConfigSetting setting) {
  if (setting == ConfigSetting::kDedupe) return "dedupe";
  if (setting == ConfigSetting::kNotIdempotent) return "idempotent";
  return setting == ConfigSetting::kWriteKind ? "kind" : "reply";
}

}  // namespace

void Coverage::AddAttempt(const Attempt& attempt, const Trial& trial) {
  if (attempt.route.empty()) return;
  if (routes_.size() >= kMaxTrackedNameCount && !routes_.contains(attempt.route)) return;
  const auto [position, is_new] = routes_.try_emplace(attempt.route);
  RouteDefaults& route = position->second;
  if (is_new) route.method = attempt.method;

  // An audit's verdicts depend on the control run's calls, and live traffic's on faulted calls.
  const bool is_control = trial.kind == TrialKind::kControl;
  const bool is_traffic = trial.kind == TrialKind::kTraffic;
  if (attempt.is_key_assumed && !attempt.idempotency_key.empty()) {
    route.assumes_key |= is_control || (is_traffic && attempt.effect == Effect::kReplayed);
  }
  if (attempt.kind != CallKind::kWrite && attempt.kind != CallKind::kInference &&
      attempt.kind != CallKind::kToken) {
    route.assumes_no_write |= is_control || (is_traffic && attempt.is_injected);
  }
  if (!is_control) return;
  route.assumes_idempotent_patch |= attempt.effect == Effect::kPatched;
  (attempt.is_empty_result ? route.had_empty_result : route.had_records) = true;
}

void Coverage::AddConfigMatch(const ConfigMatch& match, const Trial& trial) {
  const auto entry = std::ranges::find(record_.config_entries, match.entry, &ConfigEntry::id);
  if (entry == record_.config_entries.end()) return;
  if (HasSetting(*entry, ConfigSetting::kRule)) trials_with_rule_match_.insert(trial.name);
  EntryUsage& usage = usage_by_entry_id_[match.entry];
  (match.is_tool_missing ? usage.is_tool_missing : usage.is_matched) = true;
  if (usage.routes.size() < kMaxTrackedNameCount) usage.routes.insert(match.route);
  if (usage.offered_tools.size() < kMaxTrackedNameCount) {
    usage.offered_tools.insert(match.offered_tools.begin(), match.offered_tools.end());
  }
}

void Coverage::AmendEvaluation(Evaluation& evaluation) const {
  ReportMissingFaults(evaluation);
  ReportUnmatchedScenarios(evaluation);
  for (const ConfigEntry& entry : record_.config_entries) {
    const EntryUsage& usage = GetUsage(entry);
    if (usage.is_matched) continue;
    if (usage.is_tool_missing) {
      ReportMissingTool(entry, evaluation);
    } else {
      ReportUnmatchedEntry(entry, evaluation);
    }
  }
  ReportUnmatchedGlobs(evaluation);
}

void Coverage::ReportMissingFaults(Evaluation& evaluation) const {
  // A game day reports this for each phase.
  if (record_.mode != RunMode::kServe || evaluation.trials.empty()) return;
  const TrialResult& traffic = evaluation.trials.front();
  if (traffic.injected_fault_count > 0) return;
  evaluation.outcome = Outcome::kInconclusive;
  if (traffic.attempt_count == 0) {
    MarkInconclusive(evaluation, AffectedChecks::kAll, "no request arrived");
    evaluation.diagnostics.push_back(
        {"No request arrived, so no fault was injected.",
         "Check that the client's base URL is the address being served."});
    return;
  }
  MarkInconclusive(evaluation, AffectedChecks::kAll, "no request was faulted");
  evaluation.diagnostics.push_back(
      {std::format("No fault was injected in {}.", FormatCount(traffic.attempt_count, "request")),
       "Load a scenario whose rules match the traffic. " + DescribeRoutes()});
}

void Coverage::ReportUnmatchedScenarios(Evaluation& evaluation) const {
  std::set<std::string> scenarios;
  for (const TrialResult& result : evaluation.trials) {
    const Trial& trial = result.trial;
    if (trial.kind != TrialKind::kScenario || !result.is_complete ||
        result.injected_fault_count > 0)
      continue;
    // Evidence from versions that recorded no matches has no entries.
    if (!std::ranges::contains(record_.config_entries, trial.scenario, &ConfigEntry::scenario)) {
      continue;
    }
    if (!trials_with_rule_match_.contains(trial.name)) scenarios.insert(trial.scenario);
  }
  for (const std::string& scenario : scenarios) {
    MarkInconclusive(evaluation, AffectedChecks::kAll,
                     std::format("no rule of scenario '{}' matched a request", scenario));
  }
}

void Coverage::ReportMissingTool(const ConfigEntry& entry, Evaluation& evaluation) const {
  const std::set<std::string>& tools = GetUsage(entry).offered_tools;
  const std::string reason =
      std::format("{} calls '{}', which the agent does not offer", entry.id, entry.label);
  MarkInconclusive(evaluation, AffectedChecks::kAll, reason);
  evaluation.diagnostics.push_back({std::format("In the configuration, {}.", reason),
                                    tools.empty()
                                        ? "The agent offers no tools."
                                        : std::format("The agent offers: {}.", JoinNames(tools))});
}

void Coverage::ReportUnmatchedEntry(const ConfigEntry& entry, Evaluation& evaluation) const {
  const bool is_rule = HasSetting(entry, ConfigSetting::kRule);
  const bool has_all_trials = HasAllCoreTrials(evaluation);
  // These apply only in fault trials, so a partial run says nothing about them.
  if (HasSetting(entry, ConfigSetting::kAlert) && !has_all_trials) return;
  const auto ran_scenario = [&](const TrialResult& result) {
    return result.is_complete && result.trial.kind == TrialKind::kScenario &&
           result.trial.scenario == entry.scenario;
  };
  if (is_rule && !has_all_trials && std::ranges::none_of(evaluation.trials, ran_scenario)) return;

  const std::string reason = std::format("{} ({}) matched no request", entry.id, entry.label);
  Diagnostic diagnostic{std::format("In the configuration, {}{}.", reason,
                                    has_all_trials ? "" : " in the trials that ran"),
                        DescribeRoutes()};
  if (HasSetting(entry, ConfigSetting::kToolCall)) {
    diagnostic.hint =
        "No conversation reached this turn. Check its 'when' and the turns before it.";
  }
  for (const ConfigSetting setting : entry.settings) {
    const std::optional<std::string> route = FindAffectedRoute(entry, setting);
    if (!route || !has_all_trials) continue;
    const AffectedChecks affected = setting == ConfigSetting::kResponse
                                        ? AffectedChecks::kAll
                                        : AffectedChecks::kRecordCounting;
    if (!MarkInconclusive(evaluation, affected, reason)) continue;
    diagnostic.hint += std::format(
        " The verdict could change if it is intended for {0}: correct the entry, remove it, or "
        "give {0} its own '{1}'.",
        *route, GetRouteKey(setting));
    break;
  }
  evaluation.diagnostics.push_back(std::move(diagnostic));
}

/// A waiver or a requester that matches nothing cannot cause a pass, so a diagnostic is enough.
void Coverage::ReportUnmatchedGlobs(Evaluation& evaluation) const {
  if (routes_.size() >= kMaxTrackedNameCount || !HasAllCoreTrials(evaluation)) return;
  const auto report_if_unmatched = [&](const std::string& name, const std::string& glob) {
    const auto matches = [&](const std::string& route) { return MatchesRouteGlob(glob, route); };
    if (std::ranges::any_of(routes_ | std::views::keys, matches)) return;
    if (std::ranges::any_of(record_.baseline.calls, matches, &ControlCall::route)) return;
    evaluation.diagnostics.push_back(
        {std::format("In the configuration, {} ({}) matched no route.", name, glob),
         DescribeRoutes()});
  };
  for (const Waiver& waiver : record_.waivers) {
    report_if_unmatched("the waiver for " + waiver.check, waiver.route);
  }
  if (!record_.requester.empty()) report_if_unmatched("'requester'", record_.requester);
}

std::optional<std::string> Coverage::FindAffectedRoute(const ConfigEntry& entry,
                                                       ConfigSetting setting) const {
  using enum ConfigSetting;
  for (const auto& [name, route] : routes_) {
    const bool has_method =
        entry.methods.empty() || std::ranges::contains(entry.methods, route.method);
    if (setting == kDedupe && route.assumes_key) return name;
    if (setting == kNotIdempotent && route.assumes_idempotent_patch &&
        !IsDeclared(name, kIdempotent) && !IsDeclared(name, kNotIdempotent)) {
      return name;
    }
    if (setting == kWriteKind && has_method && route.assumes_no_write &&
        !IsDeclared(name, kOtherKind) && !IsDeclared(name, kAlert)) {
      return name;
    }
    if (setting == kResponse && has_method && route.had_empty_result && !route.had_records)
      return name;
  }
  return std::nullopt;
}

bool Coverage::IsDeclared(const std::string& route, ConfigSetting setting) const {
  return std::ranges::any_of(record_.config_entries, [&](const ConfigEntry& entry) {
    return HasSetting(entry, setting) && GetUsage(entry).routes.contains(route);
  });
}

bool Coverage::HasAllCoreTrials(const Evaluation& evaluation) const {
  if (record_.mode != RunMode::kAudit) return true;
  return !record_.fatal_diagnostic && record_.shard_count == 1 && record_.only_trials.empty() &&
         std::ranges::all_of(evaluation.trials, &TrialResult::is_complete) &&
         NeedsAllCoreTrials(record_.checks);
}

const Coverage::EntryUsage& Coverage::GetUsage(const ConfigEntry& entry) const {
  static const EntryUsage kUnused;
  const auto found = usage_by_entry_id_.find(entry.id);
  return found == usage_by_entry_id_.end() ? kUnused : found->second;
}

std::string Coverage::DescribeRoutes() const {
  if (routes_.empty()) return "No route was seen.";
  return std::format("Routes seen: {}.", JoinNames(routes_ | std::views::keys));
}

}  // namespace retrial
