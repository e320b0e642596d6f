#include "checks/backoff/backoff_fit.h"

#include <algorithm>
#include <cmath>
#include <format>

namespace retrial {
namespace {

/// With jitter, a level at or above this fraction of the highest is on the plateau.
constexpr double kPlateauFraction = 0.8;

FittedJitter FitJitter(const BackoffSamples& samples, const Policy::Backoff& backoff) {
  for (size_t retry_index = samples.size(); retry_index-- > 0;) {
    if (!HasJitter(samples, retry_index, backoff)) continue;
    const double min_to_max_ratio = samples[retry_index].min() / samples[retry_index].max();
    if (min_to_max_ratio < 0.4) return FittedJitter::kFull;
    return min_to_max_ratio < 0.66 ? FittedJitter::kEqual : FittedJitter::kPartial;
  }
  return FittedJitter::kNone;
}

/// Compares a line and an exponential through the first and last of `levels`. The line is chosen
/// only if it fits better and the exponential's residual exceeds `relative_error`.
BackoffCurve FitCurve(std::span<const double> levels, double relative_error) {
  const auto step_count = static_cast<double>(levels.size() - 1);
  double linear_residual = 0;
  double exponential_residual = 0;
  double tolerance = 0;
  for (size_t index = 1; index + 1 < levels.size(); ++index) {
    const double fraction = static_cast<double>(index) / step_count;
    tolerance += relative_error * levels[index];
    linear_residual += std::abs(levels[index] - std::lerp(levels.front(), levels.back(), fraction));
    exponential_residual += std::abs(
        levels[index] - levels.front() * std::pow(levels.back() / levels.front(), fraction));
  }
  return linear_residual < exponential_residual && exponential_residual > tolerance
             ? BackoffCurve::kLinear
             : BackoffCurve::kExponential;
}

}  // namespace

BackoffFit FitBackoff(const BackoffSamples& samples, const Policy::Backoff& backoff) {
  BackoffFit fit{.jitter = FitJitter(samples, backoff)};
  const double noise = ToSeconds(backoff.noise);
  const auto is_immediate = [&](const DelaySamples& delays) { return delays.median() < noise; };
  if (std::ranges::all_of(samples, is_immediate)) return fit;

  std::vector<double>& levels = fit.levels;
  for (const DelaySamples& delays : samples) {
    // Some clients make their first retry immediately, and back off only after that.
    if (levels.empty() && delays.median() < noise / 2) continue;
    levels.push_back(fit.jitter >= FittedJitter::kEqual ? delays.max() : delays.min());
  }
  const double max_level = std::ranges::max(levels);
  const double plateau_threshold = fit.jitter == FittedJitter::kNone
                                       ? max_level - GetNoiseTolerance(max_level, backoff)
                                       : max_level * kPlateauFraction;
  const auto plateau =
      std::ranges::find_if(levels, [&](double level) { return level >= plateau_threshold; });
  if (plateau == levels.begin()) {
    fit.curve = BackoffCurve::kFixed;
    levels = {max_level};
    return fit;
  }
  if (plateau + 1 != levels.end()) {
    fit.cap = max_level;
    // The cap truncates the step that reaches it, so that step is excluded from the curve.
    levels.erase(std::max(plateau, levels.begin() + 2), levels.end());
  }
  fit.curve = FitCurve(levels, fit.jitter == FittedJitter::kFull ? 1 - kPlateauFraction : 0.03);
  return fit;
}

std::string BackoffFit::Describe() const {
  if (curve == BackoffCurve::kNone) return "no backoff";
  const std::string base = FormatDelaySeconds(levels.front());
  const auto step_count = static_cast<double>(levels.size() - 1);
  std::string text = "fixed at " + base;
  if (curve == BackoffCurve::kLinear) {
    text = std::format("linear from {} by {}", base,
                       FormatDelaySeconds((levels.back() - levels.front()) / step_count));
  } else if (curve == BackoffCurve::kExponential) {
    text = std::format("exponential ×{:.2g} from {}",
                       std::pow(levels.back() / levels.front(), 1 / step_count), base);
  }
  if (curve != BackoffCurve::kFixed) {
    text += cap ? ", capped at " + FormatDelaySeconds(*cap)
                : " to " + FormatDelaySeconds(levels.back());
  }
  return std::format("{}, {} jitter", text, GetWireName(jitter));
}

std::string FormatBackoffFormula(const Policy::Backoff& backoff) {
  return std::format("min({}, {} * 2**attempt)", FormatDuration(backoff.cap),
                     FormatDuration(backoff.base > 0s ? backoff.base : 500ms));
}

}  // namespace retrial
