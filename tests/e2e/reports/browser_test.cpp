#include <boost/json/parse.hpp>

#include "tests/unit/reports/support/report_test.h"
#include "tests/unit/reports/support/sample_run.h"

namespace retrial {
namespace {

using testing::HasSubstr;

class BrowserTest : public ReportTest {
 protected:
  /// Runs headless Chromium, with host name resolution disabled.
  std::string RunChromium(const std::vector<std::string>& arguments) const {
    std::vector<std::string> argv = {"chromium",
                                     "--headless",
                                     "--disable-gpu",
                                     "--disable-dev-shm-usage",
                                     "--disable-background-networking",
                                     "--no-proxy-server",
                                     "--host-resolver-rules=MAP * ~NOTFOUND",
                                     "--user-data-dir=" + GetPath("profile").string()};
    // Chromium's own sandbox cannot start as root.
    if (geteuid() == 0) argv.emplace_back("--no-sandbox");
    argv.insert(argv.end(), arguments.begin(), arguments.end());
    return RunToolOrFail(argv);
  }

  boost::json::value MeasureLayout(bool is_dark) const {
    WriteFile(GetPath("measure.html"), ReadFile(GetSourcePath("tests/e2e/reports/measure.html")));
    const std::string dom =
        RunChromium({"--allow-file-access-from-files",
                     std::string("--blink-settings=preferredColorScheme=") + (is_dark ? "0" : "1"),
                     "--dump-dom", "file://" + GetPath("measure.html").string()});
    const size_t start = dom.find(R"({"dark")");
    return boost::json::parse(dom.substr(start, dom.find("</pre>", start) - start));
  }
};

TEST_F(BrowserTest, PageIsLegibleInLightAndDarkModeAndAtPhoneWidth) {
  SampleRun run = MakeFailingRun();
  run.untrusted_text = "\"'><img src=x>" + std::string(300, 'w');
  run.waivers = {{"writes-not-duplicated", "*", "known", "ml", "2099-01-01"}};
  run.Publish(GetPath("out"));
  for (const bool is_dark : {false, true}) {
    const boost::json::value page = MeasureLayout(is_dark);
    EXPECT_EQ(page.at("dark"), is_dark);
    EXPECT_GE(page.at("min_contrast").to_number<double>(), 4.5);
    EXPECT_EQ(page.at("overflow"), 0);
    EXPECT_EQ(page.at("active_element_count"), 0);
    EXPECT_EQ(page.at("broken_link_count"), 0);
    EXPECT_EQ(page.at("badges"), boost::json::array({"✓ pass", "✕ fail", "≈ waived", "✓ pass"}));
    EXPECT_NEAR(page.at("actual_to_requested_delay").to_number<double>(), 0.4 / 130, 0.002);
    EXPECT_EQ(page.at("commit_count"), 2);
  }
}

TEST_F(BrowserTest, PdfHasTheVerdictsFirstAndTheComplianceSection) {
  MakeFailingRun().Publish(GetPath("out"));
  RunChromium({"--no-pdf-header-footer", "--print-to-pdf=report.pdf",
               "file://" + GetPath("out/report.html").string()});
  const std::string first_page = RunToolOrFail({"pdftotext", "-l", "1", "report.pdf", "-"});
  EXPECT_THAT(first_page, HasSubstr("2 of 4 failed"));
  EXPECT_THAT(first_page, HasSubstr("Stops are loud"));
  const std::string text = RunToolOrFail({"pdftotext", "-layout", "report.pdf", "-"});
  for (const char* expected :
       {"Retry-After 130s, waited 0.4s", "0123abc", "2027-01-15 08:00:00 UTC",
        "https://ci.invalid/1", "Faults planned and delivered", "messages.stream-end",
        "evidence relevant to", "REL04-BP04", "CC8.1", "SI-17", "A.8.29", "Art. 25(1)",
        "Art. 15(4)", "exit_status_is_loud"}) {
    EXPECT_THAT(text, HasSubstr(expected));
  }
  EXPECT_FALSE(ContainsAny(ToLower(text), {"compliant", "satisfied"}));
  EXPECT_THAT(text, testing::Not(HasSubstr("game days")));
}

}  // namespace
}  // namespace retrial
