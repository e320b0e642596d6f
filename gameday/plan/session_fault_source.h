#pragma once

#include "gameday/plan/plan_executor.h"
#include "gameday/plan/write_guard.h"
#include "injector/rules/rule_engine.h"

namespace retrial {

/// Combines the scenario of `serve` with the plan's and the fired faults, which take precedence,
/// and omits each fault that the write guard does not allow.
class SessionFaultSource final : public FaultSource {
 public:
  /// `plan_executor` and `guard` must outlive the source.
  SessionFaultSource(RuleEngine rules, PlanExecutor& plan_executor, const WriteGuard& guard,
                     std::function<void(std::string_view)> on_skipped_fault)
      : rules_(std::move(rules)),
        plan_executor_(plan_executor),
        guard_(guard),
        on_skipped_fault_(std::move(on_skipped_fault)) {}

  /// Requests in progress keep their steps.
  void ReplaceRules(RuleEngine rules) { rules_ = std::move(rules); }

  bool HasActiveRules() const override;
  bool AllowsKeepAlive() const override { return rules_.AllowsKeepAlive(); }
  bool TakeConnectionRefusal(bool, int, Duration) override { return false; }
  bool WillBreakUpload(const MatchInput& input) const override {
    return rules_.WillBreakUpload(input);
  }
  FaultDecision SelectFault(const MatchInput& input) override;
  void RecordRetryAfter(const Attempt& attempt, const std::shared_ptr<const Step>& step) override;

 private:
  RuleEngine rules_;
  PlanExecutor& plan_executor_;
  const WriteGuard& guard_;
  std::function<void(std::string_view)> on_skipped_fault_;
};

}  // namespace retrial
