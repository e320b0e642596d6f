#include "scenarios/job.h"

#include "tests/unit/scenarios/diagnostics.h"

namespace retrial {
namespace {

Job ReadJobInCurrentDirectory(const Yaml& yaml) { return ReadJob(yaml, ""); }
Job ParseJob(const std::string& text) {
  return ReadJobInCurrentDirectory(Yaml::Parse(text, "retrial.yaml"));
}

TEST(JobFile, UsesShellOnlyForShellSyntax) {
  EXPECT_EQ(ParseJob("command: python3  agent.py").command, Argv({"python3", "agent.py"}));
  EXPECT_EQ(ParseJob("command: [run, a b, 7]").command, Argv({"run", "a b", "7"}));
  EXPECT_EQ(ParseJob("command: a && b").command, Argv({"sh", "-c", "a && b"}));
  EXPECT_EQ(ParseJob("command: MODE=test run").command, Argv({"sh", "-c", "MODE=test run"}));
}

TEST(JobFile, PreservesVariableValuesAsText) {
  EXPECT_EQ(
      ParseJob("env:\n  URL: {url}\n  ZIP: 01234\n  ON: no\n  V: 1.10\n  NONE:").environment,
      Environment({{"URL", "{url}"}, {"ZIP", "01234"}, {"ON", "no"}, {"V", "1.10"}, {"NONE", ""}}));
}

TEST(JobFile, ResolvesPathsRelativeToItsDirectory) {
  const TemporaryDirectory directory;
  WriteFile(directory.path() / "retrial.yaml", "scenarios: slow.yaml\npolicy: ours.yaml");
  WriteFile(directory.path() / "slow.yaml", "rules: {script: {delay: 1s}}");
  WriteFile(directory.path() / "ours.yaml", "name: ours");
  const Job job = LoadJob(directory.path() / "retrial.yaml");
  EXPECT_EQ(job.scenarios.at(0).name, "slow");
  EXPECT_EQ(job.policy, directory.path() / "ours.yaml");
}

TEST(JobFile, NormalizesWaiver) {
  EXPECT_EQ(
      ParseJob("waivers: {check: Stops_Are_Loud, route: post /orders, reason: Known, "
               "owner: ops, expires: 2030-6-1}")
          .waivers,
      std::vector<Waiver>({{"stops-are-loud", "POST /orders", "Known", "ops", "2030-06-01"}}));
}

using InvalidJobTest = InvalidInputTest;

TEST_P(InvalidJobTest, ReportsDiagnostic) {
  ExpectDiagnostic(ReadJobInCurrentDirectory, GetParam());
}

const std::string kWaiverPrefix =
    "waivers:\n- {check: stops-are-loud, route: /a, reason: b, owner: c";
const InvalidInputCase kInvalidJobCases[] = {
    {"MisspelledKey", "comand: run", "1:1", "unknown key 'comand'", "did you mean 'command'?"},
    {"EmptyCommand", "command: ''", "1:10", "the command is empty",
     "write it like 'python3 agent.py'"},
    {"EnvironmentList", "env: [A=b]", "1:6", "'env' must be a map, not a list",
     "write it as {name: value}"},
    {"MissingTrigger", "service: {start: run}", "1:10", "'trigger' is missing",
     "add 'trigger: ...'"},
    {"MissingExpiry", kWaiverPrefix + "}", "2:3", "'expires' is missing", "add 'expires: ...'"},
    {"OtherDateFormat", kWaiverPrefix + ",\n expires: 01/02/2030}", "3:11",
     "'01/02/2030' is not a date", "write it as YYYY-MM-DD"},
    {"NonexistentDate", kWaiverPrefix + ",\n expires: 2030-02-30}", "3:11",
     "'2030-02-30' is not a date", "write it as YYYY-MM-DD"},
    {"EmptyServiceUrl", "service: {start: run, trigger: {url: ''}}", "1:32",
     "the service's URL must start with http://", "for anything else, use a command"},
    {"TwoDigitYear", kWaiverPrefix + ",\n expires: 30-06-01}", "3:11", "'30-06-01' is not a date",
     "write it as YYYY-MM-DD"},
    {"TextAfterDate", kWaiverPrefix + ",\n expires: 2030-06-011}", "3:11",
     "'2030-06-011' is not a date", "write it as YYYY-MM-DD"},
};
INSTANTIATE_TEST_SUITE_P(Errors, InvalidJobTest, testing::ValuesIn(kInvalidJobCases),
                         test::kGetCaseName);

}  // namespace
}  // namespace retrial
