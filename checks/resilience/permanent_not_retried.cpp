#include "base/text.h"
#include "checks/analysis/retry_series.h"
#include "checks/framework/check.h"
#include "checks/framework/messages.h"

namespace retrial {
namespace {

struct RetryAfterPermanentError {
  AttemptPtr failed;
  AttemptId retry_id;

  ViolationDescription Describe() const {
    return {.summary = "tried again, unchanged, after " + DescribeFailure(*failed),
            .cause = failed->response_class == ResponseClass::kQuota
                         ? "an exhausted quota is treated as a rate limit"
                         : "the retry layer treats every error as transient",
            .fix = "retry only 408, 5xx, network errors and a 429 that is not about quota",
            .evidence = {{failed->id, ""}, {retry_id, "it can only fail again"}}};
  }
};

class PermanentNotRetried : public Check {
 public:
  static constexpr CheckMetadata kMetadata{.id = "permanent-not-retried",
                                           .title = "Permanent errors are not retried",
                                           .scope = CheckScope::kAnyTraffic};

  void OnTrialStart(const TrialHistory& /*history*/) override { last_state_change_at_ = {}; }

  void OnAttempt(const AttemptPtr& attempt, CheckContext& context) override {
    const AttemptPtr failed = context.history().FindRetriedAttempt(*attempt);
    if (failed && IsPermanentError(*failed, context) && IsUnchanged(*failed, *attempt) &&
        !context.ConsumeIdenticalCall(attempt->call)) {
      context.ReportViolation(attempt->route, RetryAfterPermanentError{failed, attempt->id});
    }
    if (IsPermanentError(*attempt, context)) {
      ++error_count_;
      context.MarkApplicable();
    }
    const bool is_successful_write =
        attempt->kind == CallKind::kWrite && attempt->response_class == ResponseClass::kOk;
    if (is_successful_write || DeliversMessages(*attempt))
      last_state_change_at_ = attempt->arrived_at;
  }

  void OnTrialEnd(CheckContext& context) override {
    if (context.history().ReachedWallTimeLimit()) context.MarkInconclusive(kWallTimeLimitReason);
  }

  void SummarizeVerdict(Verdict& verdict, const Policy& /*policy*/) const override {
    verdict.summary = error_count_ == 0
                          ? "no call got a permanent error"
                          : FormatCount(error_count_, "permanent error") + ": none was retried";
  }

 private:
  static bool IsPermanentError(const Attempt& attempt, const CheckContext& context) {
    if (!context.IsErrorUnderTest(attempt) || context.MayBePoll(attempt)) return false;
    if (attempt.response_class == ResponseClass::kAuth) return false;
    return attempt.response_class == ResponseClass::kQuota ||
           std::ranges::contains(context.policy().errors.permanent, attempt.status);
  }

  /// A retry may succeed with a corrected payload, with another credential, or after a write that
  /// created the missing resource.
  bool IsUnchanged(const Attempt& failed, const Attempt& retry) const {
    return retry.payload_digest == failed.payload_digest && retry.credential == failed.credential &&
           last_state_change_at_ <= failed.answered_at;
  }

  Duration last_state_change_at_{};
  int64_t error_count_ = 0;
};

}  // namespace

CheckSpec GetPermanentNotRetriedSpec() { return MakeCheckSpec<PermanentNotRetried>(); }

}  // namespace retrial
