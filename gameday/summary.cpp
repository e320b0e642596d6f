#include "gameday/summary.h"

#include <algorithm>
#include <format>

namespace retrial {

Duration GameDaySummary::origin() const {
  Duration skipped_duration{};  // The phases that ended before a late replica started.
  for (const PhaseSummary& phase : phases) {
    if (phase.started_at) return *phase.started_at - skipped_duration;
    skipped_duration += phase.planned_duration;
  }
  return {};
}

const TimelineEvent* GameDaySummary::FindEvent(TimelineEventKind kind) const {
  const auto found = std::ranges::find(events, kind, &TimelineEvent::kind);
  return found == events.end() ? nullptr : &*found;
}

GameDaySummary CreateSummary(const GameDayPlan& plan, PlanMetadata metadata) {
  GameDaySummary summary{.metadata = std::move(metadata)};
  for (const Phase& phase : plan.phases) {
    summary.phases.push_back({.name = phase.name,
                              .faults = phase.FormatLabel(),
                              .is_clean = phase.IsFaultFree(),
                              .planned_duration = phase.duration});
  }
  return summary;
}

std::string FormatElapsedTime(Duration time) {
  const int64_t signed_seconds = time / 1s;
  const int64_t seconds = std::abs(signed_seconds);
  const char* sign = signed_seconds < 0 ? "-" : "";
  if (seconds < 3600) return std::format("{}{}:{:02}", sign, seconds / 60, seconds % 60);
  return std::format("{}{}:{:02}:{:02}", sign, seconds / 3600, seconds / 60 % 60, seconds % 60);
}

}  // namespace retrial
