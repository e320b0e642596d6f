#pragma once

#include "calls/call_catalog.h"

namespace retrial::test {

/// Returns a successful control-run request: a write if `body` is not empty, and otherwise a read.
inline ObservedRequest MakeObservedRequest(std::string_view target, const std::string& body = "") {
  Request request{.method = body.empty() ? "GET" : "POST", .body = body};
  request.SetTarget(target);
  ObservedRequest observation{.fingerprint = ComputeFingerprint(request, ""),
                              .response_has_body = true};
  observation.attempt.method = request.method;
  observation.attempt.kind = body.empty() ? CallKind::kRead : CallKind::kWrite;
  observation.attempt.body_size = std::ssize(body);
  observation.attempt.response_class = ResponseClass::kOk;
  return observation;
}

}  // namespace retrial::test
