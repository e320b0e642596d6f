#pragma once

#include <memory>

#include "checks/verdict.h"
#include "scenarios/policy.h"

namespace retrial {

/// Folds journals into verdicts, with bounded state. It uses no clock, socket or file.
///
/// Pass each trial's events in journal order, and the trials in any order. A planned trial whose
/// journal is missing or has no TrialEnded makes its checks inconclusive. Live traffic (`serve` and
/// game days) is evaluated separately for each client.
class Evaluator {
 public:
  /// Runs the checks in `record.checks`. `record` and `policy` must outlive it. Waiver expiry is
  /// compared with `record.started_at`, so a later evaluation gives the same result.
  Evaluator(const AuditRecord& record, const Policy& policy);
  ~Evaluator();

  void OnEvent(const Event& event);

  /// Whether no later event of the current trial can change a verdict.
  bool IsTrialSettled() const;

  /// `listener` is called for each finding when it occurs, for live views.
  void SetFindingListener(std::function<void(std::string_view check, const Finding&)> listener);

  /// May be called at any time, including during live traffic.
  Evaluation BuildEvaluation() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// The ids of the checks that `policy` requires, and with `all` of its advisory checks too.
std::vector<std::string> GetEnabledChecks(const Policy& policy, bool all);

}  // namespace retrial
