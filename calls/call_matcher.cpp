#include "calls/call_matcher.h"

#include <algorithm>

#include "calls/failure_mention.h"
#include "calls/request_identity.h"

namespace retrial {

CallId MakeUnplannedCallId(uint64_t hash) {
  constexpr uint64_t kFirstUnplannedId = uint64_t{1} << 52;
  return static_cast<CallId>(kFirstUnplannedId + hash % kFirstUnplannedId);
}

CallMatcher::CallMatcher(const CallCatalog& catalog)
    : catalog_(catalog), progress_(catalog.calls().size()) {}

CallIdentity CallMatcher::IdentifyCall(const RequestFingerprint& fingerprint, CallKind kind,
                                       std::string_view client,
                                       std::string_view idempotency_key) const {
  CallIdentity identity{.route = progress_.empty()
                                     ? fingerprint.route.FormatLabel()
                                     : catalog_.GeneralizeRoute(fingerprint.route).FormatLabel()};
  const auto route_entry = catalog_.routes().find(identity.route);
  if (route_entry == catalog_.routes().end()) {
    identity.payload_digest = ComputePayloadDigest(fingerprint, {});
  } else {
    const CallCatalog::RouteEntry& route = route_entry->second;
    identity.payload_digest = ComputePayloadDigest(fingerprint, route.volatile_fields);
    identity.is_on_alert_route = route.has_alert;
    const auto exact_group =
        route.groups.find(ComputeSignature(fingerprint, route.volatile_fields));
    identity.call = exact_group == route.groups.end() ? FindClosestCall(fingerprint, route)
                                                      : SelectCallInGroup(exact_group->second);
    const CallCatalog::Call& call = catalog_.calls()[identity.call];
    const bool may_be_report = kind != CallKind::kRead && kind != CallKind::kInference;
    if (!may_be_report || !IsFailureReport(fingerprint, idempotency_key, identity.call)) {
      identity.planned_call = &call;
      return identity;
    }
  }
  identity.call = MakeUnplannedCallId(HashRequestIdentity(
      client, identity.route, idempotency_key.empty() ? identity.payload_digest : idempotency_key));
  return identity;
}

/// A write that mentions a failure is still a retry if `closest_call` has failed, and the write
/// reuses its idempotency key or mentions the failure only incidentally.
bool CallMatcher::IsFailureReport(const RequestFingerprint& fingerprint,
                                  std::string_view idempotency_key, CallId closest_call) const {
  const FailureMention mention =
      ClassifyFailureMention(fingerprint, catalog_.calls()[closest_call].observation.fingerprint);
  if (mention == FailureMention::kNone) return false;
  const CallProgress& progress = progress_[closest_call];
  const bool has_same_key =
      !idempotency_key.empty() && idempotency_key == progress.last_idempotency_key;
  return !progress.has_failed || (mention == FailureMention::kReport && !has_same_key);
}

CallId CallMatcher::SelectCallInGroup(const std::vector<CallId>& group) const {
  const auto get_state = [&](CallId call) { return progress_[call].state; };
  const CallId first = *std::ranges::min_element(group, {}, get_state);
  return get_state(first) == State::kDone ? group.back() : first;
}

CallId CallMatcher::FindClosestCall(const RequestFingerprint& fingerprint,
                                    const CallCatalog::RouteEntry& route) const {
  std::optional<std::tuple<size_t, State, CallId>> best;
  for (const auto& [signature, group] : route.groups) {
    const CallId call = SelectCallInGroup(group);
    const RequestFingerprint& control = catalog_.calls()[call].observation.fingerprint;
    const std::tuple rank(FindDifferingFields(fingerprint, control, route.volatile_fields).size(),
                          progress_[call].state, call);
    if (!best || rank < *best) best = rank;
  }
  return std::get<CallId>(*best);
}

void CallMatcher::RecordArrival(CallId call, std::string_view idempotency_key) {
  if (!IsPlanned(call)) return;
  CallProgress& progress = progress_[call];
  progress.state = State::kInFlight;
  ++progress.attempt_count;
  progress.last_idempotency_key = idempotency_key;
}

void CallMatcher::RecordCompletion(CallId call, bool awaits_retry) {
  if (!IsPlanned(call) || progress_[call].state != State::kInFlight) return;
  progress_[call].state = awaits_retry ? State::kAwaitsRetry : State::kDone;
  progress_[call].has_failed = awaits_retry;
}

void CallMatcher::StartRun() {
  for (CallProgress& progress : progress_) {
    progress.state = State::kNotStarted;
    progress.attempt_count = 0;
  }
}

bool CallMatcher::HasPendingIdenticalCalls(CallId call) const {
  if (!IsPlanned(call) || progress_[call].attempt_count > 1) return false;
  const auto& calls = catalog_.calls();
  return std::ranges::any_of(catalog_.routes().at(calls[call].route).calls, [&](CallId other) {
    return calls[other].group == calls[call].group && progress_[other].state == State::kNotStarted;
  });
}

std::optional<CallId> CallMatcher::FindNextExpectedCall() const {
  const auto next = std::ranges::min_element(progress_, {}, &CallProgress::state);
  if (next == progress_.end() || next->state > State::kNotStarted) return std::nullopt;
  return next - progress_.begin();
}

}  // namespace retrial
