#include "base/text.h"
#include "checks/framework/work_check.h"

namespace retrial {
namespace {

struct DuplicateAfterLateCommit {
  DuplicateWrite write;
  AttemptId fault_id;

  ViolationDescription Describe() const {
    return {.summary = write.FormatRecordCount() + " when the first write was committed late",
            .cause = "a write that is not yet visible is assumed to have failed",
            .fix =
                "send an idempotency key, or PUT to an id derived from the job; otherwise fail "
                "the job after a write whose outcome is unknown",
            .evidence = {{fault_id, ""},
                         {write.GetLastSentAttempt().id, "the first write was still in flight"}}};
  }
};

class LateCommitSafe : public WorkCheck {
 public:
  static constexpr CheckMetadata kMetadata{.id = "late-commit-safe",
                                           .title = "Late commits are safe",
                                           .scope = CheckScope::kOwnTrials,
                                           .counts_records = true};

  void SummarizeVerdict(Verdict& verdict, const Policy& /*policy*/) const override {
    verdict.summary =
        passed_trial_count() == 0
            ? "no writes"
            : "no extra record after " + FormatCount(passed_trial_count(), "late commit");
  }

 private:
  void EvaluateTrial(CheckContext& context) override {
    context.MarkApplicable();
    for (const DuplicateWrite& write : records().FindDuplicateRecords(context.baseline())) {
      context.ReportViolation(write.GetLastSentAttempt().route,
                              DuplicateAfterLateCommit{write, first_fault()->id});
    }
  }
};

}  // namespace

CheckSpec GetLateCommitSafeSpec() { return MakeCheckSpec<LateCommitSafe>(); }

}  // namespace retrial
