#include <gmock/gmock.h>

#include <boost/json/parse.hpp>

#include "base/text.h"
#include "tests/support/run.h"

namespace retrial {
namespace {

using testing::HasSubstr;

class Installed : public testing::Test {
 protected:
  Path GetTemporaryPath(const Path& name) const { return temporary_directory_.path() / name; }

  std::string RunAndExpectSuccess(const test::Arguments& argv) const {
    const test::ProcessResult result = test::RunProcess(argv, GetTemporaryPath(""));
    EXPECT_EQ(result.status, 0) << result.output;
    return result.output;
  }

 private:
  TemporaryDirectory temporary_directory_;
};

TEST_F(Installed, RunsDemoWithVirtualTimeIsolationAndHtmlReport) {
  RunAndExpectSuccess(
      {"cmake", "--install", RETRIAL_BUILD_DIR, "--prefix", GetTemporaryPath("prefix")});
  for (const char* file :
       {"man/man1/retrial.1", "bash-completion/completions/retrial.bash",
        "zsh/vendor-completions/_retrial", "fish/vendor_completions.d/retrial.fish",
        "retrial/schemas/report.schema.json", "doc/retrial/install.md"}) {
    EXPECT_GT(std::filesystem::file_size(GetTemporaryPath("prefix/share") / file), 0) << file;
  }
  // The binary must not depend on any other installed file.
  std::filesystem::rename(GetTemporaryPath("prefix/bin/retrial"), GetTemporaryPath("retrial"));
  RemoveTree(GetTemporaryPath("prefix"));
  const std::string path =
      Path(test::GetPythonPath()).parent_path().string() + ":" + std::getenv("PATH");
  EXPECT_THAT(RunAndExpectSuccess({"env", "PATH=" + path, GetTemporaryPath("retrial"), "demo"}),
              HasSubstr("Now try yours"));

  for (const auto& [agent, expected_verdict] :
       {std::pair("careless", "fail"), {"careful", "pass"}}) {
    const Path output_directory = GetTemporaryPath("retrial-demo") / agent;
    const boost::json::value report =
        boost::json::parse(ReadFile(output_directory / "report.json"));
    EXPECT_EQ(report.at("verdict"), expected_verdict);
    EXPECT_EQ(report.at("clock"), "virtual");
    EXPECT_THAT(std::string(report.at("seal").as_string()),
                testing::AnyOf("namespaces", "seccomp"));
    EXPECT_THAT(ReadFile(output_directory / "report.html"), HasSubstr("Evidence for an auditor"));
  }
}

#if RETRIAL_STATIC
TEST_F(Installed, PackagesNeedOnlyGlibc) {
  RunAndExpectSuccess({"cpack", "--config", Path(RETRIAL_BUILD_DIR) / "CPackConfig.cmake", "-B",
                       GetTemporaryPath("")});
  RunAndExpectSuccess({"sh", "-c", "tar -xf retrial-*.tar.gz --strip-components=1"});
  EXPECT_THAT(RunAndExpectSuccess({GetTemporaryPath("bin/retrial"), "--version"}),
              testing::StartsWith("retrial "));
  const std::string needed_libraries =
      RunAndExpectSuccess({"sh", "-c", "objdump -p bin/retrial | grep NEEDED"});
  EXPECT_THAT(
      needed_libraries,
      testing::MatchesRegex("( *NEEDED +(libc|libm|libresolv|ld-linux.*)\\.so\\.[0-9]\n)+"));
  EXPECT_THAT(RunAndExpectSuccess({"sh", "-c", "dpkg-deb --field retrial_*.deb Depends"}),
              testing::MatchesRegex("libc6 \\(>= [0-9.]+\\)\n"));
  EXPECT_THAT(RunAndExpectSuccess({"sh", "-c", "dpkg-deb --contents retrial_*.deb"}),
              HasSubstr("./usr/bin/retrial\n"));
}
#endif

TEST_F(Installed, IncludeCheckRejectsDependencyOrderViolation) {
  std::filesystem::create_directory(GetTemporaryPath("checks"));
  WriteFile(GetTemporaryPath("checks/evaluator.h"), "#include \"base/text.h\"\n");
  const test::Arguments check_command = {
      "cmake", "-DDIRECTORY=" + GetTemporaryPath("checks").string(), "-DALLOWED=checks,base", "-P",
      test::GetSourcePath("cmake/check_includes.cmake")};
  RunAndExpectSuccess(check_command);
  WriteFile(GetTemporaryPath("checks/evaluator.h"), "#include \"reports/formats/terminal.h\"\n");
  const test::ProcessResult result = test::RunProcess(check_command);
  EXPECT_NE(result.status, 0);
  EXPECT_THAT(result.output, HasSubstr("reports/formats/terminal.h"));
}

}  // namespace
}  // namespace retrial
