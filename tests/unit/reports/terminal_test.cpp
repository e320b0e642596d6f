#include <fcntl.h>

#include "reports/formats/escaping.h"
#include "reports/formats/finding_details.h"
#include "reports/formats/github.h"
#include "reports/formats/junit.h"
#include "reports/formats/terminal.h"
#include "tests/support/case_name.h"
#include "tests/unit/reports/support/report_test.h"
#include "tests/unit/reports/support/sample_run.h"

namespace retrial {
namespace {

using testing::HasSubstr;
using testing::Not;

using SummaryTest = ReportTest;

TEST_F(SummaryTest, PrintsTimelineFixAndReplayForEachFailure) {
  Report report = SampleRun{.retries_early = true}.Evaluate(GetPath("out"));
  report.evaluation.verdicts.resize(2);
  report.evaluation.verdicts[0].summary = "one attempt each";
  Finding& finding = report.evaluation.verdicts[1].findings.at(0);
  finding.cause = "long waits are capped";
  finding.fix = "wait the whole time";
  EXPECT_EQ(FormatSummary(report, "out", {}), R"(
  pass  Auth errors are not retried   one attempt each
  FAIL  Retry-After is obeyed         POST /v1/messages: told to wait 130s, back after 0.4s

  Retry-After is obeyed · trial messages.429-long
      0.04s  POST /v1/messages  429, wait 130s
      0.44s  POST /v1/messages  200  <- 129.6s early
      0.50s  agent              exited 0
    Cause   long waits are capped
    Fix     wait the whole time
    Replay  retrial audit --trial messages.429-long -- python3 'my agent.py'

  1 of 2 failed · 4 trials · 65.5s of agent time in 2.1s · virtual clock · seal: namespaces · out/report.html
)");
}

TEST_F(SummaryTest, PrintsDiagnosticsBeforeTheVerdicts) {
  Report report = SampleRun().Evaluate(GetPath("out"));
  report.record.fatal_diagnostic = {"The job failed with no faults.", "Run it by hand.",
                                    "one\ntwo\n"};
  report.record.diagnostics = {{"A read came back empty."}};
  EXPECT_THAT(FormatSummary(report, "out", {}), testing::StartsWith(R"(
  ! The job failed with no faults.
    | one
    | two
    Run it by hand.

  ! A read came back empty.

  pass )"));
}

struct HeadlineCase {
  const char* name;
  SampleRun run;
  std::string expected_headline;
  int expected_exit_status = 0;
};
class HeadlineTest : public ReportTest, public testing::WithParamInterface<HeadlineCase> {};

TEST_P(HeadlineTest, MatchesTheExitStatus) {
  const Report report = GetParam().run.Evaluate(GetPath("out"));
  EXPECT_EQ(FormatHeadline(report), GetParam().expected_headline);
  EXPECT_EQ(GetExitStatus(report.evaluation), GetParam().expected_exit_status);
}

SampleRun MakeWaivedRun(const std::string& expiry_date) {
  return {
      .retries_early = true,
      .waivers = {{"retry-after-obeyed", "POST /v1/*", "the SDK caps waits", "ml", expiry_date}}};
}

const HeadlineCase kHeadlineCases[] = {
    {"Pass", {}, "4 of 4 passed", 0},
    {"Fail", MakeFailingRun(), "2 of 4 failed", 1},
    {"Waived", MakeWaivedRun("2099-01-01"), "3 of 4 passed, 1 waived", 0},
    {"ExpiredWaiver", MakeWaivedRun("2020-01-01"), "1 of 4 failed", 1},
    {"Unfinished", {.is_finished = false}, "inconclusive: the run is not complete", 3},
};
INSTANTIATE_TEST_SUITE_P(Runs, HeadlineTest, testing::ValuesIn(kHeadlineCases), test::kGetCaseName);

TEST_F(SummaryTest, HeadlineNamesTheShard) {
  const Report shard = SampleRun{.shard_number = 2, .shard_count = 3}.Evaluate(GetPath("shard"));
  EXPECT_THAT(FormatHeadline(shard), testing::EndsWith("in shard 2 of 3 only"));
}

TEST_F(SummaryTest, AGameDayCanFailWithEveryCheckPassing) {
  Report report = SampleRun().Evaluate(GetPath("out"));
  report.record.mode = RunMode::kGameDay;
  report.evaluation.outcome = Outcome::kFail;
  EXPECT_EQ(FormatHeadline(report), "the game day failed; checks: 4 of 4 passed");
  EXPECT_THAT(RenderJunitReport(report), HasSubstr(R"(failures="1")"));
  EXPECT_THAT(RenderGitHubAnnotations(report), testing::StartsWith("::error "));
}

TEST_F(SummaryTest, KeepsWaivedAndAdvisoryFailuresVisibleButNotAsFailures) {
  WriteFile(GetPath("policy.yaml"), "checks: {writes-not-duplicated: advisory}");
  SampleRun run = MakeFailingRun();
  run.policy = GetPath("policy.yaml");
  run.waivers = {{"retry-after-obeyed", "*", "the SDK caps waits", "ml", "2099-01-01"}};
  const Report report = run.Evaluate(GetPath("out"));
  const std::string text = FormatSummary(report, "out", {});
  EXPECT_THAT(text, HasSubstr("  waived  Retry-After is obeyed"));
  EXPECT_THAT(text, HasSubstr("Waived  until 2099-01-01, by ml: the SDK caps waits"));
  EXPECT_THAT(text, HasSubstr("do not change the exit status\n  advice  Writes are not"));
  EXPECT_THAT(text, Not(HasSubstr("FAIL")));
  EXPECT_THAT(RenderGitHubAnnotations(report), testing::StartsWith("::warning "));
  EXPECT_THAT(RenderGitHubAnnotations(report), Not(HasSubstr("::error")));
}

TEST_F(SummaryTest, WrapsProseButNeverTheReplayCommand) {
  const std::string text =
      FormatSummary(MakeFailingRun().Evaluate(GetPath("out")), "out", {.width = 70});
  EXPECT_THAT(text, HasSubstr("--trial records.kill-after-commit -- python3 'my agent.py'\n"));
  for (const std::string_view line : Split(text, '\n')) {
    if (ContainsAny(line, {"Replay", " · ", "s  POST"})) continue;
    EXPECT_LE(GetDisplayWidth(line), 70U) << line;
  }
}

TEST_F(SummaryTest, UsesColorOnlyOnATerminalAndRespectsNoColor) {
  const FileDescriptor terminal(posix_openpt(O_RDWR | O_NOCTTY));
  setenv("TERM", "xterm", 1);
  setenv("NO_COLOR", "", 1);
  EXPECT_TRUE(GetTerminalInfo(terminal.get()).supports_color);
  EXPECT_FALSE(GetTerminalInfo(CreateFile(GetPath("log")).get()).supports_color);
  setenv("NO_COLOR", "1", 1);
  EXPECT_FALSE(GetTerminalInfo(terminal.get()).supports_color);
  const Report report = MakeFailingRun().Evaluate(GetPath("out"));
  EXPECT_THAT(FormatSummary(report, "out", {.supports_color = true}),
              HasSubstr("\x1b[1;31mFAIL\x1b[0m"));
}

TEST_F(SummaryTest, ReplayOmitsTheSeparatorIfTheCommandIsInTheConfig) {
  Report report = MakeFailingRun().Evaluate(GetPath("out"));
  report.record.command.clear();
  EXPECT_EQ(FormatReplayCommand(report.record, {.trial = "messages.401"}),
            "retrial audit --trial messages.401");
}

TEST_F(SummaryTest, StepSummaryIsAppendedAndStaysUnderTheLimit) {
  WriteFile(GetPath("summary"), "earlier\n");
  AppendStepSummary(GetPath("summary"), "## One\n");
  AppendStepSummary(GetPath("summary"), "## Two\n" + std::string(1 << 20, 'x'));
  EXPECT_EQ(ReadFile(GetPath("summary")),
            "earlier\n## One\n\n## Two\n\nThe rest is in report.html.\n\n");
}

}  // namespace
}  // namespace retrial
