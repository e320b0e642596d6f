#pragma once

#include "checks/framework/check_runner.h"

namespace retrial {

/// Runs the selected checks for one client of live traffic, or for a whole audit.
class ClientEvaluator {
 public:
  /// `record` and `policy` must outlive it.
  static ClientEvaluator CreateForAudit(const AuditRecord& record, const Policy& policy);
  static ClientEvaluator CreateForTraffic(const AuditRecord& record, const Policy& policy,
                                          const std::string& client);

  void StartTrial(const Trial& trial, const Baseline& baseline);
  void OnAuditAttempt(const Attempt& attempt);
  void OnTrafficAttempt(const Attempt& attempt, RecurringRequestSet& recurring_requests,
                        const FindingListener& listener);
  /// For every event but an attempt.
  void OnEvent(const Event& event);
  /// Raises each check's entry in `result.outcomes` to its outcome for this client.
  void EndTrial(TrialResult& result, const FindingListener& listener);

  /// Valid after StartTrial().
  bool is_traffic() const { return history_->is_traffic(); }
  bool IsTrialSettled() const;

  /// The number of failed attempts that are tracked for retry detection.
  int64_t GetFailureCount() const { return retry_detector_.GetFailureCount(); }
  /// Evicts the calls that have had no attempt since the previous eviction.
  void EvictStaleEntries();

  /// `list_inconclusive_reasons` supplies a check's reasons from outside the journals.
  std::vector<Verdict> BuildVerdicts(
      const std::function<std::vector<std::string>(const CheckSpec&)>& list_inconclusive_reasons)
      const;

 private:
  ClientEvaluator(const AuditRecord& record, const Policy& policy, const std::string& client,
                  CheckFactory CheckSpec::* factory);

  std::unique_ptr<TrialHistory> history_;
  std::vector<CheckRunner> runners_;
  RetryDetector retry_detector_;
  bool has_only_core_checks_ = true;
  bool has_seen_plain_success_ = false;
};

}  // namespace retrial
