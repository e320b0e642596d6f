#include "reports/totals.h"

namespace retrial {

Totals ComputeTotals(const Evaluation& evaluation) {
  Totals totals;
  for (const TrialResult& result : evaluation.trials) {
    if (result.trial.kind != TrialKind::kControl) {
      ++totals.planned_trial_count;
      totals.completed_trial_count += result.is_complete ? 1 : 0;
    }
    totals.run_count += result.run_count;
    totals.attempt_count += result.attempt_count;
    totals.fault_count += result.injected_fault_count;
    totals.jump_count += result.end.jump_count;
    totals.agent_time += result.end.at;
  }
  return totals;
}

}  // namespace retrial
