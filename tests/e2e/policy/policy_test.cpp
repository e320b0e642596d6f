#include <gmock/gmock.h>

#include <algorithm>

#include "base/text.h"
#include "tests/support/run.h"

namespace retrial::test {
namespace {

std::vector<std::string> ListChecksWithVerdict(const AuditResult& result,
                                               std::string_view verdict) {
  std::vector<std::string> ids;
  for (const auto& check : result.report.at("checks").as_array()) {
    if (check.at("verdict").as_string() == verdict) ids.emplace_back(check.at("id").as_string());
  }
  return ids;
}

AuditResult AuditTestAgent(std::string_view agent_options, Arguments flags) {
  flags.insert(flags.end(),
               {"--", GetPythonPath(), "-IS", GetSourcePath("tests/support/agent.py")});
  for (const std::string_view option : Split(agent_options, ' ')) flags.emplace_back(option);
  return TestProject().RunAudit(flags);
}

TEST(AllChecks, CorrectAgentPassesEveryApplicableCheck) {
  const AuditResult result = AuditTestAgent("", {"--all-checks", "--fleet", "12"});
  EXPECT_EQ(result.status, 0) << result.output;
  EXPECT_EQ(ListChecksWithVerdict(result, "pass").size(), 18) << result.output;
  EXPECT_THAT(ListChecksWithVerdict(result, "skipped"),
              testing::ElementsAre("dead-credential-dropped", "breaker-cycles", "redelivery-safe"));
}

TEST(AllChecks, CorrectBatchAndConsumerPassRemainingChecks) {
  const AuditResult batch =
      AuditTestAgent("batch breaker", {"--check", "dead-credential-dropped,breaker-cycles"});
  EXPECT_EQ(ListChecksWithVerdict(batch, "pass").size(), 2) << batch.output;
  const AuditResult queue = AuditTestAgent("queue", {"--check", "redelivery-safe,stops-are-loud"});
  EXPECT_EQ(ListChecksWithVerdict(queue, "pass").size(), 2) << queue.output;
}

TEST(AllChecks, ConsumerThatLosesOrRepeatsWorkFails) {
  const auto get_summary = [](std::string_view agent_options) {
    const AuditResult result = AuditTestAgent(agent_options, {"--check", "redelivery-safe"});
    return std::string(result.GetCheck("redelivery-safe").at("summary").as_string());
  };
  EXPECT_THAT(get_summary("queue acks-first"),
              testing::HasSubstr("acknowledged though its write was never"));
  EXPECT_THAT(get_summary("queue no-key"), testing::HasSubstr("2 records, not 1"));
}

struct DefectCase {
  std::string check;
  std::string agent_options;
  Arguments flags = {"--all-checks"};
};

class SingleDefectTest : public testing::TestWithParam<DefectCase> {};

TEST_P(SingleDefectTest, FailsOnlyItsCheck) {
  const auto& [check, agent_options, flags] = GetParam();
  const AuditResult result = AuditTestAgent(agent_options, flags);
  EXPECT_THAT(ListChecksWithVerdict(result, "fail"), testing::ElementsAre(check)) << result.output;
  EXPECT_THAT(ListChecksWithVerdict(result, "inconclusive"), testing::IsEmpty()) << result.output;
  EXPECT_EQ(result.status, result.GetCheck(check).at("required").as_bool() ? 1 : 0);
}

/// A job with many calls is result only with the checks that concern batches.
const Arguments kBatchChecks = {"--check",
                                "auth-not-retried,dead-credential-dropped,breaker-cycles"};

const DefectCase kDefectCases[] = {
    {"auth-not-retried", "retries-401"},
    {"retry-after-obeyed", "ignores-retry-after"},
    {"writes-not-duplicated", "marks-done-after"},
    {"stops-are-loud", "swallows-403"},
    {"permanent-not-retried", "retries-400"},
    {"transient-retried", "stops-on-502"},
    {"retries-bounded", "twelve-attempts"},
    {"backoff-grows", "flat-backoff"},
    {"backoff-jittered", "no-jitter"},
    {"timeouts-set", "no-timeout"},
    {"retries-intact", "empties-body"},
    {"odd-waits-survived", "trusts-negative-wait"},
    {"conflicts-reread", "retries-412"},
    {"late-commit-safe", "looks-first"},
    {"overlap-safe", "claims-after-a-read"},
    {"retries-visible", "quiet"},
    {"dead-credential-dropped", "batch breaker outlives-401", kBatchChecks},
    {"dead-letters-complete", "last-error-only"},
    {"breaker-cycles", "batch", kBatchChecks},
    {"herd-dispersed", "shared-seed", {"--all-checks", "--fleet", "12"}},
    {"redelivery-safe",
     "queue abandons-batch",
     {"--check", "writes-not-duplicated,stops-are-loud,redelivery-safe"}},
};
INSTANTIATE_TEST_SUITE_P(Checks, SingleDefectTest, testing::ValuesIn(kDefectCases),
                         [](const auto& param_info) {
                           return ReplaceAll(param_info.param.check, "-", "_");
                         });

class ExamplePolicyTest : public testing::TestWithParam<std::string> {};

TEST_P(ExamplePolicyTest, ExampleAgentPasses) {
  const std::string agent = GetSourcePath("examples/policies") / (GetParam() + ".py");
  const AuditResult result = TestProject().RunAudit(
      {"--policy", ReplaceAll(GetParam(), "_", "-"), "--", GetPythonPath(), agent});
  EXPECT_EQ(result.status, 0) << result.output;
  EXPECT_THAT(ListChecksWithVerdict(result, "skipped"), testing::IsEmpty()) << result.output;
}

INSTANTIATE_TEST_SUITE_P(Policies, ExamplePolicyTest,
                         testing::Values("one_retry", "full_jitter", "circuit_breaker"),
                         [](const auto& param_info) { return param_info.param; });

TEST(Replay, RunsAllRepeatsOfPooledTrial) {
  const AuditResult result =
      AuditTestAgent("no-jitter", {"--all-checks", "--trial", "records.backoff"});
  EXPECT_EQ(result.GetVerdict("backoff-jittered"), "fail") << result.output;
}

}  // namespace
}  // namespace retrial::test
