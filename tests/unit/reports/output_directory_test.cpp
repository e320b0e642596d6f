#include "reports/evidence/output_directory.h"

#include "reports/evidence/layout.h"
#include "tests/unit/reports/support/report_test.h"
#include "tests/unit/reports/support/sample_run.h"

namespace retrial {
namespace {

namespace fs = std::filesystem;

using OutputDirectoryLockTest = ReportTest;

TEST_F(OutputDirectoryLockTest, RemovesAnEarlierRunAndNothingElse) {
  MakeFailingRun().Publish(GetPath("out"));
  WriteFile(GetPath("out/notes.txt"), "mine");
  WriteFile(GetPath("out/trials/control-1/notes.txt"), "mine");
  OutputDirectoryLock(GetPath("out")).DiscardEarlierRun();
  EXPECT_EQ(RunToolOrFail({"sh", "-c", "find . | LC_ALL=C sort"}, "out"),
            ".\n./notes.txt\n./trials\n./trials/control-1\n./trials/control-1/notes.txt\n");
}

TEST_F(OutputDirectoryLockTest, RecognisesARunThatWasKilled) {
  SampleRun{.is_finished = false}.Evaluate(GetPath("out"));
  WriteFile(GetPath("out/trials/control-1/journal.jsonl"), "");
  OutputDirectoryLock(GetPath("out")).DiscardEarlierRun();
  EXPECT_TRUE(fs::is_empty(GetPath("out")));
}

TEST_F(OutputDirectoryLockTest, ArchivesTheJournalOfEveryKilledServeRun) {
  fs::create_directory(GetPath("out"));
  for (int run = 0; run < 3; ++run) {
    WriteTrafficSegment(GetRotatedJournalPath(GetPath("out"), 3), false);
    OutputDirectoryLock(GetPath("out")).DiscardEarlierRun();
    EXPECT_FALSE(fs::exists(GetRotatedJournalPath(GetPath("out"), 3)));
  }
  EXPECT_EQ(RunToolOrFail({"sh", "-c", "ls .previous/*/journal.000003.jsonl | wc -l"}, "out"),
            "3\n");
}

TEST_F(OutputDirectoryLockTest, KeepsTheEarlierAuditIfTheNewRunIsNeverPublished) {
  MakeFailingRun().Publish(GetPath("out"));
  {
    const OutputDirectoryLock lock(GetPath("out"));
  }
  EXPECT_FALSE(fs::exists(GetPath("out/report.json")));
  RunToolOrFail({"sh", "-c", "cd .previous/* && sha256sum --check --strict SHA256SUMS"}, "out");
}

TEST_F(OutputDirectoryLockTest, ArchivesAStalePassWithoutTheUsersFiles) {
  SampleRun().Publish(GetPath("out"));
  WriteFile(GetPath("out/policy.yaml"), "name: mine\n");
  WriteFile(GetPath("out/junit.xml"), ReadFile(GetPath("out/junit.xml")) + "\n");
  WriteFile(GetPath("out/gameday.json"), "mine");
  ArchiveStalePass(GetPath("out"));
  EXPECT_EQ(RunToolOrFail({"ls"}, "out"), "gameday.json\npolicy.yaml\n");
}

TEST_F(OutputDirectoryLockTest, DoesNotArchiveAPassWhileTheDirectoryIsLocked) {
  const OutputDirectoryLock lock(GetPath("out"));
  SampleRun().Publish(GetPath("out"));
  ArchiveStalePass(GetPath("out"));
  EXPECT_TRUE(fs::exists(GetPath("out/report.json")));
}

TEST_F(OutputDirectoryLockTest, RejectsAndKeepsEachConflictingFile) {
  std::vector<std::string> names = {"audit.json", "SHA256SUMS", "journal.jsonl",
                                    "trials/a/journal.jsonl", "trials/a/output.txt"};
  names.insert(names.end(), kPublishedFiles.begin(), kPublishedFiles.end());
  for (const std::string& name : names) {
    const Path file = GetPath("out") / name;
    fs::create_directories(file.parent_path());
    WriteFile(file, R"({"format":1,"mine":true})");
    EXPECT_EQ(CaptureConfigError([&] { const OutputDirectoryLock lock(GetPath("out")); }),
              "out/" + name +
                  ": error: this file is not from Retrial, and would be replaced\n"
                  "  hint: move it away, or choose another directory with --out\n");
    EXPECT_TRUE(fs::remove(file)) << name;
  }
}

TEST_F(OutputDirectoryLockTest, RejectsAndKeepsARunWithAnEditedFile) {
  MakeFailingRun().Publish(GetPath("out"));
  WriteFile(GetPath("out/policy.yaml"), "name: mine\n");
  EXPECT_THAT(CaptureConfigError([&] { const OutputDirectoryLock lock(GetPath("out")); }),
              testing::StartsWith("out/policy.yaml: error: this file was changed after Retrial"));
  EXPECT_TRUE(fs::exists(GetPath("out/report.json")));
}

TEST_F(OutputDirectoryLockTest, IgnoresChecksumsThatRetrialDidNotWrite) {
  fs::create_directory(GetPath("out"));
  WriteFile(GetPath("out/junit.xml"), "<testsuites/>");
  RunToolOrFail({"sh", "-c", "sha256sum junit.xml > SHA256SUMS"}, "out");
  EXPECT_THAT(CaptureConfigError([&] { const OutputDirectoryLock lock(GetPath("out")); }),
              testing::HasSubstr("not from Retrial"));
}

TEST_F(OutputDirectoryLockTest, DoesNotFollowSymbolicLinks) {
  SampleRun().Publish(GetPath("elsewhere"));
  for (const Path link : {"trials", "trials/control-1", "report.json"}) {
    fs::create_directories((GetPath("out") / link).parent_path());
    fs::create_symlink(GetPath("elsewhere") / link, GetPath("out") / link);
    EXPECT_THAT(CaptureConfigError([&] { const OutputDirectoryLock lock(GetPath("out")); }),
                testing::StartsWith("out/" + link.string() + ": error"));
    fs::remove(GetPath("out") / link);
  }
  RunToolOrFail({"sha256sum", "--check", "--strict", "SHA256SUMS"}, "elsewhere");
}

TEST_F(OutputDirectoryLockTest, RejectsASecondLockUntilTheFirstIsReleased) {
  std::optional<OutputDirectoryLock> first(GetPath("new/out"));
  EXPECT_THAT(CaptureConfigError([&] { const OutputDirectoryLock second(GetPath("new/out")); }),
              testing::HasSubstr("another run is using this directory"));
  first.reset();
  EXPECT_NO_THROW(first.emplace(GetPath("new/out")));
}

TEST_F(OutputDirectoryLockTest, RejectsARegularFileAsTheDirectory) {
  WriteFile(GetPath("out"), "mine");
  EXPECT_THAT(CaptureConfigError([&] { const OutputDirectoryLock lock(GetPath("out")); }),
              testing::StartsWith("out: error: cannot write to this directory"));
}

}  // namespace
}  // namespace retrial
