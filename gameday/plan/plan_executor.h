#pragma once

#include <expected>

#include "gameday/metrics/traffic_aggregator.h"
#include "injector/rules/rule_engine.h"
#include "net/event_loop.h"

namespace retrial {

enum class PlanState {
  kServing,  ///< There is no plan: `retrial serve`.
  kWaiting,
  kRunning,
  kPaused,
  kCoolingDown,  ///< Aborted, and measuring the recovery.
  kOver,
};
consteval auto GetWireNames(PlanState) {
  using enum PlanState;
  return MakeWireNames<PlanState>({{"serving", kServing},
                                   {"waiting", kWaiting},
                                   {"running", kRunning},
                                   {"paused", kPaused},
                                   {"cooling-down", kCoolingDown},
                                   {"over", kOver}});
}

/// An action that the current `PlanState` does not allow, such as a pause after the end.
class InvalidStateError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

enum class AbortCause {
  kOperator,
  kCondition,  ///< An abort limit, the health probe or a steady-state check.
};

using ProbeResult = std::expected<void, std::string>;

struct PlanExecutorOptions {
  uint64_t seed = 0;
  Duration retry_after_tolerance{};
  bool is_replica = false;  ///< Replicas share one timeline, so they cannot pause or skip.
  std::function<void(const TimelineEvent&)> on_event;
  std::function<void()> cancel_delays;  ///< Releases the requests that faults are holding.
  std::function<void()> on_finished;
};

/// Executes a plan: advances its phases, selects each request's fault, and checks the steady state
/// and the abort conditions. A fault is selected by arrival time, so it cannot outlive its phase.
class PlanExecutor {
 public:
  /// The current phase, or a fired fault.
  struct ActivePhase {
    Phase phase;
    Duration started_at{};  ///< Advanced by the duration of each pause.
    std::unique_ptr<RuleEngine> rule_engine;
    std::optional<EventLoop::TimerId> end_timer;
  };

  /// The references must outlive the executor.
  PlanExecutor(EventLoop& loop, const GameDayPlan& plan, const TrafficAggregator& aggregator,
               PlanExecutorOptions options);
  ~PlanExecutor();

  /// Starts the plan at loop time `at`. If that is in the past, skips the phases that have ended.
  void StartAt(Duration at);
  /// Deactivates the faults and stops the plan's clock.
  void Pause();
  /// Also starts a plan that is in `kWaiting`.
  void Resume();
  void SkipPhase();
  /// Activates `fault` on top of the current phase, replacing any earlier fired fault.
  void FireFault(Phase fault);
  /// Deactivates every fault and starts the cool-down. `kCondition` sets `failure()` if a fault has
  /// been active.
  void Abort(const std::string& reason, AbortCause cause);
  /// Like `Abort`, without the cool-down.
  void Stop(const std::string& reason);

  /// Returns nothing unless the phase or the fired fault applies to the request.
  std::optional<FaultDecision> SelectFault(const MatchInput& input);
  void RecordRetryAfter(const Attempt& attempt, const std::shared_ptr<const Step>& step);
  void RecordProbeResult(const ProbeResult& result);

  PlanState state() const { return state_; }
  std::optional<Duration> starts_at() const { return starts_at_; }
  const ActivePhase* active_phase() const { return active_phase_ ? &*active_phase_ : nullptr; }
  const ActivePhase* fired_fault() const { return fired_fault_ ? &*fired_fault_ : nullptr; }
  /// The time since the current phase started, excluding pauses.
  Duration elapsed() const;
  /// The current phase's ramp factor, from 0 to 1.
  double intensity() const;
  /// Empty until the first probe completes.
  const std::optional<ProbeResult>& probe_result() const { return probe_result_; }
  /// The reason why the game day failed, if it did.
  const std::optional<std::string>& failure() const { return failure_; }

 private:
  ActivePhase ActivatePhase(Phase phase, Duration started_at);
  void DeactivatePhase(std::optional<ActivePhase>& active_phase);
  void StartPlan(Duration at);
  void FinishPlan();
  void StartPhase(size_t index, Duration started_at);
  void EndPhase(Duration at);
  /// Returns a description of the violation, if there is one.
  std::optional<std::string> CheckSteadyState(Duration at);
  void CheckAbortLimits();
  void ExpireFiredFault();
  std::optional<FaultDecision> SelectPhaseFault(ActivePhase& active_phase, const MatchInput& input);
  void RequireTimelineControl() const;
  void EmitEvent(TimelineEventKind kind, std::string text);
  void CancelTimer(std::optional<EventLoop::TimerId>& timer);

  EventLoop& loop_;
  const GameDayPlan& plan_;
  const TrafficAggregator& aggregator_;
  PlanExecutorOptions options_;
  std::mt19937_64 random_;

  PlanState state_;
  std::optional<Duration> starts_at_;
  size_t phase_index_ = 0;
  std::optional<ActivePhase> active_phase_;
  std::optional<ActivePhase> fired_fault_;
  Duration paused_at_{};
  std::optional<EventLoop::TimerId> state_timer_;  ///< Ends `kWaiting` or `kCoolingDown`.
  std::optional<EventLoop::TimerId> abort_check_timer_;
  bool has_had_faults_ = false;
  std::optional<ProbeResult> probe_result_;
  int probe_failure_count_ = 0;  ///< Consecutive failures.
  std::optional<std::string> failure_;
};

}  // namespace retrial
