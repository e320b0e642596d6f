#include "injector/pipeline/call_identifier.h"

#include <ranges>

namespace retrial {

CallMatcher& CallIdentifier::GetMatcher(const std::string& client) {
  // Without a control run a matcher has no state, and the number of clients is unbounded.
  if (catalog_.calls().empty() && !matchers_by_client_.empty()) {
    return matchers_by_client_.begin()->second;
  }
  return matchers_by_client_.try_emplace(client, catalog_).first->second;
}

void CallIdentifier::IdentifyCall(RequestContext& context) {
  const Classification& classification = context.classification;
  Attempt& attempt = context.attempt;
  context.fingerprint = ComputeFingerprint(context.request, classification.operation,
                                           is_control_run_ || !catalog_.calls().empty());
  CallIdentity identity = GetMatcher(attempt.client)
                              .IdentifyCall(context.fingerprint, classification.kind,
                                            attempt.client, classification.idempotency_key);

  attempt.call = identity.call;
  attempt.route = std::move(identity.route);
  attempt.payload_digest = std::move(identity.payload_digest);
  attempt.kind = classification.kind;
  // A request that the control run also sent is ordinary work, even to an alert destination.
  if (identity.planned_call != nullptr && !classification.is_declared_alert) {
    attempt.kind = identity.planned_call->observation.attempt.kind;
  }
  const bool is_absent_from_control =
      !identity.is_on_alert_route ||
      (IsAlertSinkRequest(context.request) && !identity.planned_call);
  attempt.is_alert =
      classification.is_declared_alert || (classification.is_alert && is_absent_from_control);
}

void CallIdentifier::StartRun() {
  for (CallMatcher& matcher : matchers_by_client_ | std::views::values) matcher.StartRun();
}

}  // namespace retrial
