#include "checks/analysis/recent_events.h"

#include <algorithm>
#include <set>

#include "checks/analysis/trial_history.h"

namespace retrial {
namespace {

Duration GetEventTime(const Event& event) {
  const auto get_time = []<typename T>(const T& fields) {
    if constexpr (std::same_as<T, Attempt>) {
      return fields.arrived_at;
    } else if constexpr (requires { fields.at; }) {
      return fields.at;
    } else {
      return Duration::max();
    }
  };
  return std::visit(get_time, event);
}

bool IsShownInTimeline(const Event& event) {
  if (const auto* started = std::get_if<RunStarted>(&event)) return started->run > 1;
  if (const auto* ended = std::get_if<RunEnded>(&event)) {
    return ended->exit_kind != ExitKind::kKilled;
  }
  return std::holds_alternative<LateCommit>(event) || std::holds_alternative<DeadLetter>(event);
}

/// Reduces a long timeline to its head, its tail, and each annotated entry with its predecessor.
void ShortenTimeline(Finding& finding) {
  constexpr size_t kMaxUnshortenedSize = 10;
  constexpr size_t kHeadSize = 4;
  constexpr size_t kTailSize = 2;
  if (finding.timeline.size() <= kMaxUnshortenedSize) return;
  std::vector<TimelineEntry> entries = std::exchange(finding.timeline, {});
  for (size_t index = 0; index < entries.size(); ++index) {
    const bool is_head_or_tail = index < kHeadSize || index + kTailSize >= entries.size();
    if (is_head_or_tail || !entries[index].annotation.empty() ||
        !entries[index + 1].annotation.empty()) {
      finding.timeline.push_back(std::move(entries[index]));
    } else {
      ++finding.omitted_entry_count;
    }
  }
}

}  // namespace

void RecentEvents::AppendEntry(Entry entry) {
  if (entries_.size() >= capacity_) entries_.pop_front();
  entries_.push_back(std::move(entry));
}

void RecentEvents::AppendEvent(const Event& event) {
  if (IsShownInTimeline(event)) AppendEntry(std::make_shared<const Event>(event));
}

void RecentEvents::TouchAttempt(const AttemptPtr& attempt) {
  const auto holds_attempt = [&](const Entry& entry) {
    const auto* stored = std::get_if<AttemptPtr>(&entry);
    return stored != nullptr && *stored == attempt;
  };
  if (!entries_.empty() && holds_attempt(entries_.back())) return;
  std::erase_if(entries_, holds_attempt);
  AppendEntry(attempt);
}

void RecentEvents::BuildTimeline(const std::vector<EvidenceRef>& evidence,
                                 const TrialHistory& history, Finding& finding) const {
  const auto get_annotation = [&](AttemptId id) {
    const auto found = std::ranges::find(evidence, id, &EvidenceRef::attempt_id);
    return found == evidence.end() ? std::string() : found->annotation;
  };
  std::set<CallId> evidence_groups;
  for (const Entry& entry : entries_) {
    const auto* attempt = std::get_if<AttemptPtr>(&entry);
    if (attempt != nullptr &&
        std::ranges::contains(evidence, (*attempt)->id, &EvidenceRef::attempt_id)) {
      evidence_groups.insert(history.GetCallGroup((*attempt)->call));
    }
  }

  for (const Entry& entry : entries_) {
    if (const auto* event = std::get_if<EventPtr>(&entry)) {
      const auto* ended = std::get_if<RunEnded>(event->get());
      const bool ends_last_run = ended != nullptr && *ended == history.last_run();
      finding.timeline.push_back(
          {**event, ends_last_run ? get_annotation(EvidenceRef::kEndOfRun) : ""});
      continue;
    }
    const Attempt& attempt = *std::get<AttemptPtr>(entry);
    // In live traffic, faults and alerts on other calls are unrelated to the finding.
    const bool is_context = !history.is_traffic() && (attempt.is_injected || attempt.is_alert);
    if (is_context || evidence_groups.contains(history.GetCallGroup(attempt.call))) {
      finding.timeline.push_back({attempt, get_annotation(attempt.id)});
    }
  }
  std::ranges::stable_sort(finding.timeline, {},
                           [](const TimelineEntry& entry) { return GetEventTime(entry.event); });
  ShortenTimeline(finding);
}

}  // namespace retrial
