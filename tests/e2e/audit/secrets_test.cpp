// Plants secrets in a job, runs the real binary, and searches everything that it writes.

#include <csignal>
#include <set>

#include "tests/e2e/audit/shell_job.h"
#include "tests/support/secret_encodings.h"

namespace retrial::test {
namespace {

/// Sends each line of `values` to every location that evidence records, and reports no failure,
/// so that the reports quote its requests and output.
constexpr const char* kLeakingJob = R"sh(
  cat values
  cat values >&2
  cp values "$RETRIAL_DLQ_DIR/letter.txt"
  curl -fsS -o /dev/null "$RETRIAL_URL/orders?q=$(cat query)" -H @headers --data-binary @values
  curl -s -o /dev/null "$RETRIAL_URL/in/$(cat segment)"
)sh";

/// Returns a file name and a fragment for each file under `directory` that has part of a value.
std::set<std::string> FindLeaks(const Path& directory, const std::vector<std::string>& values) {
  constexpr size_t kFragmentSize = 10;
  std::set<std::string> leaks;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory)) {
    if (!entry.is_regular_file()) continue;
    const std::string content = entry.path().string() + ReadFile(entry.path());
    for (const std::string& value : values) {
      for (size_t offset = 0; offset + kFragmentSize <= value.size(); offset += 3) {
        const std::string fragment = value.substr(offset, kFragmentSize);
        if (content.contains(fragment)) leaks.insert(entry.path().string() + ": " + fragment);
      }
    }
  }
  return leaks;
}

class PlantedSecrets : public testing::TestWithParam<int> {};

TEST_P(PlantedSecrets, AppearInNoOutput) {
  std::mt19937 random(GetParam());
  std::vector<std::string> secrets(6);
  std::ranges::generate(secrets, [&] { return MakeRandomSecret(random); });
  const std::string webhook_token = "wQzXvKjPmHgWqZxVkJpMhG";
  const TestProject project;
  project.WriteFile("job.sh", kLeakingJob);
  project.WriteFile(".env",
                    "\xEF\xBB\xBF"
                    "export DB_PASSWORD='" +
                        secrets[0] + "' # comment\r\n");
  project.WriteFile(".env.production", "API_KEY_ACME=" + secrets[1] +
                                           "\nOPS_WEBHOOK=https://chat.test/in/" + webhook_token);
  project.WriteFile("variables", "GH_PAT='" + secrets[2] + "'");
  project.WriteFile(".env.example", "ORDERS_TOKEN=orders\n");
  const Environment environment = {{"SHOP_SECRET", secrets[3]}};
  const Arguments command = {"--",
                             "sh",
                             "job.sh",
                             "--env-file",
                             "variables",
                             "--token=" + secrets[4],
                             "--user=alice:" + secrets[5]};

  std::vector<std::string> values = secrets;
  values.push_back(webhook_token);
  std::string lines, headers, query;
  for (const std::string& secret : secrets) {
    for (int count = 0; count < 4; ++count) {
      const EncodedSecret encoded = EncodeRandomly(secret, random);
      values.push_back(encoded.value);
      lines += encoded.GetText() + "\n";
      if (count == 0) headers += "X-Note: " + encoded.GetText() + "\n";
    }
    values.push_back(EncodePercent(secret, random));
    query += values.back() + ",";
  }
  project.WriteFile("values", lines);
  project.WriteFile("headers", headers);
  project.WriteFile("query", query);
  project.WriteFile("segment", webhook_token);

  // The name `in.401` must not depend on the masked last segment of its route.
  Arguments arguments = {"--trial", "orders.401", "--trial", "in.401"};
  arguments.append_range(command);
  const AuditResult audit = project.RunAudit(arguments, environment);
  ASSERT_EQ(audit.GetVerdict("auth-not-retried"), "pass") << audit.output;
  EXPECT_THAT(ReadFile(project.GetOutputDirectory() / "trials/control-1/output.txt"),
              testing::HasSubstr("[secret:"));
  WriteFile(project.GetOutputDirectory() / "terminal.txt", audit.output);

  arguments = {"init"};
  arguments.append_range(command);
  const ProcessResult init = project.RunRetrial(arguments, environment);
  ASSERT_EQ(init.status, 0) << init.output;
  WriteFile(project.GetOutputDirectory() / "init.txt",
            init.output + ReadFile(project.GetWorkingDirectory() / "retrial.yaml"));
  EXPECT_THAT(FindLeaks(project.GetOutputDirectory(), values), testing::IsEmpty());
}

TEST_P(PlantedSecrets, AppearInNoOutputOfServe) {
  std::mt19937 random(GetParam());
  const std::string dotenv_secret = MakeRandomSecret(random);
  const std::string variable_secret = MakeRandomSecret(random);
  const TestProject project;
  project.WriteFile(".env", "DB_PASSWORD='" + dotenv_secret + "'\n");
  Process server(
      {GetRetrialBinary(), "serve", "--port", "0", "--out", project.GetOutputDirectory()},
      project.GetWorkingDirectory(), {{"SHOP_SECRET", variable_secret}});
  ASSERT_TRUE(WaitUntil([&] { return server.output().contains("Control"); })) << server.output();
  const std::string banner = server.output();
  const size_t url_offset = banner.find("http://");
  const std::string url = banner.substr(url_offset, banner.find(' ', url_offset) - url_offset);

  const std::vector<std::string> values = {EncodePercent(dotenv_secret, random),
                                           EncodeJson(variable_secret, random)};
  ASSERT_EQ(test::RunProcess(
                {"curl", "-fsS", url + "/orders?q=" + values[0], "-H", "X-Note: " + values[1]})
                .status,
            0);
  kill(server.pid(), SIGTERM);
  server.Wait();
  EXPECT_THAT(ReadFile(project.GetOutputDirectory() / "journal.jsonl"),
              testing::HasSubstr("/orders?q=[secret:"));
  EXPECT_THAT(FindLeaks(project.GetOutputDirectory(), values), testing::IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Seeds, PlantedSecrets, testing::Values(1, 2, 3));

}  // namespace
}  // namespace retrial::test
