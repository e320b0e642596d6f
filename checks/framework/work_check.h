#pragma once

#include "checks/analysis/record_counter.h"
#include "checks/analysis/unfinished_work.h"
#include "checks/framework/check.h"

namespace retrial {

/// A check that compares the job's effects with the control run's at the end of each trial.
class WorkCheck : public Check {
 public:
  void OnTrialStart(const TrialHistory& /*history*/) override {
    work_ = {};
    records_ = {};
    first_fault_.reset();
  }

  void OnAttempt(const AttemptPtr& attempt, CheckContext& context) override {
    work_.AddAttempt(*attempt, context.history());
    records_.AddAttempt(attempt, context.history());
    if (attempt->is_injected && !first_fault_) first_fault_ = attempt;
  }

  void OnLateCommit(const LateCommit& commit, CheckContext& context) override {
    work_.AddLateCommit(commit, context.history());
    records_.AddLateCommit(commit, context.history());
  }

  void OnTrialEnd(CheckContext& context) final {
    if (!first_fault_) return;
    EvaluateTrial(context);
    passed_trial_count_ += context.outcome() == Outcome::kPass;
  }

 protected:
  /// Called only if a fault was injected.
  virtual void EvaluateTrial(CheckContext& context) = 0;

  const UnfinishedWork& work() const { return work_; }
  const RecordCounter& records() const { return records_; }
  const AttemptPtr& first_fault() const { return first_fault_; }
  int64_t passed_trial_count() const { return passed_trial_count_; }

 private:
  UnfinishedWork work_;
  RecordCounter records_;
  AttemptPtr first_fault_;
  int64_t passed_trial_count_ = 0;
};

}  // namespace retrial
