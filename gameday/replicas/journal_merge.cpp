#include "gameday/replicas/journal_merge.h"

#include <algorithm>
#include <deque>
#include <generator>
#include <set>

#include "base/lru_map.h"
#include "gameday/summary.h"
#include "reports/evidence/layout.h"

namespace retrial {
namespace {

std::generator<Event> ReadJournalSegments(Path directory) {
  for (const Path& segment : ListJournalSegments(directory).files) {
    JournalReader reader(segment);
    while (std::optional<Event> event = reader.ReadNextEvent()) co_yield std::move(*event);
  }
}

/// A position in one replica's journal.
class ReplicaCursor {
 public:
  explicit ReplicaCursor(const Path& directory) : events_(ReadJournalSegments(directory)) {
    Advance();
  }

  std::optional<Event> next;
  std::optional<TrialStarted> trial_start;  ///< Every segment repeats it, so it is never `next`.
  Duration time_offset{};
  bool has_plan_ended = false;

  void Advance() {
    for (next.reset(); !next && position_ != events_.end(); ++position_) {
      Event&& event = *position_;
      if (const auto* start = std::get_if<TrialStarted>(&event)) {
        trial_start = *start;
      } else {
        next = std::move(event);
      }
    }
  }

  /// At equal times, every replica's steady-state result sorts before the start of the next phase.
  std::pair<Duration, bool> GetSortKey() const {
    if (!next) return {Duration::max(), true};
    if (const auto* attempt = std::get_if<Attempt>(&*next))
      return {attempt->answered_at + time_offset, false};
    const auto* timeline_event = std::get_if<TimelineEvent>(&*next);
    const auto get_time = [](const auto& event) {
      if constexpr (requires { event.at; }) return event.at;
      return Duration();
    };
    return {std::visit(get_time, *next) + time_offset,
            timeline_event != nullptr && timeline_event->kind == TimelineEventKind::kPhase};
  }

 private:
  std::generator<Event> events_;
  std::ranges::iterator_t<std::generator<Event>> position_ = events_.begin();
};

class JournalMerger {
 public:
  JournalMerger(const std::vector<ReplicaJournal>& journals, const EventSink& sink)
      : journals_(journals), sink_(sink) {
    for (const ReplicaJournal& journal : journals) replicas_.emplace_back(journal.directory);
  }

  void Merge() {
    std::optional<TrialStarted> earliest;
    for (const ReplicaCursor& replica : replicas_) {
      if (!replica.trial_start) continue;
      if (!earliest || replica.trial_start->started_at < earliest->started_at)
        earliest = replica.trial_start;
    }
    if (!earliest) return;
    for (ReplicaCursor& replica : replicas_) {
      if (replica.trial_start)
        replica.time_offset = replica.trial_start->started_at - earliest->started_at;
    }
    sink_(*earliest);
    Duration latest_time{};
    while (true) {
      const auto replica = std::ranges::min_element(replicas_, {}, &ReplicaCursor::GetSortKey);
      if (!replica->next) break;
      latest_time = std::max(latest_time, replica->GetSortKey().first);
      replica_index_ = replica - replicas_.begin();
      const bool is_included =
          std::visit([&](auto& event) { return TranslateEvent(event); }, *replica->next);
      if (is_included) sink_(*replica->next);
      if (plan_ended_at_) {
        sink_(TimelineEvent{*std::exchange(plan_ended_at_, std::nullopt), TimelineEventKind::kEnd,
                            "the plan is over"});
      }
      replica->Advance();
    }
    sink_(TrialEnded{.at = latest_time, .wall_duration = latest_time});
  }

 private:
  Duration time_offset() const { return replicas_[replica_index_].time_offset; }
  int64_t MakeMergedId(int64_t id) const {
    return (id - 1) * std::ssize(replicas_) + replica_index_ + 1;
  }

  // Each overload converts ids and times, and returns whether to write the event.

  bool TranslateEvent(Attempt& attempt) {
    attempt.id = MakeMergedId(attempt.id);
    if (attempt.connection > 0) attempt.connection = MakeMergedId(attempt.connection);
    attempt.arrived_at += time_offset();
    attempt.answered_at += time_offset();
    // Each replica's mock has its own record store. A single service would have replayed the key.
    if (attempt.effect == Effect::kCreated && !attempt.idempotency_key.empty()) {
      const int64_t* first = keyed_writes_.Find(attempt.call);
      if (first != nullptr && *first != replica_index_) attempt.effect = Effect::kReplayed;
      if (first == nullptr) keyed_writes_[attempt.call] = replica_index_;
    }
    return true;
  }

  bool TranslateEvent(LateCommit& commit) {
    commit.attempt = MakeMergedId(commit.attempt);
    commit.at += time_offset();
    return true;
  }

  bool TranslateEvent(ConfigMatch& match) {
    match.at += time_offset();
    return true;
  }

  bool TranslateEvent(BlockedOperation& operation) {
    operation.at += time_offset();
    return true;
  }

  bool TranslateEvent(TimelineEvent& event) {
    event.at += time_offset();
    if (event.kind == TimelineEventKind::kPhase) return started_phases_.insert(event.text).second;
    if (event.kind == TimelineEventKind::kEnd || event.kind == TimelineEventKind::kAbort) {
      replicas_[replica_index_].has_plan_ended = true;
      const auto is_done = [](const ReplicaCursor& other) {
        return other.has_plan_ended || !other.next;
      };
      if (std::ranges::all_of(replicas_, is_done)) plan_ended_at_ = event.at;
    }
    if (replicas_.size() > 1) event.text = journals_[replica_index_].replica + ": " + event.text;
    return event.kind != TimelineEventKind::kEnd && event.kind != TimelineEventKind::kPlan;
  }

  template <typename Other>
  bool TranslateEvent(const Other& /*event*/) {
    return false;
  }

  const std::vector<ReplicaJournal>& journals_;
  const EventSink& sink_;
  std::deque<ReplicaCursor> replicas_;
  int64_t replica_index_ = 0;
  std::set<std::string> started_phases_;
  std::optional<Duration> plan_ended_at_;
  LruMap<int64_t> keyed_writes_{1 << 18};  ///< The first replica index, by call id.
};

}  // namespace

void MergeJournals(const std::vector<ReplicaJournal>& journals, const EventSink& sink) {
  JournalMerger(journals, sink).Merge();
}

}  // namespace retrial
