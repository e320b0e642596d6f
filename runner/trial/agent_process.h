#pragma once

#include <set>

#include "net/event_loop.h"
#include "runner/audit_context.h"
#include "runner/trial/launcher.h"

namespace retrial {

/// One run of the agent. A command runs until its whole process tree has exited. A service runs
/// until its trigger has exited and it has then been idle for the settle timeout.
class AgentProcess {
 public:
  /// The references must outlive the `AgentProcess`.
  struct Dependencies {
    const AuditContext& context;
    const TrialClock& clock;
    Launcher& launcher;
    EventLoop& loop;
  };

  /// Starts the agent. `event_sink` receives `RunStarted` and `RunEnded`.
  AgentProcess(const Dependencies& dependencies, const TrialSpec& spec, int run_number,
               EventSink event_sink);
  ~AgentProcess();

  void OnChildExit(pid_t pid, int wait_status);
  void OnAllChildrenExited() { is_finished_ = started_copy_count_ == copy_count_; }
  void OnArrival() { ++in_flight_count_; }
  void OnAttempt(const Attempt& attempt);

  bool is_finished() const { return is_finished_; }
  /// Whether a service has been started and has not yet passed its readiness probe.
  bool is_starting() const { return is_starting_; }

  /// Emits `RunEnded` for a service, or for a command that has not exited by itself.
  void RecordEnd(ExitKind exit_kind);

 private:
  void StartCopies(Duration interval);
  void StartProbe();
  void StartTrigger();
  void RestartSettleTimer();
  bool HaveAllCallsSucceeded() const;
  /// Replaces the pending timer.
  void SetTimer(Duration delay, std::function<void()> callback);

  const AuditContext& context_;
  const TrialClock& clock_;
  Launcher& launcher_;
  EventLoop& loop_;
  EventSink event_sink_;
  int run_number_;
  int copy_count_;
  int started_copy_count_ = 0;
  std::set<pid_t> command_pids_;
  bool is_finished_ = false;
  EventLoop::TimerId timer_;

  // Only for a service.
  bool is_starting_ = false;
  Duration started_at_{};
  pid_t probe_pid_ = 0;
  pid_t trigger_pid_ = 0;
  std::optional<RunEnded> service_result_;
  bool has_trigger_exited_ = false;
  int64_t in_flight_count_ = 0;
  std::set<CallId> succeeded_calls_;
  Duration last_retry_after_{};
};

}  // namespace retrial
