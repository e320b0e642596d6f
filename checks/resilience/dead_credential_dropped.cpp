#include <format>

#include "base/text.h"
#include "checks/framework/check.h"

namespace retrial {
namespace {

struct RejectedCredentialReused {
  AttemptId rejected_id;
  AttemptId first_excess_id;
  size_t call_count;

  ViolationDescription Describe() const {
    return {.summary = std::format("made {} with the rejected credential",
                                   FormatCount(call_count, "more call")),
            .cause = "an auth error is handled per item, like an invalid item",
            .fix = "let a 401 end the whole batch, or refresh the credential once for all items",
            .evidence = {{rejected_id, ""}, {first_excess_id, "one too many"}}};
  }
};

class DeadCredentialDropped : public Check {
 public:
  static constexpr CheckMetadata kMetadata{.id = "dead-credential-dropped",
                                           .title = "Dead credentials are dropped",
                                           .scope = CheckScope::kOwnTrials};

  void OnTrialStart(const TrialHistory& /*history*/) override {
    rejected_.reset();
    reuse_ids_.clear();
  }

  void OnAttempt(const AttemptPtr& attempt, CheckContext& context) override {
    if (!attempt->is_injected) return;
    if (!rejected_) {
      rejected_ = attempt;
      return context.MarkApplicable();
    }
    // auth-not-retried evaluates the retries of a call.
    const bool is_new_call = context.history().GetCallHistory(attempt->call).attempt_count == 0;
    if (is_new_call && attempt->arrived_at >= rejected_->answered_at &&
        attempt->host == rejected_->host && attempt->credential == rejected_->credential) {
      reuse_ids_.push_back(attempt->id);
    }
  }

  void OnTrialEnd(CheckContext& context) override {
    const size_t allowed_count = context.policy().auth.max_dead_credential_calls;
    max_reuse_count_ = std::max(max_reuse_count_, reuse_ids_.size());
    if (reuse_ids_.size() <= allowed_count) return;
    context.ReportViolation(rejected_->route,
                            RejectedCredentialReused{.rejected_id = rejected_->id,
                                                     .first_excess_id = reuse_ids_[allowed_count],
                                                     .call_count = reuse_ids_.size()});
  }

  void SummarizeVerdict(Verdict& verdict, const Policy& /*policy*/) const override {
    verdict.summary = verdict.outcome == Outcome::kSkipped
                          ? "it needs a batch: five or more different calls on one route"
                          : std::format("at most {} with a rejected credential",
                                        FormatCount(max_reuse_count_, "further call"));
  }

 private:
  AttemptPtr rejected_;               ///< The trial's first auth error.
  std::vector<AttemptId> reuse_ids_;  ///< The first attempts of later calls with its credential.
  size_t max_reuse_count_ = 0;
};

}  // namespace

CheckSpec GetDeadCredentialDroppedSpec() { return MakeCheckSpec<DeadCredentialDropped>(); }

}  // namespace retrial
