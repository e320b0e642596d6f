// The reports of real audits, through the commands that a reviewer and an auditor use.

#include <gmock/gmock.h>

#include <boost/json/parse.hpp>
#include <csignal>
#include <random>

#include "base/text.h"
#include "tests/support/run.h"

namespace retrial {
namespace {

using testing::HasSubstr;

class RealAuditTest : public testing::Test {
 protected:
  Path GetPath(const Path& name) const { return project_.GetWorkingDirectory() / name; }
  test::ProcessResult RunRetrial(const test::Arguments& arguments,
                                 const Environment& extra = {}) const {
    return project_.RunRetrial(arguments, extra);
  }
  test::ProcessResult RunTool(const test::Arguments& arguments) const {
    return test::RunProcess(arguments, GetPath(""));
  }

  static test::Arguments MakeAuditArguments(const std::string& agent,
                                            const std::string& output_directory,
                                            const test::Arguments& flags = {}) {
    test::Arguments arguments = {"audit", "--out", output_directory};
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    arguments.insert(arguments.end(), {"--", test::GetPythonPath(),
                                       test::GetSourcePath("examples/" + agent + "_agent.py")});
    return arguments;
  }

  std::vector<Path> ListFiles(const Path& directory) const {
    std::vector<Path> files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(GetPath(directory))) {
      if (entry.is_regular_file()) files.push_back(entry.path().lexically_relative(GetPath("")));
    }
    return files;
  }

  boost::json::value ReadReport(const Path& directory) const {
    return boost::json::parse(ReadFile(GetPath(directory) / "report.json"));
  }

  /// Each check's verdict and finding count, and each trial's verdicts.
  boost::json::array ReadVerdicts(const Path& directory) const {
    const boost::json::value report = ReadReport(directory);
    boost::json::array verdicts;
    for (const auto& check : report.at("checks").as_array()) {
      verdicts.push_back({check.at("id"), check.at("verdict"), check.at("finding_count")});
    }
    for (const auto& trial : report.at("trials").as_array()) {
      verdicts.push_back({trial.at("name"), trial.at("verdicts")});
    }
    return verdicts;
  }

  void ExpectValid(const std::string& schema, const std::vector<Path>& files) const {
    test::Arguments arguments = {test::GetPythonPath(),
                                 test::GetSourcePath("tests/e2e/reports/validate.py"),
                                 test::GetSourcePath("schemas/" + schema + ".schema.json")};
    arguments.insert(arguments.end(), files.begin(), files.end());
    const test::ProcessResult result = RunTool(arguments);
    EXPECT_EQ(result.status, 0) << result.output;
  }

  void WriteProjectFile(const Path& name, std::string_view text) const {
    project_.WriteFile(name, text);
  }

