#include "tests/e2e/audit/shell_job.h"

namespace retrial::test {
namespace {

TEST(Logging, ErrorGoesToStandardErrorWithoutLogPrefix) {
  const TestProject project;
  const ProcessResult result =
      RunProcess({"sh", "-c", R"("$0" audit --shard '{}' -- true >/dev/null)", GetRetrialBinary()},
                 project.GetWorkingDirectory());
  EXPECT_EQ(result.status, 2);
  EXPECT_EQ(result.output,
            "retrial: error: '{}' is not a shard\n  hint: write I/N, with I from 1 to N\n");
}

TEST(Logging, VerboseAddsDebugMessagesWithTimeAndLevel) {
  const TestProject project;
  Arguments arguments = {"audit", "--clock", "real", "--", "true"};
  EXPECT_THAT(project.RunRetrial(arguments).output, testing::Not(testing::HasSubstr("[debug]")));
  arguments.insert(arguments.begin(), "--verbose");
  EXPECT_THAT(project.RunRetrial(arguments).output,
              testing::ContainsRegex(R"([0-9]\] \[retrial\] \[debug\] trial control-1 started)"));
}

}  // namespace
}  // namespace retrial::test
