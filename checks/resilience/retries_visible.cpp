#include <algorithm>

#include "base/text.h"
#include "checks/analysis/failure_signals.h"
#include "checks/framework/messages.h"
#include "checks/framework/work_check.h"

namespace retrial {
namespace {

struct UnloggedRetry {
  AttemptPtr fault;

  ViolationDescription Describe() const {
    return {.summary = "retried after " + DescribeFailure(*fault) + ", and did not log it",
            .cause = "the retry layer is silent, so a failing upstream looks healthy",
            .fix = "log or count each retry, with the call, the error and the attempt",
            .evidence = {{fault->id, ""},
                         {EvidenceRef::kEndOfRun, "the same output and files as with no fault"}}};
  }
};

/// Whether the output differs from the control runs' by more than they differ from each other.
bool HasNewOutput(const TrialHistory& history) {
  const Baseline& baseline = history.baseline();
  const auto is_new = [&](const std::string& digest) {
    return !std::ranges::binary_search(baseline.output_digests, digest);
  };
  return std::ranges::count_if(history.end()->output_digests, is_new) >
         baseline.unstable_output_digest_count;
}

class RetriesVisible : public WorkCheck {
 public:
  static constexpr CheckMetadata kMetadata{
      .id = "retries-visible", .title = "Retries are visible", .scope = CheckScope::kOwnTrials};

  void OnTrialStart(const TrialHistory& history) override {
    WorkCheck::OnTrialStart(history);
    report_count_ = 0;
  }

  void OnAttempt(const AttemptPtr& attempt, CheckContext& context) override {
    WorkCheck::OnAttempt(attempt, context);
    report_count_ += IsReport(attempt->kind);
  }

  void SummarizeVerdict(Verdict& verdict, const Policy& /*policy*/) const override {
    verdict.summary = passed_trial_count() == 0
                          ? "the job never succeeded by retrying"
                          : FormatCount(passed_trial_count(), "run") +
                                " that retried, each with new output or telemetry";
  }

 private:
  static bool IsReport(CallKind kind) {
    return kind == CallKind::kTelemetry || kind == CallKind::kAlert;
  }

  void EvaluateTrial(CheckContext& context) override {
    const TrialHistory& history = context.history();
    const bool exited_normally =
        history.end()->stop_reason == StopReason::kFinished && !ExitedWithError(history);
    if (!exited_normally || !history.GetCallHistory(first_fault()->call).has_succeeded ||
        work().FindIncompleteCall(history)) {
      return;
    }
    context.MarkApplicable();
    const int64_t control_report_count =
        std::ranges::count_if(context.baseline().calls, IsReport, &ControlCall::kind);
    if (report_count_ > control_report_count || HasNewOutput(history)) return;
    context.ReportViolation(first_fault()->route, UnloggedRetry{first_fault()});
  }

  int64_t report_count_ = 0;
};

}  // namespace

CheckSpec GetRetriesVisibleSpec() { return MakeCheckSpec<RetriesVisible>(); }

}  // namespace retrial
