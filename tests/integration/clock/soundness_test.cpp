// Waits that must not be skipped. Each rule of the idle detection has a test that fails without it.
//
// The watchdog timeouts are 1000 s, so only a false jump can trigger one, and CPU starvation
// cannot.

#include <gmock/gmock.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <thread>

#include "base/errors.h"
#include "base/text.h"
#include "tests/integration/clock/agents.h"
#include "tests/integration/clock/test_host.h"
#include "tests/support/case_name.h"

namespace retrial {
namespace {

using ::testing::ContainsRegex;
using ::testing::Key;

void ExpectNoFalseJump(const RunResult& run) {
  EXPECT_EQ(run.exit_code, 0) << run.output;
  EXPECT_LT(run.skipped_time, 500s);
}

RunResult RunProbe(const std::string& probe_case) {
  return TestHost().RunCommand({GetProgramPath("clock_probe"), probe_case});
}

TEST(Soundness, RunningThreadPreventsJump) { ExpectNoFalseJump(RunProbe("RunBusyLoop")); }

TEST(Soundness, DiskWaitPreventsJump) { ExpectNoFalseJump(RunProbe("WriteSynchronously")); }

TEST(Soundness, TokenRingOfThreadsIsNeverIdle) {
  ExpectNoFalseJump(RunProbe("PassTokenAroundRing"));
}

TEST(Soundness, AlternatingThreadsAreNeverIdle) {
  ExpectNoFalseJump(RunProbe("AlternateTwoThreads"));
}

TEST(Soundness, SleepThatEndsDuringInspectionBoundsJump) {
  TestHost host;
  host.before_jump = [] { std::this_thread::sleep_for(3ms); };
  ExpectNoFalseJump(host.RunCommand({GetProgramPath("clock_probe"), "RepeatShortSleeps"}));
}

TEST(Soundness, StoppedProcessPreventsJump) {
  const RunResult run = RunProbe("StopChildDuringRead");
  ExpectNoFalseJump(run);
  EXPECT_LE(run.skipped_time, 1s) << "time was skipped while a process was stopped";
}

TEST(Soundness, JustWokenThreadPreventsJump) {
  TestHost host;
  // The delay is below the minimum jump, but long enough for the agent to be observed as blocked.
  host.script.assign(1000, {.delay = 190us});
  ExpectNoFalseJump(
      host.RunCommand({"python3", GetScriptPath("sockets.py"), "send_many_requests"}));
}

TEST(Soundness, UninterceptedWaitPreventsJump) {
  ExpectNoFalseJump(RunProbe("PollWithoutWrapper"));
}

TEST(Soundness, KernelTimerPreventsJump) { ExpectNoFalseJump(RunProbe("ArmSigevThreadTimer")); }

struct UnattachedProgramCase {
  std::string name;
  std::string shell_command;
  std::string expected_reason_regex;
};

class UnattachedProgramTest : public ::testing::TestWithParam<UnattachedProgramCase> {};

TEST_P(UnattachedProgramTest, PreventsJumpsAndIsReported) {
  const auto& [name, shell_command, expected_reason_regex] = GetParam();
  TestHost host;
  host.script = {{.delay = 50ms}};
  // Skipping resumes after the program has exited.
  const RunResult run =
      host.RunCommand({"sh", "-c", "timeout 1000 " + shell_command + "; sleep 100"});
  ExpectNoFalseJump(run);
  EXPECT_GT(run.skipped_time, 50s);
  EXPECT_THAT(run.skip_blocker.value_or(""), ContainsRegex(expected_reason_regex));
}

INSTANTIATE_TEST_SUITE_P(
    Soundness, UnattachedProgramTest,
    ::testing::Values(
        UnattachedProgramCase{"Go", GetProgramPath("go_agent"), "^`go_agent` is a Go program$"},
        UnattachedProgramCase{"Cgo", GetProgramPath("cgo_agent"), "^`cgo_agent` is a Go program$"},
        UnattachedProgramCase{"Static", GetProgramPath("static_agent"),
                              "^`static_agent` is statically linked$"},
        UnattachedProgramCase{"ClearedEnvironment",
                              GetProgramPath("static_agent") + " curl -fsS $RETRIAL_URL",
                              "^`curl` was started without LD_PRELOAD or RETRIAL_CLOCK"}),
    test::kGetCaseName);

class FastServerTest : public ::testing::TestWithParam<NamedCommand> {};

// Also checks the skipped time, because a jump while a process exits does not change its exit code.
TEST_P(FastServerTest, CausesNoTimeout) {
  const RunResult run = TestHost().RunCommand(GetParam().argv);
  EXPECT_EQ(run.exit_code, 0) << run.output;
  EXPECT_EQ(run.arrival_times.size(), 1);
  EXPECT_LT(run.skipped_time, 5s);
}

INSTANTIATE_TEST_SUITE_P(Soundness, FastServerTest, ::testing::ValuesIn(ListRetryingAgents()),
                         ::testing::PrintToStringParamName());

/// Accepts one connection and sends two bytes. Each step waits until the clock has been blocked for
/// 50 ms, so that an unsound clock would have jumped first.
class ExternalServer {
 public:
  explicit ExternalServer(FileDescriptor listener) : listener_(std::move(listener)) {}

