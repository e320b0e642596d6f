#pragma once

#include "checks/framework/check.h"

namespace retrial {

using FindingListener = std::function<void(std::string_view check, const Finding&)>;

/// Runs one check over successive trials, and accumulates its outcome and findings.
class CheckRunner {
 public:
  /// `spec`, `record` and `policy` must outlive it.
  CheckRunner(const CheckSpec& spec, std::unique_ptr<Check> check, const AuditRecord& record,
              const Policy& policy, std::string client);

  const CheckSpec& spec() const { return *spec_; }

  /// The trial's events are ignored if it is outside the check's scope.
  void StartTrial(const TrialHistory& history);
  void OnAttempt(const AttemptPtr& attempt, RetryAmbiguity ambiguity = RetryAmbiguity::kNone);
  void OnLateCommit(const LateCommit& commit);
  /// Converts the pending violations to findings. EndTrial() calls it; live traffic has no end, so
  /// its evaluator calls it after each attempt.
  void FlushViolations(const FindingListener& listener);
  /// Returns the outcome of this trial alone.
  Outcome EndTrial(const FindingListener& listener);

  void EvictStaleEntries() { check_->EvictStaleEntries(); }
  /// Whether the check is passing, and could be wrong if retries went undetected.
  bool PassDependsOnRetryDetection() const;
  /// Whether no later event of the current trial can change its outcome to a failure.
  bool IsSettled() const;

  /// `inconclusive_reasons` come from outside the journals, such as a trial that has none.
  Verdict BuildVerdict(std::vector<std::string> inconclusive_reasons) const;

 private:
  void AddFinding(const CheckContext::PendingViolation& violation, bool is_kept,
                  const FindingListener& listener);
  void CountFinding(const Finding& finding, const FindingListener& listener);
  bool CanKeepTrafficFinding(const std::string& route) const;
  void ApplyRootCauses(std::vector<Finding>& findings) const;

  const CheckSpec* spec_;
  const AuditRecord* record_;
  const Policy* policy_;
  std::string client_;
  std::unique_ptr<Check> check_;
  std::unique_ptr<CheckContext> context_;  ///< Null outside a trial in the check's scope.

  Outcome outcome_ = Outcome::kSkipped;
  std::vector<std::string> inconclusive_reasons_;
  std::vector<Finding> findings_;
  std::map<std::string, size_t> root_cause_index_by_route_;  ///< Into `findings_`.
  int64_t finding_count_ = 0;
  int64_t unwaived_count_ = 0;

  /// In live traffic, the listener receives this again for each rate-limited violation.
  std::optional<Finding> last_finding_;
  Duration last_finding_at_{};
  Duration last_attempt_at_{};
};

/// Sorts and truncates the findings of a failed verdict, and sets its summary from the first.
void RankFindings(Verdict& verdict, const AuditRecord& record);

}  // namespace retrial
