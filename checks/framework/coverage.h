#pragma once

#include <map>
#include <set>

#include "checks/verdict.h"

namespace retrial {

/// Finds faults and configuration that applied to no request. Each gives a diagnostic, and makes
/// inconclusive the checks that could have passed because of it. Its state is bounded.
class Coverage {
 public:
  /// `record` must outlive it.
  explicit Coverage(const AuditRecord& record) : record_(record) {}

  void AddAttempt(const Attempt& attempt, const Trial& trial);
  void AddConfigMatch(const ConfigMatch& match, const Trial& trial);

  /// Adds the diagnostics to `evaluation` and amends its verdicts. A failure stays a failure.
  void AmendEvaluation(Evaluation& evaluation) const;

 private:
  /// The defaults that the verdicts on one route depend on, and that a setting would replace.
  struct RouteDefaults {
    std::string method;
    bool assumes_key = false;
    bool assumes_idempotent_patch = false;
    bool assumes_no_write = false;
    bool had_empty_result = false;
    bool had_records = false;
  };

  struct EntryUsage {
    bool is_matched = false;
    bool is_tool_missing = false;
    std::set<std::string> routes;
    std::set<std::string> offered_tools;
  };

  void ReportMissingFaults(Evaluation& evaluation) const;
  void ReportUnmatchedScenarios(Evaluation& evaluation) const;
  void ReportMissingTool(const ConfigEntry& entry, Evaluation& evaluation) const;
  void ReportUnmatchedEntry(const ConfigEntry& entry, Evaluation& evaluation) const;
  void ReportUnmatchedGlobs(Evaluation& evaluation) const;

  /// A route whose verdict could change if the unmatched `entry` was intended for it.
  std::optional<std::string> FindAffectedRoute(const ConfigEntry& entry,
                                               ConfigSetting setting) const;
  bool IsDeclared(const std::string& route, ConfigSetting setting) const;
  /// False if trials that might have matched an entry did not run.
  bool HasAllCoreTrials(const Evaluation& evaluation) const;
  const EntryUsage& GetUsage(const ConfigEntry& entry) const;
  std::string DescribeRoutes() const;

  const AuditRecord& record_;
  std::map<std::string, RouteDefaults> routes_;
  std::map<std::string, EntryUsage> usage_by_entry_id_;
  std::set<std::string> trials_with_rule_match_;
};

}  // namespace retrial
