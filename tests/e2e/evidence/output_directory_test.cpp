// What each command does to an earlier run in its output directory.

#include <gmock/gmock.h>

#include <csignal>

#include "reports/evidence/layout.h"
#include "reports/evidence/verify.h"
#include "tests/support/case_name.h"
#include "tests/support/run.h"

namespace retrial {
namespace {

using test::Arguments;

class OutputDirectoryTest : public testing::Test {
 protected:
  test::ProcessResult RunAudit(Arguments flags) const {
    flags.insert(flags.begin(), {"audit", "--check", "auth-not-retried"});
    flags.insert(flags.end(), {"--", "sh", "-c", R"(curl -fsS -d order=1 "$RETRIAL_URL/orders")"});
    return project.RunRetrial(flags);
  }

  /// Replaces the output directory with a copy of `source`, and returns its SHA256SUMS.
  std::string RestoreRun(const Path& source) const {
    RemoveTree(output_directory);
    std::filesystem::copy(source, output_directory, std::filesystem::copy_options::recursive);
    return ReadFile(output_directory / kChecksumsFile);
  }

  static void ExpectIntactRun(const Path& directory, const std::string& checksums) {
    EXPECT_EQ(TryReadFile(directory / kChecksumsFile), checksums);
    EXPECT_THAT(CheckDigests(directory), testing::IsEmpty());
  }

  /// Expects one archived run, intact, whose path is in `output`.
  void ExpectArchivedRun(const std::string& checksums, const std::string& output) const {
    ASSERT_TRUE(std::filesystem::exists(output_directory / kArchiveDirectory)) << output;
    const std::vector<Path> archives(
        std::filesystem::directory_iterator(output_directory / kArchiveDirectory), {});
    ASSERT_EQ(archives.size(), 1);
    ExpectIntactRun(archives.front(), checksums);
    EXPECT_THAT(output,
                testing::HasSubstr(
                    archives.front().lexically_relative(project.GetWorkingDirectory()).string()));
  }

