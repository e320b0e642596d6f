#pragma once

#include <random>

#include "base/lru_map.h"
#include "injector/pipeline/fault_source.h"
#include "injector/rules/rate_limiter.h"
#include "injector/rules/rule_index.h"

namespace retrial {

/// Selects each request's step from a scenario's rules.
class RuleEngine final : public FaultSource {
 public:
  /// A retry that arrives at most `tolerance` before the end of an enforced wait is accepted.
  RuleEngine(Scenario scenario, uint64_t seed, Duration tolerance);

  bool HasActiveRules() const override { return !scenario_->rules.empty(); }
  bool AllowsKeepAlive() const override { return scenario_->allows_keep_alive; }
  bool TakeConnectionRefusal(bool target_is_next, int run, Duration now) override;
  bool WillBreakUpload(const MatchInput& input) const override;
  FaultDecision SelectFault(const MatchInput& input) override;
  void RecordRetryAfter(const Attempt& attempt, const std::shared_ptr<const Step>& step) override;

 private:
  struct RuleState {
    int64_t match_count = 0;
    std::optional<Duration> first_matched_at;
    std::optional<Duration> activated_at;
    size_t step_index = 0;
    int64_t step_use_count = 0;
    Duration step_started_at{};
    std::optional<RateLimiter> limiter;
    /// Each request in progress holds a copy, so use_count() - 1 is the concurrency.
    std::shared_ptr<const void> concurrency_token = std::make_shared<char>();

    void AdvanceStep() {
      ++step_index;
      step_use_count = 0;
    }
  };

  struct EnforcedWait {
    Duration expires_at{};
    std::shared_ptr<const Step> step;
  };

  /// Counts the match in `state`, and returns whether `rule` applies to it.
  bool IsActive(const Rule& rule, RuleState& state, Duration now);
  /// Returns the rejection for a request over `shed_above` or `rate_limit`, or else null.
  std::shared_ptr<const Step> ApplyLimits(const Rule& rule, RuleState& state, Duration now,
                                          FaultDecision& decision);
  const Step* TakeStep(const Rule& rule, RuleState& state, Duration now);

  std::shared_ptr<const Scenario> scenario_;
  RuleIndex index_;
  std::vector<RuleState> rule_states_;
  std::mt19937_64 random_;
  Duration tolerance_;
  bool has_enforced_waits_ = false;
  LruMap<EnforcedWait> enforced_waits_;  ///< Keyed by call, credential and client.
};

}  // namespace retrial
