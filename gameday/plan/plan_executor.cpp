#include "gameday/plan/plan_executor.h"

#include <format>

#include "base/text.h"
#include "gameday/plan/blast_radius.h"

namespace retrial {
namespace {

constexpr Duration kAbortCheckInterval = 100ms;
constexpr Duration kMinSteadyStateWindow = 200ms;

}  // namespace

PlanExecutor::PlanExecutor(EventLoop& loop, const GameDayPlan& plan,
                           const TrafficAggregator& aggregator, PlanExecutorOptions options)
    : loop_(loop),
      plan_(plan),
      aggregator_(aggregator),
      options_(std::move(options)),
      random_(options_.seed),
      state_(plan.phases.empty() ? PlanState::kServing : PlanState::kWaiting) {}

PlanExecutor::~PlanExecutor() {
  CancelTimer(state_timer_);
  CancelTimer(abort_check_timer_);
  if (active_phase_) CancelTimer(active_phase_->end_timer);
  if (fired_fault_) CancelTimer(fired_fault_->end_timer);
}

void PlanExecutor::EmitEvent(TimelineEventKind kind, std::string text) {
  options_.on_event({loop_.Now(), kind, std::move(text)});
}

void PlanExecutor::CancelTimer(std::optional<EventLoop::TimerId>& timer) {
  if (timer) loop_.CancelTimer(*timer);
  timer.reset();
}

PlanExecutor::ActivePhase PlanExecutor::ActivatePhase(Phase phase, Duration started_at) {
  auto rule_engine = std::make_unique<RuleEngine>(Scenario{.rules = phase.rules}, random_(),
                                                  options_.retry_after_tolerance);
  has_had_faults_ = has_had_faults_ || !phase.IsFaultFree();
  return {std::move(phase), started_at, std::move(rule_engine)};
}

void PlanExecutor::StartAt(Duration at) {
  starts_at_ = at;
  if (at <= loop_.Now()) return StartPlan(at);
  state_timer_ = loop_.ScheduleTimer(at - loop_.Now(), [this, at] { StartPlan(at); });
}

void PlanExecutor::StartPlan(Duration at) {
  size_t index = 0;
  for (; index < plan_.phases.size() && at + plan_.phases[index].duration <= loop_.Now(); ++index) {
    at += plan_.phases[index].duration;
  }
  if (index == plan_.phases.size()) return Stop("the plan was over before this replica started");
  state_ = PlanState::kRunning;
  StartPhase(index, at);
  if (plan_.abort_limits) CheckAbortLimits();
}

void PlanExecutor::StartPhase(size_t index, Duration started_at) {
  phase_index_ = index;
  active_phase_ = ActivatePhase(plan_.phases[index], started_at);
  // `started_at` is the planned time, not the timer's firing time, so replicas do not drift.
  const Duration end = started_at + active_phase_->phase.duration;
  active_phase_->end_timer = loop_.ScheduleTimer(end - loop_.Now(), [this, end] { EndPhase(end); });
  options_.on_event({started_at, TimelineEventKind::kPhase, active_phase_->phase.name});
}

void PlanExecutor::EndPhase(Duration at) {
  const bool is_last = phase_index_ + 1 == plan_.phases.size();
  if (const std::optional<std::string> violation = CheckSteadyState(at)) {
    const std::string reason = std::format("no steady state at the end of '{}': {}",
                                           active_phase_->phase.name, *violation);
    if (!is_last) return Abort(reason, AbortCause::kCondition);
    failure_ = reason;
  }
  DeactivatePhase(active_phase_);
  if (!is_last) return StartPhase(phase_index_ + 1, at);
  ExpireFiredFault();
  FinishPlan();
  options_.on_event({at, TimelineEventKind::kEnd, "the plan is over"});
}

std::optional<std::string> PlanExecutor::CheckSteadyState(Duration at) {
  if (!plan_.steady_state || !active_phase_->phase.IsFaultFree()) return std::nullopt;
  // After a fault, the first half of the phase is settling time and is not measured.
  const Duration measurable_duration = has_had_faults_ ? elapsed() / 2 : elapsed();
  const Duration window =
      std::min(plan_.steady_state->window, std::max(measurable_duration, kMinSteadyStateWindow));
  // A replica that started near the end of the phase has too little traffic to measure.
  if (loop_.Now() < window / 2 && active_phase_->started_at < 0s) return std::nullopt;
  const WindowMetrics metrics = aggregator_.MeasureWindow(loop_.Now(), window);
  std::optional<std::string> violation = FindSteadyStateViolation(*plan_.steady_state, metrics);
  if (!violation && probe_result_ && !probe_result_->has_value()) {
    violation = "the health probe failed: " + probe_result_->error();
  }
  const TimelineEventKind kind =
      violation ? TimelineEventKind::kUnsteady : TimelineEventKind::kSteady;
  options_.on_event({at, kind, violation.value_or(metrics.FormatLabel())});
  return violation;
}

void PlanExecutor::CheckAbortLimits() {
  abort_check_timer_ = loop_.ScheduleTimer(kAbortCheckInterval, [this] { CheckAbortLimits(); });
  if (state_ != PlanState::kRunning && !fired_fault_) return;
  const WindowMetrics metrics = aggregator_.MeasureWindow(loop_.Now(), plan_.abort_limits->window);
  if (const auto violation = FindThresholdViolation(*plan_.abort_limits, metrics))
    Abort(*violation, AbortCause::kCondition);
}

void PlanExecutor::RecordProbeResult(const ProbeResult& result) {
  probe_result_ = result;
  probe_failure_count_ = result ? 0 : probe_failure_count_ + 1;
  const bool is_active = state_ == PlanState::kRunning || fired_fault_;
  if (!is_active || !plan_.probe || probe_failure_count_ < plan_.probe->failure_threshold) return;
  Abort(std::format("the health probe failed {} in a row: {}",
                    FormatCount(probe_failure_count_, "time"), result.error_or("")),
        AbortCause::kCondition);
}

void PlanExecutor::DeactivatePhase(std::optional<ActivePhase>& active_phase) {
  if (!active_phase) return;
  CancelTimer(active_phase->end_timer);
  const bool had_faults = !active_phase->phase.IsFaultFree();
  active_phase.reset();
  if (had_faults) options_.cancel_delays();
}

void PlanExecutor::ExpireFiredFault() {
  if (fired_fault_) EmitEvent(TimelineEventKind::kExpire, fired_fault_->phase.name);
  DeactivatePhase(fired_fault_);
}

void PlanExecutor::RequireTimelineControl() const {
  if (state_ == PlanState::kServing) throw InvalidStateError("there is no plan");
  if (options_.is_replica) {
    throw InvalidStateError(
        "cannot pause, resume or skip: --start-at is set, and replicas share one timeline");
  }
}

void PlanExecutor::Pause() {
  RequireTimelineControl();
  if (state_ != PlanState::kRunning) throw InvalidStateError("the plan is not running");
  state_ = PlanState::kPaused;
  paused_at_ = loop_.Now();
  CancelTimer(active_phase_->end_timer);
  ExpireFiredFault();
  options_.cancel_delays();
  EmitEvent(TimelineEventKind::kPause, "faults are lifted");
}

void PlanExecutor::Resume() {
  RequireTimelineControl();
  if (state_ == PlanState::kWaiting) return StartAt(loop_.Now());
  if (state_ != PlanState::kPaused) throw InvalidStateError("the plan is not paused");
  state_ = PlanState::kRunning;
  active_phase_->started_at += loop_.Now() - paused_at_;
  const Duration end = active_phase_->started_at + active_phase_->phase.duration;
  active_phase_->end_timer = loop_.ScheduleTimer(end - loop_.Now(), [this, end] { EndPhase(end); });
  EmitEvent(TimelineEventKind::kResume, active_phase_->phase.name);
}

void PlanExecutor::SkipPhase() {
  RequireTimelineControl();
  if (state_ != PlanState::kRunning) throw InvalidStateError("the plan is not running");
  EmitEvent(TimelineEventKind::kSkip, "the rest of " + active_phase_->phase.name);
  EndPhase(loop_.Now());
}

void PlanExecutor::FireFault(Phase fault) {
  if (state_ != PlanState::kServing && state_ != PlanState::kRunning &&
      state_ != PlanState::kPaused) {
    throw InvalidStateError("cannot fire a fault: the plan is neither running nor paused");
  }
  ExpireFiredFault();
  EmitEvent(TimelineEventKind::kFire,
            std::format("{} for {}: {}", fault.name, FormatDuration(fault.duration),
                        fault.FormatLabel()));
  fired_fault_ = ActivatePhase(std::move(fault), loop_.Now());
  fired_fault_->end_timer =
      loop_.ScheduleTimer(fired_fault_->phase.duration, [this] { ExpireFiredFault(); });
}

void PlanExecutor::Abort(const std::string& reason, AbortCause cause) {
  if (state_ == PlanState::kCoolingDown || state_ == PlanState::kOver) return;
  ExpireFiredFault();
  DeactivatePhase(active_phase_);
  CancelTimer(state_timer_);
  CancelTimer(abort_check_timer_);
  EmitEvent(TimelineEventKind::kAbort, reason);
  if (state_ == PlanState::kServing) return;
  if (cause == AbortCause::kCondition && has_had_faults_) failure_ = reason;
  state_ = PlanState::kCoolingDown;
  state_timer_ =
      loop_.ScheduleTimer(has_had_faults_ ? plan_.cool_down : 0us, [this] { FinishPlan(); });
}

void PlanExecutor::Stop(const std::string& reason) {
  if (state_ == PlanState::kServing) return ExpireFiredFault();
  Abort(reason, AbortCause::kOperator);
  FinishPlan();
}

void PlanExecutor::FinishPlan() {
  CancelTimer(state_timer_);
  CancelTimer(abort_check_timer_);
  state_ = PlanState::kOver;
  if (options_.on_finished) options_.on_finished();
}

Duration PlanExecutor::elapsed() const {
  if (!active_phase_) return {};
  return (state_ == PlanState::kPaused ? paused_at_ : loop_.Now()) - active_phase_->started_at;
}

double PlanExecutor::intensity() const {
  return state_ == PlanState::kRunning ? active_phase_->phase.GetIntensityAt(elapsed()) : 0;
}

std::optional<FaultDecision> PlanExecutor::SelectFault(const MatchInput& input) {
  // Under load the end timer fires late, so select the phase by `arrived_at`.
  while (state_ == PlanState::kRunning &&
         input.attempt.arrived_at >= active_phase_->started_at + active_phase_->phase.duration) {
    EndPhase(active_phase_->started_at + active_phase_->phase.duration);
  }
  const bool phase_has_faults =
      state_ == PlanState::kRunning && !active_phase_->phase.IsFaultFree();
  if ((!fired_fault_ && !phase_has_faults) ||
      !IsInBlastRadius(plan_.blast_radius, input, options_.seed)) {
    return std::nullopt;
  }
  // One random sample covers the phase and the fired fault. Two would widen the blast radius.
  if (ToUnitInterval(random_()) >= plan_.blast_radius.request_fraction) return std::nullopt;
  std::optional<FaultDecision> decision =
      fired_fault_ ? SelectPhaseFault(*fired_fault_, input) : std::nullopt;
  if (decision && decision->step) return decision;
  return phase_has_faults ? SelectPhaseFault(*active_phase_, input) : std::move(decision);
}

std::optional<FaultDecision> PlanExecutor::SelectPhaseFault(ActivePhase& active_phase,
                                                            const MatchInput& input) {
  const Phase& phase = active_phase.phase;
  const double probability =
      phase.GetIntensityAt(input.attempt.arrived_at - active_phase.started_at) *
      phase.blast_radius.request_fraction;
  if (!IsInBlastRadius(phase.blast_radius, input, options_.seed) ||
      ToUnitInterval(random_()) >= probability) {
    return std::nullopt;
  }
  return active_phase.rule_engine->SelectFault(input);
}

void PlanExecutor::RecordRetryAfter(const Attempt& attempt,
                                    const std::shared_ptr<const Step>& step) {
  // A Retry-After is enforced only while the phase or fired fault that sent it is active.
  std::optional<ActivePhase>& active_phase = fired_fault_ ? fired_fault_ : active_phase_;
  if (active_phase && attempt.arrived_at >= active_phase->started_at)
    active_phase->rule_engine->RecordRetryAfter(attempt, step);
}

}  // namespace retrial
