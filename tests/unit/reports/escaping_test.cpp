// Checks with each format's real parser that text from an agent is never interpreted as markup.

#include <boost/json/parse.hpp>
#include <random>

#include "reports/evidence/verify.h"
#include "reports/formats/escaping.h"
#include "reports/formats/github.h"
#include "reports/formats/markdown.h"
#include "reports/formats/terminal.h"
#include "tests/unit/reports/support/report_test.h"
#include "tests/unit/reports/support/sample_run.h"

namespace retrial {
namespace {

using testing::HasSubstr;
using testing::Not;

class UntrustedTextTest : public ReportTest {
 protected:
  UntrustedTextTest() {
    SampleRun run = MakeFailingRun();
    run.untrusted_text =
        "\"'><img src=x>|```[link](x)]]>&\n::error::forged\r\n\xc2\xa0::notice::forged ##[group]"
        "%0A\x1b[2J\x01\xff\xef\xbf\xbf\xe2\x80\xae";
    run.waivers = {
        {"writes-not-duplicated", "*", run.untrusted_text, run.untrusted_text, "2099-01-01"}};
    report_ = run.Publish(GetPath("out"));
  }

  const Report& report() const { return report_; }

 private:
  Report report_;
};

TEST_F(UntrustedTextTest, IsEscapedInTerminalAndCiLog) {
  for (const size_t width : {0, 60, 73, 100}) {
    const std::string text = FormatSummary(report(), "out", {.width = width});
    EXPECT_THAT(text, HasSubstr(R"(\x1b[2J\x01\xff\uffff\u202e)"));
    for (const std::string_view line : Split(text, '\n')) {
      EXPECT_EQ(EscapeControlCharacters(line), line);
      EXPECT_FALSE(Trim(ReplaceAll(std::string(line), "\xc2\xa0", " ")).starts_with("::")) << line;
      EXPECT_FALSE(line.contains("##[")) << line;
    }
  }
}

TEST_F(UntrustedTextTest, StaysInsideItsAnnotation) {
  const std::string commands = RenderGitHubAnnotations(report());
  EXPECT_THAT(
      Split(commands, '\n'),
      testing::ElementsAre(
          testing::StartsWith("::error title=Retrial%3A Retry-After is obeyed (fail)::POST"),
          testing::StartsWith("::warning title=Retrial%3A Writes are not duplicated (waived)::")));
  EXPECT_THAT(commands, HasSubstr("%250A"));
  EXPECT_THAT(commands, Not(HasSubstr("\r")));
}

TEST_F(UntrustedTextTest, IsEscapedInXmlJsonAndHtml) {
  EXPECT_THAT(RunToolOrFail({"xmllint", "--xpath", "string(//failure)", "out/junit.xml"}),
              HasSubstr("\"'><img src=x>|```[link](x)]]>&\\n"));
  EXPECT_EQ(boost::json::parse(ReadFile(GetPath("out/report.json"))).at("verdict"), "fail");
  EXPECT_THAT(ReadFile(GetPath("out/report.html")), HasSubstr("&quot;&#39;&gt;&lt;img src=x&gt;"));
  EXPECT_THAT(ReadFile(GetPath("out/report.html")), Not(HasSubstr("<img")));
  EXPECT_EQ(VerifyDirectory(GetPath("out")).GetOutcome(), Outcome::kPass);
}

TEST_F(UntrustedTextTest, IsEscapedInMarkdown) {
  const std::string html = RunToolOrFail({"cmark-gfm", "--unsafe", "-e", "table", "out/report.md"});
  EXPECT_THAT(html, HasSubstr("&lt;img src=x&gt;|```[link](x)"));
  EXPECT_THAT(html, Not(HasSubstr("<img")));
  EXPECT_THAT(html, Not(HasSubstr("<a ")));
}

using EscapingTest = ReportTest;

TEST_F(EscapingTest, AnyLineOfMarkdownRendersAsItself) {
  const std::vector<std::string> pieces = {
      "*", "_", "`", "[", "](", ")", "<b>", "&amp;", "\\", "|",          "~~",
      "#", "-", "+", "1", ".",  " ", "a",   "!",     "=",  "http://a.b", "www.a.b"};
  std::mt19937 random(1);
  std::string markdown;
  std::string expected;
  for (int iteration = 0; iteration < 2000; ++iteration) {
    std::string line;
    for (size_t count = random() % 6 + 1; count > 0; --count)
      line += pieces[random() % pieces.size()];
    if (Trim(line).empty()) continue;
    markdown += EscapeMarkdown(line) + "\n\n";
    line = ReplaceAll(ReplaceAll(std::string(Trim(line)), "&", "&amp;"), "<b>", "&lt;b&gt;");
    expected += "<p>" + line + "</p>\n";
  }
  WriteFile(GetPath("lines.md"), markdown);
  const std::string html =
      RunToolOrFail({"cmark-gfm", "--unsafe", "-e", "strikethrough", "-e", "autolink", "lines.md"});
  EXPECT_EQ(html, expected);
}

TEST_F(EscapingTest, BashParsesAPrintableCommandBackToItsArguments) {
  const std::vector<std::string> argv = {"printf", "[%s]",         "it's",       "$HOME `id`",
                                         "",       "a\nb\\n\t'c'", "\x1b[0m\xff"};
  const std::string printed = FormatPrintableCommand(argv);
  EXPECT_EQ(EscapeControlCharacters(printed), printed);
  EXPECT_EQ(RunToolOrFail({"bash", "-c", printed}), RunToolOrFail(argv));
}

}  // namespace
}  // namespace retrial
