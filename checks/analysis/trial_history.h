#pragma once

#include "base/lru_map.h"
#include "checks/analysis/recent_events.h"
#include "journal/message_counts.h"

namespace retrial {

/// The attempts of one call so far.
struct CallHistory {
  AttemptPtr last_attempt;
  int64_t attempt_count = 0;
  /// Up to and including `last_attempt`, within one run.
  int64_t consecutive_failure_count = 0;
  Duration failing_since{};
  bool has_succeeded = false;  ///< It received a complete, successful response in some run.
  bool was_faulted = false;
};

/// The state of one trial that the checks share. Checks receive an attempt before it is added here.
class TrialHistory {
 public:
  /// `baseline` must outlive it.
  TrialHistory(Trial trial, const Baseline& baseline);

  void AddAttempt(const AttemptPtr& attempt);
  void AddEvent(const Event& event);
  /// Evicts the calls that have had no attempt since the previous eviction.
  void EvictStaleEntries() { calls_.EvictStaleEntries(); }

  const Trial& trial() const { return trial_; }
  const Baseline& baseline() const { return baseline_; }
  bool is_traffic() const { return trial_.kind == TrialKind::kTraffic; }
  bool has_injected_fault() const { return has_injected_fault_; }
  /// The successful requests to alert sinks and dead-letter routes, up to a limit.
  const std::vector<AttemptPtr>& alerts() const { return alerts_; }
  const std::vector<DeadLetter>& dead_letters() const { return dead_letters_; }
  /// Empty for live traffic.
  const MessageCounts& messages() const { return messages_; }
  /// Empty while the agent is running.
  const std::optional<RunEnded>& last_run() const { return last_run_; }
  /// Empty until the trial ends.
  const std::optional<TrialEnded>& end() const { return end_; }

  /// Whether the trial was stopped at its limit of attempts or of agent time.
  bool ReachedTrialLimit() const;
  bool ReachedWallTimeLimit() const;

  const CallHistory& GetCallHistory(CallId call) const;
  /// The failed attempt that `attempt` retries, or null if it is not a retry.
  AttemptPtr FindRetriedAttempt(const Attempt& attempt) const;
  /// The number of later calls of the control run that are identical to `call` and have no attempt
  /// yet. A job that proceeds to one of them is indistinguishable from a job that retries.
  int64_t CountPendingIdenticalCalls(CallId call) const;
  /// ControlCall::group, or `call` itself if the control run did not make it.
  CallId GetCallGroup(CallId call) const;
  /// The control run's call that `attempt` performs, or null. For a write that fails over to
  /// another host, it is the faulted call with the same method and path.
  const ControlCall* FindEquivalentControlCall(const Attempt& attempt) const;

  /// Sets the timeline of `finding` to the recent events that are relevant to `evidence`.
  void BuildTimeline(const std::vector<EvidenceRef>& evidence, Finding& finding) const {
    recent_events_.BuildTimeline(evidence, *this, finding);
  }

 private:
  void UpdateCallHistory(const AttemptPtr& attempt);

  Trial trial_;
  const Baseline& baseline_;
  LruMap<CallHistory> calls_;
  RecentEvents recent_events_;
  size_t max_alert_count_;
  bool has_injected_fault_ = false;
  std::vector<AttemptPtr> alerts_;
  std::vector<DeadLetter> dead_letters_;
  MessageCounts messages_;
  std::optional<RunEnded> last_run_;
  std::optional<TrialEnded> end_;
};

}  // namespace retrial
