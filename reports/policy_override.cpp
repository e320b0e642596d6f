#include "reports/policy_override.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "checks/registry.h"

namespace retrial {
namespace {

/// Whether `requested` injects a fault for `check` that `original` did not.
bool RequiresAdditionalFaults(std::string_view check, const Policy& original,
                              const Policy& requested) {
  const auto adds_status = [&](std::vector<int> Policy::Errors::* statuses) {
    return std::ranges::any_of(requested.errors.*statuses, [&](int status) {
      return !std::ranges::contains(original.errors.*statuses, status);
    });
  };
  if (check == "permanent-not-retried") return adds_status(&Policy::Errors::permanent);
  if (IsOneOf(check, {"transient-retried", "retries-intact", "retries-visible"})) {
    return adds_status(&Policy::Errors::transient);
  }
  if (check == "retries-bounded") return adds_status(&Policy::Errors::unknown);
  if (check != "breaker-cycles") return false;
  const double rate = requested.breaker.error_rate;
  return requested.breaker.outage > original.breaker.outage ||
         (rate > 0 && rate != original.breaker.error_rate);
}

void PlanMissingTrials(AuditRecord& record, const std::vector<std::string>& checks,
                       const Policy& original, const Policy& requested) {
  const std::vector<std::string> covered_checks = GetTrialOwningChecks(record.checks);
  std::vector<std::string> uncovered_checks;
  for (const std::string& check : GetTrialOwningChecks(checks)) {
    if (std::ranges::contains(covered_checks, check) &&
        !RequiresAdditionalFaults(check, original, requested))
      continue;
    uncovered_checks.push_back(check);
    record.trials.push_back({.name = check + ".not-run",
                             .scenario = "not-run",
                             .description = "Faults that the new policy needs and the run lacks.",
                             .checks = {check}});
  }
  if (uncovered_checks.empty()) return;
  record.diagnostics.push_back(
      {"The run lacks trials that this policy needs for " + Join(uncovered_checks, ", ") + ".",
       "Run the audit again with this policy."});
}

void ReplacePolicyFlag(std::vector<std::string>& invocation, const std::string& name_or_file) {
  std::erase_if(invocation,
                [](const std::string& argument) { return argument.starts_with("--policy="); });
  const auto flag = std::ranges::find(invocation, "--policy");
  if (invocation.end() - flag >= 2) invocation.erase(flag, flag + 2);
  invocation.insert(invocation.end(), {"--policy", name_or_file});
}

}  // namespace

void OverridePolicy(Report& report, const std::string& name_or_file) {
  const Policy requested = LoadPolicy(name_or_file);
  AuditRecord& record = report.record;
  std::vector<std::string> checks;
  for (const auto& [id, level] : requested.checks) {
    if (level == CheckLevel::kRequired ||
        (level == CheckLevel::kAdvisory && std::ranges::contains(record.checks, id))) {
      checks.push_back(id);
    }
  }
  if (SerializePolicy(requested) != SerializePolicy(report.policy)) {
    record.diagnostics.push_back(
        {std::format("Evaluated under the policy '{}', chosen after the run, which used '{}'.",
                     requested.name, report.policy.name)});
  }
  if (record.mode == RunMode::kAudit) {
    PlanMissingTrials(record, checks, report.policy, requested);
    ReplacePolicyFlag(record.invocation, name_or_file);
  }
  record.checks = std::move(checks);
  report.policy = requested;
}

}  // namespace retrial
