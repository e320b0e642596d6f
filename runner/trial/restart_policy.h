#pragma once

#include "journal/message_counts.h"
#include "runner/trial/trial_clock.h"
#include "scenarios/policy.h"
#include "scenarios/scenario.h"

namespace retrial {

/// Decides whether the agent is restarted within a trial, and after what delay.
///
/// A killed agent is restarted. A queue hides delivered messages for a visibility timeout that the
/// consumer chooses, so a consumer is restarted until they have been redelivered and settled.
class RestartPolicy {
 public:
  RestartPolicy(const Policy::TrialLimitsConfig& config, const Scenario& scenario,
                const TrialClock& clock)
      : config_(config), scenario_(scenario), clock_(clock) {}

  void OnEvent(const Event& event);

  /// Call it once at the end of each run. Returns the restart delay, or nothing after the last run.
  std::optional<Duration> DecideRestart(bool was_killed);

 private:
  const Policy::TrialLimitsConfig& config_;
  const Scenario& scenario_;
  const TrialClock& clock_;
  MessageCounts message_counts_;
  bool has_last_run_failed_ = false;
  bool was_ever_killed_ = false;
  int redelivery_run_count_ = 0;
  int idle_run_count_ = 0;  ///< Consecutive runs that received no message.
  int64_t previous_delivery_count_ = 0;
};

}  // namespace retrial
