#pragma once

#include "checks/verdict.h"

namespace retrial {

/// Sums over the trials of an Evaluation.
struct Totals {
  int64_t planned_trial_count = 0;    ///< Excludes control runs.
  int64_t completed_trial_count = 0;  ///< Excludes control runs.
  int64_t run_count = 0;              ///< Starts of the agent, including control runs.
  int64_t attempt_count = 0;
  int64_t fault_count = 0;
  int64_t jump_count = 0;  ///< Jumps of the virtual clock.
  Duration agent_time{};
};

Totals ComputeTotals(const Evaluation& evaluation);

}  // namespace retrial
