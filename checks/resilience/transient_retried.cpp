#include <format>

#include "base/text.h"
#include "checks/framework/messages.h"
#include "checks/framework/work_check.h"

namespace retrial {
namespace {

struct StopAfterTransientError {
  AttemptPtr fault;

  ViolationDescription Describe() const {
    return {.summary = std::format("the job stopped after {}, sent once", DescribeFailure(*fault)),
            .cause = "this error is not among those that are retried",
            .fix =
                "retry 408, 429, 5xx, timeouts and connection errors, with backoff, wherever "
                "the call is safe to repeat",
            .evidence = {{fault->id, "one more attempt would have worked"}}};
  }
};

class TransientRetried : public WorkCheck {
 public:
  static constexpr CheckMetadata kMetadata{.id = "transient-retried",
                                           .title = "Transient errors are retried",
                                           .scope = CheckScope::kOwnTrials};

  void SummarizeVerdict(Verdict& verdict, const Policy& /*policy*/) const override {
    verdict.summary =
        passed_trial_count() == 0
            ? "no call is safe to repeat"
            : "the job recovered from " + FormatCount(passed_trial_count(), "single fault");
  }

 private:
  void EvaluateTrial(CheckContext& context) override {
    const TrialHistory& history = context.history();
    context.MarkApplicable();
    if (!work().FindIncompleteCall(history)) return;
    if (history.ReachedWallTimeLimit()) return context.MarkInconclusive(kWallTimeLimitReason);
    context.ReportViolation(first_fault()->route, StopAfterTransientError{first_fault()});
  }
};

}  // namespace

CheckSpec GetTransientRetriedSpec() { return MakeCheckSpec<TransientRetried>(); }

}  // namespace retrial
