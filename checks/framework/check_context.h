#pragma once

#include <functional>

#include "checks/analysis/trial_history.h"
#include "checks/framework/violation.h"
#include "scenarios/policy.h"

namespace retrial {

/// One check's inputs and results for the current trial.
class CheckContext {
 public:
  CheckContext(const TrialHistory& history, const AuditRecord& record, const Policy& policy,
               bool is_targeted)
      : history_(history), record_(record), policy_(policy), is_targeted_(is_targeted) {}

  const TrialHistory& history() const { return history_; }
  const Baseline& baseline() const { return history_.baseline(); }
  const AuditRecord& record() const { return record_; }
  const Policy& policy() const { return policy_; }
  /// The trial was planned for this check, or is live traffic.
  bool is_targeted() const { return is_targeted_; }
  Outcome outcome() const { return outcome_; }

  /// Records that the trial exercised the check's rule, which makes a pass possible.
  void MarkApplicable() { outcome_ = std::max(outcome_, Outcome::kPass); }

  /// Has no effect on a trial that was planned for another check, or that has already failed.
  void MarkInconclusive(std::string reason) {
    if (!is_targeted_ || outcome_ >= Outcome::kInconclusive) return;
    outcome_ = Outcome::kInconclusive;
    inconclusive_reason_ = std::move(reason);
  }

  void ReportViolation(const std::string& route, Violation auto violation) {
    outcome_ = Outcome::kFail;
    if (rate_limited_route_ == route) {
      ++rate_limited_count_;
      return;
    }
    pending_violations_.push_back(
        {route, [violation = std::move(violation)] { return violation.Describe(); }});
  }

  /// Whether a repeat of `call` may be a later, identical call of the control run. Returns true
  /// once for each such call, and so never in the trial that targets the last of them.
  bool ConsumeIdenticalCall(CallId call) {
    return consumed_identical_call_count_++ < history_.CountPendingIdenticalCalls(call);
  }

  /// An audit evaluates only the errors that it injected. In live traffic every error counts.
  bool IsErrorUnderTest(const Attempt& attempt) const {
    return attempt.is_injected || history_.is_traffic();
  }

  /// Live traffic has no control run to distinguish a retried read from a poll.
  bool MayBePoll(const Attempt& attempt) const {
    return attempt.kind == CallKind::kRead && history_.is_traffic();
  }

 private:
  friend class CheckRunner;

  struct PendingViolation {
    std::string route;
    std::function<ViolationDescription()> describe;
  };

  const TrialHistory& history_;
  const AuditRecord& record_;
  const Policy& policy_;
  bool is_targeted_;

  Outcome outcome_ = Outcome::kSkipped;
  std::string inconclusive_reason_;
  int64_t consumed_identical_call_count_ = 0;
  std::vector<PendingViolation> pending_violations_;
  /// Violations on this route are only counted, because it has just produced a finding.
  std::optional<std::string_view> rate_limited_route_;
  int64_t rate_limited_count_ = 0;
};

}  // namespace retrial
