#include "scenarios/yaml.h"
#include "tests/support/case_name.h"
#include "tests/unit/reports/support/report_test.h"

namespace retrial {
namespace {

/// Runs the action's audit step as GitHub does, with a `retrial` that prints its arguments.
class GitHubActionTest : public ReportTest {
 protected:
  ToolResult RunStep(const std::string& command, const std::string& flags, int status) const {
    WriteFile(GetPath("retrial"),
              "#!/bin/sh\nprintf '[%s]' \"$@\"\nexit " + std::to_string(status));
    std::filesystem::permissions(GetPath("retrial"), std::filesystem::perms::owner_all);
    WriteFile(GetPath("outputs"), "");
    const Yaml step = Yaml::Load(GetSourcePath("action.yml"))["runs"]["steps"].GetItems().at(3);
    return RunTool({"env", "PATH=" + GetPath("").string() + ":/usr/bin:/bin",
                    "GITHUB_OUTPUT=outputs", "AUDIT_COMMAND=" + command, "AUDIT_FLAGS=" + flags,
                    "AUDIT_OUT=my out", "bash", "-eo", "pipefail", "-c", step["run"].GetText()});
  }
};

TEST_F(GitHubActionTest, SplitsTheCommandIntoArguments) {
  EXPECT_EQ(RunStep("python3 'my agent.py'\n", "--shard 1/4", 0).output,
            "[audit][--out][my out][--shard][1/4][--][python3][my agent.py]");
  EXPECT_EQ(RunStep("", "", 0).output, "[audit][--out][my out]");
}

struct ExitStatusCase {
  const char* name;  ///< Also the expected `verdict` output.
  int exit_status = 0;
};
class GitHubActionExitTest : public GitHubActionTest,
                             public testing::WithParamInterface<ExitStatusCase> {};

TEST_P(GitHubActionExitTest, PropagatesTheExitStatusAndOutputsTheVerdict) {
  const auto& [verdict, exit_status] = GetParam();
  EXPECT_EQ(RunStep("agent", "", exit_status).status, exit_status);
  EXPECT_THAT(ReadFile(GetPath("outputs")),
              testing::StartsWith(std::string("verdict=") + verdict + "\nevidence=/"));
}

constexpr ExitStatusCase kExitStatusCases[] = {
    {"pass", 0}, {"fail", 1}, {"error", 2}, {"inconclusive", 3}};
INSTANTIATE_TEST_SUITE_P(Statuses, GitHubActionExitTest, testing::ValuesIn(kExitStatusCases),
                         test::kGetCaseName);

}  // namespace
}  // namespace retrial
