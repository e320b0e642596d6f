#include "reports/rerender.h"

#include "reports/comparison.h"
#include "reports/evidence/verify.h"
#include "reports/formats/json_report.h"
#include "tests/unit/reports/support/report_test.h"
#include "tests/unit/reports/support/sample_run.h"

namespace retrial {
namespace {

using testing::HasSubstr;

class RerenderTest : public ReportTest {
 protected:
  template <typename GetVerifyOutcome = Report>
  GetVerifyOutcome Rerender(std::vector<Path> directories, RerenderOptions options = {}) const {
    for (Path& directory : directories) directory = GetPath(directory);
    options.input_directories = directories;
    options.output_directory = GetPath("new");
    return std::get<GetVerifyOutcome>(RerenderReports(options));
  }

  void PublishShards(SampleRun run) const {
    run.shard_count = 3;
    for (run.shard_number = 1; run.shard_number <= 3; ++run.shard_number)
      run.Publish(GetPath(std::to_string(run.shard_number)));
  }
};

TEST_F(RerenderTest, ReproducesTheSameChecksums) {
  MakeFailingRun().Publish(GetPath("out"));
  Rerender({"out"});
  EXPECT_EQ(ReadFile(GetPath("new/SHA256SUMS")), ReadFile(GetPath("out/SHA256SUMS")));
}

TEST_F(RerenderTest, MergedShardsGiveTheReportOfOneRun) {
  const Report unsharded = MakeFailingRun().Publish(GetPath("unsharded"));
  PublishShards(MakeFailingRun());
  EXPECT_EQ(RenderJsonReport(Rerender({"3", "1", "2"})), RenderJsonReport(unsharded));
  EXPECT_EQ(VerifyDirectory(GetPath("new")).GetOutcome(), Outcome::kPass);
}

TEST_F(RerenderTest, AMissingOrUnfinishedShardIsInconclusive) {
  PublishShards({});
  EXPECT_EQ(Rerender({"1", "2", "3"}).evaluation.outcome, Outcome::kPass);
  EXPECT_EQ(Rerender({"2"}).evaluation.outcome, Outcome::kInconclusive);
  EXPECT_EQ(Rerender({"1", "3"}).evaluation.outcome, Outcome::kInconclusive);
  EXPECT_THAT(ReadFile(GetPath("new/report.md")), HasSubstr("Of 3 shards, these are missing: 2."));
  SampleRun{.shard_number = 2, .shard_count = 3, .is_finished = false}.Evaluate(GetPath("stopped"));
  EXPECT_EQ(Rerender({"stopped", "1", "3"}).evaluation.outcome, Outcome::kInconclusive);
  EXPECT_THAT(ReadFile(GetPath("new/report.md")), HasSubstr("Shard 2 of 3 did not finish."));
}

TEST_F(RerenderTest, RejectsShardsOfDifferentAudits) {
  PublishShards({});
  SampleRun{.shard_number = 2, .shard_count = 3, .seed = 8}.Publish(GetPath("other"));
  EXPECT_THAT(CaptureConfigError([&] { Rerender({"1", "other", "3"}); }),
              testing::StartsWith("other: error: this shard has a different seed from 1\n"));
  EXPECT_THAT(CaptureConfigError([&] { Rerender({"1", "2", "other"}); }),
              HasSubstr("this is shard 2 of 3, and so is"));
}

TEST_F(RerenderTest, EvaluatesUnderAnotherPolicyWithADiagnostic) {
  SampleRun().Publish(GetPath("out"));
  WriteFile(GetPath("strict.yaml"), "name: strict\nstops: {exit_status_is_loud: false}\n");
  const Report report = Rerender({"out"}, {.policy = GetPath("strict.yaml")});
  EXPECT_EQ(FindVerdict(report.evaluation.verdicts, "stops-are-loud")->outcome, Outcome::kFail);
  const std::string markdown = ReadFile(GetPath("new/report.md"));
  EXPECT_THAT(markdown, HasSubstr("the policy 'strict', chosen after the run"));
  EXPECT_THAT(markdown, HasSubstr("strict.yaml --trial"));
  EXPECT_EQ(VerifyDirectory(GetPath("new")).GetOutcome(), Outcome::kPass);
}

TEST_F(RerenderTest, CheckWithoutTrialsIsInconclusiveUnderAnotherPolicy) {
  Report single_check = SampleRun().Evaluate(GetPath("out"));
  single_check.record.checks = {"auth-not-retried"};
  single_check.record.trials.resize(2);
  PublishReports(GetPath("out"),
                 EvaluateDirectory(GetPath("out"), single_check.record, single_check.policy));
  EXPECT_EQ(Rerender({"out"}).evaluation.outcome, Outcome::kPass);
  const Evaluation evaluation = Rerender({"out"}, {.policy = "default"}).evaluation;
  EXPECT_EQ(evaluation.outcome, Outcome::kInconclusive);
  for (const Verdict& verdict : evaluation.verdicts) {
    const bool is_covered = verdict.id == "auth-not-retried";
    EXPECT_EQ(verdict.outcome, is_covered ? Outcome::kPass : Outcome::kInconclusive) << verdict.id;
  }
}

TEST_F(RerenderTest, ClassifiesFailuresAsNewFixedOrUnchanged) {
  MakeFailingRun().Publish(GetPath("before"));
  SampleRun{.duplicates_write = true, .stops_silently = true}.Publish(GetPath("after"));
  Rerender({"after"}, {.baseline = GetPath("before")});
  EXPECT_THAT(ReadFile(GetPath("new/report.md")),
              HasSubstr("| new | stops-are-loud | records.503-forever |\n"
                        "| fixed | retry-after-obeyed | messages.429-long |\n"
                        "| unchanged | writes-not-duplicated | records.kill-after-commit |\n\n"));
  EXPECT_EQ(VerifyDirectory(GetPath("new")).GetOutcome(), Outcome::kPass);
}

TEST_F(RerenderTest, FailureThatWasNotRetestedIsNotFixed) {
  const Report before = SampleRun{.retries_early = true}.Evaluate(GetPath("before"));
  const Report after = SampleRun{.shard_number = 2, .shard_count = 3}.Evaluate(GetPath("after"));
  EXPECT_THAT(FormatComparisonSummary(CompareRuns(before, after)),
              testing::EndsWith("0 new, 0 fixed, 0 unchanged, 1 not retested"));
}

TEST_F(RerenderTest, FleetHasTheWorstOutcomeOfItsAgents) {
  SampleRun().Publish(GetPath("billing"));
  MakeFailingRun().Publish(GetPath("search"));
  SampleRun{.is_finished = false}.Publish(GetPath("triage"));
  EXPECT_EQ(GetFleetOutcome(Rerender<Fleet>({"billing", "triage"})), Outcome::kInconclusive);
  const auto fleet = Rerender<Fleet>({"billing", "search", "triage"});
  EXPECT_EQ(FormatHeadline(fleet), "1 of 3 agents failed, 1 inconclusive");
  EXPECT_EQ(fleet.agents.front().name, GetPath("search"));
  EXPECT_THAT(ReadFile(GetPath("new/report.md")),
              HasSubstr("search | ❌ 2 of 4 failed | ✅ pass | ❌ FAIL | ❌ FAIL | ✅ pass |"));
}

TEST_F(RerenderTest, RejectsModifiedEvidenceAndAnInputAsOutput) {
  MakeFailingRun().Publish(GetPath("new"));
  EXPECT_THAT(CaptureConfigError([&] { Rerender({"new/."}); }),
              HasSubstr("would replace the evidence"));
  MakeFailingRun().Publish(GetPath("out"));
  WriteFile(GetPath("out/trials/messages.429-long/journal.jsonl"), "");
  EXPECT_THAT(CaptureConfigError([&] { Rerender({"out"}); }),
              testing::StartsWith(
                  "out/trials/messages.429-long/journal.jsonl: error: this file does not match"));
  EXPECT_EQ(VerifyDirectory(GetPath("new")).GetOutcome(), Outcome::kPass);
}

TEST_F(RerenderTest, UsesTheUsersOwnControls) {
  SampleRun().Publish(GetPath("out"));
  const std::string controls =
      "frameworks:\n  - name: Ours\n    controls:\n      - {id: ENG-7, title: Page on failure, "
      "direct: ";
  WriteFile(GetPath("ours.yaml"), controls + "stops-are-loud}\n");
  Rerender({"out"}, {.controls = GetPath("ours.yaml")});
  EXPECT_THAT(ReadFile(GetPath("new/report.html")), HasSubstr("ENG-7"));
  EXPECT_THAT(ReadFile(GetPath("new/report.html")), testing::Not(HasSubstr("SOC 2")));
  EXPECT_EQ(VerifyDirectory(GetPath("new")).GetOutcome(), Outcome::kPass);

  WriteFile(GetPath("ours.yaml"), controls + "stop-are-loud}\n");
  const std::string error =
      CaptureConfigError([&] { Rerender({"out"}, {.controls = GetPath("ours.yaml")}); });
  EXPECT_THAT(error, testing::StartsWith("ours.yaml:4:53: error"));
  EXPECT_THAT(error, HasSubstr("did you mean 'stops-are-loud'?"));
}

}  // namespace
}  // namespace retrial
