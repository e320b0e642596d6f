#pragma once

#include "calls/request_fingerprint.h"
#include "injector/pipeline/body_digest.h"
#include "injector/pipeline/fault_source.h"
#include "mock/mock.h"

namespace retrial {

/// The state of one request, from its arrival until its attempt is recorded.
struct RequestContext {
  Request& request;
  /// The body as it was sent, if `request.body` has been decompressed.
  std::string encoded_body;
  /// The part of a forwarded body that was not buffered in `request.body`.
  BodyDigest unbuffered_body;

  /// Keeps alive the dialect of `classification`, since a reset replaces the mock.
  std::shared_ptr<Mock> mock;
  Classification classification;
  RequestFingerprint fingerprint;
  FaultDecision decision;
  BackendResult result;
  Attempt attempt;

  bool has_real_upstream = false;
  bool is_forwarded = false;
  bool response_has_body = false;
  bool is_redacted = false;
  bool is_recorded = false;

  const Step* GetStep() const { return decision.step.get(); }
};

}  // namespace retrial
