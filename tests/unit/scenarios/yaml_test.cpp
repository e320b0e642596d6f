#include <boost/json/parse.hpp>

#include "base/text.h"
#include "tests/unit/scenarios/diagnostics.h"

namespace retrial {
namespace {

std::string EncodeUtf16(std::u16string_view text) {
  return {reinterpret_cast<const char*>(text.data()), text.size() * 2};
}

struct YamlEncodingCase {
  const char* name;
  std::string text;
};

using YamlEncodingTest = testing::TestWithParam<YamlEncodingCase>;

TEST_P(YamlEncodingTest, LoadsTheSameDocument) {
  const TemporaryDirectory directory;
  WriteFile(directory.path() / "a.yaml", GetParam().text);
  EXPECT_EQ(Yaml::Load(directory.path() / "a.yaml").ToJsonValue(),
            boost::json::parse(R"({"owner":"Zoë","note":"one\ntwo\n","list":[{"n":1}]})"));
}

const std::string kPlainYaml = "# Ours\nowner: Zoë\nnote: |\n  one\n  two\nlist:\n  - {n: 1}\n";
const YamlEncodingCase kYamlEncodingCases[] = {
    {"Plain", kPlainYaml},
    {"ByteOrderMark", "\xEF\xBB\xBF" + kPlainYaml},
    {"CrLf", ReplaceAll(kPlainYaml, "\n", "\r\n")},
    {"Cr", ReplaceAll(kPlainYaml, "\n", "\r")},
    {"DocumentMarkers", "---\n" + kPlainYaml + "...\n---\n"},
    {"NoFinalNewline", kPlainYaml.substr(0, kPlainYaml.size() - 1)},
    {"Utf16", EncodeUtf16(u"\ufeffowner: Zoë\r\nnote: \"one\\ntwo\\n\"\r\nlist: [{n: 1}]\r\n")},
    {"Json", R"({"owner": "Zo\u00eb", "note": "one\ntwo\n", "list": [{"n": 1}]})"},
    {"MergeKeys",
     "<<: [&a {owner: Zoë, note: old}, *a]\nnote: \"one\\ntwo\\n\"\nlist: [{<<: {n: 1}}]"},
};
INSTANTIATE_TEST_SUITE_P(Encodings, YamlEncodingTest, testing::ValuesIn(kYamlEncodingCases),
                         test::kGetCaseName);

TEST(Yaml, AcceptsAlternativeScalarSpellings) {
  const auto parse_value = [](const std::string& text) {
    return Yaml::Parse("v: " + text, "")["v"];
  };
  for (const char* text : {"429", "'429'", "\"429\"", "+429", "429.0", "!!int 429", "429 # x"}) {
    EXPECT_EQ(parse_value(text).GetInteger(0, 999), 429) << text;
  }
  for (const char* text : {"90s", "90 s", "'90s'", "1m30s", "1m 30s", "1.5 minutes", "90000MS"}) {
    EXPECT_EQ(parse_value(text).GetDuration(), 90s) << text;
  }
  for (const char* text : {"true", "TRUE", "'true'", "yes", "On"}) {
    EXPECT_TRUE(parse_value(text).GetBool());
  }
  for (const char* text : {"0.25", ".25", "25%", "25 %"}) {
    EXPECT_EQ(parse_value(text).GetFraction(), 0.25);
  }
  EXPECT_EQ(parse_value("Half_Body").GetEnum<Fault>(), Fault::kHalfBody);
  EXPECT_EQ(parse_value("one").GetTextList(), std::vector<std::string>{"one"});
  EXPECT_EQ(parse_value("[007, '1', 1, no, true, ~]").ToJsonValue(),
            boost::json::parse(R"(["007", "1", 1, "no", true, null])"));
}

using InvalidYamlTest = InvalidInputTest;

TEST_P(InvalidYamlTest, ReportsDiagnostic) {
  ExpectDiagnostic([](const Yaml&) {}, GetParam());
}

constexpr const char* kNoBreakSpaceHint = "replace the no-break spaces with ordinary ones";
const InvalidInputCase kInvalidYamlCases[] = {
    {"DuplicateKey", "a: 1\na: 2", "2:1", "the key 'a' appears twice", "keep one"},
    {"SecondDocument", "a: 1\n---\nb: 2", "3:1", "the file contains more than one YAML document",
     "remove the '---' line, or put each document in a separate file"},
    {"RecursiveAlias", "a: &a [*a]", "1:8", "this alias refers to a value that contains it",
     "put the anchor on a separate value"},
    {"MergedScalar", "a: {<<: base}", "1:9", "'<<' merges maps only", "write '<<: *name'"},
    {"MapAsKey", "a: {{url}}", "1:5", "a key must be plain text",
     "put quotes around text that has braces"},
    {"CustomTag", "a: !include b.yaml", "1:4", "unknown tag '!include'",
     "write the value itself, and put quotes around text that starts with !"},
    {"CurlyQuotes", "a: “/orders”", "1:4", "this text is in curly quotes",
     "use straight ones: \" or '"},
    {"NoBreakSpaceAfterColon", "a:\u00a01", "1:1", "a no-break space is not a space in YAML",
     kNoBreakSpaceHint},
    {"NoBreakSpaceIndentation", "a:\n\u00a0\u00a0b: 1", "2:1",
     "a no-break space is not a space in YAML", kNoBreakSpaceHint},
    {"InvalidUtf8", "a: caf\xe9s", "1:4", "this text is not UTF-8", "save the file as UTF-8"},
};
INSTANTIATE_TEST_SUITE_P(Errors, InvalidYamlTest, testing::ValuesIn(kInvalidYamlCases),
                         test::kGetCaseName);

struct SyntaxHintCase {
  const char* name;
  std::string text;
  std::string hint;
};

using YamlSyntaxErrorTest = testing::TestWithParam<SyntaxHintCase>;

// The cause is not compared, because yaml-cpp's messages differ between releases.
TEST_P(YamlSyntaxErrorTest, HasSpecificHint) {
  EXPECT_THAT(GetDiagnostic(GetParam().text, [](const Yaml&) {}),
              testing::AllOf(testing::HasSubstr("error: this is not valid YAML: "),
                             testing::HasSubstr("hint: " + GetParam().hint)));
}

const SyntaxHintCase kSyntaxHintCases[] = {
    {"Tab", "a:\n  b: 1\n\tc: 2", "indent with spaces, not tabs"},
    {"UnquotedAsterisk", "a: *.example.com", "put quotes around text that starts with * or &"},
    {"Backslash", R"(a: "\d+")", "put single quotes around text that has a backslash"},
    {"CodeFence", "```yaml\na: 1\n```", "remove the ``` lines"},
    {"UnclosedBracket", "a: [1", "check the indentation, quotes and brackets"},
    {"StrayComma", ",", "check the indentation, quotes and brackets"},
};
INSTANTIATE_TEST_SUITE_P(Errors, YamlSyntaxErrorTest, testing::ValuesIn(kSyntaxHintCases),
                         test::kGetCaseName);

}  // namespace
}  // namespace retrial
