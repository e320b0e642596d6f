#include "checks/analysis/trial_history.h"

#include <algorithm>

namespace retrial {

// Live traffic has one history per client, so its limits are lower.
TrialHistory::TrialHistory(Trial trial, const Baseline& baseline)
    : trial_(std::move(trial)),
      baseline_(baseline),
      calls_(2048 + 2 * baseline.calls.size()),
      recent_events_(is_traffic() ? 16 : 1024 + 4 * baseline.calls.size()),
      max_alert_count_(is_traffic() ? 1 : 64) {}

void TrialHistory::AddAttempt(const AttemptPtr& attempt) {
  const bool succeeded = attempt->response_class == ResponseClass::kOk;
  if (attempt->is_injected) has_injected_fault_ = true;
  if (attempt->is_alert && succeeded && alerts_.size() < max_alert_count_) {
    alerts_.push_back(attempt);
  }
  if (!is_traffic()) {
    recent_events_.AppendAttempt(attempt);
    messages_.AddAttempt(*attempt);
    return UpdateCallHistory(attempt);
  }
  // A busy client's other requests may have evicted the attempt that this one retries.
  if (const AttemptPtr& previous = GetCallHistory(attempt->call).last_attempt) {
    recent_events_.TouchAttempt(previous);
  }
  recent_events_.AppendAttempt(attempt);
  if (succeeded) return calls_.Erase(attempt->call);
  UpdateCallHistory(attempt);
}

void TrialHistory::UpdateCallHistory(const AttemptPtr& attempt) {
  const bool succeeded = attempt->response_class == ResponseClass::kOk;
  CallHistory& call = calls_[attempt->call];
  if (call.last_attempt && call.last_attempt->run != attempt->run) {
    call.consecutive_failure_count = 0;
  }
  if (call.consecutive_failure_count == 0) call.failing_since = attempt->arrived_at;
  call.consecutive_failure_count = succeeded ? 0 : call.consecutive_failure_count + 1;
  call.has_succeeded = call.has_succeeded || succeeded;
  call.was_faulted = call.was_faulted || attempt->is_injected;
  call.last_attempt = attempt;
  ++call.attempt_count;
}

void TrialHistory::AddEvent(const Event& event) {
  recent_events_.AppendEvent(event);
  if (std::holds_alternative<RunStarted>(event)) last_run_.reset();
  if (const auto* ended = std::get_if<RunEnded>(&event)) last_run_ = *ended;
  if (const auto* ended = std::get_if<TrialEnded>(&event)) end_ = *ended;
  if (const auto* letter = std::get_if<DeadLetter>(&event)) dead_letters_.push_back(*letter);
}

bool TrialHistory::ReachedTrialLimit() const {
  return end_ && (end_->stop_reason == StopReason::kAttemptLimit ||
                  end_->stop_reason == StopReason::kTimeLimit);
}

bool TrialHistory::ReachedWallTimeLimit() const {
  return end_ && end_->stop_reason == StopReason::kWallTimeLimit;
}

const CallHistory& TrialHistory::GetCallHistory(CallId call) const {
  static const CallHistory kEmptyHistory;
  const CallHistory* history = calls_.Find(call);
  return history == nullptr ? kEmptyHistory : *history;
}

AttemptPtr TrialHistory::FindRetriedAttempt(const Attempt& attempt) const {
  const CallHistory& call = GetCallHistory(attempt.call);
  const AttemptPtr& previous = call.last_attempt;
  if (call.consecutive_failure_count == 0 || previous->run != attempt.run) return nullptr;
  // A client that times out may retry before the server detects the disconnect.
  const bool is_response_lost = previous->response_class == ResponseClass::kLost;
  const Duration failed_at = is_response_lost ? previous->arrived_at : previous->answered_at;
  return attempt.arrived_at >= failed_at ? previous : nullptr;
}

int64_t TrialHistory::CountPendingIdenticalCalls(CallId call) const {
  if (baseline_.FindCall(call) == nullptr) return 0;
  int64_t pending_count = 0;
  for (CallId later = call + 1; later < std::ssize(baseline_.calls); ++later) {
    pending_count +=
        GetCallGroup(later) == GetCallGroup(call) && GetCallHistory(later).attempt_count == 0;
  }
  return pending_count;
}

CallId TrialHistory::GetCallGroup(CallId call) const {
  const ControlCall* control_call = baseline_.FindCall(call);
  return control_call == nullptr ? call : control_call->group;
}

const ControlCall* TrialHistory::FindEquivalentControlCall(const Attempt& attempt) const {
  const ControlCall* control_call = baseline_.FindCall(attempt.call);
  if (control_call != nullptr || attempt.kind != CallKind::kWrite) return control_call;
  const auto get_path = [](std::string_view route) {
    return route.substr(std::min(route.find('/'), route.size()));
  };
  for (CallId id = 0; id < std::ssize(baseline_.calls); ++id) {
    const ControlCall& call = baseline_.calls[id];
    if (GetCallHistory(id).was_faulted && call.kind == CallKind::kWrite &&
        call.method == attempt.method && call.route != attempt.route &&
        get_path(call.route) == get_path(attempt.route)) {
      return &call;
    }
  }
  return nullptr;
}

}  // namespace retrial
