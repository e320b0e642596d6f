#include "runner/trial/restart_policy.h"

#include <utility>

namespace retrial {

void RestartPolicy::OnEvent(const Event& event) {
  if (const auto* attempt = std::get_if<Attempt>(&event)) message_counts_.AddAttempt(*attempt);
  if (const auto* run = std::get_if<RunEnded>(&event)) has_last_run_failed_ = run->status != 0;
}

std::optional<Duration> RestartPolicy::DecideRestart(bool was_killed) {
  constexpr int kMaxRedeliveryRunCount = 40;
  // Each idle run multiplies the delay. After four it exceeds any queue's visibility timeout.
  constexpr int kDelayMultiplier = 6;
  constexpr int kMaxIdleRunCount = 4;

  const bool can_skip_time = clock_.CanSkipTime();
  const int64_t delivery_count = message_counts_.delivery_count;
  const bool was_idle = delivery_count == std::exchange(previous_delivery_count_, delivery_count);
  idle_run_count_ = was_idle ? idle_run_count_ + 1 : 0;
  was_ever_killed_ = was_ever_killed_ || was_killed;
  if (message_counts_.unsettled_ids.empty()) {
    if (!was_killed) return std::nullopt;
    return can_skip_time ? config_.rerun_delay : config_.real_rerun_delay;
  }

  const bool should_restart =
      was_killed || scenario_.drains_queue || (was_ever_killed_ && !has_last_run_failed_);
  if (!should_restart || ++redelivery_run_count_ > kMaxRedeliveryRunCount ||
      idle_run_count_ > (can_skip_time ? kMaxIdleRunCount : 1)) {
    return std::nullopt;
  }
  Duration delay = config_.rerun_delay;
  for (int index = 0; can_skip_time && index < idle_run_count_; ++index) delay *= kDelayMultiplier;
  return delay;
}

}  // namespace retrial
