#include "reports/comparison.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "reports/formats/run_summary.h"

namespace retrial {
namespace {

/// Keyed by check id and location (a trial or a client).
using OutcomeMap = std::map<std::pair<std::string, std::string>, Outcome>;

constexpr const char* kAcrossTrials = "across trials";

OutcomeMap CollectOutcomes(const Evaluation& evaluation) {
  OutcomeMap outcomes;
  for (const auto& [client, verdicts] : evaluation.clients) {
    const std::string location = client.empty() ? "all traffic" : "client " + client;
    for (const Verdict& verdict : verdicts) outcomes[{verdict.id, location}] = verdict.outcome;
  }
  if (!evaluation.clients.empty()) return outcomes;
  std::map<std::string, bool> has_failed_trial;
  for (const TrialResult& result : evaluation.trials) {
    for (const auto& [check, outcome] : result.outcomes) {
      outcomes[{check, result.trial.name}] = outcome;
      if (outcome == Outcome::kFail) has_failed_trial[check] = true;
    }
  }
  // A check that aggregates its trials can fail although no single trial does.
  for (const Verdict& verdict : evaluation.verdicts) {
    if (!has_failed_trial[verdict.id]) outcomes[{verdict.id, kAcrossTrials}] = verdict.outcome;
  }
  return outcomes;
}

/// A completed trial records no outcome for a check that did not apply to any of its events.
bool CompletedWithoutOutcome(const Evaluation& evaluation, const std::string& check,
                             const std::string& trial) {
  const auto is_match = [&](const TrialResult& result) {
    return result.trial.name == trial && result.is_complete && !result.outcomes.contains(check);
  };
  return std::ranges::contains(evaluation.verdicts, check, &Verdict::id) &&
         std::ranges::any_of(evaluation.trials, is_match);
}

}  // namespace

Comparison CompareRuns(const Report& baseline, const Report& current) {
  OutcomeMap baseline_outcomes = CollectOutcomes(baseline.evaluation);
  OutcomeMap current_outcomes = CollectOutcomes(current.evaluation);
  Comparison comparison = {.baseline_started_at = baseline.record.started_at};
  for (const auto& [key, outcome] : current_outcomes) {
    if (outcome != Outcome::kFail) continue;
    const Change change =
        baseline_outcomes[key] == Outcome::kFail ? Change::kUnchanged : Change::kNew;
    comparison.failures.push_back({change, key.first, key.second});
  }
  for (const auto& [key, outcome] : baseline_outcomes) {
    if (outcome != Outcome::kFail || current_outcomes[key] == Outcome::kFail) continue;
    const auto& [check, location] = key;
    const bool is_fixed = current_outcomes[key] == Outcome::kPass ||
                          CompletedWithoutOutcome(current.evaluation, check, location);
    comparison.failures.push_back(
        {is_fixed ? Change::kFixed : Change::kNotRetested, check, location});
  }
  std::ranges::stable_sort(comparison.failures, {}, &ChangedFailure::change);
  return comparison;
}

std::string GetLabel(Change change) { return ReplaceAll(GetWireName(change), "-", " "); }

std::string FormatComparisonSummary(const Comparison& comparison) {
  std::vector<std::string> counts;
  for (const Change change :
       {Change::kNew, Change::kFixed, Change::kUnchanged, Change::kNotRetested}) {
    const auto count = std::ranges::count(comparison.failures, change, &ChangedFailure::change);
    if (count > 0 || change != Change::kNotRetested) {
      counts.push_back(std::format("{} {}", count, GetLabel(change)));
    }
  }
  return std::format("Failures compared with the run of {}: {}",
                     FormatUtcTime(comparison.baseline_started_at), Join(counts, ", "));
}

std::vector<ReportSection> ListSections(const ReportContext& context) {
  std::vector<ReportSection> sections = context.sections;
  if (!context.comparison) return sections;
  ReportSection changes = {"Since the baseline",
                           {FormatComparisonSummary(*context.comparison) + "."},
                           {"Failure", "Check", "Trial or client"}};
  for (const auto& [change, check, location] : context.comparison->failures) {
    changes.rows.push_back({GetLabel(change), check, location});
  }
  sections.insert(sections.begin(), std::move(changes));
  return sections;
}

}  // namespace retrial
