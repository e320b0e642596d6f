#pragma once

#include "checks/backoff/backoff_samples.h"

namespace retrial {

enum class BackoffCurve { kNone, kFixed, kLinear, kExponential };

/// In increasing order of range.
enum class FittedJitter { kNone, kPartial, kEqual, kFull };
consteval auto GetWireNames(FittedJitter) {
  using enum FittedJitter;
  return MakeWireNames<FittedJitter>(
      {{"no", kNone}, {"partial", kPartial}, {"equal", kEqual}, {"full", kFull}});
}

/// The schedule that best explains the delays, in seconds. With equal or full jitter, each value is
/// the upper bound of the range from which a delay is drawn.
struct BackoffFit {
  BackoffCurve curve = BackoffCurve::kNone;
  FittedJitter jitter = FittedJitter::kNone;
  std::vector<double> levels;  ///< One for each retry, until they stop increasing.
  std::optional<double> cap;   ///< Set if the delays reached a plateau.

  /// `exponential ×2 from 0.5s, capped at 30s, full jitter`.
  std::string Describe() const;

  /// Ignores the values, which differ by chance between two fits of one schedule.
  bool HasSameForm(const BackoffFit& other) const {
    return curve == other.curve && jitter == other.jitter &&
           cap.has_value() == other.cap.has_value();
  }
};

/// `samples` must not be empty.
BackoffFit FitBackoff(const BackoffSamples& samples, const Policy::Backoff& backoff);

/// The policy's schedule before jitter, for fix texts: `min(60s, 1s * 2**attempt)`.
std::string FormatBackoffFormula(const Policy::Backoff& backoff);

}  // namespace retrial
