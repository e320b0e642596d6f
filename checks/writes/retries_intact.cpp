#include <format>

#include "base/text.h"
#include "checks/framework/check.h"
#include "checks/framework/messages.h"

namespace retrial {
namespace {

struct ReusedIdempotencyKey {
  AttemptId first_id;
  AttemptId reuse_id;

  ViolationDescription Describe() const {
    return {.summary = "its idempotency key was already used for another write",
            .cause = "the key identifies the job, and not the write",
            .fix = "derive the key from the job and the record, so each write has its own",
            .evidence = {{first_id, ""}, {reuse_id, "the same key, for another write"}}};
  }
};

struct ChangedPayload {
  AttemptPtr failed;
  AttemptPtr retry;

  ViolationDescription Describe() const {
    const bool is_truncated = retry->body_size < failed->body_size / 2;
    return {.summary = is_truncated ? std::format("the retry had {} bytes of {}", retry->body_size,
                                                  failed->body_size)
                                    : std::format("the retry after {} had a different payload",
                                                  DescribeFailure(*failed)),
            .cause = is_truncated
                         ? "the body is a stream or a file that the first attempt consumed"
                         : "the request is built again, or changed in place, for each attempt",
            .fix = "build the body once, as bytes, outside the retry loop",
            .evidence = {{failed->id, ""}, {retry->id, "differs from the first attempt"}}};
  }
};

/// The rule on idempotency keys. Payloads cannot be compared in live traffic, because only a
/// control run identifies the volatile fields and the request that a changed one retries.
class KeyReuseCheck : public Check {
 public:
  explicit KeyReuseCheck(size_t key_capacity = 32) : first_write_by_key_(key_capacity) {}

  void OnAttempt(const AttemptPtr& attempt, CheckContext& context) override {
    if (attempt->kind != CallKind::kWrite || attempt->idempotency_key.empty()) return;
    has_seen_key_ = true;
    context.MarkApplicable();
    const auto key_hash = static_cast<int64_t>(
        std::hash<std::string>()(attempt->client + attempt->host + attempt->idempotency_key));
    AttemptPtr& first = first_write_by_key_[key_hash];
    if (!first) first = attempt;
    if (first->call == attempt->call) return;
    if (first->route == attempt->route && first->payload_digest == attempt->payload_digest) return;
    context.ReportViolation(attempt->route, ReusedIdempotencyKey{first->id, attempt->id});
  }

  RetryAmbiguity GetMaxRetryAmbiguity() const override { return RetryAmbiguity::kOtherSender; }

  void SummarizeVerdict(Verdict& verdict, const Policy& /*policy*/) const override {
    verdict.summary = has_seen_key_ ? "no key was used for another write"
                                    : "no call was retried, and none had a key";
  }

 protected:
  void ResetKeys(size_t capacity) { first_write_by_key_ = LruMap<AttemptPtr>(capacity); }
  bool has_seen_key() const { return has_seen_key_; }

 private:
  LruMap<AttemptPtr> first_write_by_key_;
  bool has_seen_key_ = false;
};

/// Adds the comparison of each retry's payload with that of the failed attempt.
class RetriesIntact : public KeyReuseCheck {
 public:
  static constexpr CheckMetadata kMetadata{
      .id = "retries-intact", .title = "Retries are intact", .scope = CheckScope::kAnyTraffic};

  void OnTrialStart(const TrialHistory& history) override {
    ResetKeys(512 + history.baseline().calls.size());
  }

  void OnAttempt(const AttemptPtr& attempt, CheckContext& context) override {
    ComparePayload(attempt, context);
    KeyReuseCheck::OnAttempt(attempt, context);
  }

  void SummarizeVerdict(Verdict& verdict, const Policy& policy) const override {
    KeyReuseCheck::SummarizeVerdict(verdict, policy);
    if (!has_seen_retry_) return;
    verdict.summary =
        "every retry carried the same payload" + (has_seen_key() ? "; " + verdict.summary : "");
  }

 private:
  static bool WasFullyReceived(const Attempt& attempt) {
    return attempt.fault != Fault::kBreakUpload && attempt.fault != Fault::kRefuseConnection;
  }

  void ComparePayload(const AttemptPtr& retry, CheckContext& context) {
    const AttemptPtr failed = context.history().FindRetriedAttempt(*retry);
    if (!failed || !failed->is_injected) return;
    if (!WasFullyReceived(*failed) || !WasFullyReceived(*retry)) return;
    // After any other error, a changed request is a correction.
    const bool is_retryable = failed->response_class == ResponseClass::kTransient ||
                              failed->response_class == ResponseClass::kThrottled ||
                              failed->response_class == ResponseClass::kLost;
    const ControlCall* call = context.baseline().FindCall(retry->call);
    // An acknowledgement carries a receipt handle, which is new with each delivery.
    if (!is_retryable || call == nullptr || call->settles_messages) return;
    has_seen_retry_ = true;
    context.MarkApplicable();
    if (retry->payload_digest == failed->payload_digest) return;
    context.ReportViolation(retry->route, ChangedPayload{failed, retry});
  }

  bool has_seen_retry_ = false;
};

}  // namespace

CheckSpec GetRetriesIntactSpec() { return MakeCheckSpec<RetriesIntact, KeyReuseCheck>(); }

}  // namespace retrial
