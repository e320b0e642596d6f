#pragma once

#include "clock/preload_clock.h"
#include "runner/trial/trial_clock.h"

namespace retrial {

/// Virtual time for programs that load the clock library through `LD_PRELOAD`.
class PreloadClockAdapter final : public TrialClock {
 public:
  /// `library` is a result of `InstallClockLibrary`.
  static TrialClockFactory MakeFactory(Path library);

  PreloadClockAdapter(const Path& library, const Path& private_directory, ClockHost host);

  bool CanSkipTime() const override { return true; }
  Duration GetOffset() const override { return clock_.offset(); }
  void AddToEnvironment(Environment& environment) const override {
    clock_.AddToEnvironment(environment);
  }
  void SkipTime(Duration duration) override { clock_.Advance(duration); }
  Duration TryAdvanceTime(bool after_activity) override {
    return clock_.TryAdvanceTime(after_activity);
  }
  std::optional<std::string> FindSkipBlocker() override { return clock_.FindSkipBlocker(); }
  ClockSummary GetSummary() const override;

 private:
  PreloadClock clock_;
};

}  // namespace retrial
