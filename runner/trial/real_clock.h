#pragma once

#include "runner/trial/trial_clock.h"

namespace retrial {

/// The system clock: the offset is always zero, and every wait takes real time.
class RealClock final : public TrialClock {
 public:
  static TrialClockFactory MakeFactory() {
    return [](const Path&, const ClockHost&) { return std::make_unique<RealClock>(); };
  }

  bool CanSkipTime() const override { return false; }
  Duration GetOffset() const override { return {}; }
  void AddToEnvironment(Environment& /*environment*/) const override {}
  void SkipTime(Duration /*duration*/) override {}
  Duration TryAdvanceTime(bool /*after_activity*/) override { return Duration::max(); }
  std::optional<std::string> FindSkipBlocker() override { return std::nullopt; }
  ClockSummary GetSummary() const override { return {.kind = ClockKind::kReal}; }
};

}  // namespace retrial
