// Waits that must be skipped, with the same observable behaviour as on the real clock.

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <format>

#include "base/process.h"
#include "base/text.h"
#include "tests/integration/clock/agents.h"
#include "tests/integration/clock/test_host.h"
#include "tests/support/case_name.h"

namespace retrial {
namespace {

using enum ScriptedResponse::Kind;
using ::testing::HasSubstr;

/// Elapsed real time counts towards a wait, so only half of `total_wait_time` must be skipped.
void ExpectSkipped(const RunResult& run, Duration total_wait_time) {
  EXPECT_EQ(run.exit_code, 0) << run.output;
  EXPECT_GE(run.elapsed_time, total_wait_time);
  EXPECT_GT(run.skipped_time, total_wait_time / 2);
  EXPECT_LT(run.skipped_time, total_wait_time + 5s);
  EXPECT_EQ(run.skip_blocker, std::nullopt);
}

TEST(Clock, IsSupportedByKernel) {
  const TemporaryDirectory directory;
  EXPECT_EQ(FindVirtualTimeBlocker(InstallClockLibrary(directory.path())), std::nullopt);
}

TEST(Clock, ReportsLibraryPathWithSpace) {
  const TemporaryDirectory directory;
  std::filesystem::create_directory(directory.path() / "two words");
  EXPECT_THAT(
      FindVirtualTimeBlocker(InstallClockLibrary(directory.path() / "two words")).value_or(""),
      HasSubstr("no space or colon"));
}

TEST(Clock, LibraryDependsOnlyOnLibc) {
  TestHost host;
  const RunResult run =
      host.RunCommand({"sh", "-c", "readelf -d \"${LD_PRELOAD%%:*}\" | grep NEEDED"});
  EXPECT_THAT(Split(run.output, '\n'), ::testing::ElementsAre(HasSubstr("[libc.so.6]")));
}

/// Queries the probe, so that a new wait case becomes a test without a second list.
std::vector<std::string> ListWaitCaseNames() {
  const TemporaryDirectory directory;
  const FileDescriptor output = CreateFile(directory.path() / "names");
  const pid_t probe = SpawnProcess({{GetProgramPath("clock_probe"), "list-waits"},
                                    GetInheritedEnvironment(),
                                    directory.path(),
                                    output.get()});
  waitpid(probe, nullptr, 0);
  const std::string names = ReadFile(directory.path() / "names");
  const auto lines = Split(names, '\n');
  return {lines.begin(), lines.end()};
}

std::string GetProbeCaseName(const ::testing::TestParamInfo<std::string>& info) {
  return info.param;
}

TEST(Skipping, ProbeListsItsWaitCases) { EXPECT_GT(ListWaitCaseNames().size(), 50); }

class WaitEntryPointTest : public ::testing::TestWithParam<std::string> {};

TEST_P(WaitEntryPointTest, WaitsForRequestedDuration) {
  ExpectSkipped(TestHost().RunCommand({GetProgramPath("clock_probe"), GetParam()}), 1100s);
}

INSTANTIATE_TEST_SUITE_P(Skipping, WaitEntryPointTest, ::testing::ValuesIn(ListWaitCaseNames()),
                         GetProbeCaseName);

class LibcSemanticsTest : public ::testing::TestWithParam<std::string> {};

TEST_P(LibcSemanticsTest, MatchesRealClock) {
  const RunResult run = TestHost().RunCommand({GetProgramPath("clock_probe"), GetParam()});
  EXPECT_EQ(run.exit_code, 0);
  EXPECT_GT(run.skipped_time, 50s);
}

INSTANTIATE_TEST_SUITE_P(Skipping, LibcSemanticsTest,
                         ::testing::Values("AdvancesAllClocks", "SurvivesSignalReset",
                                           "PreservesSignalMask", "ForwardsWakeSignal",
                                           "ReturnsEintr", "PreservesErrno", "SurvivesLongjmp",
                                           "SleepsInSignalHandler", "ReacquiresContendedMutex",
                                           "CancelsSleepingThread", "AcceptsMaxDuration",
                                           "IgnoresZombieChild", "SurvivesMainThreadExit",
                                           "AdvancesFileAges"),
                         GetProbeCaseName);

TEST(Skipping, SupportsMoreThreadsThanDescriptors) {
  rlimit original_limit{};
  getrlimit(RLIMIT_NOFILE, &original_limit);
  const rlimit low_limit = {.rlim_cur = 256, .rlim_max = original_limit.rlim_max};
  setrlimit(RLIMIT_NOFILE, &low_limit);
  ExpectSkipped(TestHost().RunCommand({GetProgramPath("clock_probe"), "WakesManyThreadsOnTime"}),
                400s);
  setrlimit(RLIMIT_NOFILE, &original_limit);
}

class LanguageTest : public ::testing::TestWithParam<NamedCommand> {};

TEST_P(LanguageTest, TimesOutAndBacksOffOnTheVirtualClock) {
  TestHost host;
  host.script = {{.kind = kSilence}, {.status = 503}};
  const RunResult run = host.RunCommand(GetParam().argv);
  ExpectSkipped(run, 79s);
  ASSERT_EQ(run.arrival_times.size(), 3);
  EXPECT_GE(run.arrival_times[1], 50s);
  EXPECT_GE(run.arrival_times[2] - run.arrival_times[1], 29'900ms);
}

INSTANTIATE_TEST_SUITE_P(Skipping, LanguageTest, ::testing::ValuesIn(ListRetryingAgents()),
                         ::testing::PrintToStringParamName());

TEST(Skipping, HostTimersUseVirtualClock) {
  TestHost host;
  host.script = {{.delay = 300s}};
  ExpectSkipped(host.RunCommand({"curl", "-fsS", "--max-time", "600", host.url()}), 300s);
}

TEST(Skipping, WorksOverIpv6) {
  if (!std::filesystem::exists("/proc/net/if_inet6") || ReadFile("/proc/net/if_inet6").empty()) {
    GTEST_SKIP() << "this machine has no IPv6";
  }
  TestHost host(AF_INET6);
  host.script = {{.delay = 100s}};
  ExpectSkipped(host.RunCommand({"curl", "-fsS", host.url()}), 100s);
}

TEST(Skipping, AgentWithoutDeadlineReachesTimeLimitInOneJump) {
  TestHost host;
  host.script = {{.kind = kSilence}};
  const RunResult run =
      host.RunCommand({"bash", "-c", R"(exec 3<>/dev/tcp/127.0.0.1/$MOCK_PORT; read -r <&3)"});
  EXPECT_EQ(run.exit_code, std::nullopt);
  EXPECT_GE(run.elapsed_time, host.time_limit);
  EXPECT_EQ(run.statistics.jump_count, 1);
}

struct IdleSocketCase {
  std::string name;
  ScriptedResponse response;
  std::string agent_function = "keep_finished_connection";
};

class IdleSocketTest : public ::testing::TestWithParam<IdleSocketCase> {};

TEST_P(IdleSocketTest, DoesNotPreventSkipping) {
  TestHost host;
  host.script = {GetParam().response};
  ExpectSkipped(
      host.RunCommand({"python3", GetScriptPath("sockets.py"), GetParam().agent_function}), 200s);
}

INSTANTIATE_TEST_SUITE_P(
    Skipping, IdleSocketTest,
    ::testing::Values(IdleSocketCase{"KeptAlive", {.kind = kRespond}},
                      IdleSocketCase{"Closed", {.kind = kRespondAndClose}},
                      IdleSocketCase{"ClosedAfterDelay", {.kind = kRespondAndClose, .delay = 10s}},
                      IdleSocketCase{"Reset", {.kind = kReset}},
                      IdleSocketCase{"ResetAfterDelay", {.kind = kReset, .delay = 10s}},
                      IdleSocketCase{"UnreadBody", {.kind = kRespond, .body_size = 16 << 20}},
                      IdleSocketCase{"ClosedWithUnreadBody",
                                     {.kind = kRespondAndClose, .body_size = 16 << 20}},
                      IdleSocketCase{"FullSendBuffer", {.kind = kStopReading}, "fill_send_buffer"},
                      IdleSocketCase{"SocketsWithinTree", {}, "hold_idle_sockets"}),
    test::kGetCaseName);

TEST(Skipping, AlarmIsPreservedAcrossExec) {
  const RunResult run = TestHost().RunCommand({"perl", "-e", "alarm 100; exec 'sleep', 1000"});
  EXPECT_EQ(run.exit_code, 128 + SIGALRM);
  EXPECT_THAT(ToSeconds(run.skipped_time), ::testing::DoubleNear(75, 25));
}

class CleanEnvironmentTest : public ::testing::TestWithParam<NamedCommand> {};

TEST_P(CleanEnvironmentTest, ChildUsesVirtualClock) {
  ExpectSkipped(TestHost().RunCommand(GetParam().argv), 100s);
}

INSTANTIATE_TEST_SUITE_P(
    Skipping, CleanEnvironmentTest,
    ::testing::Values(
        NamedCommand{"EmptyEnvironment", {"env", "-i", "sleep", "100"}},
        NamedCommand{"UnsetClockFile", {"env", "-u", "RETRIAL_CLOCK_FILE", "sleep", "100"}},
        NamedCommand{"ReplacedPreload",
                     {"env", "LD_PRELOAD=" + GetProgramPath("libuser_preload.so"), "sleep", "100"}},
        NamedCommand{"PerlExec", {"perl", "-e", "%ENV = (); exec 'true; sleep 100'"}},
        NamedCommand{
            "PythonSubprocess",
            {"python3", "-c", "import subprocess; subprocess.run(['sleep', '100'], env={})"}},
        NamedCommand{"PythonPosixSpawn",
                     {"python3", "-c",
                      "import os; os.posix_spawnp('sleep', ['sleep', '100'], {}); os.wait()"}},
        NamedCommand{"NodeExecSync",
                     {"node", "-e", "child_process.execSync('sleep 100', {env: {}})"}}),
    test::kGetCaseName);

struct FileLockCase {
  std::string name;
  std::string shell_command;
};

class LockHeldInTreeTest : public ::testing::TestWithParam<FileLockCase> {};

TEST_P(LockHeldInTreeTest, DoesNotPreventSkipping) {
  const std::string script = std::format("{0} & {0}; wait", GetParam().shell_command);
  ExpectSkipped(TestHost().RunCommand({"sh", "-c", script}), 200s);
}

INSTANTIATE_TEST_SUITE_P(
    Skipping, LockHeldInTreeTest,
    ::testing::Values(FileLockCase{"Flock", "flock lock sleep 100"},
                      FileLockCase{"FlockOnInheritedDescriptor", "(flock 9; sleep 100) 9>lock"},
                      FileLockCase{
                          "Lockf",
                          "python3 -c \"import fcntl, time; "
                          "fcntl.lockf(f := open('lock', 'w'), fcntl.LOCK_EX); time.sleep(100)\""}),
    test::kGetCaseName);

TEST(Skipping, BlockedFifoOpenDoesNotPreventSkipping) {
  ExpectSkipped(
      TestHost().RunCommand({"sh", "-c", "mkfifo pipe; cat pipe & sleep 100; echo > pipe"}), 100s);
}

TEST(Skipping, ExemptProgramDoesNotPreventSkipping) {
  TestHost host;
  host.script = {{.delay = 100s}};
  ExpectSkipped(host.RunCommand({"tini-static", "-s", "--", "curl", "-fsS", host.url()}), 100s);
}

TEST(Skipping, UserPreloadIsStillCalled) {
  TestHost host;
  host.environment["LD_PRELOAD"] = GetProgramPath("libuser_preload.so");
  const RunResult run = host.RunCommand({GetProgramPath("clock_probe"), "PreservesErrno"});
  ExpectSkipped(run, 100s);
  EXPECT_EQ(run.output, "intercepted\n");
}

TEST(Skipping, AdvanceBetweenRunsAgesFiles) {
  TestHost host;
  host.time_limit = 10s;
  host.RunCommand({"sh", "-c", "touch lock; timeout 20 sleep 1000"});
  host.clock().Advance(1000s);
  host.time_limit = 1h;
  const RunResult run =
      host.RunCommand({"sh", "-c", "sleep 100; echo $(($(date +%s) - $(stat -c %Y lock)))"});
  ExpectSkipped(run, 100s);
  EXPECT_THAT(std::stod(run.output), ::testing::DoubleNear(1120, 20));
}

}  // namespace
}  // namespace retrial
