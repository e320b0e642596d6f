#include "reports/evidence/provenance.h"

#include "journal/codec.h"
#include "tests/unit/reports/support/report_test.h"

namespace retrial {
namespace {

using testing::HasSubstr;
using testing::Not;

using ProvenanceTest = ReportTest;

TEST_F(ProvenanceTest, RecordsCommitFilesAndCiRunWithoutSecrets) {
  WriteFile(GetPath("agent.py"), "abc");
  WriteFile(GetPath("password.txt"), "guessable");
  RunToolOrFail(
      {"sh", "-c",
       "git init -qb main && git add agent.py && git -c user.name=ci -c user.email=ci@a.invalid "
       "commit -qm one && git remote add origin https://ci:planted-in-remote@a.invalid/r"});
  Environment environment = {
      {"PATH", GetInheritedEnvironment()["PATH"]},
      {"CI_JOB_TOKEN", "planted-in-variable"},
      {"CI_JOB_URL", "https://ci:planted-in-url@ci.invalid/7?x=planted-in-variable"},
      {"GITLAB_USER_LOGIN", "release-bot"}};
  const Path original_directory = std::filesystem::current_path();
  std::filesystem::current_path(GetPath(""));
  const AuditRecord record = {.command = {"python3", "agent.py", "password.txt"}};
  const Provenance clean = CollectProvenance(record, environment);
  WriteFile("agent.py", "changed");
  const Provenance changed = CollectProvenance(record, environment);
  std::filesystem::current_path(original_directory);

  EXPECT_EQ(clean.git_commit + "\n", RunToolOrFail({"git", "rev-parse", "HEAD"}));
  EXPECT_EQ(clean.git_branch, "main");
  EXPECT_EQ(clean.user, "release-bot");
  EXPECT_EQ(clean.files,
            (KeyValueList{
                {"agent.py", "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"}}));
  EXPECT_FALSE(clean.is_git_modified);
  EXPECT_TRUE(changed.is_git_modified);
  EXPECT_THAT(clean.ci_run, HasSubstr("ci.invalid/7"));
  EXPECT_THAT(ToJson(clean), Not(HasSubstr("planted")));
}

}  // namespace
}  // namespace retrial
