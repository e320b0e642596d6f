#include <gmock/gmock.h>

#include "base/text.h"
#include "reports/controls.h"
#include "scenarios/job.h"
#include "scenarios/plan.h"
#include "scenarios/policy.h"
#include "tests/e2e/docs/doc_page.h"
#include "tests/support/run.h"

namespace retrial {
namespace {

/// Succeeds if any YAML reader accepts `block`. A failure lists the error of each reader.
testing::AssertionResult IsLoadable(const CodeBlock& block) {
  const std::function<void(const Yaml&)> readers[] = {
      [](const Yaml& yaml) { ReadJob(yaml, ""); },
      [](const Yaml& yaml) { ReadPlan(yaml, ""); },
      ReadScenario,
      ReadPolicy,
      ReadControls,
      [](const Yaml& yaml) { std::ranges::for_each(yaml.GetItems(), ReadRule); },
      [](const Yaml& yaml) { std::ranges::for_each(yaml.GetItems(), ReadStep); }};
  std::string errors;
  for (const auto& read : readers) {
    try {
      read(Yaml::Parse(block.text, "block"));
      return testing::AssertionSuccess();
    } catch (const ConfigError& error) {
      // An example may refer to a file that the user provides.
      if (std::string_view(error.what()).contains("cannot read this file"))
        return testing::AssertionSuccess();
      errors += error.FormatDiagnostic();
    }
  }
  return testing::AssertionFailure() << errors;
}

TEST(Docs, EveryYamlBlockLoads) {
  int block_count = 0;
  for (const DocPage& page : ReadAllDocPages()) {
    for (const CodeBlock& block : page.blocks) {
      const bool is_github_step = block.text.starts_with("- uses:");
      if (block.language != "yaml" || is_github_step) continue;
      EXPECT_TRUE(IsLoadable(block)) << block.location;
      ++block_count;
    }
  }
  EXPECT_GT(block_count, 5);
  EXPECT_FALSE(IsLoadable({.text = "rules: [{script: [{staus: 503}]}]"}));
}

/// Runs the shell blocks under `heading` verbatim, with an agent.py that passes the audit.
test::ProcessResult RunSection(const test::TestProject& project, const Path& page,
                               const std::string& heading) {
  std::string script;
  for (const CodeBlock& block : ReadDocPage(test::GetSourcePath(page)).blocks) {
    if (block.language == "sh" && block.heading == heading) script += block.text;
  }
  project.WriteFile("agent.py", ReadFile(test::GetSourcePath("examples/careful_agent.py")));
  const std::string path = test::GetRetrialBinary().parent_path().string() + ":" +
                           Path(test::GetPythonPath()).parent_path().string() + ":" +
                           std::getenv("PATH");
  return test::RunProcess({"bash", "-ec", script}, project.GetWorkingDirectory(), {{"PATH", path}});
}

TEST(Docs, ShardingSigningAndQueryingWorkAsWritten) {
  const test::TestProject project;
  const test::ProcessResult sharded = RunSection(project, "docs/ci.md", "Shards");
  ASSERT_EQ(sharded.status, 0) << sharded.output;
  EXPECT_THAT(sharded.output, testing::HasSubstr("4 of 4 passed · "));

  test::RunProcess({"ssh-keygen", "-t", "ed25519", "-N", "", "-f", "ci_key"},
                   project.GetWorkingDirectory());
  const test::ProcessResult signing = RunSection(project, "docs/compliance.md", "Signing");
  EXPECT_THAT(signing.output, testing::HasSubstr(R"(Good "retrial" signature for ci)"));
  EXPECT_THAT(signing.output, testing::HasSubstr("The evidence is verified."));

  RemoveTree(project.GetWorkingDirectory() / "retrial-out");
  project.RunRetrial({"audit", "--trial", "reminders.401", "--", test::GetPythonPath(),
                      test::GetSourcePath("examples/careless_agent.py")});
  EXPECT_THAT(RunSection(project, "docs/reports.md", "report.json").output,
              testing::StartsWith("retrial audit --trial reminders.401 -- "));
}

}  // namespace
}  // namespace retrial
