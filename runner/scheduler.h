#pragma once

#include <csignal>
#include <list>

#include "runner/control_report.h"
#include "runner/memory_budget.h"
#include "runner/trial/supervisor.h"

namespace retrial {

/// Thrown on SIGINT, SIGTERM or SIGHUP, after every trial has been stopped.
struct Interrupted {
  int signal = 0;
};

using ProgressCallback =
    std::function<void(size_t finished_count, size_t total_count, std::string_view trial_name)>;

struct ConcurrencyLimits {
  int max_busy_count = 1;  ///< Trials that may use a CPU at once. Idle trials do not count.
  bool is_serial = false;  ///< One trial at a time, because trials share an external resource.
};

/// Runs trials concurrently, each in its own supervisor process. SIGINT, SIGTERM and SIGHUP are
/// blocked during its lifetime, and a method that receives one throws `Interrupted`.
class Scheduler {
 public:
  Scheduler(AuditContext& context, IsolationManager& isolation, ConcurrencyLimits limits,
            ProgressCallback on_progress);
  ~Scheduler();

  /// Starts `specs` in order. Returns one report for each, which is empty except for a control run.
  std::vector<ControlReport> RunTrials(std::span<const TrialSpec> specs);
  void SleepFor(Duration duration);
  /// Runs `Job::reset`, if it is set. Throws a `ConfigError` if the command fails.
  void RunResetCommand();

 private:
  struct RunningTrial {
    const TrialSpec* spec;
    pid_t supervisor_pid;
    FileDescriptor control_report;
    int idle_sample_count = 0;  ///< Consecutive samples in which no process was busy.
    Duration next_sample_at{};
  };

  void StartTrial(const TrialSpec& spec);
  bool CanStartTrial();
  /// Updates `memory_budget_`, at most once per sample interval while trials are running.
  void SampleMemory();
  /// Returns on SIGCHLD or after `timeout`.
  void WaitForSignal(Duration timeout);
  void StopAllTrials();
  /// Stops every trial, kills the processes that a failed supervisor left, and throws.
  [[noreturn]] void AbortAudit(const std::string& trial_name, int wait_status);

  AuditContext& context_;
  IsolationManager& isolation_;
  ConcurrencyLimits limits_;
  ProgressCallback on_progress_;
  sigset_t blocked_signals_;
  sigset_t previous_signal_mask_;
  std::list<RunningTrial> running_trials_;
  MemoryBudget memory_budget_;
  Duration next_memory_sample_at_{};
};

}  // namespace retrial
