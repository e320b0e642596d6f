// No process or temporary file outlives an audit, however the agent behaves or Retrial stops.

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>
#include <format>

#include "base/text.h"
#include "tests/support/run.h"

namespace retrial {
namespace {

using test::Arguments;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// The parameter is the isolation level.
class MisbehavingAgent : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const std::string doctor_output = project_.RunRetrial({"doctor"}).output;
    if (doctor_output.contains("no   " + GetParam())) GTEST_SKIP() << doctor_output;
  }

  void TearDown() override {
    for (const pid_t pid : ListProcesses()) kill(pid, SIGKILL);
  }

  /// Selects one trial, in which every attempt fails. Each process has `GetMarker()` in its argv.
  Arguments MakeAuditArguments(const std::string& behaviour) const {
    const std::string isolation_flag =
        GetParam() == "unsealed" ? "--unsealed" : "--seal=" + GetParam();
    return {isolation_flag,
            "--trial",
            "items.503-forever",
            "--check",
            "stops-are-loud",
            "--",
            test::GetPythonPath(),
            "-IS",
            test::GetSourcePath("tests/e2e/misbehaving_agents/agent.py"),
            behaviour,
            GetMarker()};
  }

  std::string GetMarker() const { return temporary_directory_.path(); }
  Environment GetEnvironment() const { return {{"TMPDIR", temporary_directory_.path()}}; }

  /// Lists the processes of Retrial and of the agent, or only those that run `program`.
  std::vector<pid_t> ListProcesses(std::string_view program = "") const {
    std::vector<pid_t> pids;
    for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
      const std::string command_line = TryReadFile(entry.path() / "cmdline").value_or("");
      if (command_line.contains(GetMarker()) && command_line.starts_with(program)) {
        pids.push_back(std::stoi(entry.path().filename()));
      }
    }
    return pids;
  }

  void ExpectNoLeakedResources() const {
    EXPECT_THAT(ListProcesses(), IsEmpty());
    EXPECT_TRUE(std::filesystem::is_empty(temporary_directory_.path()));
  }

  void ExpectVerdict(const std::string& behaviour, const std::string& expected_verdict) const {
    const test::AuditResult result =
        project_.RunAudit(MakeAuditArguments(behaviour), GetEnvironment());
    EXPECT_EQ(result.GetVerdict("stops-are-loud"), expected_verdict) << result.output;
    EXPECT_EQ(result.report.at("clock"), "virtual") << result.output;
    ExpectNoLeakedResources();
  }

  std::string ReadAgentOutput() const {
    return ReadFile(project_.GetOutputDirectory() / "trials/items.503-forever/output.txt");
  }

  /// Returns once the trial has a parent, a child and a daemon, all ignoring SIGTERM.
  std::unique_ptr<test::Process> StartBlockedTrial() const {
    Arguments argv = {test::GetRetrialBinary(),      "audit",   "--out",
                      project_.GetOutputDirectory(), "--clock", "real"};
    std::ranges::copy(MakeAuditArguments("blocks-tree"), std::back_inserter(argv));
    auto audit =
        std::make_unique<test::Process>(argv, project_.GetWorkingDirectory(), GetEnvironment());
    EXPECT_TRUE(test::WaitUntil([&] { return ListProcesses(test::GetPythonPath()).size() == 3; }));
    return audit;
  }

  test::TestProject project_;               // NOLINT(readability-identifier-naming)
  TemporaryDirectory temporary_directory_;  // NOLINT(readability-identifier-naming)
};

TEST_P(MisbehavingAgent, ForksAThousandChildren) { ExpectVerdict("forks", "pass"); }

TEST_P(MisbehavingAgent, KeepsForking) { ExpectVerdict("keeps-forking", "fail"); }

TEST_P(MisbehavingAgent, IgnoresSigterm) { ExpectVerdict("ignores-sigterm", "fail"); }

TEST_P(MisbehavingAgent, Detaches) { ExpectVerdict("detaches", "pass"); }

TEST_P(MisbehavingAgent, RetriesInATightLoop) { ExpectVerdict("retries", "fail"); }

TEST_P(MisbehavingAgent, WaitsOnStandardInput) {
  ExpectVerdict("waits-on-stdin", "pass");
  EXPECT_THAT(ReadAgentOutput(), HasSubstr("EOFError"));
}

TEST_P(MisbehavingAgent, IsKilledOnSigint) {
  const auto audit = StartBlockedTrial();
  kill(-audit->pid(), SIGINT);
  EXPECT_EQ(audit->Wait().status, 128 + SIGINT);
  ExpectNoLeakedResources();
}

TEST_P(MisbehavingAgent, IsKilledWithRetrial) {
  const auto audit = StartBlockedTrial();
  kill(-audit->pid(), SIGKILL);
  audit->Wait();
  EXPECT_TRUE(test::WaitUntil([&] { return ListProcesses().empty(); }));
  ExpectNoLeakedResources();
}

TEST_P(MisbehavingAgent, IsKilledWithItsSupervisor) {
  const auto audit = StartBlockedTrial();
  for (const pid_t pid : ListProcesses(test::GetRetrialBinary().native())) {
    if (ReadFile(std::format("/proc/{}/comm", pid)) == "trial\n") kill(pid, SIGKILL);
  }
  const test::ProcessResult result = audit->Wait();
  EXPECT_EQ(result.status, 4);
  EXPECT_THAT(result.output, HasSubstr("the supervisor of items.503-forever was killed"));
  ExpectNoLeakedResources();
}

INSTANTIATE_TEST_SUITE_P(IsolationLevels, MisbehavingAgent,
                         ::testing::Values("namespaces", "seccomp", "unsealed"),
                         [](const auto& level) { return level.param; });

/// These are slow and independent of isolation, so they run at one level only.
class ResourceHeavyAgent : public MisbehavingAgent {};

TEST_P(ResourceHeavyAgent, OpensTenThousandSockets) {
  rlimit original_limit{};
  getrlimit(RLIMIT_NOFILE, &original_limit);
  const rlimit default_limit{1024, original_limit.rlim_max};
  setrlimit(RLIMIT_NOFILE, &default_limit);
  ExpectVerdict("opens-sockets", "pass");
  setrlimit(RLIMIT_NOFILE, &original_limit);
  EXPECT_THAT(ReadAgentOutput(), HasSubstr("given a limit of 1024"));
  EXPECT_THAT(ReadAgentOutput(), HasSubstr("held "));
}

TEST_P(ResourceHeavyAgent, PrintsGigabytes) {
  ExpectVerdict("prints", "pass");
  EXPECT_LT(ReadAgentOutput().size(), 200'000);
  EXPECT_THAT(ReadAgentOutput(), HasSubstr("bytes left out]"));
  EXPECT_TRUE(ReadAgentOutput().ends_with("the last line\n"));
}

INSTANTIATE_TEST_SUITE_P(IsolationLevels, ResourceHeavyAgent, ::testing::Values("seccomp"),
                         [](const auto& level) { return level.param; });

}  // namespace
}  // namespace retrial
