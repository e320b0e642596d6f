#include "injector/backends/forwarding_mode.h"

#include "injector/faults/fault_action.h"
#include "injector/pipeline/fault_source.h"

namespace retrial {

ForwardingPlan PlanForwarding(const Step* step, bool is_safe_to_repeat, bool is_body_buffered) {
  using enum ForwardingMode;
  if (step == nullptr) return {kPassThrough};
  const bool sends_success =
      GetFaultAction(step->fault).response_use != FaultAction::ResponseUse::kNone &&
      !step->ReturnsError() && step->response.status < 300;
  const bool is_late = step->commit == CommitMode::kLate;
  // A request without side effects is forwarded whenever its fault needs a real response.
  const bool forwards_first = step->commit == CommitMode::kFirst ||
                              (sends_success && is_safe_to_repeat) ||
                              (is_late && (!AltersResponse(*step) || !is_body_buffered));
  if (forwards_first) return {AltersResponse(*step) ? kBeforeFault : kPassThrough};

  ForwardingPlan plan{is_late ? kAfterResponse : kNever};
  if (sends_success)
    plan.replacement_fault = IsStall(step->fault) ? Fault::kSilence : Fault::kClose;
  return plan;
}

}  // namespace retrial
