// Every link, command, flag and path in the manual must exist.

#include <gmock/gmock.h>
#include <re2/re2.h>

#include <set>

#include "base/text.h"
#include "tests/e2e/docs/doc_page.h"
#include "tests/support/run.h"

namespace retrial {
namespace {

/// Follows GitHub's algorithm.
std::string MakeAnchor(const std::string& heading) {
  std::string anchor = ToLower(heading);
  RE2::GlobalReplace(&anchor, "[^a-z0-9_ -]", "");
  return ReplaceAll(anchor, " ", "-");
}

/// Returns each line of the shell and text blocks, and each inline code span.
std::vector<std::string> ListCodeFragments(const DocPage& page) {
  std::vector<std::string> code = FindAllMatches(ReplaceAll(page.prose, "\n", " "), "`([^`]+)`");
  for (const CodeBlock& block : page.blocks) {
    if (!IsOneOf(block.language, {"sh", "text", "console"})) continue;
    const std::string text = ReplaceAll(block.text, "\\\n", " ");
    for (const std::string_view line : Split(text, '\n')) code.emplace_back(line);
  }
  return code;
}

TEST(Docs, EveryLinkTargetExists) {
  for (const DocPage& page : ReadAllDocPages()) {
    for (const std::string& link : FindAllMatches(page.prose, R"(\]\(([^):]+)\))")) {
      SCOPED_TRACE(page.path.string() + " links to " + link);
      const size_t hash_index = link.find('#');
      const Path target =
          hash_index == 0 ? page.path : page.path.parent_path() / link.substr(0, hash_index);
      EXPECT_TRUE(std::filesystem::exists(target));
      if (hash_index == std::string::npos || !std::filesystem::exists(target)) continue;
      std::vector<std::string> anchors = ReadDocPage(target).headings;
      std::ranges::transform(anchors, anchors.begin(), MakeAnchor);
      EXPECT_THAT(anchors, testing::Contains(link.substr(hash_index + 1)));
    }
  }
}

TEST(Docs, EveryCommandAndFlagExists) {
  const test::TestProject project;
  std::map<std::string, std::vector<std::string>> flags_by_command;
  const std::string commands = project.RunRetrial({"--help"}).output;
  for (const std::string& command : FindAllMatches(commands, R"(\n  ([a-z]+) )")) {
    flags_by_command[command] =
        FindAllMatches(project.RunRetrial({command, "--help"}).output, "(--[a-z-]+)");
  }
  int command_count = 0;
  for (const DocPage& page : ReadAllDocPages()) {
    for (const std::string& code : ListCodeFragments(page)) {
      SCOPED_TRACE(page.path.string() + ": " + code);
      std::string command;
      std::string rest;
      if (!RE2::FullMatch(code, R"(\s*(?:\$ |Replay +|[A-Z_]+=\S+ |build/)*retrial ([a-z]+)(.*))",
                          &command, &rest)) {
        continue;
      }
      ++command_count;
      EXPECT_TRUE(flags_by_command.contains(command));
      RE2::Replace(&rest, "( -- | # | [|&]).*", "");
      for (const std::string& flag : FindAllMatches(rest, "[ [](--[a-z-]+)")) {
        EXPECT_THAT(flags_by_command[command], testing::Contains(flag));
      }
    }
  }
  EXPECT_GT(command_count, 10);
}

TEST(Docs, EveryScriptAndExampleExists) {
  for (const DocPage& page : ReadAllDocPages()) {
    for (const std::string& code : ListCodeFragments(page)) {
      for (const std::string& path : FindAllMatches(
               code, R"((?:^| )((?:scripts|bench|examples|packaging)/[a-z_./-]+)(?: |$))")) {
        EXPECT_TRUE(std::filesystem::exists(test::GetSourcePath(path)))
            << page.path << ": " << path;
      }
    }
  }
}

}  // namespace
}  // namespace retrial