  test::TestProject project;
  const Path output_directory = project.GetWorkingDirectory() / kDefaultOutputDirectory;
  const Path fixtures_directory = test::GetSourcePath("tests/fixtures/format-1");
};

TEST_F(OutputDirectoryTest, PartialRunLeavesACompleteAuditInPlace) {
  const std::string checksums = RestoreRun(fixtures_directory / "audit");
  for (const Arguments& flags : {Arguments{"--trial", "orders.401"},
                                 Arguments{"--trial", "orders.403", "--out", "retrial-out"}}) {
    const test::ProcessResult replayed = RunAudit(flags);
    EXPECT_EQ(replayed.status, 0) << replayed.output;
    EXPECT_THAT(replayed.output, testing::HasSubstr("retrial-out/replay"));
    EXPECT_THAT(ReadFile(output_directory / kReplayDirectory / kJsonFile),
                testing::HasSubstr(R"("only_trials":[")" + flags[1]));
    ExpectIntactRun(output_directory, checksums);
  }
  EXPECT_EQ(RunAudit({"--trial", "orders.typo"}).status, 2);
  ExpectIntactRun(output_directory, checksums);
  EXPECT_FALSE(std::filesystem::exists(output_directory / kReplayDirectory / kJsonFile));
}

TEST_F(OutputDirectoryTest, ReportOfAPartialRunArchivesACompleteAudit) {
  ASSERT_EQ(RunAudit({"--trial", "orders.401", "--out", "partial"}).status, 0);
  const std::string checksums = RestoreRun(fixtures_directory / "audit");
  ExpectArchivedRun(checksums,
                    project.RunRetrial({"report", "partial", "--out", "retrial-out"}).output);
}

TEST_F(OutputDirectoryTest, CompleteAuditReplacesAnEarlierAudit) {
  RestoreRun(fixtures_directory / "audit");
  const test::ProcessResult audited = RunAudit({});
  EXPECT_EQ(audited.status, 0);
  EXPECT_THAT(audited.output, testing::Not(testing::HasSubstr("moved")));
  EXPECT_FALSE(std::filesystem::exists(output_directory / kArchiveDirectory));
  EXPECT_THAT(CheckDigests(output_directory), testing::IsEmpty());
}

TEST_F(OutputDirectoryTest, EveryCommandArchivesTrafficEvidence) {
  for (const char* fixture : {"serve", "gameday"}) {
    const std::string checksums = RestoreRun(fixtures_directory / fixture);
    ExpectArchivedRun(checksums, RunAudit({}).output);

    RestoreRun(fixtures_directory / fixture);
    ExpectArchivedRun(
        checksums,
        project.RunRetrial({"report", fixtures_directory / "shard-1", "--out", "retrial-out"})
            .output);

    RestoreRun(fixtures_directory / fixture);
    test::Process server({test::GetRetrialBinary(), "serve", "--port", "0"},
                         project.GetWorkingDirectory());
    ASSERT_TRUE(test::WaitUntil([&] { return server.output().contains("Control"); }));
    kill(server.pid(), SIGTERM);
    ExpectArchivedRun(checksums, server.Wait().output);
  }
}

struct InvalidCommandCase {
  const char* name;
  Arguments arguments;
};
class InvalidCommandTest : public OutputDirectoryTest,
                           public testing::WithParamInterface<InvalidCommandCase> {};

using SameOutputTest = InvalidCommandTest;

TEST_P(SameOutputTest, ArchivesAnEarlierPass) {
  ASSERT_EQ(RunAudit({"--out", "passed"}).status, 0);
  project.WriteFile("typo.yaml", "unknown_key: 1");
  const std::string checksums = RestoreRun(project.GetWorkingDirectory() / "passed");
  const test::ProcessResult result = project.RunRetrial(GetParam().arguments);
  EXPECT_EQ(result.status, 2);
  EXPECT_FALSE(std::filesystem::exists(output_directory / kJsonFile));
  EXPECT_FALSE(std::filesystem::exists(output_directory / kJunitFile));
  ExpectArchivedRun(checksums, result.output);
}

const InvalidCommandCase kSameOutputCases[] = {
    {"InvalidConfig", {"audit", "--config", "typo.yaml", "--", "true"}},
    {"UnknownFlag", {"-v", "audit", "--no-such-flag", "--out=retrial-out", "--", "true"}},
    {"MissingFlagValue", {"audit", "--seed", "--out", "retrial-out", "--", "true"}},
    {"MissingAgent", {"audit", "--", "no-such-agent", "--out", "passed"}},
    {"UnknownTrial",
     {"audit", "--trial", "typo", "--", "sh", "-c", R"(curl -fsS "$RETRIAL_URL/orders")"}},
    {"InvalidPort", {"serve", "--port", "70000"}},
    {"InvalidPlan", {"gameday", "typo.yaml"}},
    {"MissingReportInput", {"report", "missing", "--out", "retrial-out"}},
};
INSTANTIATE_TEST_SUITE_P(InvalidCommands, SameOutputTest, testing::ValuesIn(kSameOutputCases),
                         test::kGetCaseName);

/// Commands that would not have replaced the run in the default output directory.
using OtherOutputTest = InvalidCommandTest;

TEST_P(OtherOutputTest, KeepsAnEarlierPass) {
  ASSERT_EQ(RunAudit({}).status, 0);
  const std::string checksums = ReadFile(output_directory / kChecksumsFile);
  EXPECT_EQ(project.RunRetrial(GetParam().arguments).status, 2);
  ExpectIntactRun(output_directory, checksums);
}

const InvalidCommandCase kOtherOutputCases[] = {
    {"OtherDirectory", {"audit", "--no-such-flag", "--out", "other"}},
    {"DryRun", {"gameday", "missing.yaml", "--dry-run"}},
    {"OutputIsInput", {"report", "retrial-out", "--out", "./retrial-out"}},
    {"OutputIsBaseline", {"report", "missing", "--baseline=retrial-out", "--out", "retrial-out"}},
    {"Verify", {"verify", "retrial-out", "--no-such-flag"}},
};
INSTANTIATE_TEST_SUITE_P(InvalidCommands, OtherOutputTest, testing::ValuesIn(kOtherOutputCases),
                         test::kGetCaseName);

}  // namespace
}  // namespace retrial
