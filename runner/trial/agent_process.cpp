#include "runner/trial/agent_process.h"

#include <sys/wait.h>

namespace retrial {
namespace {

constexpr Duration kProbeInterval = 50ms;
constexpr Duration kServiceStartTimeout = 2min;
constexpr Duration kFleetStartInterval = 230ms;
constexpr Duration kMaxFleetStartDuration = 12s;

bool IsFailure(const RunEnded& result) { return result.status != 0; }

Duration GetDefaultSettleTimeout(const TrialClock& clock, bool may_retry) {
  if (may_retry) return clock.CanSkipTime() ? 5min : 70s;
  return clock.CanSkipTime() ? 10s : 2s;
}

}  // namespace

AgentProcess::AgentProcess(const Dependencies& dependencies, const TrialSpec& spec, int run_number,
                           EventSink event_sink)
    : context_(dependencies.context),
      clock_(dependencies.clock),
      launcher_(dependencies.launcher),
      loop_(dependencies.loop),
      event_sink_(std::move(event_sink)),
      run_number_(run_number),
      copy_count_(spec.trial.copy_count),
      started_at_(loop_.Now()) {
  event_sink_(RunStarted{started_at_, run_number_});
  // A fleet whose timers all expire together would contend for the CPUs, which looks like jitter.
  const Duration interval = std::min(kFleetStartInterval, kMaxFleetStartDuration / copy_count_);
  StartCopies(spec.is_fleet ? interval : 0s);
  if (!context_.job.service) return;
  is_starting_ = true;
  SetTimer(0s, [this] { context_.job.service->ready ? StartProbe() : StartTrigger(); });
}

AgentProcess::~AgentProcess() { loop_.CancelTimer(timer_); }

void AgentProcess::SetTimer(Duration delay, std::function<void()> callback) {
  loop_.CancelTimer(timer_);
  timer_ = loop_.ScheduleTimer(delay, std::move(callback));
}

void AgentProcess::StartCopies(Duration interval) {
  while (started_copy_count_ < copy_count_) {
    command_pids_.insert(launcher_.StartCommand(context_.job.command, started_copy_count_++));
    if (interval > 0s) return SetTimer(interval, [this, interval] { StartCopies(interval); });
  }
}

void AgentProcess::StartProbe() {
  is_finished_ = loop_.Now() > started_at_ + kServiceStartTimeout;
  if (is_finished_) return;
  probe_pid_ =
      launcher_.StartServiceAction(*context_.job.service->ready, Launcher::OutputMode::kDiscard);
}

void AgentProcess::StartTrigger() {
  is_starting_ = false;
  trigger_pid_ =
      launcher_.StartServiceAction(context_.job.service->trigger, Launcher::OutputMode::kCapture);
}

void AgentProcess::OnChildExit(pid_t pid, int wait_status) {
  const bool has_exited = WIFEXITED(wait_status);
  const RunEnded result{loop_.Now(), run_number_,
                        has_exited ? ExitKind::kExited : ExitKind::kCrashed,
                        has_exited ? WEXITSTATUS(wait_status) : WTERMSIG(wait_status)};
  const bool is_command = command_pids_.erase(pid) > 0;
  if (!context_.job.service) {
    if (is_command) event_sink_(result);
  } else if (pid == probe_pid_) {
    IsFailure(result) ? SetTimer(kProbeInterval, [this] { StartProbe(); }) : StartTrigger();
  } else if (pid == trigger_pid_ || (is_command && IsFailure(result))) {
    // The run's exit status is the trigger's, unless the service itself fails.
    if (!service_result_ || !IsFailure(*service_result_)) service_result_ = result;
    has_trigger_exited_ = has_trigger_exited_ || pid == trigger_pid_;
    RestartSettleTimer();
  }
}

void AgentProcess::OnAttempt(const Attempt& attempt) {
  --in_flight_count_;
  const bool succeeded = attempt.response_class == ResponseClass::kOk;
  if (succeeded && attempt.call < std::ssize(context_.catalog.calls())) {
    succeeded_calls_.insert(attempt.call);
  }
  last_retry_after_ = attempt.retry_after.value_or(0s);
  const bool is_background = succeeded && attempt.effect == Effect::kNone &&
                             (!IsWork(attempt.kind) || attempt.is_empty_result);
  if (!is_background) RestartSettleTimer();
}

bool AgentProcess::HaveAllCallsSucceeded() const {
  return succeeded_calls_.size() == context_.catalog.calls().size();
}

/// A trigger may exit before the service has done the work, so the run ends only after an idle
/// period. The period is long enough for a retry unless every call of the control run has
/// succeeded.
void AgentProcess::RestartSettleTimer() {
  if (!has_trigger_exited_) return;
  const Duration settle_timeout = context_.job.service->settle_timeout.value_or(
      GetDefaultSettleTimeout(clock_, /*may_retry=*/!HaveAllCallsSucceeded()));
  SetTimer(settle_timeout + 2 * last_retry_after_, [this] {
    // A request whose response is delayed may still be retried.
    if (in_flight_count_ > 0 && !HaveAllCallsSucceeded()) return RestartSettleTimer();
    is_finished_ = true;
  });
}

void AgentProcess::RecordEnd(ExitKind exit_kind) {
  if (service_result_ && exit_kind != ExitKind::kKilled) {
    event_sink_(*service_result_);
  } else if (!command_pids_.empty() || exit_kind == ExitKind::kKilled) {
    event_sink_(RunEnded{loop_.Now(), run_number_, exit_kind});
  }
}

}  // namespace retrial
