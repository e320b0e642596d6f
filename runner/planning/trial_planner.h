#pragma once

#include "calls/call_catalog.h"
#include "journal/audit_record.h"
#include "runner/trial_spec.h"

namespace retrial {

struct TrialPlanOptions {
  std::vector<std::string> check_ids;  ///< Selects among `built_in_scenarios`.
  std::vector<Scenario> built_in_scenarios;
  std::vector<Scenario> user_scenarios;
  int fleet_size = 0;
  bool is_isolated = false;
  bool is_service = false;
};

struct TrialPlan {
  std::vector<TrialSpec> trial_specs;
  std::vector<SkippedTrial> skipped_trials;
};

/// Plans a trial for each applicable pair of a scenario and a target call. Only the first, middle
/// and last call on a route are targets, so the plan's size is proportional to the route count.
TrialPlan PlanTrials(const CallCatalog& catalog, const Baseline& baseline,
                     const TrialPlanOptions& options);

}  // namespace retrial
