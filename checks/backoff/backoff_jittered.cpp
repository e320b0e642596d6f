#include <algorithm>
#include <cmath>
#include <format>

#include "checks/backoff/pooled_delay_check.h"

namespace retrial {
namespace {

/// In seconds.
struct DelayRange {
  double min = 0;
  double max = 0;
};

/// The range of `base * 2**exponent` under the policy's jitter. If the policy has no base, the
/// `observed` delays set the scale.
DelayRange GetExpectedRange(const DelaySamples& observed, int exponent,
                            const Policy::Backoff& backoff) {
  const double scheduled =
      std::min(ToSeconds(backoff.cap), std::ldexp(ToSeconds(backoff.base), exponent));
  if (backoff.jitter == Jitter::kAdded) {
    const double level = scheduled > 0 ? scheduled : observed.min();
    return {level, level + 1};
  }
  const double window = scheduled > 0 ? scheduled : observed.max();
  return {backoff.jitter == Jitter::kFull ? 0 : window / 2, window};
}

/// `first_exponent` is 1 for a client that numbers its attempts from 1.
bool FollowsSchedule(const BackoffSamples& samples, int first_exponent,
                     const Policy::Backoff& backoff) {
  // Twelve uniform samples all miss a given 45% of their range with probability 1/1,300, and
  // sixteen with probability 1/14,000.
  constexpr double kTailFraction = 0.45;
  bool has_low_sample = false;
  bool has_high_sample = false;
  int exponent = first_exponent;
  for (const DelaySamples& observed : samples) {
    const auto [min, max] = GetExpectedRange(observed, exponent++, backoff);
    if (observed.min() < min - GetNoiseTolerance(min, backoff)) return false;
    if (observed.upper_quartile() > max + GetNoiseTolerance(max, backoff)) return false;
    has_low_sample = has_low_sample || observed.min() < std::lerp(min, max, kTailFraction);
    has_high_sample = has_high_sample || observed.max() > std::lerp(max, min, kTailFraction);
  }
  return has_low_sample && has_high_sample;
}

std::string FormatJitterFix(const Policy::Backoff& backoff) {
  const std::string window = FormatBackoffFormula(backoff);
  if (backoff.jitter == Jitter::kAdded) return "wait " + window + " plus a random 0 to 1s";
  return std::format("wait a random time between {} and {}",
                     backoff.jitter == Jitter::kEqual ? "half of the window" : "0", window);
}

struct NoJitter {
  size_t trial_count;
  BackoffFit fit;
  Policy::Backoff backoff;

  ViolationDescription Describe() const {
    return {
        .summary = std::format("all {} runs used the same waits: {}", trial_count, fit.Describe()),
        .cause = "the waits have no random part, or its generator has a fixed seed",
        .fix = FormatJitterFix(backoff)};
  }
};

struct WrongJitter {
  BackoffFit fit;
  Policy::Backoff backoff;

  ViolationDescription Describe() const {
    const std::string base = backoff.base > 0s ? " from " + FormatDuration(backoff.base) : "";
    return {.summary = std::format("the policy requires {} jitter{}, and the waits are {}",
                                   GetWireName(backoff.jitter), base, fit.Describe()),
            .cause = "the client uses a different backoff schedule",
            .fix = FormatJitterFix(backoff)};
  }
};

class BackoffJittered : public PooledDelayCheck {
 public:
  static constexpr CheckMetadata kMetadata{
      .id = "backoff-jittered", .title = "Backoff is jittered", .scope = CheckScope::kOwnTrials};

 private:
  GroupResult EvaluateGroup(const SampleGroup& group, const Policy& policy) const override {
    const Policy::Backoff& backoff = policy.backoff;
    const BackoffSamples samples = CollectBackoffSamples(group.series);
    if (samples.empty()) return MakeTooFewTrialsResult(group);
    const BackoffFit fit = FitBackoff(samples, backoff);
    if (fit.jitter == FittedJitter::kNone) {
      return MakeViolationResult(NoJitter{group.series.size(), fit, backoff});
    }
    if (backoff.jitter == Jitter::kAny || FollowsSchedule(samples, 0, backoff) ||
        (backoff.jitter != Jitter::kAdded && FollowsSchedule(samples, 1, backoff))) {
      return {Conclusion::kSatisfied, {.summary = fit.Describe()}, fit};
    }
    return MakeViolationResult(WrongJitter{fit, backoff});
  }
};

}  // namespace

CheckSpec GetBackoffJitteredSpec() { return MakeCheckSpec<BackoffJittered>(); }

}  // namespace retrial
