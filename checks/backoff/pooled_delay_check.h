#pragma once

#include "checks/analysis/retry_series.h"
#include "checks/backoff/backoff_fit.h"
#include "checks/framework/check.h"

namespace retrial {

/// A check of retry delays that pools all the trials of one scenario on one target call.
class PooledDelayCheck : public Check {
 public:
  void OnTrialStart(const TrialHistory& /*history*/) override { series_ = {}; }
  void OnAttempt(const AttemptPtr& attempt, CheckContext& context) override;
  void OnTrialEnd(CheckContext& context) override;
  void SummarizeVerdict(Verdict& verdict, const Policy& policy) const override;

 protected:
  struct SampleGroup {
    std::vector<RetryDelaySeries> series;  ///< One for each trial that retried.
    std::string retry_after_text;          ///< Of the injected responses.
    size_t total_group_count = 0;          ///< For the multiple-comparison correction.
  };

  enum class Conclusion { kSatisfied, kSingleRetry, kTooFewTrials, kTooVariable, kViolated };

  struct GroupResult {
    Conclusion conclusion = Conclusion::kSatisfied;
    ViolationDescription description;  ///< Only `summary` is set, unless it is kViolated.
    BackoffFit fit;                    ///< Set if `description` reports it for a pass.

    Outcome GetOutcome() const;
  };

  virtual GroupResult EvaluateGroup(const SampleGroup& group, const Policy& policy) const = 0;

  static GroupResult MakeViolationResult(const Violation auto& violation) {
    return {Conclusion::kViolated, violation.Describe()};
  }
  static GroupResult MakeTooFewTrialsResult(const SampleGroup& group);

  /// Of the current trial.
  const RetrySeries& series() const { return series_; }

 private:
  struct TrialGroup {
    std::map<std::string, RetryDelaySeries> delays_by_trial;
    std::string retry_after_text;
    Finding example;  ///< The route and timeline of the trial whose name sorts first.
  };

  RetrySeries series_;
  std::map<std::pair<CallId, std::string>, TrialGroup> groups_;  ///< By target and scenario.
};

}  // namespace retrial
