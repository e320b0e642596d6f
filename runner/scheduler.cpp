#include "runner/scheduler.h"

#include <spdlog/spdlog.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>
#include <format>

#include "base/text.h"
#include "journal/codec.h"
#include "journal/journal.h"
#include "runner/trial/agent_output_buffer.h"

namespace retrial {
namespace {

constexpr Duration kSampleInterval = 20ms;
constexpr int kMinIdleSampleCount = 3;
constexpr size_t kMaxRunningTrialCount = 128;

FileDescriptor CreateMemoryFile() {
  return FileDescriptor(CheckSyscall(memfd_create("retrial", MFD_CLOEXEC), "creating a memfd"));
}

std::string ReadMemoryFile(const FileDescriptor& file) {
  return ReadFile(std::format("/proc/self/fd/{}", file.get()));
}

}  // namespace

Scheduler::Scheduler(AuditContext& context, IsolationManager& isolation, ConcurrencyLimits limits,
                     ProgressCallback on_progress)
    : context_(context),
      isolation_(isolation),
      limits_(limits),
      on_progress_(std::move(on_progress)) {
  signal(SIGCHLD, SIG_DFL);  // An inherited SIG_IGN would make waitpid() fail.
  sigemptyset(&blocked_signals_);
  sigaddset(&blocked_signals_, SIGCHLD);
  for (const int signal_number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(signal_number, nullptr, &action);
    // Under nohup, SIGHUP stays ignored.
    if (signal_number != SIGHUP || action.sa_handler != SIG_IGN)
      sigaddset(&blocked_signals_, signal_number);
  }
  sigprocmask(SIG_BLOCK, &blocked_signals_, &previous_signal_mask_);
}

Scheduler::~Scheduler() {
  StopAllTrials();
  sigprocmask(SIG_SETMASK, &previous_signal_mask_, nullptr);
}

void Scheduler::StopAllTrials() {
  for (const RunningTrial& trial : running_trials_) kill(trial.supervisor_pid, SIGTERM);
  for (const RunningTrial& trial : running_trials_) waitpid(trial.supervisor_pid, nullptr, 0);
  running_trials_.clear();
}

void Scheduler::AbortAudit(const std::string& trial_name, int wait_status) {
  StopAllTrials();
  KillDescendants();
  const std::string description =
      WIFSIGNALED(wait_status)
          ? std::format("was killed by a signal ({})", strsignal(WTERMSIG(wait_status)))
          : "failed";
  throw std::runtime_error(std::format("the supervisor of {} {}", trial_name, description));
}

void Scheduler::WaitForSignal(Duration timeout) {
  const timespec timeout_spec{timeout / 1s, (timeout % 1s) / 1ns};
  const int signal_number = sigtimedwait(&blocked_signals_, nullptr, &timeout_spec);
  if (signal_number < 0 || signal_number == SIGCHLD) return;
  StopAllTrials();
  // timeout(1) and npm deliver a signal twice. The duplicate is consumed here, because it would
  // otherwise kill the process before the reports are written.
  constexpr timespec kDuplicateSignalTimeout{.tv_nsec = 50'000'000};
  while (sigtimedwait(&blocked_signals_, nullptr, &kDuplicateSignalTimeout) > 0) continue;
  throw Interrupted{signal_number};
}

void Scheduler::SleepFor(Duration duration) {
  const Duration deadline = GetMonotonicTime() + duration;
  for (Duration remaining = duration; remaining > 0s; remaining = deadline - GetMonotonicTime())
    WaitForSignal(remaining);
}

void Scheduler::RunResetCommand() {
  if (context_.job.reset.empty()) return;
  const FileDescriptor output = CreateMemoryFile();
  Command command{context_.job.reset, GetInheritedEnvironment(), {}, output.get()};
  for (const auto& [name, value] : context_.job.environment) command.environment[name] = value;
  prctl(PR_SET_CHILD_SUBREAPER, 0);  // Do not adopt a daemon that the command restarts.
  const pid_t pid = SpawnProcess(command);
  int wait_status = 0;
  try {
    while (waitpid(pid, &wait_status, WNOHANG) == 0) WaitForSignal(1s);
  } catch (const Interrupted&) {
    kill(-pid, SIGKILL);
    throw;
  }
  if (wait_status == 0) return;
  const std::string last_line = GetLastLines(context_.redactor.Redact(ReadMemoryFile(output)), 1);
  throw ConfigError(
      "the reset command failed" + (last_line.empty() ? "" : ": " + last_line),
      "run it manually; it must exit with status 0, even when there is nothing to reset");
}

void Scheduler::StartTrial(const TrialSpec& spec) {
  RunResetCommand();
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // Adopt the agent if its supervisor is killed.
  std::filesystem::create_directories(GetTrialDirectory(context_.output_directory, spec.trial));
  TrialFiles files{CreateFile(GetJournalPath(context_.output_directory, spec.trial)),
                   CreateFile(GetAgentOutputPath(context_.output_directory, spec.trial))};
  if (spec.trial.kind == TrialKind::kControl) files.control_report = CreateMemoryFile();
  const pid_t supervisor_pid = isolation_.ForkSupervisor([&](TrialIsolation& isolation) {
    SuperviseTrial(context_, spec, isolation, std::move(files));
    return 0;
  });
  spdlog::debug("trial {} started under process {}", spec.trial.name, supervisor_pid);
  running_trials_.push_back({&spec, supervisor_pid, std::move(files.control_report), 0,
                             GetMonotonicTime() + kSampleInterval});
}

void Scheduler::SampleMemory() {
  if (!running_trials_.empty() && GetMonotonicTime() < next_memory_sample_at_) return;
  memory_budget_.RecordSample(ReadMemoryHeadroom(), running_trials_.size());
  // A sample reads several files in /proc and /sys, some of which are slow to generate.
  constexpr Duration kMemorySampleInterval = 150ms;
  next_memory_sample_at_ = GetMonotonicTime() + kMemorySampleInterval;
}

bool Scheduler::CanStartTrial() {
  if (limits_.is_serial) return running_trials_.empty();
  if (!memory_budget_.CanStartTrial(running_trials_.size())) return false;
  if (std::ssize(running_trials_) < limits_.max_busy_count) return true;
  if (running_trials_.size() >= kMaxRunningTrialCount) return false;
  int busy_count = 0;
  for (RunningTrial& trial : running_trials_) {
    const bool is_idle = trial.idle_sample_count >= kMinIdleSampleCount;
    if (GetMonotonicTime() >= trial.next_sample_at) {
      trial.idle_sample_count =
          IsProcessTreeBusy(trial.supervisor_pid) ? 0 : trial.idle_sample_count + 1;
      trial.next_sample_at = GetMonotonicTime() + kSampleInterval * (is_idle ? 10 : 1);
    }
    busy_count += trial.idle_sample_count < kMinIdleSampleCount;
  }
  return busy_count < limits_.max_busy_count;
}

std::vector<ControlReport> Scheduler::RunTrials(std::span<const TrialSpec> specs) {
  std::vector<ControlReport> reports(specs.size());
  size_t started_count = 0;
  while (started_count < specs.size() || !running_trials_.empty()) {
    if (started_count < specs.size()) SampleMemory();
    while (started_count < specs.size() && CanStartTrial()) StartTrial(specs[started_count++]);
    on_progress_(started_count - running_trials_.size(), specs.size(),
                 running_trials_.front().spec->trial.name);
    WaitForSignal(started_count < specs.size() ? kSampleInterval : 100ms);

    for (auto trial = running_trials_.begin(); trial != running_trials_.end();) {
      int wait_status = 0;
      rusage usage{};
      if (wait4(trial->supervisor_pid, &wait_status, WNOHANG, &usage) == 0) {
        ++trial;
        continue;
      }
      memory_budget_.RecordTrialEnd(usage.ru_maxrss * 1024);
      const RunningTrial finished_trial = std::move(*trial);
      trial = running_trials_.erase(trial);
      const std::string& name = finished_trial.spec->trial.name;
      spdlog::debug("trial {} ended", name);
      if (wait_status != 0) AbortAudit(name, wait_status);
      if (!finished_trial.control_report) continue;
      reports[finished_trial.spec - specs.data()] =
          FromJson<ControlReport>(ReadMemoryFile(finished_trial.control_report));
    }
  }
  return reports;
}

}  // namespace retrial
