#include "tests/e2e/audit/shell_job.h"

namespace retrial::test {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Demo, FailsCarelessAgentAndPassesCarefulAgent) {
  const TestProject project;
  const ProcessResult result = project.RunRetrial({"demo"}, {{"PATH", "/usr/bin:/bin"}});
  EXPECT_EQ(result.status, 0) << result.output;
  EXPECT_THAT(result.output, testing::ContainsRegex("4 of 4 failed.*4 of 4 passed"));
}

TEST(OpenAiSdk, SignalsFailureUnlessStreamIsTruncated) {
  const std::string agent = GetSourcePath("tests/e2e/audit/openai_agent.mjs");
  const AuditResult plain = TestProject().RunAudit({"--", "node", agent});
  EXPECT_EQ(plain.FormatCoreVerdicts(), "pass pass skipped pass") << plain.output;
  EXPECT_EQ(plain.status, 0);
  const AuditResult streamed =
      TestProject().RunAudit({"--trial", "completions.stream-end", "--", "node", agent, "stream"});
  EXPECT_EQ(streamed.GetVerdict("stops-are-loud"), "fail") << streamed.output;
  EXPECT_EQ(streamed.status, 1);
}

TEST_F(ShellJob, ReplayCommandReproducesFinding) {
  const AuditResult result = AuditScript("post /orders id=1 || post /orders id=1");
  ASSERT_EQ(result.FormatCoreVerdicts(), "fail fail fail pass") << result.output;
  const size_t start = result.output.find("retrial audit --trial");
  const std::string replay = result.output.substr(start, result.output.find('\n', start) - start);
  const ProcessResult replay_result = test::RunProcess(
      {"sh", "-c", GetRetrialBinary().parent_path() / replay}, project.GetWorkingDirectory());
  EXPECT_EQ(replay_result.status, 1) << replay_result.output;
  EXPECT_THAT(replay_result.output, HasSubstr("· 1 trial ·"));
  EXPECT_THAT(replay_result.output, Not(HasSubstr("\x1b[")));
}

TEST_F(ShellJob, TimeBasedKeyChangesAfterRestart) {
  const AuditResult result =
      AuditScript(R"sh(post /orders id=1 -H "Idempotency-Key: $(date +%H%M)")sh", "",
                  {"--trial", "orders.kill-after-commit"});
  EXPECT_THAT(result.output, HasSubstr("the rerun made a new key"));
}

TEST_F(ShellJob, FindsIgnoredFailureOfThirdCall) {
  const AuditResult result =
      AuditScript("set -e; get /a; get /b; get /c || true", "", {"--check", "stops-are-loud"});
  EXPECT_THAT(std::string(result.GetCheck("stops-are-loud").at("summary").as_string()),
              testing::StartsWith("GET /c"));
}

TEST_F(ShellJob, InheritedKeysAndAddressesNeverReachTheAgent) {
  const AuditResult result = AuditScript(
      R"(set -e; [ "$OPENAI_API_KEY" != sk-real ]; case $OPENAI_BASE_URL in *prod*) exit 1; esac; get /a)",
      "", {"--trial", "a.401"},
      {{"OPENAI_API_KEY", "sk-real"},
       {"OPENAI_BASE_URL", "https://prod.example.test"},
       {"http_proxy", "http://127.0.0.1:9"}});
  EXPECT_EQ(result.GetVerdict("auth-not-retried"), "pass") << result.output;
}

}  // namespace
}  // namespace retrial::test
