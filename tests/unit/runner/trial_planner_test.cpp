#include "runner/planning/trial_planner.h"

#include <gmock/gmock.h>

#include "runner/planning/baseline.h"
#include "scenarios/built_in.h"
#include "tests/unit/calls/observed_requests.h"

namespace retrial::test {
namespace {

using testing::Contains;
using testing::Not;

const std::vector<std::string> kCoreChecks = {"auth-not-retried", "retry-after-obeyed",
                                              "writes-not-duplicated", "stops-are-loud"};

TrialPlan PlanTrialsForRequests(const std::vector<ObservedRequest>& requests,
                                const std::vector<std::string>& checks) {
  const CallCatalog catalog(requests, requests);
  const ControlReport control{.requests = requests};
  return PlanTrials(
      catalog, BuildBaseline(catalog, control, control, Redactor()),
      {.check_ids = checks, .built_in_scenarios = GetBuiltInScenarios(LoadPolicy("default"))});
}

std::vector<std::string> ListTrialNames(const TrialPlan& plan) {
  std::vector<std::string> names;
  names.reserve(plan.trial_specs.size());
  for (const TrialSpec& spec : plan.trial_specs) names.push_back(spec.trial.name);
  return names;
}

std::vector<ObservedRequest> MakeBatchRequests(int write_count) {
  std::vector<ObservedRequest> requests = {MakeObservedRequest("/orders")};
  for (int index = 0; index < write_count; ++index)
    requests.push_back(MakeObservedRequest("/items", "item=" + std::to_string(index)));
  return requests;
}

TEST(TrialPlanner, PlanSizeDependsOnRouteCountNotCallCount) {
  EXPECT_EQ(PlanTrialsForRequests(MakeBatchRequests(1000), kCoreChecks).trial_specs.size(),
            PlanTrialsForRequests(MakeBatchRequests(3), kCoreChecks).trial_specs.size());
  EXPECT_LE(PlanTrialsForRequests({MakeObservedRequest("/items")}, kCoreChecks).trial_specs.size(),
            12);
  EXPECT_LE(
      PlanTrialsForRequests({MakeObservedRequest("/items", "a=1")}, kCoreChecks).trial_specs.size(),
      20);
}

TEST(TrialPlanner, ReportsReasonForSkippedTrial) {
  const TrialPlan plan =
      PlanTrialsForRequests({MakeObservedRequest("/items", "a=1")}, {"transient-retried"});
  EXPECT_THAT(ListTrialNames(plan), testing::IsEmpty());
  EXPECT_THAT(plan.skipped_trials,
              Contains(SkippedTrial{"items.503-once", "the write is not safe to repeat"}));
}

TEST(TrialPlanner, ResolvesFromCallToTargetIndex) {
  const TrialPlan plan = PlanTrialsForRequests(MakeBatchRequests(5), {"dead-credential-dropped"});
  ASSERT_EQ(plan.trial_specs.size(), 1);
  EXPECT_EQ(plan.trial_specs[0].scenario.rules[0].from_call, 2);
  EXPECT_THAT(PlanTrialsForRequests(MakeBatchRequests(4), {"dead-credential-dropped"}).trial_specs,
              testing::IsEmpty());
}

TEST(GetBuiltInScenarios, UsesErrorStatusesOfPolicy) {
  std::vector<std::string> names;
  for (const Scenario& scenario :
       GetBuiltInScenarios(ReadPolicy(Yaml::Parse("errors: {permanent: [410]}", "policy.yaml")))) {
    names.push_back(scenario.name);
  }
  EXPECT_THAT(names, Contains("410-forever"));
  EXPECT_THAT(names, Not(Contains("400-forever")));
  EXPECT_THAT(names, Not(Contains("outage-partial")));
}

}  // namespace
}  // namespace retrial::test
