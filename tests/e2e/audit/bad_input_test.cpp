#include "tests/e2e/audit/shell_job.h"
#include "tests/support/case_name.h"

namespace retrial::test {
namespace {

using BadInput = ShellJob;
using testing::HasSubstr;

struct InvalidArgumentsCase {
  const char* name;
  Arguments arguments;
  const char* expected_message;
};

using InvalidArguments = testing::TestWithParam<InvalidArgumentsCase>;

TEST_P(InvalidArguments, AreRejectedBeforeAnyOutputIsWritten) {
  const TestProject project;
  project.WriteFile("typo.yaml", "rules:\n  - script: [{status: 429, retry_afer: 7s}]\n");
  project.WriteFile("aim.yaml",
                    "aim: {checks: stops-are-lud}\nrules: [{script: [{status: 503}]}]\n");
  const AuditResult result = project.RunAudit(GetParam().arguments);
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.output, HasSubstr(GetParam().expected_message));
  EXPECT_FALSE(std::filesystem::exists(project.GetOutputDirectory()));
}

const InvalidArgumentsCase kInvalidArgumentsCases[] = {
    {"UnknownScenarioKey",
     {"--scenario", "typo.yaml", "--", "true"},
     "typo.yaml:2:28: error: unknown key 'retry_afer'\n  hint: did you mean 'retry_after'?\n"},
    {"UnknownCheckInScenario",
     {"--scenario", "aim.yaml", "--", "true"},
     "did you mean 'stops-are-loud'?"},
    {"UnknownProgram", {"--", "no-such-agent"}, "the command 'no-such-agent' does not exist"},
    {"MissingSeparator", {"python3", "agent.py"}, "put -- before the agent's command"},
    {"MissingCommand", {}, "there is no command to run"},
    {"UnknownPolicy", {"--policy", "one-rety", "--", "true"}, "did you mean 'one-retry'?"},
    {"UnknownCheck", {"--check", "stops-are-lud", "--", "true"}, "did you mean 'stops-are-loud'?"},
    {"ShardOutOfRange", {"--shard", "3/2", "--", "true"}, "'3/2' is not a shard"},
};
INSTANTIATE_TEST_SUITE_P(Cases, InvalidArguments, testing::ValuesIn(kInvalidArgumentsCases),
                         kGetCaseName);

struct FailedControlRunCase {
  const char* name;
  const char* script;
  const char* expected_pattern;
};

class FailedControlRun : public ShellJob,
                         public testing::WithParamInterface<FailedControlRunCase> {};

TEST_P(FailedControlRun, IsInconclusiveAndReportsCause) {
  const AuditResult result = AuditScript(GetParam().script, "timeout: 3s");
  EXPECT_EQ(result.status, 3);
  EXPECT_EQ(result.GetVerdict("stops-are-loud"), "inconclusive");
  EXPECT_THAT(result.output, testing::ContainsRegex(GetParam().expected_pattern));
}

const FailedControlRunCase kFailedControlRunCases[] = {
    {"NonZeroExitStatus", "echo no database >&2; exit 7", "exited with status 7.*no database"},
    {"NoRequests", "true", "never called the mock.*--env NAME=\\{url\\}"},
    {"GenericResponse", "get /account | grep -q balance",
     "GET /account, got a generic reply.*retrial record"},
    {"Timeout", "get /a; sleep 9999", "still running after.*'service'"},
};
INSTANTIATE_TEST_SUITE_P(Cases, FailedControlRun, testing::ValuesIn(kFailedControlRunCases),
                         kGetCaseName);

TEST_F(BadInput, PreservesUserFileInOutputDirectory) {
  std::filesystem::create_directory(project.GetOutputDirectory());
  WriteFile(project.GetOutputDirectory() / "report.html", "mine");
  EXPECT_EQ(AuditScript("get /a").status, 2);
  EXPECT_EQ(ReadFile(project.GetOutputDirectory() / "report.html"), "mine");
}

}  // namespace
}  // namespace retrial::test
