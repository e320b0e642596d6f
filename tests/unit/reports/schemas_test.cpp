#include <boost/json/parse.hpp>
#include <boost/mp11.hpp>

#include "journal/codec.h"
#include "journal/journal.h"
#include "reports/rerender.h"
#include "tests/support/case_name.h"
#include "tests/unit/reports/support/report_test.h"
#include "tests/unit/reports/support/sample_run.h"

namespace retrial {
namespace {

/// Sets every member to a value that is serialized, and each enum to `iteration` modulo its size.
template <typename T>
void PopulateMembers(T& value, size_t iteration) {
  if constexpr (std::integral<T>) {
    value = 1;
  } else if constexpr (std::same_as<T, std::string>) {
    value = "text";
  } else if constexpr (WireEnum<T>) {
    value = static_cast<T>(iteration % ListWireNames<T>().size());
  } else if constexpr (WireStruct<T>) {
    ForEachMember<T>([&](auto member) { PopulateMembers(value.*member.kPointer, iteration); });
  } else if constexpr (requires { value.has_value(); }) {
    PopulateMembers(value.emplace(), iteration);
  } else if constexpr (requires { value.emplace_back(); }) {
    PopulateMembers(value.emplace_back(), iteration);
  }
}

/// The name of a YAML file's schema, from its top-level keys.
std::string DetectSchemaName(const Path& file) {
  // Kubernetes manifests, and the built-in scenarios that a policy fills in.
  if (ContainsAny(ReadFile(file), {"apiVersion:", ": $"})) return "none";
  const Yaml yaml = Yaml::Load(file);
  if (yaml["frameworks"]) return "controls";
  if (yaml["phases"]) return "plan";
  if (yaml["rules"]) return "scenario";
  return yaml["checks"] || yaml["extends"] ? "policy" : "retrial";
}

class SchemaTest : public ReportTest {
 protected:
  ToolResult RunValidator(const std::string& schema, const std::vector<std::string>& files) const {
    std::vector<std::string> argv = {"/usr/bin/python3",
                                     GetSourcePath("tests/e2e/reports/validate.py"),
                                     GetSourcePath("schemas/" + schema + ".schema.json")};
    argv.insert(argv.end(), files.begin(), files.end());
    return RunTool(argv);
  }

  void ExpectValid(const std::string& schema, const std::vector<std::string>& files) const {
    ASSERT_FALSE(files.empty()) << schema;
    const ToolResult result = RunValidator(schema, files);
    EXPECT_EQ(result.status, 0) << result.output;
  }

