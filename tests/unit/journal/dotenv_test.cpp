#include "journal/redaction/dotenv.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include "tests/support/case_name.h"

namespace retrial {
namespace {

using namespace std::string_literals;

struct DotenvCase {
  const char* name;
  std::string content;
  std::string expected_value;
};

using DotenvValueTest = testing::TestWithParam<DotenvCase>;

TEST_P(DotenvValueTest, IncludesTheValueThatALoaderWouldUse) {
  std::vector<std::string> values;
  for (const DotenvEntry& entry : ParseDotenv(GetParam().content)) {
    if (entry.name == "K") values.append_range(entry.values);
  }
  EXPECT_THAT(values, testing::Contains(GetParam().expected_value));
}

const DotenvCase kDotenvCases[] = {
    {"Plain", "K=plain", "plain"},
    {"ByteOrderMark", "\xEF\xBB\xBFK=bom\r\nB=2\r\n", "bom"},
    {"Utf16", "\xFF\xFEK\0=\0\xE9\0\r\0\n\0"s, "\xC3\xA9"},
    {"Export", "# it's a comment\n\n  export K = spaced  \n", "spaced"},
    {"TrailingComment", "K=value # comment", "value"},
    {"HashInValue", "K=a#b", "a#b"},
    {"HashAsComment", "K=a#b", "a"},
    {"HashInQuotes", "K='a # b' # comment", "a # b"},
    {"DoubleQuotes", "K=\"quoted\"", "quoted"},
    {"BackslashEscapes", R"(K="a\"b\nc")", "a\"b\nc"},
    {"ShellConcatenation", R"(K='a'\''b')", "a'b"},
    {"Backticks", "K=`a b`", "a b"},
    {"Multiline", "K=\"line 1\r\nline 2\"\r\n", "line 1\nline 2"},
    {"AfterUnterminatedQuote", "A=\"unterminated\nK=\"value\"\n", "value"},
    {"Interpolation", "A=inner\nK=${A}-${B:-default}", "inner-default"},
    {"YamlSyntax", "K: yaml", "yaml"},
};
INSTANTIATE_TEST_SUITE_P(Syntaxes, DotenvValueTest, testing::ValuesIn(kDotenvCases),
                         test::kGetCaseName);

TEST(Dotenv, FindsVariantsAndNamedFilesButNotTemplates) {
  const TemporaryDirectory root;
  const Path directory = root.path() / "project";
  std::filesystem::create_directories(directory / "config");
  std::filesystem::create_directories(directory / "a/b");
  const std::vector<std::string> loaded_names = {
      ".env",     ".env.local", ".env.production", "prod.env", ".envrc", "config/.env",
      "a/b/.env", "vars",       "other",           "../.env"};
  for (const std::string& name : loaded_names) WriteFile(directory / name, "");
  for (const char* name : {".env.example", "sample.env", "a/b/job.sh"}) {
    WriteFile(directory / name, "");
  }
  ASSERT_EQ(mkfifo((directory / "fifo.env").c_str(), 0600), 0);

  const std::vector<std::string> command = {"run", "--env-file=vars", "sh -c '' --env-file other",
                                            "a/b/job.sh"};
  std::vector<std::string> found_names;
  for (const Path& file : FindDotenvFiles(directory, command, {})) {
    const std::string name = file.lexically_relative(directory);
    if (!name.starts_with("../..")) found_names.push_back(name);
  }
  EXPECT_THAT(found_names, testing::UnorderedElementsAreArray(loaded_names));
}

}  // namespace
}  // namespace retrial
