#include "reports/evidence/verify.h"

#include <sys/resource.h>

#include <csignal>
#include <format>
#include <random>

#include "reports/evidence/cross_check.h"
#include "reports/evidence/layout.h"
#include "reports/evidence/output_directory.h"
#include "reports/rules_version.h"
#include "tests/support/case_name.h"
#include "tests/unit/reports/support/report_test.h"
#include "tests/unit/reports/support/sample_run.h"

namespace retrial {
namespace {

class VerifyTest : public ReportTest {
 protected:
  Outcome GetVerifyOutcome() const { return VerifyDirectory(GetPath("out")).GetOutcome(); }
  std::string GetVerifyOutput() const {
    return FormatVerification(VerifyDirectory(GetPath("out")), "out", {});
  }

  /// Edits a file, and puts its new digest in SHA256SUMS.
  void EditAndUpdateDigest(const std::string& name, std::string_view from,
                           std::string_view to) const {
    const std::string text = ReadFile(GetPath("out") / name);
    ASSERT_THAT(text, testing::HasSubstr(std::string(from)));
    WriteEvidence(GetPath("out"), {{name, ReplaceAll(text, from, to)}},
                  *ReadChecksums(GetPath("out")));
  }
};

TEST_F(VerifyTest, AcceptsAnIntactFailingRunAfterItIsMoved) {
  MakeFailingRun().Publish(GetPath("first"));
  std::filesystem::rename(GetPath("first"), GetPath("out"));
  WriteFile(GetPath("out/SHA256SUMS.sig"), "a signature");
  EXPECT_EQ(GetVerifyOutput(), R"(  ok       18 files match SHA256SUMS
  ok       the journals give the same verdicts: 2 of 4 failed
  ok       every report renders again to the same bytes

  The evidence is verified.
)");
  RunToolOrFail({"sha256sum", "--check", "--strict", "SHA256SUMS"}, "out");
  const std::string digest =
      RunToolOrFail({"sh", "-c", R"(grep '\.jsonl$' SHA256SUMS | sha256sum)"}, "out");
  EXPECT_THAT(ReadFile(GetPath("out/report.html")), testing::HasSubstr(digest.substr(0, 64)));
}

TEST_F(VerifyTest, NamesTheFileWhoseByteChanged) {
  MakeFailingRun().Publish(GetPath("out"));
  std::mt19937 random(1);
  for (const auto& entry : std::filesystem::recursive_directory_iterator(GetPath("out"))) {
    if (entry.is_directory()) continue;
    const std::string name = entry.path().lexically_relative(GetPath("out"));
    const std::string original = ReadFile(entry.path());
    // Every byte of SHA256SUMS's first lines, because no digest covers that file.
    const size_t sequential_count = name == kChecksumsFile ? 160 : 1;
    for (size_t iteration = 0; iteration < sequential_count + 4; ++iteration) {
      std::string changed = original;
      const size_t offset = iteration < sequential_count    ? iteration
                            : iteration == sequential_count ? original.size() - 1
                                                            : random() % original.size();
      changed[offset] = static_cast<char>(changed[offset] ^ (1 << random() % 8));
      WriteFile(entry.path(), changed);
      ASSERT_EQ(GetVerifyOutcome(), Outcome::kFail) << name << " at " << offset;
      ASSERT_THAT(GetVerifyOutput(), testing::HasSubstr(name)) << offset;
    }
    WriteFile(entry.path(), original);
  }
  EXPECT_EQ(GetVerifyOutcome(), Outcome::kPass);
}

TEST_F(VerifyTest, NamesFilesThatWereRemovedOrAdded) {
  SampleRun().Publish(GetPath("out"));
  std::filesystem::rename(GetPath("out/trials/messages.401"), GetPath("out/trials/other"));
  EXPECT_THAT(
      GetVerifyOutput(),
      testing::HasSubstr("out/trials/messages.401/journal.jsonl is in SHA256SUMS, but is missing"));
  EXPECT_THAT(GetVerifyOutput(),
              testing::HasSubstr("out/trials/other/journal.jsonl is not in SHA256SUMS"));
  std::filesystem::remove(GetPath("out/SHA256SUMS"));
  EXPECT_THAT(GetVerifyOutput(), testing::HasSubstr("FAIL     out/SHA256SUMS is missing"));
}

struct FileEditCase {
  const char* name;
  std::string file;
  std::string from;
  std::string to;
  std::string expected_output;
};
class EditedFileTest : public VerifyTest, public testing::WithParamInterface<FileEditCase> {};

TEST_P(EditedFileTest, FailsDespiteAnUpdatedDigest) {
  MakeFailingRun().Publish(GetPath("out"));
  EditAndUpdateDigest(GetParam().file, GetParam().from, GetParam().to);
  EXPECT_THAT(GetVerifyOutput(), testing::HasSubstr(GetParam().expected_output));
  EXPECT_EQ(GetVerifyOutcome(), Outcome::kFail);
}

const FileEditCase kFileEditCases[] = {
    {"Json", "report.json", R"("verdict":"fail")", R"("verdict":"pass")",
     "report.json has verdicts that differ"},
    {"Html", "report.html", "2 of 4 failed", "4 of 4 passed",
     "report.html differs from the report"},
    {"Junit", "junit.xml", R"(failures="2")", R"(failures="0")",
     "junit.xml differs from the report"},
    {"Journal", "trials/records.kill-after-commit/journal.jsonl", R"("created","record":"r2")",
     R"("replayed","record":"r1")", "report.json has verdicts that differ"},
};
INSTANTIATE_TEST_SUITE_P(SameBuild, EditedFileTest, testing::ValuesIn(kFileEditCases),
                         test::kGetCaseName);

TEST_F(VerifyTest, ComparesOnlyTheVerdictsOfAnotherVersionsReports) {
  SampleRun().Publish(GetPath("out"));
  EditAndUpdateDigest("context.json", R"("renderer":")", R"("renderer":"0.)");
  EditAndUpdateDigest("report.html", "Evidence for an auditor", "An older heading");
  EXPECT_EQ(GetVerifyOutcome(), Outcome::kInconclusive);
  EXPECT_THAT(GetVerifyOutput(), testing::HasSubstr("the text of the reports was not compared"));
}

struct ContextEditCase {
  const char* name;
  std::string from;
  std::string to;
};
class OtherRendererTest : public VerifyTest, public testing::WithParamInterface<ContextEditCase> {};

TEST_P(OtherRendererTest, ListsTheVerdictsThatTheCurrentRulesChange) {
  // The reports pass, and the current rules find a duplicate in the journals.
  const Report report = SampleRun().Evaluate(GetPath("out"));
  SampleRun{.duplicates_write = true}.Evaluate(GetPath("out"));
  PublishReports(GetPath("out"), report);
  EXPECT_EQ(GetVerifyOutcome(), Outcome::kFail);
  EditAndUpdateDigest("context.json", GetParam().from, GetParam().to);
  EXPECT_EQ(GetVerifyOutcome(), Outcome::kInconclusive);
  const std::string output = GetVerifyOutput();
  EXPECT_THAT(output, testing::HasSubstr("files match SHA256SUMS"));
  EXPECT_THAT(output, testing::HasSubstr("change the overall verdict from pass to fail"));
  EXPECT_THAT(output, testing::HasSubstr("change writes-not-duplicated from pass"));
  EXPECT_THAT(output, testing::Not(testing::HasSubstr("auth-not-retried")));
}

const ContextEditCase kContextEditCases[] = {
    {"NoRulesVersion", std::format(R"("rules_version":{},)", kRulesVersion), ""},
    {"NewerRulesVersion", std::format(R"("rules_version":{})", kRulesVersion),
     R"("rules_version":999)"},
    {"OtherSourceDigest", std::string(GetSourceDigest()), "0"},
};
INSTANTIATE_TEST_SUITE_P(Contexts, OtherRendererTest, testing::ValuesIn(kContextEditCases),
                         test::kGetCaseName);

TEST_F(VerifyTest, AcceptsOtherWordingOnlyFromOtherSources) {
  SampleRun().Publish(GetPath("out"));
  EditAndUpdateDigest("report.html", "<html", "<HTML");
  EXPECT_EQ(GetVerifyOutcome(), Outcome::kFail);
  EditAndUpdateDigest("context.json", GetSourceDigest(), "0");
  EXPECT_EQ(GetVerifyOutcome(), Outcome::kInconclusive);
}

TEST_F(VerifyTest, RejectsAPassThatJunitContradictsUnderAnyRules) {
  MakeFailingRun().Publish(GetPath("out"));
  EditAndUpdateDigest("context.json", std::format(R"("rules_version":{},)", kRulesVersion), "");
  EXPECT_EQ(GetVerifyOutcome(), Outcome::kPass);
  EditAndUpdateDigest("report.json", R"("verdict":"fail")", R"("verdict":"pass")");
  EXPECT_EQ(GetVerifyOutcome(), Outcome::kFail);
}

/// Evidence from another build, whose verdicts and wording `verify` cannot reproduce.
using CrossCheckTest = EditedFileTest;

TEST_P(CrossCheckTest, FailsOnAnEditThatOtherFilesContradict) {
  MakeFailingRun().Publish(GetPath("out"));
  EditAndUpdateDigest("context.json", GetSourceDigest(), "0");
  EditAndUpdateDigest(GetParam().file, GetParam().from, GetParam().to);
  EXPECT_THAT(GetVerifyOutput(), testing::HasSubstr(GetParam().expected_output));
  EXPECT_THAT(GetVerifyOutput(), testing::Not(testing::HasSubstr("PARTIAL")));
  EXPECT_EQ(GetVerifyOutcome(), Outcome::kFail);
}

const FileEditCase kCrossCheckCases[] = {
    {"OverallVerdict", "report.json", R"("verdict":"fail","summary")",
     R"("verdict":"inconclusive","summary")",
     "has the overall verdict inconclusive, but junit.xml has fail"},
    {"CheckVerdict", "report.json", R"(obeyed","verdict":"fail")", R"(obeyed","verdict":"pass")",
     "disagree on retry-after-obeyed"},
    {"CheckWaived", "report.json", R"("waived":false)", R"("waived":true)",
     "disagree on retry-after-obeyed"},
    {"CheckAdvisory", "report.json", R"("required":true)", R"("required":false)",
     "disagree on writes-not-duplicated"},
    {"CheckRemoved", "report.json", R"("id":"retry-after-obeyed")",
     R"("id":"writes-not-duplicated")", "disagree on retry-after-obeyed"},
    {"UnknownVerdict", "report.json", R"("verdict":"fail")", R"("verdict":"ok")",
     "is not a valid report"},
    {"JunitFailure", "junit.xml", "failure", "skipped",
     "has the overall verdict fail, but junit.xml has pass"},
    {"MalformedJunit", "junit.xml", "</testsuites>", "", "is not valid XML"},
    {"AttemptCount", "report.json", R"("attempts":1,)", R"("attempts":2,)",
     "(1, 2, 1) for trial messages.401, but its journal has (1, 1, 1)"},
    {"FaultCount", "report.json", R"("faults_delivered":3)", R"("faults_delivered":4)",
     "for trial records.503-forever"},
    {"RunCount", "report.json", R"("runs":2)", R"("runs":1)",
     "for trial records.kill-after-commit"},
};
INSTANTIATE_TEST_SUITE_P(OtherBuild, CrossCheckTest, testing::ValuesIn(kCrossCheckCases),
                         test::kGetCaseName);

TEST_F(VerifyTest, RejectsAnEmptiedJournalFromAnotherBuild) {
  MakeFailingRun().Publish(GetPath("out"));
  EditAndUpdateDigest("context.json", GetSourceDigest(), "0");
  WriteEvidence(GetPath("out"), {{"trials/messages.429-long/journal.jsonl", ""}},
                *ReadChecksums(GetPath("out")));
  EXPECT_THAT(GetVerifyOutput(), testing::HasSubstr("lists trial messages.429-long as completed"));
  EXPECT_EQ(GetVerifyOutcome(), Outcome::kFail);
}

TEST_F(VerifyTest, CrossCheckAcceptsEveryStatusAndOverallVerdict) {
  Report report = SampleRun().Evaluate(GetPath("out"));
  Verdict& verdict = report.evaluation.verdicts.front();
  // The overall verdict can be worse than every check's, as in a failed game day.
  for (const Outcome overall : {Outcome::kPass, Outcome::kInconclusive, Outcome::kFail}) {
    for (const Outcome outcome :
         {Outcome::kSkipped, Outcome::kPass, Outcome::kInconclusive, Outcome::kFail}) {
      for (const auto& [is_required, is_waived] :
           {std::pair(true, false), {true, true}, {false, false}}) {
        verdict.outcome = outcome;
        verdict.is_required = is_required;
        verdict.is_waived = is_waived && outcome == Outcome::kFail;
        report.evaluation.outcome =
            is_required && !verdict.is_waived ? std::max(overall, outcome) : overall;
        WriteEvidence(GetPath("out"), RenderReports(report, {}), {});
        EXPECT_THAT(CrossCheckReports(GetPath("out"), report), testing::IsEmpty())
            << FormatHeadline(report);
      }
    }
  }
}

TEST_F(VerifyTest, AJournalThatLostEventsIsPartial) {
  Report report = MakeFailingRun().Evaluate(GetPath("out"));
  SampleRun().Evaluate(GetPath("out"));
  report.record.is_finished = false;
  report.record.lost_event_count = 2;
  PublishReports(GetPath("out"), report);
  EXPECT_EQ(GetVerifyOutcome(), Outcome::kInconclusive);
  EXPECT_THAT(GetVerifyOutput(),
              testing::HasSubstr("2 events could not be written to the journal"));
}

TEST_F(VerifyTest, AFailedPublishLeavesAPartialRunThatTheNextRunAccepts) {
  Report report = SampleRun{.is_finished = false}.Evaluate(GetPath("out"));
  report.record.is_finished = true;
  rlimit original_limit{};
  getrlimit(RLIMIT_FSIZE, &original_limit);
  const rlimit small_limit = {8192, original_limit.rlim_max};
  const auto original_handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small_limit);
  EXPECT_THROW(PublishReports(GetPath("out"), report), std::system_error);
  setrlimit(RLIMIT_FSIZE, &original_limit);
  std::signal(SIGXFSZ, original_handler);

