#include <gmock/gmock.h>

#include "base/text.h"
#include "tests/support/run.h"

namespace retrial {
namespace {

/// Each script prints its shell's completions for the command line in $1, one per line.
constexpr const char* kBashDriver = R"(source ./script; read -ra COMP_WORDS <<<"$1"
[[ $1 != *' ' ]] || COMP_WORDS+=('')
COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _retrial; printf '%s\n' "${COMPREPLY[@]}")";
constexpr const char* kFishDriver = R"(source ./script; complete -C $argv[1] | cut -f1)";
/// Zsh completes only on a terminal, so this writes to a pty and prints the completed argument.
constexpr const char* kZshDriver = R"(zmodload zsh/zpty; zpty inner zsh -fi
zpty -w inner 'autoload compinit; compinit -uD; _retrial() { source ./script }
compdef _retrial retrial; retrial() { print -l -- $@[-1] > completed; exit }; print RE""ADY'
zpty -r inner seen '*READY*'; zpty -w inner "$1"$'\t'; zpty -r inner >/dev/null; cat completed)";

struct ShellCase {
  const char* name;
  test::Arguments argv;  ///< The command line to complete is appended.
};

struct CompletionCase {
  const char* name;
  const char* command_line;
  const char* expected_word;
};

using Completion = testing::TestWithParam<std::tuple<ShellCase, CompletionCase>>;

TEST_P(Completion, CompletesLastWord) {
  const auto& [shell, completion] = GetParam();
  const test::TestProject project;
  project.WriteFile("evidence/audit.json", "");
  project.WriteFile("policy.yaml", "");
  project.WriteFile("script", project.RunRetrial({"completion", shell.argv.front()}).output);
  test::Arguments argv = shell.argv;
  argv.emplace_back(completion.command_line);
  const test::ProcessResult result = test::RunProcess(argv, project.GetWorkingDirectory(),
                                                      {{"HOME", project.GetOutputDirectory()}});
  EXPECT_EQ(ReplaceAll(result.output, "/", ""), std::string(completion.expected_word) + "\n");
}

const ShellCase kShellCases[] = {{"Bash", {"bash", "-c", kBashDriver, "bash"}},
                                 {"Zsh", {"zsh", "-fc", kZshDriver, "zsh"}},
                                 {"Fish", {"fish", "--no-config", "-c", kFishDriver}}};
const CompletionCase kCompletionCases[] = {
    {"Subcommand", "retrial veri", "verify"},
    {"Flag", "retrial audit --all-c", "--all-checks"},
    {"Choice", "retrial audit --clock r", "real"},
    {"DirectoryOption", "retrial report --baseline ev", "evidence"},
    {"DirectoryArgument", "retrial verify ev", "evidence"},
    {"FileOption", "retrial audit --policy pol", "policy.yaml"},
    {"AgentArgument", "retrial audit -- cat pol", "policy.yaml"}};
INSTANTIATE_TEST_SUITE_P(Shells, Completion,
                         testing::Combine(testing::ValuesIn(kShellCases),
                                          testing::ValuesIn(kCompletionCases)),
                         [](const auto& param_info) {
                           return std::string(std::get<0>(param_info.param).name) +
                                  std::get<1>(param_info.param).name;
                         });

TEST(Manual, RendersWithoutWarningsAndHasEveryFlagOfTheHelp) {
  const test::TestProject project;
  project.WriteFile("retrial.1", project.RunRetrial({"manual"}).output);
  EXPECT_EQ(
      test::RunProcess({"groff", "-man", "-ww", "-z", "retrial.1"}, project.GetWorkingDirectory())
          .output,
      "");
  const std::string page = test::RunProcess({"groff", "-man", "-Tascii", "-P-cbu", "retrial.1"},
                                            project.GetWorkingDirectory())
                               .output;
  for (const char* command : {"audit", "report", "verify"}) {
    const std::string help = ReplaceAll(project.RunRetrial({command, "--help"}).output, "\n", " ");
    for (const std::string_view word : Split(help, ' ')) {
      if (word.starts_with("--")) {
        EXPECT_THAT(page, testing::HasSubstr(std::string(word)));
      }
    }
  }
}

}  // namespace
}  // namespace retrial
