#include <algorithm>
#include <format>

#include "checks/backoff/growth_analysis.h"
#include "checks/backoff/pooled_delay_check.h"

namespace retrial {
namespace {

ViolationDescription DescribeWrongBackoff(std::string summary, std::string cause,
                                          const Policy::Backoff& backoff) {
  return {.summary = std::move(summary),
          .cause = std::move(cause),
          .fix = std::format("wait up to {}, with jitter", FormatBackoffFormula(backoff))};
}

struct DelayAboveCap {
  Duration delay;
  Policy::Backoff backoff;

  ViolationDescription Describe() const {
    return DescribeWrongBackoff(std::format("waited {}, over the cap of {}", FormatDuration(delay),
                                            FormatDuration(backoff.cap)),
                                "the backoff has no cap, or one that is too high", backoff);
  }
};

struct WrongBaseDelay {
  double median_seconds;
  Policy::Backoff backoff;

  ViolationDescription Describe() const {
    return DescribeWrongBackoff(
        std::format("the waits start near {}, not {}", FormatDelaySeconds(median_seconds),
                    FormatDuration(backoff.base)),
        "the first wait is not the policy's", backoff);
  }
};

struct NoGrowth {
  BackoffFit fit;
  Policy::Backoff backoff;

  ViolationDescription Describe() const {
    if (fit.curve == BackoffCurve::kNone) {
      return DescribeWrongBackoff("retries at once", "there is no delay between attempts", backoff);
    }
    return DescribeWrongBackoff("the waits do not grow: " + fit.Describe(),
                                "every retry uses about the same delay", backoff);
  }
};

struct SlowGrowth {
  BackoffFit fit;
  Policy::Backoff backoff;

  ViolationDescription Describe() const {
    return DescribeWrongBackoff(
        std::format("the waits grow by less than ×{:g} per retry: {}", backoff.growth,
                    fit.Describe()),
        "the backoff is linear, has a floor, or restarts in an outer retry layer", backoff);
  }
};

class BackoffGrows : public PooledDelayCheck {
 public:
  static constexpr CheckMetadata kMetadata{
      .id = "backoff-grows", .title = "Backoff grows", .scope = CheckScope::kOwnTrials};

 private:
  GroupResult EvaluateGroup(const SampleGroup& group, const Policy& policy) const override {
    const Policy::Backoff& backoff = policy.backoff;
    Duration max_delay{};
    for (const RetryDelaySeries& delays : group.series) {
      max_delay = std::max(max_delay, std::ranges::max(delays));
    }
    if (ToSeconds(max_delay - backoff.cap) > GetNoiseTolerance(ToSeconds(backoff.cap), backoff)) {
      return MakeViolationResult(DelayAboveCap{max_delay, backoff});
    }

    const BackoffSamples samples = CollectBackoffSamples(group.series);
    if (samples.empty()) return MakeTooFewTrialsResult(group);
    const BackoffFit fit = FitBackoff(samples, backoff);
    if (fit.curve == BackoffCurve::kNone) return MakeViolationResult(NoGrowth{fit, backoff});
    const double base = ToSeconds(backoff.base);
    if (base > 0 && (samples[0].max() < 0.45 * base || samples[0].min() > 2 * base + 1)) {
      return MakeViolationResult(WrongBaseDelay{samples[0].median(), backoff});
    }
    if (samples.size() == 1) {
      return {Conclusion::kSingleRetry, {.summary = "one retry only: " + fit.Describe()}, fit};
    }

    const GrowthAnalysis growth(samples, backoff, group.total_group_count);
    if (growth.ShowsNoGrowth()) return MakeViolationResult(NoGrowth{fit, backoff});
    if (growth.ShowsSlowGrowth() || growth.ShowsSlowLinearGrowth()) {
      return MakeViolationResult(SlowGrowth{fit, backoff});
    }
    if (growth.ShowsGrowth()) return {Conclusion::kSatisfied, {.summary = fit.Describe()}, fit};
    return {Conclusion::kTooVariable,
            {.summary = "the waits vary too much to tell whether they grow"}};
  }
};

}  // namespace

CheckSpec GetBackoffGrowsSpec() { return MakeCheckSpec<BackoffGrows>(); }

}  // namespace retrial
