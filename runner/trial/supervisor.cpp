#include "runner/trial/supervisor.h"

#include <algorithm>
#include <csignal>

#include "injector/config_tracker.h"
#include "injector/injector.h"
#include "injector/rules/rule_engine.h"
#include "journal/codec.h"
#include "journal/journal.h"
#include "runner/trial/agent_process.h"
#include "runner/trial/client_resolver.h"
#include "runner/trial/control_run_collector.h"
#include "runner/trial/output_capture.h"
#include "runner/trial/output_digests.h"
#include "runner/trial/restart_policy.h"
#include "runner/trial/signal_monitor.h"
#include "runner/trial/trial_artifacts.h"
#include "runner/trial/trial_limits.h"

namespace retrial {
namespace {

/// Runs the setup command and then the agent, and routes events between the parts of one trial.
class Supervisor final : private InjectorHost {
 public:
  Supervisor(AuditContext& context, const TrialSpec& spec, TrialIsolation& isolation,
             TrialFiles files)
      : context_(context),
        spec_(spec),
        isolation_(isolation),
        files_(std::move(files)),
        journal_(std::move(files_.journal)),
        clock_(context.make_clock(isolation.GetPrivateDirectory(), MakeClockHost())),
        loop_([this] { return clock_->GetOffset(); }),
        signal_monitor_(loop_, MakeSignalCallbacks()),
        output_capture_(loop_),
        restart_policy_(context.policy.trial_limits, spec.scenario, *clock_),
        config_tracker_(context.job.api_settings,
                        spec.trial.kind == TrialKind::kScenario ? &spec.scenario : nullptr, loop_,
                        context.redactor, [this](const Event& event) { OnEvent(event); }),
        rule_engine_(spec.scenario, HashCombine(context.seed, spec.trial.name),
                     context.policy.retry_after.tolerance),
        injector_({loop_, *this, rule_engine_, config_tracker_.GetApiSettings(), context.catalog,
                   context.redactor, context.authority},
                  MakeInjectorConfig()) {
    if (spec.is_fleet) client_resolver_.emplace();
    if (files_.control_report) control_collector_.emplace(context.job, *clock_);
    // Stopping early saves time only if waits take real time.
    if (!clock_->CanSkipTime() && context.make_early_stop_predicate) {
      can_stop_early_ = context.make_early_stop_predicate();
    }
    clock_->SkipTime(spec.initial_clock_offset);
    loop_.ResetEpoch();
    launcher_.emplace(context.job, spec, isolation, *clock_, OpenMockPorts(),
                      output_capture_.write_descriptor());
    limits_.emplace(context, spec.trial, loop_);
  }

  void RunTrial() {
    OnEvent(TrialStarted{kFormatVersion, spec_.trial, GetWallTime()});
    RunSetupCommand();
    if (!stop_reason_) {
      int run_number = 1;
      while (const std::optional<Duration> delay = RunAgent(run_number++)) WaitForRestart(*delay);
    }
    KillDescendants();
    injector_.DropConnections();
    WriteResults();
  }

 private:
  ClockHost MakeClockHost() {
    return {.get_time_until_next_timer = [this] { return loop_.GetTimeUntilNextTimer(); },
            .list_connections = [this] { return injector_.ListConnections(); },
            .run_ready_handlers = [this] { return loop_.Poll(); },
            .get_peer_name = std::bind_front(&TrialIsolation::GetPeerName, &isolation_)};
  }

  SignalMonitor::Callbacks MakeSignalCallbacks() {
    SignalMonitor::Callbacks callbacks;
    callbacks.on_child_exit = [this](pid_t pid, int wait_status) {
      if (pid == setup_pid_) setup_wait_status_ = wait_status;
      if (agent_) agent_->OnChildExit(pid, wait_status);
    };
    callbacks.on_all_children_exited = [this] {
      if (agent_) agent_->OnAllChildrenExited();
    };
    return callbacks;
  }

  InjectorConfig MakeInjectorConfig() const {
    const Policy::TrialLimitsConfig& config = context_.policy.trial_limits;
    return {.target = spec_.trial.target,
            .silence_duration =
                clock_->CanSkipTime() ? config.silence_duration : config.real_silence_duration,
            .identical_call_timeout = config.identical_call_timeout,
            .is_control_run = static_cast<bool>(files_.control_report),
            .can_kill_agent = true,
            .model_repeats_tools = spec_.scenario.model_repeats_tools};
  }

