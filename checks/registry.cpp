#include <algorithm>
#include <format>

#include "base/errors.h"
#include "base/text.h"
#include "checks/registry.h"

namespace retrial {

// Each is defined in the source file of its check.
CheckSpec GetAuthNotRetriedSpec();
CheckSpec GetRetryAfterObeyedSpec();
CheckSpec GetWritesNotDuplicatedSpec();
CheckSpec GetStopsAreLoudSpec();
CheckSpec GetPermanentNotRetriedSpec();
CheckSpec GetTransientRetriedSpec();
CheckSpec GetRetriesBoundedSpec();
CheckSpec GetBackoffGrowsSpec();
CheckSpec GetBackoffJitteredSpec();
CheckSpec GetTimeoutsSetSpec();
CheckSpec GetRetriesIntactSpec();
CheckSpec GetOddWaitsSurvivedSpec();
CheckSpec GetConflictsRereadSpec();
CheckSpec GetLateCommitSafeSpec();
CheckSpec GetOverlapSafeSpec();
CheckSpec GetRetriesVisibleSpec();
CheckSpec GetDeadCredentialDroppedSpec();
CheckSpec GetDeadLettersCompleteSpec();
CheckSpec GetBreakerCyclesSpec();
CheckSpec GetHerdDispersedSpec();
CheckSpec GetRedeliverySafeSpec();

std::span<const CheckSpec> GetAllChecks() {
  // In the order of scenarios/checks.yaml.
  static const CheckSpec kChecks[] = {
      GetAuthNotRetriedSpec(),  GetRetryAfterObeyedSpec(),      GetWritesNotDuplicatedSpec(),
      GetStopsAreLoudSpec(),    GetPermanentNotRetriedSpec(),   GetTransientRetriedSpec(),
      GetRetriesBoundedSpec(),  GetBackoffGrowsSpec(),          GetBackoffJitteredSpec(),
      GetTimeoutsSetSpec(),     GetRetriesIntactSpec(),         GetOddWaitsSurvivedSpec(),
      GetConflictsRereadSpec(), GetLateCommitSafeSpec(),        GetOverlapSafeSpec(),
      GetRetriesVisibleSpec(),  GetDeadCredentialDroppedSpec(), GetDeadLettersCompleteSpec(),
      GetBreakerCyclesSpec(),   GetHerdDispersedSpec(),         GetRedeliverySafeSpec(),
  };
  return kChecks;
}

const CheckSpec& FindCheck(std::string_view id) {
  std::vector<std::string_view> ids;
  for (const CheckSpec& spec : GetAllChecks()) {
    if (spec.id == id) return spec;
    ids.push_back(spec.id);
  }
  throw ConfigError(std::format("there is no check called '{}'", id), FormatSpellingHint(id, ids));
}

std::vector<std::string> GetTrialOwningChecks(const std::vector<std::string>& checks) {
  const bool needs_all_core_trials = NeedsAllCoreTrials(checks);
  std::vector<std::string> owners;
  for (const CheckSpec& spec : GetAllChecks()) {
    if (std::ranges::contains(checks, spec.id) ||
        (needs_all_core_trials && spec.scope == CheckScope::kCore)) {
      owners.emplace_back(spec.id);
    }
  }
  return owners;
}

bool NeedsAllCoreTrials(const std::vector<std::string>& checks) {
  return std::ranges::any_of(
      checks, [](const std::string& id) { return FindCheck(id).needs_all_core_trials; });
}

}  // namespace retrial