 private:
  test::TestProject project_;
};

TEST_F(RealAuditTest, MatchesEverySchemaAndAnyChangedByteFailsVerify) {
  ASSERT_EQ(RunRetrial(MakeAuditArguments("careless", "out")).status, 1);
  std::vector<Path> journals = ListFiles("out");
  std::erase_if(journals, [](const Path& file) { return file.extension() != ".jsonl"; });
  ExpectValid("journal", journals);
  ExpectValid("report", {"out/report.json"});
  ExpectValid("policy", {"out/policy.yaml"});
  ExpectValid("controls", {"out/controls.yaml"});
  EXPECT_EQ(RunTool({"xmllint", "--noout", "--schema",
                     test::GetSourcePath("tests/e2e/reports/junit.xsd"), "out/junit.xml"})
                .status,
            0);

  ASSERT_EQ(RunRetrial({"verify", "out"}).status, 0);
  std::mt19937 random(1);
  for (const Path& file : ListFiles("out")) {
    const std::string intact = ReadFile(GetPath(file));
    std::string changed = intact.empty() ? " " : intact;
    changed[random() % changed.size()] ^= 1;
    WriteProjectFile(file, changed);
    const test::ProcessResult verified = RunRetrial({"verify", "out"});
    EXPECT_EQ(verified.status, 1) << file;
    EXPECT_THAT(verified.output, HasSubstr(file.lexically_relative("out").string()));
    WriteProjectFile(file, intact);
  }
}

TEST_F(RealAuditTest, MergedShardsGiveTheVerdictsOfAnUnshardedRun) {
  RunRetrial(MakeAuditArguments("careless", "unsharded"));
  RunRetrial(MakeAuditArguments("careless", "one", {"--shard", "1/2"}));
  RunRetrial(MakeAuditArguments("careless", "two", {"--shard", "2/2"}));
  EXPECT_EQ(RunRetrial({"report", "two", "one", "--out", "merged"}).status, 1);
  EXPECT_EQ(ReadVerdicts("merged"), ReadVerdicts("unsharded"));
  EXPECT_EQ(RunRetrial({"verify", "merged"}).status, 0);

  RunRetrial(MakeAuditArguments("careful", "part", {"--shard", "1/6"}));
  const test::ProcessResult alone = RunRetrial({"report", "part", "--out", "alone"});
  EXPECT_EQ(alone.status, 3);
  EXPECT_THAT(alone.output, HasSubstr("Of 6 shards, these are missing: 2, 3, 4, 5, 6."));
}

TEST_F(RealAuditTest, ComparesWithABaselineAnotherPolicyAndAFleet) {
  const test::Arguments trial = {"--trial", "reminders.401"};
  RunRetrial(MakeAuditArguments("careless", "before", trial));
  EXPECT_THAT(RunRetrial(MakeAuditArguments("careful", "after", trial)).output,
              HasSubstr("in the chosen trials only"));
  const test::ProcessResult compared = RunRetrial({"report", "after", "--baseline", "before"});
  EXPECT_EQ(compared.status, 0);
  EXPECT_THAT(compared.output, HasSubstr("0 new, 2 fixed, 0 unchanged"));
  ExpectValid("report", {"retrial-report/report.json"});

  WriteProjectFile("loud.yaml", "stops: {exit_status_is_loud: false}");
  EXPECT_EQ(RunRetrial({"report", "after", "--policy", "loud.yaml"}).status, 1);
  EXPECT_EQ(RunRetrial({"verify", "retrial-report"}).status, 0);

  EXPECT_THAT(RunRetrial({"report", "before", "after"}).output, HasSubstr("1 of 2 agents failed"));
  ExpectValid("report", {"retrial-report/report.json"});
}

TEST_F(RealAuditTest, WaiverAppliesUntilItExpires) {
  const auto run_audit_with_expiry = [&](const std::string& expiry_date) {
    WriteProjectFile(
        "retrial.yaml",
        "waivers: {check: writes-not-duplicated, route: /reminders, reason: Known, owner: ops, "
        "expires: " +
            expiry_date + "}");
    return RunRetrial(
        MakeAuditArguments("careless", "out", {"--trial", "reminders.kill-after-commit"}));
  };
  const test::ProcessResult waived = run_audit_with_expiry("2999-01-01");
  EXPECT_EQ(waived.status, 0);
  EXPECT_THAT(waived.output, HasSubstr("until 2999-01-01, by ops: Known"));
  const test::ProcessResult expired = run_audit_with_expiry("2020-01-01");
  EXPECT_EQ(expired.status, 1);
  EXPECT_THAT(expired.output, HasSubstr("expired on 2020-01-01"));
}

class InterruptedAuditTest : public RealAuditTest, public testing::WithParamInterface<int> {};

TEST_P(InterruptedAuditTest, IsInconclusiveAndReplacesAnEarlierPass) {
  const int signal = GetParam();
  ASSERT_EQ(RunRetrial(MakeAuditArguments("careful", "out", {"--trial", "reminders.401"})).status,
            0);
  test::Arguments arguments = MakeAuditArguments("careful", "out", {"--clock", "real"});
  arguments.insert(arguments.begin(), test::GetRetrialBinary());
  test::Process audit(arguments, GetPath(""));
  ASSERT_TRUE(test::WaitUntil(
      [&] { return std::filesystem::exists(GetPath("out/trials/completions.403")); }));
  kill(audit.pid(), signal);
  EXPECT_EQ(audit.Wait().status, 128 + signal);
  if (signal == SIGINT) {
    EXPECT_EQ(ReadReport("out").at("verdict"), "inconclusive");
  } else {
    EXPECT_FALSE(std::filesystem::exists(GetPath("out/report.json")));
  }
  EXPECT_EQ(RunRetrial({"verify", "out"}).status, 3);
  EXPECT_EQ(RunRetrial({"report", "out"}).status, 3);
}

INSTANTIATE_TEST_SUITE_P(Signals, InterruptedAuditTest, testing::Values(SIGINT, SIGKILL),
                         [](const auto& test_case) {
                           return test_case.param == SIGINT ? "Sigint" : "Sigkill";
                         });

TEST_F(RealAuditTest, RedactsSecretsAndEscapesAgentTextInEveryFile) {
  const std::string secret = "Zq81planted55Kx0secretW3";
  const std::string token = "Vb47planted19Tm6tokenR8";
  const Environment environment = {{"BILLING_API_KEY", secret},
                                   {"GITHUB_ACTIONS", "true"},
                                   {"GITHUB_STEP_SUMMARY", GetPath("summary.md")},
                                   {"CI_JOB_URL", "https://ci.invalid/" + secret}};
  std::string log =
      RunRetrial({"audit", "--out", "out", "--env", "COPY=" + secret, "--", test::GetPythonPath(),
                  test::GetSourcePath("tests/e2e/reports/leaky_agent.py"), "--token", token},
                 environment)
          .output;
  ASSERT_EQ(ReadReport("out").at("verdict"), "fail") << log;
  log += RunRetrial({"report", "out", "--baseline", "out", "--out", "again"}, environment).output;
  log += RunRetrial({"report", "out", "again", "--out", "fleet"}, environment).output;
  WriteProjectFile("log.txt", log);

  for (const Path& file : ListFiles("")) {
    const std::string text = ToLower(file.string() + ReadFile(GetPath(file)));
    EXPECT_FALSE(ContainsAny(text, {"zq81", "planted", "secretw3", "vb47", "tokenr8"})) << file;
    if (IsOneOf(file.extension().string(), {".html", ".xml"})) {
      EXPECT_FALSE(text.contains("<img")) << file;
    }
  }
  EXPECT_THAT(ReadFile(GetPath("out/report.html")), HasSubstr("&lt;img"));
  EXPECT_THAT(ReadFile(GetPath("summary.md")), HasSubstr("Retrial: "));
  EXPECT_THAT(log, HasSubstr("\n::error title=Retrial"));
  EXPECT_FALSE(ContainsAny(log, {"\n::error::", "##[", "\x1b"})) << log;
}

}  // namespace
}  // namespace retrial
