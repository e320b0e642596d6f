#include "injector/pipeline/attempt_recorder.h"

#include "base/text.h"
#include "calls/credential.h"

namespace retrial {
namespace {

constexpr size_t kMaxTextBytes = Attempt::kMaxTextBytes;
constexpr size_t kMaxMethodBytes = 32;
constexpr size_t kMaxJournalledBodyBytes = 2048;
constexpr size_t kMaxJournalledAlertBytes = 16 << 10;
constexpr size_t kMaxJournalledHeaderCount = 64;

}  // namespace

void AttemptRecorder::BeginAttempt(RequestContext& context, const ServerStream& stream) {
  Attempt& attempt = context.attempt;
  attempt.credential =
      FingerprintCredential(context.request, redactor_, context.fingerprint.body_has_credential);
  if (attempt.run == kSetupRun) return;
  attempt.id = ++last_attempt_id_;
  attempt.connection = stream.GetConnectionInfo().id;
  attempt.is_connection_reused = stream.IsConnectionReused();
  identifier_.GetMatcher(attempt.client)
      .RecordArrival(attempt.call, context.classification.idempotency_key);
}

void AttemptRecorder::MarkResponseLost(RequestContext& context, bool client_aborted) const {
  Attempt& attempt = context.attempt;
  attempt.response_class = ResponseClass::kLost;
  attempt.retry_after.reset();
  attempt.answered_at = loop_.Now();
  attempt.is_client_aborted = client_aborted;
}

void AttemptRecorder::RedactRequest(RequestContext& context) {
  if (std::exchange(context.is_redacted, true)) return;
  Request& request = context.request;
  Attempt& attempt = context.attempt;
  attempt.method = TruncateUtf8(request.method, kMaxMethodBytes);
  attempt.host = request.host;
  attempt.target = request.target;
  attempt.dialect = context.classification.dialect_name;
  attempt.idempotency_key = context.classification.idempotency_key;
  attempt.is_key_assumed =
      context.classification.is_key_assumed && !attempt.idempotency_key.empty();
  for (std::string* text : {&attempt.host, &attempt.target, &attempt.route, &attempt.record_id,
                            &attempt.idempotency_key}) {
    redactor_.ReplaceWithExcerpt(*text, kMaxTextBytes);
  }

  std::string body = std::move(request.body);
  attempt.body_size = std::ssize(body);
  if (!context.has_real_upstream || config_.journals_upstream_bodies) {
    const size_t max_bytes = attempt.is_alert ? kMaxJournalledAlertBytes : kMaxJournalledBodyBytes;
    redactor_.ReplaceWithExcerpt(body, max_bytes);
    if (body.capacity() > 2 * max_bytes) body.shrink_to_fit();
    attempt.body = std::move(body);
  }

  attempt.headers = std::move(request.headers);
  if (attempt.headers.size() > kMaxJournalledHeaderCount) {
    attempt.headers.resize(kMaxJournalledHeaderCount);
  }
  for (auto& [name, value] : attempt.headers) {
    if (IsSecretName(name)) {
      value = redactor_.Mask(value);
    } else {
      redactor_.ReplaceWithExcerpt(value, kMaxTextBytes);
    }
    if (name.size() > kMaxTextBytes) name = TruncateUtf8(name, kMaxTextBytes);
  }
}

void AttemptRecorder::ReleaseRequest(RequestContext& context) {
  RedactRequest(context);
  KeyValueList().swap(context.request.query);
  std::string().swap(context.encoded_body);
  context.request.ReleaseParsedDocument();
  if (!config_.is_control_run) context.fingerprint = {};
}

void AttemptRecorder::RecordAttempt(RequestContext& context) {
  Attempt& attempt = context.attempt;
  if (attempt.id == 0 || std::exchange(context.is_recorded, true)) return;
  RedactRequest(context);
  identifier_.GetMatcher(attempt.client)
      .RecordCompletion(attempt.call,
                        attempt.is_injected && attempt.response_class != ResponseClass::kOk);
  if (const BodyDigest& unbuffered = context.unbuffered_body; unbuffered.GetSize() > 0) {
    attempt.body_size += static_cast<int64_t>(unbuffered.GetSize());
    attempt.payload_digest =
        FormatDigest(HashCombine(unbuffered.ComputeHash(), attempt.payload_digest));
    if (context.classification.idempotency_key.empty()) {
      attempt.call = MakeUnplannedCallId(HashCombine(attempt.call, attempt.payload_digest));
    }
  }
  Event event(std::move(attempt));
  host_.OnEvent(event);
  if (config_.is_control_run) ReportControlRequest(context, std::get<Attempt>(std::move(event)));
}

void AttemptRecorder::RecordAbortedAttempt(RequestContext& context) {
  MarkResponseLost(context, /*client_aborted=*/true);
  // A move keeps the body's address, which a pending write may hold.
  Request original = std::move(context.request);
  context.request = original;
  RecordAttempt(context);
  context.request = std::move(original);
}

void AttemptRecorder::ReportControlRequest(RequestContext& context, Attempt attempt) {
  const Classification& classification = context.classification;
  const bool is_alert_kind =
      attempt.kind == CallKind::kAlert || attempt.kind == CallKind::kDeadLetter;
  if (is_alert_kind && classification.is_alert && !classification.is_declared_alert &&
      !IsAlertSinkRequest(context.request)) {
    attempt.kind = CallKind::kWrite;
  }
  const bool response_has_body = context.response_has_body && attempt.method != "HEAD";
  host_.OnControlRequest({std::move(attempt), std::move(context.fingerprint),
                          classification.is_optional, classification.is_patch_non_idempotent,
                          classification.has_dialect_wait_hint, classification.has_quota,
                          classification.offers_tools, response_has_body,
                          context.result.is_guessed});
}

void AttemptRecorder::RecordRefusedConnection(int run, std::optional<CallId> expected_call) {
  Attempt attempt{.id = ++last_attempt_id_, .call = expected_call.value_or(-1), .run = run};
  attempt.arrived_at = attempt.answered_at = loop_.Now();
  attempt.is_injected = true;
  attempt.fault = Fault::kRefuseConnection;
  if (expected_call) {
    const CallCatalog::Call& call = identifier_.GetCatalog().calls()[*expected_call];
    attempt.method = call.observation.attempt.method;
    attempt.target = call.observation.attempt.target;
    attempt.kind = call.observation.attempt.kind;
    attempt.route = redactor_.GetExcerpt(call.route, kMaxTextBytes);
  }
  host_.OnEvent(attempt);
}

void AttemptRecorder::RecordLateCommit(AttemptId attempt, CallId call,
                                       const BackendResult& result) {
  host_.OnEvent(LateCommit{loop_.Now(), attempt, call, result.effect,
                           redactor_.GetExcerpt(result.record_id, kMaxTextBytes)});
}

void AttemptRecorder::RecordRejectedRequest(std::string_view reason) {
  constexpr int64_t kMaxRejectionCount = 100;
  if (++rejection_count_ > kMaxRejectionCount) return;
  host_.OnEvent(BlockedOperation{loop_.Now(), BlockedOperationKind::kRequest,
                                 redactor_.GetExcerpt(reason, kMaxTextBytes)});
}

}  // namespace retrial