  void Serve(const ClockStatistics& statistics) {
    Duration total_unskipped_time{};
    Duration connection_unskipped_time{};
    for (const auto& [reason, time] : statistics.unskipped_time_by_reason) {
      total_unskipped_time += time;
      if (reason.contains("has a connection open")) {
        connection_unskipped_time += time;
      }
    }
    if (!connection_ && total_unskipped_time > 50ms) {
      connection_ = FileDescriptor(accept(listener_.get(), nullptr, nullptr));
      WriteAll(connection_.get(), "?");
    }
    if (connection_ && connection_unskipped_time > 50ms && !std::exchange(has_responded_, true)) {
      WriteAll(connection_.get(), "!");
    }
  }

 private:
  FileDescriptor listener_;
  FileDescriptor connection_;
  bool has_responded_ = false;
};

void ExpectNoSkipWhileConnected(ExternalServer server, const std::string& address,
                                const std::string& name) {
  TestHost host;
  host.on_iteration = [&] {
    server.Serve(host.clock().statistics());
    return false;
  };
  const RunResult run = host.RunCommand(
      {"python3", GetScriptPath("sockets.py"), "read_from_external_server", address});
  ExpectNoFalseJump(run);
  EXPECT_GT(run.skipped_time, 50s);
  const auto reason_matcher = ContainsRegex("^`python.*` has a connection open to " + name + "$");
  EXPECT_THAT(run.skip_blocker.value_or(""), reason_matcher);
  EXPECT_THAT(run.statistics.unskipped_time_by_reason, ::testing::Contains(Key(reason_matcher)));
}

TEST(Soundness, ExternalTcpConnectionPreventsJump) {
  auto [listener, port] = ListenOnLoopback(AF_INET);
  ExpectNoSkipWhileConnected(ExternalServer(std::move(listener)), std::to_string(port),
                             "127.0.0.1:" + std::to_string(port));
}

TEST(Soundness, ExternalUnixConnectionPreventsJump) {
  const TemporaryDirectory directory;
  const std::string path = directory.path() / "server";
  sockaddr_un address = {.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  FileDescriptor listener(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0));
  CheckSyscall(bind(listener.get(), reinterpret_cast<sockaddr*>(&address), sizeof address),
               "binding");
  listen(listener.get(), 1);
  ExpectNoSkipWhileConnected(ExternalServer(std::move(listener)), path, path);
}

TEST(Soundness, ExternalFileLockPreventsJump) {
  TestHost host;
  FileDescriptor lock = CreateFile(host.directory() / "lock");
  flock(lock.get(), LOCK_EX);
  host.on_iteration = [&] {
    for (const auto& [reason, time] : host.clock().statistics().unskipped_time_by_reason) {
      if (time > 50ms && reason.contains("file lock that is held outside")) lock.Close();
    }
    return false;
  };
  ExpectNoFalseJump(host.RunCommand({"flock", "--timeout", "1000", "lock", "true"}));
}

TEST(Soundness, BytesInFlightToMockPreventJump) {
  ExpectNoFalseJump(
      TestHost().RunCommand({"python3", GetScriptPath("sockets.py"), "post_in_two_writes"}));
}

TEST(Soundness, BytesInFlightWithinTreePreventJump) {
  ExpectNoFalseJump(TestHost().RunCommand(
      {"python3", GetScriptPath("sockets.py"), "echo_locally_in_two_writes"}));
}

TEST(SkipBlocker, ReportsEventLoopThatBypassesLibrary) {
  const RunResult run = TestHost().RunCommand(
      {"python3", GetScriptPath("sockets.py"), "run_unintercepted_event_loop"});
  EXPECT_THAT(run.skip_blocker.value_or(run.output),
              ContainsRegex("runs its event loop without libc"));
}

class ShortLivedProcessTest : public ::testing::TestWithParam<NamedCommand> {};

TEST_P(ShortLivedProcessTest, IsNotReportedWhileStartingOrExiting) {
  TestHost host;
  std::optional<std::string> blocker;
  host.on_iteration = [&] {
    for (int scan_count = 0; scan_count < 5 && !blocker; ++scan_count) {
      blocker = host.clock().FindSkipBlocker();
    }
    return blocker.has_value();
  };
  EXPECT_EQ(host.RunCommand(GetParam().argv).exit_code, 0);
  EXPECT_EQ(blocker, std::nullopt);
}

INSTANTIATE_TEST_SUITE_P(
    SkipBlocker, ShortLivedProcessTest,
    ::testing::Values(
        NamedCommand{
            "Shell",
            {"sh", "-c", "for i in $(seq 100); do env true | cat & env env true; wait; done"}},
        NamedCommand{"Node",
                     {"node", "-e",
                      "for (let i = 0; i < 30; i++) require('child_process').exec('env true')"}}),
    test::kGetCaseName);

}  // namespace
}  // namespace retrial
