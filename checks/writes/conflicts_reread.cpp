#include "base/text.h"
#include "checks/framework/check.h"
#include "checks/framework/messages.h"

namespace retrial {
namespace {

struct WriteWithoutReread {
  AttemptPtr conflict;
  AttemptId retry_id;

  ViolationDescription Describe() const {
    return {.summary = "wrote again after " + DescribeFailure(*conflict) + " without reading",
            .cause = "a conflict is retried like a transient error, with the stale data",
            .fix = "on 409 or 412, read the record again, reapply the change, then write",
            .evidence = {{conflict->id, ""}, {retry_id, "no read in between"}}};
  }
};

class ConflictsReread : public Check {
 public:
  static constexpr CheckMetadata kMetadata{
      .id = "conflicts-reread", .title = "Conflicts are reread", .scope = CheckScope::kOwnTrials};

  void OnTrialStart(const TrialHistory& /*history*/) override { conflict_.reset(); }

  void OnAttempt(const AttemptPtr& attempt, CheckContext& context) override {
    if (conflict_ && attempt->arrived_at >= conflict_->answered_at) {
      EvaluateAttemptAfterConflict(*attempt, context);
    }
    if (!attempt->is_injected || attempt->response_class != ResponseClass::kConflict) return;
    conflict_ = attempt;
    ++conflict_count_;
    context.MarkApplicable();
  }

  void SummarizeVerdict(Verdict& verdict, const Policy& /*policy*/) const override {
    verdict.summary = conflict_count_ == 0 ? "no writes"
                                           : FormatCount(conflict_count_, "conflict") +
                                                 ": no write was retried without a read";
  }

 private:
  void EvaluateAttemptAfterConflict(const Attempt& attempt, CheckContext& context) {
    if (attempt.kind == CallKind::kRead && attempt.host == conflict_->host)
      return conflict_.reset();
    if (attempt.call != conflict_->call || context.ConsumeIdenticalCall(attempt.call)) return;
    context.ReportViolation(attempt.route, WriteWithoutReread{conflict_, attempt.id});
  }

  AttemptPtr conflict_;  ///< Reset by the next read on its host.
  int64_t conflict_count_ = 0;
};

}  // namespace

CheckSpec GetConflictsRereadSpec() { return MakeCheckSpec<ConflictsReread>(); }

}  // namespace retrial
