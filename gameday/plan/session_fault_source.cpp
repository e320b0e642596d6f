#include "gameday/plan/session_fault_source.h"

namespace retrial {

bool SessionFaultSource::HasActiveRules() const {
  const bool phase_has_faults = plan_executor_.state() == PlanState::kRunning &&
                                !plan_executor_.active_phase()->phase.IsFaultFree();
  return rules_.HasActiveRules() || phase_has_faults || plan_executor_.fired_fault() != nullptr;
}

FaultDecision SessionFaultSource::SelectFault(const MatchInput& input) {
  FaultDecision decision = rules_.SelectFault(input);
  if (std::optional<FaultDecision> plan_decision = plan_executor_.SelectFault(input)) {
    if (plan_decision->step || !decision.step) decision = std::move(*plan_decision);
  }
  if (decision.step && guard_.MustSkipFault(input, *decision.step)) {
    decision.step.reset();
    if (const auto message = WriteGuard::DescribeSkippedFault(input)) on_skipped_fault_(*message);
  }
  return decision;
}

void SessionFaultSource::RecordRetryAfter(const Attempt& attempt,
                                          const std::shared_ptr<const Step>& step) {
  rules_.RecordRetryAfter(attempt, step);
  plan_executor_.RecordRetryAfter(attempt, step);
}

}  // namespace retrial
