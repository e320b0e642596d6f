#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "scenarios/job.h"
#include "tests/support/run.h"

namespace retrial::test {
namespace {

using testing::HasSubstr;

constexpr const char* kTwoCalls = R"(import os, urllib.request as http
http.urlopen(os.environ["API"] + "/orders?state=new").read()
http.urlopen("https://api.example.test/orders/7/notes", b"{}").read()
)";

TEST(Init, WritesConfigThatAuditAccepts) {
  const TestProject project;
  project.WriteFile("a job.py", kTwoCalls);
  const ProcessResult result =
      project.RunRetrial({"init", "--env", "API={url}", "--env", "API_TOKEN=hunter22", "--",
                          GetPythonPath(), "a job.py"});
  ASSERT_EQ(result.status, 0) << result.output;
  const std::string text = ReadFile(project.GetWorkingDirectory() / "retrial.yaml");
  EXPECT_THAT(text, HasSubstr("\n  - GET /orders  # read, 1 call, generic API\n"));
  EXPECT_THAT(text, HasSubstr("\n  - POST api.example.test/orders/*/notes  # write"));
  EXPECT_THAT(text, testing::Not(HasSubstr("hunter22")));
  EXPECT_EQ(project.RunAudit({"--check", "auth-not-retried"}).status, 0);

  const ProcessResult second_result = project.RunRetrial({"init", "--", "true"});
  EXPECT_EQ(second_result.status, 2);
  EXPECT_EQ(ReadFile(project.GetWorkingDirectory() / "retrial.yaml"), text);
}

TEST(Init, SuggestionsAreValidWhenUncommented) {
  const TestProject project;
  project.WriteFile("job.py", kTwoCalls);
  project.RunRetrial({"init", "--env", "API={url}", "--", GetPythonPath(), "job.py"});
  std::istringstream lines(ReadFile(project.GetWorkingDirectory() / "retrial.yaml"));
  std::string text;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("command:")) continue;
    const bool is_setting = testing::Value(line, testing::ContainsRegex("^# ( |[a-z_]+:)"));
    text += line.substr(is_setting ? 2 : 0) + '\n';
  }
  const Job job = ReadJob(Yaml::Parse(text, "retrial.yaml"), "");
  EXPECT_EQ(job.api_settings.routes.size(), 2);
  EXPECT_EQ(job.api_settings.seeds.size(), 1);
  EXPECT_TRUE(job.service);
}

TEST(Init, PrintsRemedyWhenJobFails) {
  const TestProject project;
  const ProcessResult result = project.RunRetrial(
      {"init", "--", GetPythonPath(), GetSourcePath("tests/e2e/recordings/shop_client.py"), "{url}",
       "--lookup"});
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(ReadFile(project.GetWorkingDirectory() / "retrial.yaml"), HasSubstr("POST /login"));
  EXPECT_THAT(result.output, HasSubstr("POST /login, got a generic reply"));
  EXPECT_THAT(result.output,
              HasSubstr("pass --openapi FILE or --har FILE, or use 'retrial record'"));
}

}  // namespace
}  // namespace retrial::test
