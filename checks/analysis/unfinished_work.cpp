#include "checks/analysis/unfinished_work.h"

#include <re2/re2.h>

namespace retrial {
namespace {

bool ChangesRecords(Effect effect) {
  return effect != Effect::kNone && effect != Effect::kReplayed;
}

/// A read of the service's status cannot be a fallback, because it returns none of the job's data.
bool IsStatusRead(const Attempt& read) {
  static const RE2 kStatusRoute(
      R"((?i)/(status|health\w*|ping|live\w*|me|whoami|version|rate_?limits?|usage)(\.json)?/?$)");
  return RE2::PartialMatch(read.route, kStatusRoute);
}

bool LacksAcknowledgements(const TrialHistory& history) {
  return history.messages().acknowledged_count < history.baseline().acknowledged_message_count;
}

}  // namespace

void UnfinishedWork::AddAttempt(const Attempt& attempt, const TrialHistory& history) {
  const ControlCall* equivalent = history.FindEquivalentControlCall(attempt);
  if (equivalent != nullptr && ChangesRecords(attempt.effect)) {
    ++change_count_by_group_[equivalent->group];
  }
  if (attempt.response_class != ResponseClass::kOk) return;
  const bool is_control_call = history.baseline().FindCall(attempt.call) != nullptr;
  if (attempt.kind == CallKind::kRead && !is_control_call && !IsStatusRead(attempt)) {
    fallback_read_at_ = attempt.arrived_at;
  }
  // The fallback may be a model that the job also calls for another purpose.
  const CallHistory& call = history.GetCallHistory(attempt.call);
  const bool repeats_success = call.has_succeeded && call.last_attempt->run == attempt.run;
  if (attempt.kind == CallKind::kInference && (!is_control_call || repeats_success)) {
    fallback_inference_at_ = attempt.arrived_at;
  }
}

void UnfinishedWork::AddLateCommit(const LateCommit& commit, const TrialHistory& history) {
  if (ChangesRecords(commit.effect)) ++change_count_by_group_[history.GetCallGroup(commit.call)];
}

bool UnfinishedWork::HasFailedWithoutFallback(const CallHistory& call) const {
  if (call.has_succeeded || !call.was_faulted) return false;
  const std::optional<Duration>& fallback_at =
      call.last_attempt->kind == CallKind::kRead ? fallback_read_at_ : fallback_inference_at_;
  return !fallback_at || *fallback_at < call.failing_since;
}

std::optional<IncompleteCall> UnfinishedWork::FindIncompleteCall(
    const TrialHistory& history, bool includes_acknowledgements) const {
  const std::vector<ControlCall>& calls = history.baseline().calls;
  std::map<CallId, int64_t> missing_counts;
  for (const ControlCall& call : calls) {
    if (!call.is_always_made || call.is_optional || !ChangesRecords(call.effect)) continue;
    // Every creation is expected, but identical updates are equivalent to one.
    int64_t& missing_count = missing_counts[call.group];
    missing_count = call.effect == Effect::kCreated ? missing_count + 1 : 1;
  }
  for (const auto& [group, count] : change_count_by_group_) missing_counts[group] -= count;

  std::optional<IncompleteCall> first_incomplete;
  for (CallId id = 0; id < std::ssize(calls); ++id) {
    const ControlCall& call = calls[id];
    if (!call.is_always_made || call.is_optional || !IsWork(call.kind)) continue;
    const CallHistory& call_history = history.GetCallHistory(id);
    bool is_incomplete = missing_counts[call.group] > 0 && ChangesRecords(call.effect);
    if (call.kind != CallKind::kWrite) is_incomplete = HasFailedWithoutFallback(call_history);
    // Each delivery has a new receipt handle, so acknowledgements are counted and not matched.
    if (call.settles_messages) {
      is_incomplete = includes_acknowledgements && LacksAcknowledgements(history);
    }
    if (!is_incomplete) continue;
    if (call_history.was_faulted) return IncompleteCall{id, call_history.last_attempt};
    if (!first_incomplete) first_incomplete = IncompleteCall{id, call_history.last_attempt};
  }
  return first_incomplete;
}

}  // namespace retrial
