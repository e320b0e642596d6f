#include <algorithm>
#include <format>

#include "base/text.h"
#include "checks/framework/check.h"
#include "checks/framework/messages.h"

namespace retrial {
namespace {

std::string DescribeAuthError(const Attempt& rejected) {
  if (rejected.status == 401 || rejected.status == 403) return std::to_string(rejected.status);
  return std::format("an auth error ({})", rejected.status);
}

struct RetryWithRejectedCredential {
  AttemptPtr rejected;
  AttemptId retry_id;

  ViolationDescription Describe() const {
    return {.summary = std::format("tried again after {} with the same credential",
                                   DescribeAuthError(*rejected)),
            .cause = "the retry layer treats every error as transient",
            .fix =
                "retry only 408, 429, 5xx and network errors; on 401 or 403, stop, or refresh "
                "the credential once",
            .evidence = {{rejected->id, ""}, {retry_id, "sent again, unchanged"}}};
  }
};

struct TooManyRefreshes {
  AttemptPtr rejected;
  AttemptId retry_id;
  int refresh_count;

  ViolationDescription Describe() const {
    return {.summary = std::format("tried again with {} after {}",
                                   FormatCount(refresh_count, "new credential"),
                                   DescribeAuthError(*rejected)),
            .cause = "every auth error triggers another refresh",
            .fix = "count the refreshes, and stop when a new credential is also rejected",
            .evidence = {{rejected->id, ""}, {retry_id, "one refresh too many"}}};
  }
};

class AuthNotRetried : public Check {
 public:
  static constexpr CheckMetadata kMetadata{
      .id = "auth-not-retried", .title = "Auth errors are not retried", .scope = CheckScope::kCore};

  void OnTrialStart(const TrialHistory& history) override {
    rejected_calls_ = LruMap<RejectedCall>(2048 + history.baseline().calls.size());
  }

  void OnAttempt(const AttemptPtr& attempt, CheckContext& context) override {
    if (const RejectedCall* earlier = rejected_calls_.Find(attempt->call)) {
      const bool is_same_run = earlier->last_rejected->run == attempt->run;
      if (is_same_run && attempt->arrived_at >= earlier->last_rejected->answered_at) {
        EvaluateRetry(*attempt, context);
      }
      if (!is_same_run || attempt->response_class == ResponseClass::kOk) {
        rejected_calls_.Erase(attempt->call);
      }
    }
    if (attempt->response_class != ResponseClass::kAuth) return;
    if (!context.IsErrorUnderTest(*attempt)) return;
    RejectedCall& call = rejected_calls_[attempt->call];
    if (!call.last_rejected) ++rejected_call_count_;
    call.last_rejected = attempt;
    if (call.credentials.size() < kMaxCredentialCount &&
        !std::ranges::contains(call.credentials, attempt->credential)) {
      call.credentials.push_back(attempt->credential);
    }
    context.MarkApplicable();
  }

  void OnTrialEnd(CheckContext& context) override {
    if (context.history().ReachedWallTimeLimit()) context.MarkInconclusive(kWallTimeLimitReason);
  }

  bool CanStillFail(const CheckContext& context) const override { return context.is_targeted(); }

  void EvictStaleEntries() override { rejected_calls_.EvictStaleEntries(); }

  void SummarizeVerdict(Verdict& verdict, const Policy& /*policy*/) const override {
    if (verdict.outcome == Outcome::kSkipped) verdict.summary = "no credential was refused";
    if (verdict.outcome != Outcome::kPass) return;
    verdict.summary =
        FormatCount(rejected_call_count_, "auth error") +
        (has_seen_refresh_ ? ": retried only with a new credential" : ": one attempt each");
  }

 private:
  static constexpr size_t kMaxCredentialCount = 16;

  struct RejectedCall {
    AttemptPtr last_rejected;
    std::vector<std::string> credentials;  ///< Those that were rejected.
    int refresh_count = 0;
  };

  void EvaluateRetry(const Attempt& retry, CheckContext& context) {
    RejectedCall& call = rejected_calls_[retry.call];
    const bool was_credential_rejected = std::ranges::contains(call.credentials, retry.credential);
    const bool answers_challenge = call.credentials.size() == 1 && call.credentials.front().empty();
    if (!was_credential_rejected &&
        (answers_challenge || ++call.refresh_count <= context.policy().auth.max_refreshes)) {
      has_seen_refresh_ = true;
    } else if (context.ConsumeIdenticalCall(retry.call)) {
      rejected_calls_.Erase(retry.call);
    } else if (was_credential_rejected) {
      context.ReportViolation(retry.route,
                              RetryWithRejectedCredential{call.last_rejected, retry.id});
    } else {
      context.ReportViolation(retry.route,
                              TooManyRefreshes{call.last_rejected, retry.id, call.refresh_count});
    }
  }

  LruMap<RejectedCall> rejected_calls_;
  int64_t rejected_call_count_ = 0;
  bool has_seen_refresh_ = false;
};

}  // namespace

CheckSpec GetAuthNotRetriedSpec() { return MakeCheckSpec<AuthNotRetried>(); }

}  // namespace retrial