  /// Returns the mock's URL.
  std::string OpenMockPorts() {
    IsolationCallbacks callbacks;
    callbacks.serve_listener = std::bind_front(&Injector::Serve, &injector_);
    callbacks.should_refuse_connection = [this] { return injector_.TakeConnectionRefusal(); };
    callbacks.on_denied = [this](const DeniedOperation& denied) {
      // A readiness probe is expected to be refused until the service listens.
      if (agent_ && agent_->is_starting() && denied.target.starts_with("127.0.0.1:")) return;
      OnEvent(BlockedOperation{loop_.Now(), denied.kind, context_.redactor.Redact(denied.target)});
    };
    std::string url = isolation_.OpenPorts(std::move(callbacks));
    if (isolation_.GetPollDescriptor() >= 0) {
      loop_.WatchDescriptor(isolation_.GetPollDescriptor(), [this] {
        isolation_.HandlePendingEvents();
        has_handled_syscalls_ = true;
      });
    }
    return url;
  }

  std::string IdentifyConnection(int socket) override {
    return client_resolver_ ? client_resolver_->FindClientName(socket).value_or("") : "";
  }

  void OnArrival(const RequestContext& request_context) override {
    if (request_context.attempt.is_injected) limits_->OnFault();
    if (agent_) agent_->OnArrival();
    config_tracker_.OnArrival(request_context);
    if (control_collector_) control_collector_->OnArrival(request_context);
  }

  void OnEvent(const Event& event) override {
    journal_.Write(event);
    restart_policy_.OnEvent(event);
    if (const auto* attempt = std::get_if<Attempt>(&event)) {
      limits_->OnAttempt(*attempt);
      if (agent_ && attempt->fault != Fault::kRefuseConnection) agent_->OnAttempt(*attempt);
    }
    if (control_collector_) control_collector_->OnEvent(event);
    if (can_stop_early_ && can_stop_early_(event)) is_settled_ = true;
  }

  void OnControlRequest(ObservedRequest&& request) override {
    control_collector_->OnControlRequest(std::move(request));
  }

  void KillAgent() override {
    KillDescendants();
    was_agent_killed_ = true;
  }

  bool is_interrupted() const { return signal_monitor_.is_interrupted(); }

  std::optional<StopReason> FindStopReason() const {
    return is_settled_ ? StopReason::kSettled : limits_->GetStopReason();
  }

  /// Runs the event loop until `is_done()`, an interruption, or a reason to set `stop_reason_`.
  void RunLoopUntil(const std::function<bool()>& is_done) {
    bool had_activity = true;
    Duration next_idle_check_at{};
    while (!is_done()) {
      stop_reason_ = FindStopReason();
      if (stop_reason_ || is_interrupted()) return;
      // A trapped system call shows that the agent is busy, and an idle check costs several times
      // as much as the call. So these calls neither cause a check nor make checks more frequent.
      const bool was_trapped = std::exchange(has_handled_syscalls_, false);
      if (!was_trapped || GetMonotonicTime() >= next_idle_check_at) {
        const Duration max_poll_time = clock_->TryAdvanceTime(had_activity && !was_trapped);
        next_idle_check_at =
            GetMonotonicTime() + std::min(max_poll_time, limits_->GetRemainingRealTime());
      }
      // `TryAdvanceTime` also runs handlers, which may have made the blocking poll unnecessary.
      had_activity = is_done() || is_interrupted() || FindStopReason() ||
                     loop_.WaitAndPoll(next_idle_check_at - GetMonotonicTime());
    }
  }

  /// Sets `stop_reason_` unless the command exits with status 0.
  void RunSetupCommand() {
    if (context_.job.setup.empty()) return;
    injector_.StartRun(kSetupRun);
    setup_pid_ = launcher_->StartCommand(context_.job.setup);
    RunLoopUntil([this] { return setup_wait_status_.has_value(); });
    if (is_interrupted() || setup_wait_status_ != 0) stop_reason_ = StopReason::kSetupFailed;
  }

