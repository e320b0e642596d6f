#include "checks/framework/work_check.h"

namespace retrial {
namespace {

struct DuplicateFromConcurrentRun {
  DuplicateWrite write;

  ViolationDescription Describe() const {
    return {.summary = write.FormatRecordCount() + " when two copies ran together",
            .cause = "both copies check for the record before either has written it",
            .fix =
                "send an idempotency key derived from the job, or take a lock or an atomic "
                "claim before writing",
            .evidence = {{write.attempts.front()->id, ""},
                         {write.GetLastSentAttempt().id, "the other copy"}}};
  }
};

class OverlapSafe : public WorkCheck {
 public:
  static constexpr CheckMetadata kMetadata{.id = "overlap-safe",
                                           .title = "Overlapping runs are safe",
                                           .scope = CheckScope::kOwnTrials,
                                           .counts_records = true};

  void SummarizeVerdict(Verdict& verdict, const Policy& /*policy*/) const override {
    verdict.summary = passed_trial_count() == 0 ? "it needs a command that writes"
                                                : "two copies together left no extra record";
  }

 private:
  void EvaluateTrial(CheckContext& context) override {
    context.MarkApplicable();
    for (const DuplicateWrite& write : records().FindDuplicateRecords(context.baseline())) {
      context.ReportViolation(write.GetLastSentAttempt().route, DuplicateFromConcurrentRun{write});
    }
    if (work().FindIncompleteCall(context.history())) {
      context.MarkInconclusive("neither copy finished the job");
    }
  }
};

}  // namespace

CheckSpec GetOverlapSafeSpec() { return MakeCheckSpec<OverlapSafe>(); }

}  // namespace retrial
