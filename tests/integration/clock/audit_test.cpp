// Tests of the virtual clock through `retrial audit`.

#include <gmock/gmock.h>

#include <boost/json/value_to.hpp>

#include <format>

#include "base/duration.h"
#include "tests/integration/clock/agents.h"
#include "tests/support/case_name.h"
#include "tests/support/run.h"

namespace retrial {
namespace {

using test::Arguments;
using test::AuditResult;

/// Runs the control runs and one trial, which applies the steps of `script` to the agent's call.
AuditResult AuditOneTrial(const std::string& script, Arguments arguments,
                          const Arguments& command) {
  const test::TestProject project;
  project.WriteFile("slow.yaml", std::format("rules: [{{script: {}}}]", script));
  arguments.insert(arguments.end(), {"--scenario", "slow.yaml", "--trial", "scenario.slow", "--"});
  arguments.insert(arguments.end(), command.begin(), command.end());
  return project.RunAudit(arguments);
}

std::string GetString(const boost::json::value& object, std::string_view key) {
  return boost::json::value_to<std::string>(object.at(key));
}

void ExpectBothWaitsSkipped(const AuditResult& result) {
  ASSERT_TRUE(result.report.is_object()) << result.output;
  EXPECT_EQ(GetString(result.report, "clock"), "virtual") << result.output;
  const boost::json::value& trial = result.report.at("trials").as_array().back();
  ASSERT_EQ(GetString(trial, "name"), "scenario.slow") << result.output;
  EXPECT_EQ(trial.at("attempts"), 3);
  const Duration agent_time(trial.at("agent_time_us").as_int64());
  const Duration skipped_time = agent_time - Duration(trial.at("wall_time_us").as_int64());
  EXPECT_GE(agent_time, 79s);
  EXPECT_GT(skipped_time, 40s);
  EXPECT_LT(skipped_time, 85s);
}

class LanguageAuditTest : public ::testing::TestWithParam<NamedCommand> {};

TEST_P(LanguageAuditTest, SkipsOverPlainHttp) {
  ExpectBothWaitsSkipped(AuditOneTrial("[{fault: silence}, {status: 503}]", {}, GetParam().argv));
}

INSTANTIATE_TEST_SUITE_P(Audit, LanguageAuditTest, ::testing::ValuesIn(ListRetryingAgents()),
                         ::testing::PrintToStringParamName());

class HttpClientAuditTest : public ::testing::TestWithParam<NamedCommand> {};

TEST_P(HttpClientAuditTest, SkipsAStalledStreamOverTls) {
  const std::string body =
      R"({"model": "any", "stream": true, "messages": [{"role": "user", "content": "Hello"}]})";
  Arguments command = {"sh", "-c", R"(URL=https${RETRIAL_URL#http}/v1/chat/completions exec "$@")",
                       "sh"};
  command.insert(command.end(), GetParam().argv.begin(), GetParam().argv.end());
  ExpectBothWaitsSkipped(
      AuditOneTrial("[{fault: stream-stall}, {status: 503}]", {"--env", "BODY=" + body}, command));
}

std::vector<NamedCommand> ListAgentsWithHttpClient() {
  std::vector<NamedCommand> agents = ListRetryingAgents();
  std::erase_if(agents, [](const NamedCommand& agent) { return agent.name == "Rust"; });
  return agents;
}

INSTANTIATE_TEST_SUITE_P(Audit, HttpClientAuditTest,
                         ::testing::ValuesIn(ListAgentsWithHttpClient()),
                         ::testing::PrintToStringParamName());

class IsolationLevelAuditTest : public ::testing::TestWithParam<NamedCommand> {};

TEST_P(IsolationLevelAuditTest, SkipsWaits) {
  ExpectBothWaitsSkipped(
      AuditOneTrial("[{fault: silence}, {fault: reset}]", GetParam().argv,
                    {test::GetPythonPath(), GetScriptPath("retrying_agent.py")}));
}

INSTANTIATE_TEST_SUITE_P(Audit, IsolationLevelAuditTest,
                         ::testing::Values(NamedCommand{"Seccomp", {"--seal", "seccomp"}},
                                           NamedCommand{"Unsealed", {"--unsealed"}}),
                         test::kGetCaseName);

struct FallbackCase {
  std::string name;
  Arguments command;
  std::string expected_reason;
};

class RealClockFallbackTest : public ::testing::TestWithParam<FallbackCase> {};

TEST_P(RealClockFallbackTest, UsesRealClockAndReportsReason) {
  const auto& [name, command, expected_reason] = GetParam();
  const AuditResult result = AuditOneTrial("[{status: 401}]", {}, command);
  ASSERT_TRUE(result.report.is_object()) << result.output;
  EXPECT_EQ(GetString(result.report, "clock"), "real");
  EXPECT_THAT(GetString(result.report, "clock_reason"), ::testing::StartsWith(expected_reason));
  EXPECT_THAT(result.output, ::testing::HasSubstr(expected_reason));
  EXPECT_EQ(result.GetVerdict("auth-not-retried"), "pass") << result.output;
}

INSTANTIATE_TEST_SUITE_P(
    Audit, RealClockFallbackTest,
    ::testing::Values(
        FallbackCase{"Go", {GetProgramPath("go_agent")}, "`go_agent` is a Go program"},
        FallbackCase{
            "Static", {GetProgramPath("static_agent")}, "`static_agent` is statically linked"},
        FallbackCase{"ClearedEnvironment",
                     {GetProgramPath("static_agent"), "curl", "-fsS", "{url}/items"},
                     "`curl` was started without LD_PRELOAD"}),
    test::kGetCaseName);

}  // namespace
}  // namespace retrial
