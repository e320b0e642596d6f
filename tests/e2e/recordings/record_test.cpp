#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/text.h"
#include "tests/support/case_name.h"
#include "tests/support/run.h"

namespace retrial::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class RecordCommandTest : public testing::Test {
 protected:
  /// Returns the server's URL. Clients do not treat 127.0.0.2 as localhost, so they proxy it.
  std::string StartShopServer(const std::string& address, bool uses_tls = false) {
    Arguments arguments = {GetPythonPath(), GetSourcePath("tests/e2e/recordings/shop_server.py"),
                           address};
    if (uses_tls) {
      test::RunProcess({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=shop", "-addext",
                        "subjectAltName=IP:" + address, "-keyout", "key.pem", "-out", "shop.pem"},
                       project.GetWorkingDirectory());
      arguments.insert(arguments.end(), {"shop.pem", "key.pem"});
      real_environment["SSL_CERT_FILE"] = project.GetWorkingDirectory() / "shop.pem";
    }
    server.emplace(arguments, project.GetWorkingDirectory());
    EXPECT_TRUE(WaitUntil([&] { return server->output().contains("\n"); }));
    return (uses_tls ? "https://" : "http://") + address + ':' +
           std::string(Trim(server->output())) + "/v2";
  }

  std::string ReadRecording() const {
    return ReadFile(project.GetWorkingDirectory() / "retrial.har");
  }
  size_t CountRealOrders() const { return Split(server->output(), '\n').size() - 1; }

  TestProject project;
  const std::string client_path = GetSourcePath("tests/e2e/recordings/shop_client.py");
  Environment real_environment = {{"SHOP_PASSWORD", "REAL-password"}};
  std::optional<Process> server;
};

TEST_F(RecordCommandTest, AuditReplaysRecordingWithoutContactingService) {
  const ProcessResult result =
      project.RunRetrial({"record", "--upstream", StartShopServer("127.0.0.1"), "--",
                          GetPythonPath(), client_path, "{url}", "--lookup"},
                         real_environment);
  ASSERT_EQ(result.status, 0) << result.output;
  EXPECT_THAT(result.output, HasSubstr("saved 3 exchanges"));
  EXPECT_THAT(ReadRecording(), Not(HasSubstr("REAL")));

  EXPECT_EQ(project.RunAudit({"--", GetPythonPath(), client_path, "{url}", "--lookup"})
                .FormatCoreVerdicts(),
            "pass pass pass pass");
  const AuditResult without_lookup = project.RunAudit(
      {"--check", "writes-not-duplicated", "--", GetPythonPath(), client_path, "{url}"});
  EXPECT_EQ(without_lookup.GetVerdict("writes-not-duplicated"), "fail");
  EXPECT_EQ(CountRealOrders(), 1);
}

TEST_F(RecordCommandTest, RecordsHttpsThroughProxy) {
  const std::string url = StartShopServer("127.0.0.2", /*uses_tls=*/true);
  const ProcessResult result =
      project.RunRetrial({"record", "--", GetPythonPath(), client_path, url}, real_environment);
  ASSERT_EQ(result.status, 0) << result.output;
  EXPECT_THAT(ReadRecording(), HasSubstr(url + "/orders"));
  EXPECT_THAT(ReadRecording(), Not(HasSubstr("REAL")));
}

TEST_F(RecordCommandTest, RecordsNodeClientsThatIgnoreProxyVariables) {
  const std::string url = StartShopServer("127.0.0.2", /*uses_tls=*/true);
  project.WriteFile("job.mjs", R"(import { request } from 'node:https';
await fetch(process.argv[2] + '/by-fetch', { method: 'POST', body: '{}' });
request(process.argv[2] + '/by-https', { method: 'POST' }, (response) => response.resume()).end('{}');
)");
  const ProcessResult result =
      project.RunRetrial({"record", "--", "node", "job.mjs", url}, real_environment);
  ASSERT_EQ(result.status, 0) << result.output;
  EXPECT_THAT(ReadRecording(),
              testing::AllOf(HasSubstr(url + "/by-fetch"), HasSubstr(url + "/by-https")));
}

struct InvalidRecordCase {
  const char* name;
  const char* output_file;  ///< If null, neither --upstream nor --out is passed.
};

class InvalidRecordCommandTest : public RecordCommandTest,
                                 public testing::WithParamInterface<InvalidRecordCase> {};

TEST_P(InvalidRecordCommandTest, DoesNotRunJob) {
  const std::string url = StartShopServer("127.0.0.1");
  project.WriteFile("existing.har", "original");
  Arguments arguments = {"record"};
  if (const char* output_file = GetParam().output_file) {
    arguments.insert(arguments.end(), {"--upstream", url, "--out", output_file});
  }
  arguments.insert(arguments.end(), {"--", GetPythonPath(), client_path, "{url}"});
  EXPECT_EQ(project.RunRetrial(arguments, real_environment).status, 2);
  EXPECT_EQ(ReadFile(project.GetWorkingDirectory() / "existing.har"), "original");
  EXPECT_EQ(CountRealOrders(), 0);
}

INSTANTIATE_TEST_SUITE_P(, InvalidRecordCommandTest,
                         testing::Values(InvalidRecordCase{"OutputExists", "existing.har"},
                                         InvalidRecordCase{"OutputDirectoryMissing",
                                                           "missing/out.har"},
                                         InvalidRecordCase{"UpstreamMissing", nullptr}),
                         kGetCaseName);

TEST_F(RecordCommandTest, SavesNothingIfEveryCallFails) {
  const ProcessResult result =
      project.RunRetrial({"record", "--upstream", StartShopServer("127.0.0.1"), "--",
                          GetPythonPath(), client_path, "{url}"});
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.output, HasSubstr("every call failed"));
  EXPECT_TRUE(std::filesystem::is_empty(project.GetWorkingDirectory()));
}

}  // namespace
}  // namespace retrial::test
