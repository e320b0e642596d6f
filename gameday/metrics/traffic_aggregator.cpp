#include "gameday/metrics/traffic_aggregator.h"

#include <algorithm>

#include "base/text.h"

namespace retrial {
namespace {

constexpr size_t kMaxClientCount = 256;
constexpr size_t kMaxEventCount = 2000;
constexpr size_t kMaxAlertExcerptBytes = 160;
constexpr Duration kMinAlertEventInterval = 10s;

/// A status such as 404 or 422 is an error only if it was injected.
bool IsError(const Attempt& attempt) {
  switch (attempt.response_class) {
    case ResponseClass::kOk:
      return false;
    case ResponseClass::kConflict:
    case ResponseClass::kPermanent:
      return attempt.is_injected;
    case ResponseClass::kAuth:
    case ResponseClass::kThrottled:
    case ResponseClass::kQuota:
    case ResponseClass::kTransient:
    case ResponseClass::kLost:
      break;
  }
  return true;
}

}  // namespace

void TrafficAggregator::RecordArrival(const Attempt& attempt, const LatencyHints& hints) {
  if (attempt.is_alert) return;
  const RetryDetector::Arrival arrival = retry_detector_.ClassifyArrival(attempt);
  pending_requests_.Insert(attempt, hints, arrival);
  AddCounts(
      attempt, attempt.arrived_at,
      arrival.is_retry ? TrafficCounts{.retry_count = 1} : TrafficCounts{.first_attempt_count = 1});
}

void TrafficAggregator::RecordResponseStart(const Attempt& attempt) {
  pending_requests_.RecordResponseStart(attempt, IsError(attempt));
}

void TrafficAggregator::RecordCompletion(const Attempt& attempt) {
  if (attempt.is_alert) return RecordAlert(attempt);
  const bool is_error = IsError(attempt);
  AddCounts(attempt, attempt.answered_at, CountOutcome(is_error, attempt.is_injected));
  if (attempt.is_injected) {
    summary_.first_fault_at =
        std::min(attempt.arrived_at, summary_.first_fault_at.value_or(Duration::max()));
  }
  if (const auto arrival = pending_requests_.Remove(attempt)) {
    retry_detector_.RecordOutcome(attempt, *arrival, is_error);
  }
}

void TrafficAggregator::RecordAlert(const Attempt& attempt) {
  if (attempt.response_class != ResponseClass::kOk) return;
  ++FindOrAddClient(attempt).alert_count;
  const bool is_first = summary_.first_fault_at && !summary_.first_alert_at;
  if (is_first) summary_.first_alert_at = attempt.arrived_at;
  if (!is_first && attempt.arrived_at < next_alert_event_at_) return;
  next_alert_event_at_ = attempt.arrived_at + kMinAlertEventInterval;
  RecordEvent({attempt.arrived_at, TimelineEventKind::kAlert,
               EscapeInvalidUtf8(attempt.client + ": " +
                                 TruncateUtf8(attempt.body, kMaxAlertExcerptBytes))});
}

void TrafficAggregator::AddCounts(const Attempt& attempt, Duration at,
                                  const TrafficCounts& counts) {
  summary_.traffic.AddWithDownsampling(at, counts);
  recent_traffic_.AddWithEviction(at, counts);
  FindOrAddClient(attempt).counts += counts;
  if (PhaseSummary* phase = FindPhase(attempt.arrived_at)) phase->counts += counts;
}

ClientSummary& TrafficAggregator::FindOrAddClient(const Attempt& attempt) {
  auto entry = client_indexes_.find(attempt.client);
  if (entry == client_indexes_.end()) {
    const bool has_capacity = client_indexes_.size() < kMaxClientCount;
    entry =
        client_indexes_
            .try_emplace(has_capacity ? attempt.client : "(other clients)", summary_.clients.size())
            .first;
    if (entry->second == summary_.clients.size()) summary_.clients.push_back({entry->first});
  }
  return summary_.clients[entry->second];
}

PhaseSummary* TrafficAggregator::FindPhase(Duration at) {
  for (size_t count = phase_index_ ? *phase_index_ + 1 : 0; count > 0; --count) {
    PhaseSummary& phase = summary_.phases[count - 1];
    if (phase.started_at && *phase.started_at <= at)
      return phase.ended_at && *phase.ended_at <= at ? nullptr : &phase;
  }
  return nullptr;
}

void TrafficAggregator::RecordEvent(const TimelineEvent& event) {
  if (event.kind == TimelineEventKind::kPlan) return;
  UpdatePhases(event);
  // The journal has every event. Here, frequent kinds must not displace those that reports need.
  const bool is_frequent =
      event.kind == TimelineEventKind::kAlert || event.kind == TimelineEventKind::kError;
  const bool ends_plan =
      event.kind == TimelineEventKind::kAbort || event.kind == TimelineEventKind::kEnd;
  if (ends_plan || summary_.events.size() < (is_frequent ? kMaxEventCount / 4 : kMaxEventCount)) {
    summary_.events.push_back(event);
  }
}

void TrafficAggregator::UpdatePhases(const TimelineEvent& event) {
  std::vector<PhaseSummary>& phases = summary_.phases;
  const bool starts_phase = event.kind == TimelineEventKind::kPhase;
  if (phase_index_) {
    PhaseSummary& current = phases[*phase_index_];
    if (event.kind == TimelineEventKind::kSteady)
      current.is_steady = current.is_steady.value_or(true);
    if (event.kind == TimelineEventKind::kUnsteady) current.is_steady = false;
    // An abort of one replica does not end the phase for the others.
    const bool ends_phase =
        event.kind == TimelineEventKind::kEnd ||
        (event.kind == TimelineEventKind::kAbort && summary_.metadata.replicas.size() <= 1);
    if ((starts_phase || ends_phase) && !current.ended_at) current.ended_at = event.at;
  }
  if (!starts_phase) return;
  const auto next = std::ranges::find(phases, event.text, &PhaseSummary::name);
  if (next == phases.end()) return;
  next->started_at = event.at;
  phase_index_ = next - phases.begin();
}

WindowMetrics TrafficAggregator::MeasureWindow(Duration now, Duration window) const {
  WindowMetrics metrics = ComputeWindowMetrics(summary_, recent_traffic_, now - window, now);
  pending_requests_.AddToMetrics(now, metrics);
  return metrics;
}

GameDaySummary TrafficAggregator::BuildSummary(Duration now) const {
  GameDaySummary summary = summary_;
  summary.ended_at = now;
  if (phase_index_ && !summary.phases[*phase_index_].ended_at)
    summary.phases[*phase_index_].ended_at = now;
  return summary;
}

}  // namespace retrial