  /// Returns the restart delay, or nothing if this was the trial's last run.
  std::optional<Duration> RunAgent(int run_number) {
    injector_.StartRun(run_number);
    was_agent_killed_ = false;
    agent_.emplace(AgentProcess::Dependencies{context_, *clock_, *launcher_, loop_}, spec_,
                   run_number, [this](const Event& event) { OnEvent(event); });
    RunLoopUntil([this] { return was_agent_killed_ || agent_->is_finished(); });
    if (agent_->is_starting() && !was_agent_killed_) stop_reason_ = StopReason::kSetupFailed;
    KillDescendants();
    injector_.DropConnections();
    agent_->RecordEnd(was_agent_killed_ ? ExitKind::kKilled : ExitKind::kStillRunning);
    agent_.reset();
    injector_.EndRun();
    if (was_agent_killed_ && !stop_reason_) stop_reason_ = limits_->GetStopReason();
    if (stop_reason_ || is_interrupted()) return std::nullopt;
    return restart_policy_.DecideRestart(was_agent_killed_);
  }

  void WaitForRestart(Duration delay) {
    limits_->ExtendDeadlines(delay, clock_->CanSkipTime() ? 0s : delay);
    const Duration deadline = loop_.Now() + delay;
    clock_->SkipTime(delay);
    while (loop_.Now() < deadline && !is_interrupted()) loop_.WaitAndPoll(deadline - loop_.Now());
  }

  TrialEnded BuildTrialEnded(const std::string& output) const {
    constexpr size_t kMaxWrittenFileCount = 50;
    const std::vector<std::string> files = isolation_.ListWrittenFiles(kMaxWrittenFileCount);
    const ClockSummary clock_summary = clock_->GetSummary();
    TrialEnded end{.at = loop_.Now(),
                   .stop_reason = stop_reason_.value_or(StopReason::kFinished),
                   .wall_duration = GetMonotonicTime() - started_at_,
                   .clock = clock_summary.kind,
                   .clock_reason = context_.redactor.Redact(clock_summary.reason),
                   .jump_count = clock_summary.jump_count,
                   .written_files = context_.redactor.Redact(files)};
    std::vector<std::string> texts = {output};
    texts.append_range(ReadTextFileTails(files, isolation_));
    end.output_digests = ComputeOutputDigests(texts);
    return end;
  }

  void WriteResults() {
    const std::string output = output_capture_.ReadRedactedText(context_.redactor);
    WriteAll(files_.agent_output.get(), output);
    for (const DeadLetter& dead_letter : CollectDeadLetters(
             context_.job, launcher_->GetPlaceholderValues(), isolation_, context_.redactor)) {
      OnEvent(dead_letter);
    }
    const TrialEnded end = BuildTrialEnded(output);
    if (!is_interrupted()) OnEvent(end);
    journal_.Flush();
    if (!control_collector_) return;
    WriteAll(files_.control_report.get(),
             ToJson(std::move(*control_collector_).BuildReport(end, output, context_.redactor)));
  }

  AuditContext& context_;
  const TrialSpec& spec_;
  TrialIsolation& isolation_;
  TrialFiles files_;
  const Duration started_at_ = GetMonotonicTime();
  pid_t setup_pid_ = 0;
  std::optional<int> setup_wait_status_;
  std::optional<StopReason> stop_reason_;
  bool was_agent_killed_ = false;
  bool has_handled_syscalls_ = false;  ///< Since the last iteration of `RunLoopUntil`.
  bool is_settled_ = false;            ///< `can_stop_early_` has returned true.

  JournalWriter journal_;
  EarlyStopPredicate can_stop_early_;
  std::unique_ptr<TrialClock> clock_;
  EventLoop loop_;
  SignalMonitor signal_monitor_;
  OutputCapture output_capture_;
  RestartPolicy restart_policy_;
  std::optional<ControlRunCollector> control_collector_;
  std::optional<ClientResolver> client_resolver_;
  std::optional<TrialLimits> limits_;
  std::optional<Launcher> launcher_;
  std::optional<AgentProcess> agent_;
  ConfigTracker config_tracker_;
  RuleEngine rule_engine_;
  Injector injector_;  ///< Last, because its destructor runs handlers that use the other members.
};

}  // namespace

void SuperviseTrial(AuditContext& context, const TrialSpec& spec, TrialIsolation& isolation,
                    TrialFiles files) {
  signal(SIGPIPE, SIG_IGN);
  try {
    Supervisor(context, spec, isolation, std::move(files)).RunTrial();
  } catch (...) {
    KillDescendants();
    throw;
  }
}

}  // namespace retrial