  /// Publishes one of each kind of report, and returns the path of `file` in each.
  std::vector<std::string> PublishEveryReportKind(const std::string& file) const {
    SampleRun().Publish(GetPath("pass"));
    MakeFailingRun().Publish(GetPath("fail"));
    SampleRun{.is_finished = false}.Publish(GetPath("stopped"));
    SampleRun{.duplicates_write = true,
              .untrusted_text = "<&>",
              .waivers = {{"writes-not-duplicated", "*", "known", "ml", "2099-01-01"}}}
        .Publish(GetPath("waived"));
    std::filesystem::create_directory(GetPath("traffic"));
    WriteTrafficSegment(GetPath("traffic/journal.jsonl"), true);
    PublishReports(GetPath("traffic"), EvaluateDirectory(GetPath("traffic"), MakeTrafficRecord(),
                                                         LoadPolicy("default")));
    RerenderReports({.input_directories = {GetPath("pass"), GetPath("fail")},
                     .output_directory = GetPath("fleet")});
    RerenderReports({.input_directories = {GetPath("pass")},
                     .output_directory = GetPath("compared"),
                     .baseline = GetPath("fail")});
    std::vector<std::string> paths;
    for (const Path directory :
         {"pass", "fail", "stopped", "waived", "traffic", "fleet", "compared"}) {
      paths.push_back(directory / file);
    }
    return paths;
  }
};

TEST_F(SchemaTest, ReportJsonMatchesItsSchema) {
  ExpectValid("report", PublishEveryReportKind("report.json"));
  WriteFile(GetPath("invalid.json"),
            ReplaceAll(ReadFile(GetPath("fail/report.json")), R"("pass")", R"("ok")"));
  EXPECT_THAT(RunValidator("report", {"invalid.json"}).output,
              testing::HasSubstr("'ok' is not one of"));
}

TEST_F(SchemaTest, ReportJsonHasTheDocumentedFields) {
  MakeFailingRun().Publish(GetPath("out"));
  const boost::json::value report = boost::json::parse(ReadFile(GetPath("out/report.json")));
  const std::pair<const char*, boost::json::value> expected[] = {
      {"/format", 1},
      {"/verdict", "fail"},
      {"/clock", "virtual"},
      {"/runs", 6},
      {"/jumps", 5},
      {"/wall_time_us", 2'100'000},
      {"/started_at", "2027-01-15T08:00:00Z"},
      {"/checks/0/id", "auth-not-retried"},
      {"/checks/0/verdict", "pass"},
      {"/checks/0/required", true},
      {"/checks/1/verdict", "fail"},
      {"/checks/1/findings/0/trial", "messages.429-long"}};
  for (const auto& [pointer, value] : expected)
    EXPECT_EQ(report.at_pointer(pointer), value) << pointer;
}

TEST_F(SchemaTest, JunitStaysInTheStrictSubsetAndFailsExactlyWhenTheBuildDoes) {
  std::vector<std::string> counts;
  for (const std::string& file : PublishEveryReportKind("junit.xml")) {
    RunToolOrFail(
        {"xmllint", "--noout", "--schema", GetSourcePath("tests/e2e/reports/junit.xsd"), file});
    counts.emplace_back(Trim(RunToolOrFail(
        {"xmllint", "--xpath",
         "concat(/*/@tests, ' ', /*/@failures, ' ', /*/@errors, ' ', sum(//@skipped))", file})));
  }
  EXPECT_THAT(counts, testing::ElementsAre("4 0 0 0", "4 2 0 0", "5 0 1 0", "4 0 0 1", "1 0 0 0",
                                           "8 2 0 0", "4 0 0 0"));
}

// A field or an enumerator that is added to an event must be added to schemas/journal.schema.json.
TEST_F(SchemaTest, EveryEventWithEveryFieldMatchesTheJournalSchema) {
  std::string journal;
  for (size_t iteration = 0; iteration < ListWireNames<Fault>().size(); ++iteration) {
    boost::mp11::mp_for_each<Event>([&](auto event) {
      PopulateMembers(event, iteration);
      AppendEventLine(journal, event);
    });
  }
  WriteFile(GetPath("full.jsonl"), journal);
  MakeFailingRun().Evaluate(GetPath("out"));
  ExpectValid("journal", {"full.jsonl", "out/trials/records.kill-after-commit/journal.jsonl"});
  WriteFile(GetPath("invalid.jsonl"), ReplaceAll(journal, "arrived_at", "came_at"));
  EXPECT_EQ(RunValidator("journal", {"invalid.jsonl"}).status, 1);
}

TEST_F(SchemaTest, EveryShippedYamlFileMatchesItsSchema) {
  std::map<std::string, std::vector<std::string>> files;
  for (const char* directory : {"scenarios", "reports", "examples"}) {
    std::filesystem::recursive_directory_iterator iterator(GetSourcePath(directory));
    for (const auto& entry : iterator) {
      if (entry.path().filename() == "node_modules") iterator.disable_recursion_pending();
      if (entry.path().extension() != ".yaml") continue;
      files[DetectSchemaName(entry.path())].push_back(entry.path());
    }
  }
  SampleRun().Publish(GetPath("out"));
  files["policy"].emplace_back("out/policy.yaml");
  files.erase("none");
  for (const auto& [schema, paths] : files) ExpectValid(schema, paths);
  EXPECT_THAT(files, testing::SizeIs(testing::Ge(3)));
}

struct InvalidYamlCase {
  const char* name;
  const char* schema;
  const char* text;
};
class YamlSchemaTest : public SchemaTest, public testing::WithParamInterface<InvalidYamlCase> {};

TEST_P(YamlSchemaTest, RejectsInvalidInput) {
  WriteFile(GetPath("invalid.yaml"), GetParam().text);
  EXPECT_THAT(RunValidator(GetParam().schema, {"invalid.yaml"}).output,
              testing::HasSubstr("invalid.yaml: $."));
}

constexpr InvalidYamlCase kInvalidYamlCases[] = {
    {"UnknownKey", "scenario", "rules: [{script: [{status: 429, retry_afer: 7s}]}]"},
    {"DurationWithoutUnit", "policy", "backoff: {cap: 64}"},
    {"WaiverWithoutExpiry", "retrial",
     "waivers: [{check: stops-are-loud, route: '*', reason: known, owner: ml}]"},
    {"UnknownFault", "retrial", "scenarios: [{rules: [{script: {fault: rest}}]}]"},
    {"ControlWithoutEvidence", "controls",
     "frameworks: [{name: Ours, controls: [{id: A, title: B}]}]"},
};
INSTANTIATE_TEST_SUITE_P(Documents, YamlSchemaTest, testing::ValuesIn(kInvalidYamlCases),
                         test::kGetCaseName);

}  // namespace
}  // namespace retrial
