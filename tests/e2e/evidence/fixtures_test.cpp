// Evidence that released versions wrote must be readable without loss by every later version.

#include <gmock/gmock.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "base/text.h"
#include "gameday/summary.h"
#include "journal/codec.h"
#include "reports/evidence/layout.h"
#include "reports/evidence/publish.h"
#include "tests/support/run.h"

namespace retrial {
namespace {

namespace fs = std::filesystem;
namespace json = boost::json;

Path GetFixturePath(const std::string& name) {
  return test::GetSourcePath("tests/fixtures/format-1") / name;
}

json::value ReadJsonFile(const Path& path) { return json::parse(ReadFile(path)); }

template <typename Stored>
void ExpectRoundTrip(const std::string& text) {
  EXPECT_EQ(json::parse(ToJson(FromJson<Stored>(text))), json::parse(text));
}

/// The counts of each trial that ran, by name.
json::object GetTrialCounts(const json::value& report) {
  json::object counts;
  for (const json::value& trial : report.at("trials").as_array()) {
    if (!trial.at("ran").as_bool()) continue;
    counts[trial.at("name").as_string()] =
        json::array{trial.at("runs"), trial.at("attempts"), trial.at("faults_delivered")};
  }
  return counts;
}

json::object GetFindingCounts(const json::value& report) {
  json::object counts;
  for (const json::value& check : report.at("checks").as_array()) {
    counts[check.at("id").as_string()] = json::array{check.at("finding_count"), check.at("waived")};
  }
  return counts;
}

class StoredEvidenceTest : public testing::TestWithParam<std::string> {
 protected:
  StoredEvidenceTest() {
    fs::copy(GetFixturePath(GetParam()), saved_directory, fs::copy_options::recursive);
  }

  test::TestProject project;
  const Path saved_directory = project.GetWorkingDirectory() / "saved";
  const Path rendered_directory = project.GetWorkingDirectory() / "retrial-report";
};

TEST_P(StoredEvidenceTest, DecodesAndEncodesWithoutLoss) {
  ExpectRoundTrip<AuditRecord>(ReadFile(GetAuditRecordPath(saved_directory)));
  ExpectRoundTrip<ReportContext>(ReadFile(saved_directory / kContextFile));
  if (GetParam() == "gameday")
    ExpectRoundTrip<GameDaySummary>(ReadFile(saved_directory / "gameday.json"));
  int event_count = 0;
  int plan_count = 0;
  for (const Path& path : ListTrialFiles(saved_directory)) {
    if (path.extension() != ".jsonl") continue;
    std::ifstream lines(path);
    ReadJournal(path, [&](const Event& event) {
      ++event_count;
      std::string stored_line;
      std::getline(lines, stored_line);
      std::string encoded_line;
      AppendEventLine(encoded_line, event);
      EXPECT_EQ(json::parse(encoded_line), json::parse(stored_line)) << path;
      const auto* timeline_event = std::get_if<TimelineEvent>(&event);
      if (timeline_event == nullptr || timeline_event->kind != TimelineEventKind::kPlan) return;
      ++plan_count;
      ExpectRoundTrip<GameDaySummary>(timeline_event->text);
    });
    EXPECT_EQ(lines.peek(), EOF) << path;
  }
  EXPECT_GT(event_count, 0);
  EXPECT_EQ(plan_count, GetParam() == "gameday" ? 1 : 0);
}

TEST_P(StoredEvidenceTest, ReportGivesTheSameCounts) {
  const test::ProcessResult reported = project.RunRetrial({"report", "saved"});
  ASSERT_THAT(reported.status, testing::AnyOf(0, 1, 3)) << reported.output;
  const json::value expected = ReadJsonFile(saved_directory / kJsonFile);
  const json::value actual = ReadJsonFile(rendered_directory / kJsonFile);
  EXPECT_EQ(GetTrialCounts(actual), GetTrialCounts(expected));
  EXPECT_EQ(GetFindingCounts(actual), GetFindingCounts(expected));
  for (const char* key : {"runs", "jumps", "command", "waivers", "refused", "provenance"}) {
    EXPECT_EQ(actual.at(key), expected.at(key)) << key;
  }
  EXPECT_EQ(actual.at("clients").as_object().size(), expected.at("clients").as_object().size());
  if (GetParam() == "gameday") {
    EXPECT_EQ(ReadJsonFile(rendered_directory / "gameday.json"),
              ReadJsonFile(saved_directory / "gameday.json"));
    EXPECT_THAT(ReadFile(rendered_directory / kMarkdownFile), testing::HasSubstr("3.4×"));
  }
  const bool is_single_shard = GetParam().starts_with("shard");
  EXPECT_EQ(project.RunRetrial({"verify", "retrial-report"}).status, is_single_shard ? 3 : 0);
}

TEST_P(StoredEvidenceTest, VerifyConfirmsTheDigests) {
  const test::ProcessResult verified = project.RunRetrial({"verify", "saved"});
  EXPECT_THAT(verified.status, testing::AnyOf(0, 3)) << verified.output;
  EXPECT_THAT(verified.output,
              testing::HasSubstr(FormatCount(ReadChecksums(saved_directory)->size(), "file") +
                                 " match SHA256SUMS"));
}

TEST_P(StoredEvidenceTest, VerifyRejectsAChangeToEachKindOfFile) {
  std::map<Path, Path> paths_by_name;
  for (const auto& entry : fs::recursive_directory_iterator(saved_directory)) {
    if (entry.is_regular_file()) paths_by_name[entry.path().filename()] = entry.path();
  }
  ASSERT_GE(paths_by_name.size(), 10);
  for (const auto& [name, path] : paths_by_name) {
    const std::string original = ReadFile(path);
    WriteFile(path, original + " ");
    const test::ProcessResult verified = project.RunRetrial({"verify", "saved"});
    EXPECT_EQ(verified.status, 1) << name;
    EXPECT_THAT(verified.output, testing::HasSubstr(name.string()));
    WriteFile(path, original);
  }
}

INSTANTIATE_TEST_SUITE_P(Format1, StoredEvidenceTest,
                         testing::Values("audit", "all-checks", "shard-1", "shard-2", "serve",
                                         "gameday"),
                         [](const auto& test_case) {
                           return ReplaceAll(test_case.param, "-", "_");
                         });

TEST(StoredShardsTest, MergeIntoOneCompleteAudit) {
  const test::TestProject project;
  const test::ProcessResult merged =
      project.RunRetrial({"report", GetFixturePath("shard-1"), GetFixturePath("shard-2")});
  ASSERT_THAT(merged.status, testing::AnyOf(0, 1, 3)) << merged.output;
  json::object expected_counts;
  for (const char* shard : {"shard-1", "shard-2"}) {
    const json::object counts = GetTrialCounts(ReadJsonFile(GetFixturePath(shard) / kJsonFile));
    expected_counts.insert(counts.begin(), counts.end());
  }
  const json::value report =
      ReadJsonFile(project.GetWorkingDirectory() / "retrial-report" / kJsonFile);
  EXPECT_EQ(GetTrialCounts(report), expected_counts);
  EXPECT_EQ(report.at("trials").as_array().size(), expected_counts.size());
  EXPECT_EQ(report.at("finished"), true);
  EXPECT_EQ(project.RunRetrial({"verify", "retrial-report"}).status, 0);
}

}  // namespace
}  // namespace retrial
