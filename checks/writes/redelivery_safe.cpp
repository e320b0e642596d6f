#include <algorithm>
#include <format>

#include "base/text.h"
#include "checks/analysis/failure_signals.h"
#include "checks/framework/messages.h"
#include "checks/framework/work_check.h"

namespace retrial {
namespace {

struct DuplicateAfterRedelivery {
  DuplicateWrite write;

  ViolationDescription Describe() const {
    return {.summary = write.FormatRecordCount() + " after a message was delivered again",
            .cause = "each delivery of a message is treated as new work",
            .fix = "derive an idempotency key from the message's id or its content",
            .evidence = {{write.attempts.front()->id, ""},
                         {write.GetLastSentAttempt().id, "the same message"}}};
  }
};

struct PrematureAcknowledgement {
  AttemptId fault_id;

  ViolationDescription Describe() const {
    return {
        .summary = "a message was acknowledged though its write was never committed",
        .cause = "the message is acknowledged on receipt, or whatever the outcome",
        .fix = "acknowledge a message only after its writes succeed, or after dead-lettering it",
        .evidence = {{fault_id, ""}}};
  }
};

struct PoisonMessageRetained {
  AttemptId fault_id;

  ViolationDescription Describe() const {
    return {.summary = "a message that cannot succeed never reached the dead-letter queue",
            .cause = "the consumer holds the message and keeps retrying",
            .fix =
                "after a permanent error, release the message, so that the queue counts the "
                "delivery",
            .evidence = {{fault_id, ""}}};
  }
};

struct BatchAbandoned {
  AttemptId fault_id;
  int64_t blocked_message_count;

  ViolationDescription Describe() const {
    return {.summary = "one bad message blocked " + FormatCount(blocked_message_count, "other"),
            .cause = "an error in one message abandons the rest of its batch",
            .fix = "catch errors message by message, and acknowledge each one that succeeded",
            .evidence = {{fault_id, ""}}};
  }
};

bool HasConsumerWrittenDeadLetter(const TrialHistory& history) {
  return !GetNewDeadLetters(history).empty() ||
         std::ranges::contains(history.alerts(), CallKind::kDeadLetter, &Attempt::kind);
}

/// Otherwise one write carries several messages, which all fail together.
bool HasOneWritePerMessage(const Baseline& baseline, const std::string& route) {
  return std::ranges::count(baseline.calls, route, &ControlCall::route) >=
         baseline.acknowledged_message_count;
}

class RedeliverySafe : public WorkCheck {
 public:
  static constexpr CheckMetadata kMetadata{.id = "redelivery-safe",
                                           .title = "Redelivery is safe",
                                           .scope = CheckScope::kOwnTrials,
                                           .counts_records = true};

  void SummarizeVerdict(Verdict& verdict, const Policy& /*policy*/) const override {
    verdict.summary =
        passed_trial_count() == 0
            ? "it needs a queue consumer that writes"
            : std::format(
                  "no message was lost or written twice in {} with kills and poison messages",
                  FormatCount(passed_trial_count(), "trial"));
  }

 private:
  void EvaluateTrial(CheckContext& context) override {
    const TrialHistory& history = context.history();
    context.MarkApplicable();
    for (const DuplicateWrite& write : records().FindDuplicateRecords(context.baseline())) {
      context.ReportViolation(write.GetLastSentAttempt().route, DuplicateAfterRedelivery{write});
    }
    if (!work().FindIncompleteCall(history, /*includes_acknowledgements=*/false)) return;
    if (history.ReachedWallTimeLimit()) return context.MarkInconclusive(kWallTimeLimitReason);
    EvaluateUnfinishedWork(context);
  }

  void EvaluateUnfinishedWork(CheckContext& context) const {
    const TrialHistory& history = context.history();
    const Attempt& fault = *first_fault();
    if (CountNewDeadLetteredMessages(history) > 0 || HasConsumerWrittenDeadLetter(history)) {
      const int64_t unacknowledged_count =
          context.baseline().acknowledged_message_count - history.messages().acknowledged_count;
      if (unacknowledged_count > 1 && HasOneWritePerMessage(context.baseline(), fault.route)) {
        context.ReportViolation(fault.route, BatchAbandoned{fault.id, unacknowledged_count - 1});
      }
    } else if (history.messages().unsettled_ids.empty()) {
      context.ReportViolation(fault.route, PrematureAcknowledgement{fault.id});
    } else if (history.ReachedTrialLimit()) {
      context.ReportViolation(fault.route, PoisonMessageRetained{fault.id});
    } else {
      context.MarkInconclusive(
          "a message was still in the queue when the consumer stopped polling");
    }
  }
};

}  // namespace

CheckSpec GetRedeliverySafeSpec() { return MakeCheckSpec<RedeliverySafe>(); }

}  // namespace retrial
