#include "reports/html/sections.h"
#include "tests/unit/reports/support/report_test.h"
#include "tests/unit/reports/support/sample_run.h"

namespace retrial {
namespace {

using testing::HasSubstr;

using HtmlSectionTest = ReportTest;

TEST(HtmlTest, FormatEscapesStringsButNotNumbersOrHtml) {
  const Html inner = Html::Format("<b>{}</b>", "a&b");
  EXPECT_EQ(Html::Format("<p>{} {} {:.1f}</p>", std::string("<i>"), inner, 1.5).markup(),
            "<p>&lt;i&gt; <b>a&amp;b</b> 1.5</p>");
}

TEST_F(HtmlSectionTest, CollapsesFindingsWithTheSameFixAndWaiver) {
  Verdict verdict = {.id = "check",
                     .findings = {{.fix = "a"}, {.fix = "b"}, {.fix = "a"}, {.fix = "a"}}};
  verdict.findings.back().waiver = Waiver();
  EXPECT_THAT(ReplaceAll(RenderFindingCards({}, verdict).markup(), "\n", ""),
              testing::ContainsRegex("<article[^>]*check-1.*<details.*check-3.*</article>"
                                     "<article[^>]*check-2.*<article[^>]*check-4"));
}

TEST_F(HtmlSectionTest, GridShowsFailedChecksAndTrialsThatDidNotRun) {
  const Report report = SampleRun{.duplicates_write = true}.Evaluate(GetPath("out"));
  std::filesystem::remove(GetPath("out/trials/messages.401/journal.jsonl"));
  const std::string grid =
      RenderTrialGrid(EvaluateDirectory(GetPath("out"), report.record, report.policy)).markup();
  EXPECT_THAT(grid, testing::ContainsRegex(">401<[^\n]*not run"));
  EXPECT_THAT(grid, testing::ContainsRegex(">429-long<[^\n]* pass<"));
  EXPECT_THAT(grid, testing::ContainsRegex(
                        ">kill-after-commit<[^\n]*#writes-not-duplicated-1[^\n]* fail<"));
}

TEST_F(HtmlSectionTest, PlotsDelaysOfAnySizeInsideTheFrame) {
  Report report = SampleRun().Evaluate(GetPath("out"));
  for (Verdict& verdict : report.evaluation.verdicts) verdict.retry_delays.clear();
  EXPECT_TRUE(RenderBackoffPlot(report).empty());
  report.evaluation.verdicts[0].retry_delays = {{1s, 2s, 4s}, {3s, 4s}, {}};
  EXPECT_THAT(RenderBackoffPlot(report).markup(), HasSubstr("Medians: 2s, 3s, 4s."));
  report.evaluation.verdicts[0].retry_delays = {{0s, 24h}};
  EXPECT_THAT(RenderBackoffPlot(report).markup(),
              HasSubstr(R"(class="median" points="234.0,262.0 574.0,16.0 ")"));
}

}  // namespace
}  // namespace retrial
