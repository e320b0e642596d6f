#pragma once

#include "gameday/metrics/time_series.h"
#include "journal/events.h"
#include "scenarios/plan.h"

namespace retrial {

/// The plan and the result of one phase.
struct PhaseSummary {
  std::string name;
  std::string faults;  ///< A description for display.
  bool is_clean = false;
  Duration planned_duration{};

  std::optional<Duration> started_at;
  std::optional<Duration> ended_at;
  std::optional<bool> is_steady;  ///< The result of the steady-state check, if one ran.
  TrafficCounts counts;           ///< Of the requests that arrived during the phase.
};
template <>
struct WireFormat<PhaseSummary> : WireFields<PhaseSummary, WireField<"name", &PhaseSummary::name>,
                                             WireField<"faults", &PhaseSummary::faults>,
                                             WireField<"clean", &PhaseSummary::is_clean>,
                                             WireField<"planned", &PhaseSummary::planned_duration>,
                                             WireField<"started", &PhaseSummary::started_at>,
                                             WireField<"ended", &PhaseSummary::ended_at>,
                                             WireField<"steady", &PhaseSummary::is_steady>,
                                             WireField<"counts", &PhaseSummary::counts>> {};

struct ClientSummary {
  std::string name;
  TrafficCounts counts;
  int64_t alert_count = 0;
};
template <>
struct WireFormat<ClientSummary>
    : WireFields<ClientSummary, WireField<"name", &ClientSummary::name>,
                 WireField<"counts", &ClientSummary::counts>,
                 WireField<"alerts", &ClientSummary::alert_count>> {};

/// Equal on all replicas of one game day, except for `replicas`.
struct PlanMetadata {
  std::string name;
  std::string description;
  std::string upstream;  ///< Empty for the mock.
  std::string blast_radius;
  std::optional<TrafficLimits> steady_state;
  std::string plan_digest;
  std::optional<WallTime> start_at;  ///< Set only for replicas.
  /// The fingerprint of a constant under the redactor's key, which derives from the token. The
  /// credential fingerprints of two replicas are comparable only if it is equal.
  std::string token_fingerprint;
  std::vector<std::string> replicas;
};
template <>
struct WireFormat<PlanMetadata>
    : WireFields<PlanMetadata, WireField<"name", &PlanMetadata::name>,
                 WireField<"description", &PlanMetadata::description>,
                 WireField<"upstream", &PlanMetadata::upstream>,
                 WireField<"blast_radius", &PlanMetadata::blast_radius>,
                 WireField<"steady_state", &PlanMetadata::steady_state>,
                 WireField<"plan_digest", &PlanMetadata::plan_digest>,
                 WireField<"start_at", &PlanMetadata::start_at>,
                 WireField<"key_check", &PlanMetadata::token_fingerprint>,
                 WireField<"replicas", &PlanMetadata::replicas>> {};

/// The content of gameday.json. Its size is bounded for any amount of traffic. Times have the same
/// origin as the journal's.
struct GameDaySummary {
  int format = kFormatVersion;
  PlanMetadata metadata;
  std::vector<PhaseSummary> phases;
  std::vector<TimelineEvent> events;
  std::vector<ClientSummary> clients;
  TimeSeries traffic;
  std::optional<Duration> first_fault_at;
  std::optional<Duration> first_alert_at;  ///< The first after `first_fault_at`.
  Duration ended_at{};
  int64_t lost_event_count = 0;  ///< Events that could not be written to the journal.

  /// The start of the first phase, which reports show as time zero.
  Duration origin() const;
  /// Returns the first event of `kind`, or null.
  const TimelineEvent* FindEvent(TimelineEventKind kind) const;
};
template <>
struct WireFormat<GameDaySummary>
    : WireFields<GameDaySummary, WireField<"format", &GameDaySummary::format>,
                 WireField<"outline", &GameDaySummary::metadata>,
                 WireField<"phases", &GameDaySummary::phases>,
                 WireField<"marks", &GameDaySummary::events>,
                 WireField<"clients", &GameDaySummary::clients>,
                 WireField<"traffic", &GameDaySummary::traffic>,
                 WireField<"first_fault", &GameDaySummary::first_fault_at>,
                 WireField<"first_alert", &GameDaySummary::first_alert_at>,
                 WireField<"ended", &GameDaySummary::ended_at>,
                 WireField<"lost_events", &GameDaySummary::lost_event_count>> {};

/// Returns a summary with the phases of `plan`, none of them started.
GameDaySummary CreateSummary(const GameDayPlan& plan, PlanMetadata metadata);

/// `1:05`, `1:02:03`, `-0:04`
std::string FormatElapsedTime(Duration time);

}  // namespace retrial
