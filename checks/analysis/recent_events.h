#pragma once

#include <deque>

#include "checks/analysis/retained_attempt.h"
#include "checks/verdict.h"

namespace retrial {

/// Identifies an event that demonstrates a violation.
struct EvidenceRef {
  /// As `attempt_id`, selects the end of the agent's last run.
  static constexpr AttemptId kEndOfRun = 0;

  AttemptId attempt_id = kEndOfRun;
  std::string annotation;
};

class TrialHistory;

/// A bounded buffer of a trial's latest events, from which the timelines of findings are built.
class RecentEvents {
 public:
  explicit RecentEvents(size_t capacity) : capacity_(capacity) {}

  void AppendAttempt(const AttemptPtr& attempt) { AppendEntry(attempt); }
  /// Ignores an event of a kind that timelines do not show.
  void AppendEvent(const Event& event);
  /// Moves `attempt` to the back of the buffer, or inserts it again if it was evicted.
  void TouchAttempt(const AttemptPtr& attempt);

  /// Sets the timeline of `finding` to the events that are relevant to `evidence`.
  void BuildTimeline(const std::vector<EvidenceRef>& evidence, const TrialHistory& history,
                     Finding& finding) const;

 private:
  using EventPtr = std::shared_ptr<const Event>;
  using Entry = std::variant<AttemptPtr, EventPtr>;

  void AppendEntry(Entry entry);

  size_t capacity_;
  std::deque<Entry> entries_;
};

}  // namespace retrial
