#include "scenarios/policy.h"

#include "tests/unit/scenarios/diagnostics.h"

namespace retrial {
namespace {

TEST(PolicyFile, InheritsOmittedSettings) {
  const Policy policy = ReadPolicy(
      Yaml::Parse("checks: {stops-are-loud: Advisory, auth-not-retried: off}\nwatch: {time: 1m30s}",
                  "our.yml"));
  EXPECT_EQ(policy.name, "our");
  EXPECT_EQ(policy.GetCheckLevel("stops-are-loud"), CheckLevel::kAdvisory);
  EXPECT_EQ(policy.GetCheckLevel("auth-not-retried"), CheckLevel::kOff);
  EXPECT_EQ(policy.GetCheckLevel("retry-after-obeyed"), CheckLevel::kRequired);
  EXPECT_EQ(policy.trial_limits.max_agent_time, 90s);
  EXPECT_EQ(policy.trial_limits.max_attempts, 200);
}

TEST(PolicyFile, RoundTripsThroughSerialization) {
  std::vector<Policy> policies = GetBuiltInPolicies();
  policies.push_back(ReadPolicy(Yaml::Parse(
      "{name: 'null', description: 'a: [b] “c”', watch: {time: 1234567us}}", "a.yaml")));
  for (const Policy& policy : policies) {
    const Policy reloaded = ReadPolicy(Yaml::Parse(SerializePolicy(policy), "policy.yaml"));
    EXPECT_EQ(reloaded.name, policy.name);
    EXPECT_EQ(reloaded.description, policy.description);
    EXPECT_EQ(reloaded.trial_limits.max_agent_time, policy.trial_limits.max_agent_time);
    EXPECT_EQ(reloaded.checks, policy.checks);
  }
}

using InvalidPolicyTest = InvalidInputTest;

TEST_P(InvalidPolicyTest, ReportsDiagnostic) { ExpectDiagnostic(ReadPolicy, GetParam()); }

const InvalidInputCase kInvalidPolicyCases[] = {
    {"MisspelledCheck", "checks: {stops-are-lod: off}", "1:10", "unknown key 'stops-are-lod'",
     "did you mean 'stops-are-loud'?"},
    {"UnknownLevel", "checks: {stops-are-loud: true}", "1:26", "unknown stops-are-loud 'true'",
     "expected one of: required, advisory, off"},
    {"MisspelledBase", "extends: defualt", "1:10", "unknown extends 'defualt'",
     "did you mean 'default'?"},
    {"InvalidBoolean", "stops: {exit_status_is_loud: 2}", "1:30",
     "'exit_status_is_loud' must be true or false, not '2'", "write true or false"},
    {"InvalidNumber", "backoff: {growth: '1,5'}", "1:19",
     "'growth' must be a number from 1 to 1000, not '1,5'", "write it like 1.5"},
    {"OverlappingStatuses", "errors: {permanent: [503]}", "1:9", "status 503 is listed twice",
     "an omitted list is inherited; set that list too, without the status"},
};
INSTANTIATE_TEST_SUITE_P(Errors, InvalidPolicyTest, testing::ValuesIn(kInvalidPolicyCases),
                         test::kGetCaseName);

}  // namespace
}  // namespace retrial
