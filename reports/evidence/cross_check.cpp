#include "reports/evidence/cross_check.h"

#include <boost/json/parse.hpp>
#include <format>
#include <pugixml.hpp>
#include <ranges>
#include <set>

#include "reports/evidence/layout.h"
#include "reports/formats/junit.h"

namespace retrial {
namespace {

/// The fields of a report.json that can be cross-checked.
struct StoredResults {
  Outcome outcome = Outcome::kInconclusive;
  std::map<std::string, DisplayStatus> check_statuses;
  std::vector<TrialResult> completed_trials;
};

/// Empty if `text` is not a format 1 report.
std::optional<StoredResults> ParseStoredResults(const std::string& text) {
  const auto parse_outcome = [](const boost::json::value& object) {
    return ParseWireName<Outcome>(object.at("verdict").as_string()).value();
  };
  try {
    const boost::json::value root = boost::json::parse(text);
    StoredResults results = {.outcome = parse_outcome(root)};
    for (const boost::json::value& check : root.at("checks").as_array()) {
      results.check_statuses[std::string(check.at("id").as_string())] =
          GetDisplayStatus(Verdict{.is_required = check.at("required").as_bool(),
                                   .outcome = parse_outcome(check),
                                   .is_waived = check.at("waived").as_bool()});
    }
    for (const boost::json::value& trial : root.at("trials").as_array()) {
      if (!trial.at("ran").as_bool()) continue;
      results.completed_trials.push_back(
          {.trial = {.name = std::string(trial.at("name").as_string())},
           .attempt_count = trial.at("attempts").as_int64(),
           .injected_fault_count = trial.at("faults_delivered").as_int64(),
           .run_count = trial.at("runs").to_number<int>()});
    }
    return results;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

Outcome GetJunitOutcome(const pugi::xml_document& junit) {
  if (junit.select_node("//failure")) return Outcome::kFail;
  return junit.select_node("//error") ? Outcome::kInconclusive : Outcome::kPass;
}

std::vector<Discrepancy> CompareWithJunit(const StoredResults& stored,
                                          const pugi::xml_document& junit,
                                          const AuditRecord& record) {
  std::vector<Discrepancy> discrepancies;
  if (const Outcome outcome = GetJunitOutcome(junit); outcome != stored.outcome) {
    discrepancies.push_back(
        {kJsonFile, std::format("has the overall verdict {}, but {} has {}",
                                GetWireName(stored.outcome), kJunitFile, GetWireName(outcome))});
  }
  // Other test cases, such as `run-is-complete`, are covered by the overall verdict.
  std::set<std::string> checks(std::from_range, std::views::keys(stored.check_statuses));
  checks.insert_range(record.checks);
  const pugi::xml_node suite = junit.child("testsuites").child("testsuite");
  for (const std::string& check : checks) {
    const pugi::xml_node test_case =
        suite.find_child_by_attribute("testcase", "name", check.c_str());
    const auto status = stored.check_statuses.find(check);
    const bool is_consistent = status == stored.check_statuses.end()
                                   ? test_case.empty()
                                   : !test_case.child(GetJunitElementName(status->second)).empty();
    if (is_consistent) continue;
    discrepancies.push_back({kJsonFile, std::format("and {} disagree on {}", kJunitFile, check)});
  }
  return discrepancies;
}

std::vector<Discrepancy> CompareTrialCounts(const StoredResults& stored,
                                            const Evaluation& evaluation) {
  const auto get_counts = [](const TrialResult& result) {
    return std::tuple(result.run_count, result.attempt_count, result.injected_fault_count);
  };
  std::map<std::string, const TrialResult*> journal_results;
  for (const TrialResult& result : evaluation.trials) {
    if (result.is_complete) journal_results[result.trial.name] = &result;
  }
  std::vector<Discrepancy> discrepancies;
  for (const TrialResult& result : stored.completed_trials) {
    const std::string& name = result.trial.name;
    const auto found = journal_results.find(name);
    if (found == journal_results.end()) {
      discrepancies.push_back(
          {kJsonFile,
           std::format("lists trial {} as completed, but its journal is missing or incomplete",
                       name)});
    } else if (get_counts(result) != get_counts(*found->second)) {
      discrepancies.push_back(
          {kJsonFile,
           std::format("has (runs, attempts, faults) = {} for trial {}, but its journal has {}",
                       get_counts(result), name, get_counts(*found->second))});
    }
  }
  return discrepancies;
}

}  // namespace

std::vector<Discrepancy> CrossCheckReports(const Path& directory, const Report& report) {
  const auto stored = ParseStoredResults(TryReadFile(directory / kJsonFile).value_or(""));
  if (!stored) return {{kJsonFile, "is missing or is not a valid report"}};
  pugi::xml_document junit;
  if (!junit.load_file((directory / kJunitFile).c_str())) {
    return {{kJunitFile, "is missing or is not valid XML"}};
  }
  std::vector<Discrepancy> discrepancies = CompareWithJunit(*stored, junit, report.record);
  // `serve` and game days count requests in memory, so their counts exceed the journal's after a
  // failed write, which builds of rules version 1 did not record.
  if (report.record.mode == RunMode::kAudit) {
    discrepancies.append_range(CompareTrialCounts(*stored, report.evaluation));
  }
  return discrepancies;
}

}  // namespace retrial