  EXPECT_EQ(GetVerifyOutcome(), Outcome::kInconclusive);
  OutputDirectoryLock(GetPath("out")).DiscardEarlierRun();
  EXPECT_TRUE(std::filesystem::is_empty(GetPath("out")));
}

TEST_F(VerifyTest, AnInterruptedRunIsPartial) {
  SampleRun{.is_finished = false}.Evaluate(GetPath("out"));
  EXPECT_EQ(GetVerifyOutcome(), Outcome::kInconclusive);
  SampleRun{.is_finished = false}.Publish(GetPath("out"));
  EXPECT_EQ(GetVerifyOutcome(), Outcome::kInconclusive);
}

TEST_F(VerifyTest, ReadsEverySegmentAndReportsLostOnesAsPartial) {
  const auto publish = [&] {
    const Report report =
        EvaluateDirectory(GetPath("out"), MakeTrafficRecord(), LoadPolicy("default"));
    PublishReports(GetPath("out"), report);
    return report.evaluation;
  };
  std::filesystem::create_directory(GetPath("out"));
  WriteTrafficSegment(GetRotatedJournalPath(GetPath("out"), 1), false);
  WriteTrafficSegment(GetPath("out/journal.jsonl"), true);
  const Evaluation original = publish();
  EXPECT_EQ(original.trials.at(0).attempt_count, 4);
  EXPECT_EQ(original.outcome, Outcome::kPass);
  EXPECT_EQ(GetVerifyOutcome(), Outcome::kPass);

  std::filesystem::rename(GetRotatedJournalPath(GetPath("out"), 1),
                          GetRotatedJournalPath(GetPath("out"), 3));
  EXPECT_EQ(publish().outcome, Outcome::kInconclusive);
  EXPECT_EQ(GetVerifyOutcome(), Outcome::kInconclusive);
  EXPECT_THAT(GetVerifyOutput(), testing::HasSubstr("PARTIAL  rotation removed 2 segments"));
}

TEST_F(VerifyTest, RejectsANewerFormatAndAMissingDirectory) {
  EXPECT_THAT(CaptureConfigError([&] { GetVerifyOutcome(); }),
              testing::StartsWith("out: error: no such directory"));
  for (const char* file : {"audit.json", "context.json", "trials/control-1/journal.jsonl"}) {
    SampleRun().Publish(GetPath("out"));
    EditAndUpdateDigest(file, R"("format":1)", R"("format":2)");
    EXPECT_THAT(CaptureConfigError([&] { GetVerifyOutcome(); }),
                testing::HasSubstr("hint: upgrade Retrial"))
        << file;
  }
}

}  // namespace
}  // namespace retrial
