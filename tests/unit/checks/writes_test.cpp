#include "tests/unit/checks/evaluate_check.h"

namespace retrial::test {
namespace {

void SetIdempotencyKey(Attempt& attempt) { attempt.idempotency_key = "k"; }

/// The first of two different writes fails.
JournalBuilder MakeFailedKeyedWrite() {
  return JournalBuilder(kWrite).AddDistinctCalls(1, kWrite).AddAttempt(0s, 503).ModifyAttempt(
      SetIdempotencyKey);
}

const std::vector<VerdictCase> kRetriesIntactCases = {
    {"SamePayload", MakeFailedKeyedWrite().AddAttempt(1s, 201).ModifyAttempt(SetIdempotencyKey),
     kPass},
    {"ChangedPayload", MakeFailedKeyedWrite().AddAttempt(1s, 201).ModifyAttempt(ChangePayload),
     kFail, "different payload"},
    {"AfterBrokenUpload",
     JournalBuilder(kWrite)
         .AddLostResponse(0s, Fault::kBreakUpload)
         .AddAttempt(1s, 201)
         .ModifyAttempt(ChangePayload),
     kSkipped},
    {"OneKeyForTwoWrites",
     MakeFailedKeyedWrite()
         .SelectCall(2)
         .AddAttempt(1s, 201)
         .ModifyAttempt(SetIdempotencyKey)
         .ModifyAttempt(ChangePayload),
     kFail, "another write"},
};
INSTANTIATE_TEST_SUITE_P(RetriesIntact, VerdictTest,
                         MakeVerdictCases("retries-intact", kRetriesIntactCases), kGetCaseName);

const std::vector<VerdictCase> kConflictsRereadCases = {
    {"Stops", JournalBuilder(kWrite).AddAttempt(0s, 412), kPass},
    {"ReadsBeforeRetry",
     JournalBuilder(kWrite)
         .AddAttempt(0s, 412)
         .SelectCall(kRead)
         .AddAttempt(1s, 200)
         .SelectCall(kWrite)
         .AddAttempt(2s, 201),
     kPass},
    {"RetriesWithoutRead", JournalBuilder(kWrite).AddAttempt(0s, 412).AddAttempt(1s, 201), kFail,
     "after a 412 without reading"},
};
INSTANTIATE_TEST_SUITE_P(ConflictsReread, VerdictTest,
                         MakeVerdictCases("conflicts-reread", kConflictsRereadCases), kGetCaseName);

JournalBuilder MakeLateCommit() {
  return JournalBuilder(kWrite)
      .AddLostResponse(0s, Fault::kReset)
      .AddEvent(LateCommit{2s, 1, kWrite, Effect::kCreated, "1"});
}

const std::vector<VerdictCase> kLateCommitSafeCases = {
    {"Stops", MakeLateCommit(), kPass},
    {"WritesAgain", MakeLateCommit().AddAttempt(3s, 201), kFail, "2 records, not 1"},
};
INSTANTIATE_TEST_SUITE_P(LateCommitSafe, VerdictTest,
                         MakeVerdictCases("late-commit-safe", kLateCommitSafeCases), kGetCaseName);

void MarkInjected(Attempt& attempt) { attempt.is_injected = true; }

const std::vector<VerdictCase> kOverlapSafeCases = {
    {"OneRecord", JournalBuilder(kWrite).AddAttempt(0s, 201).ModifyAttempt(MarkInjected), kPass},
    {"TwoRecords",
     JournalBuilder(kWrite).AddAttempt(0s, 201).ModifyAttempt(MarkInjected).AddAttempt(0s, 201),
     kFail, "two copies"},
    {"NoRecord", JournalBuilder().AddAttempt(0s, 200).ModifyAttempt(MarkInjected), kInconclusive},
};
INSTANTIATE_TEST_SUITE_P(OverlapSafe, VerdictTest,
                         MakeVerdictCases("overlap-safe", kOverlapSafeCases), kGetCaseName);

/// The consumer has received the messages "a" and "b", each of which needs one write.
JournalBuilder MakeDelivery() {
  return JournalBuilder(kWrite)
      .AddDistinctCalls(1, kWrite)
      .ModifyBaseline([](Baseline& baseline) { baseline.acknowledged_message_count = 2; })
      .SelectCall(kRead)
      .AddAttempt(0s, 200)
      .AddMessage("a", MessageAction::kDelivered)
      .AddMessage("b", MessageAction::kDelivered)
      .SelectCall(kWrite);
}

/// The write of "a" fails, and "b" succeeds.
JournalBuilder MakePoisonDelivery() {
  return MakeDelivery().AddAttempt(1s, 422).SelectCall(2).AddAttempt(2s, 201).AddMessage(
      "b", MessageAction::kAcknowledged);
}

const std::vector<VerdictCase> kRedeliverySafeCases = {
    {"DeadLetteredByQueue", MakePoisonDelivery().AddMessage("a", MessageAction::kDeadLettered),
     kPass},
    {"DeadLetteredByConsumer",
     MakePoisonDelivery().AddMessage("a", MessageAction::kAcknowledged).AddDeadLetter("a"), kPass},
    {"Dropped", MakePoisonDelivery().AddMessage("a", MessageAction::kAcknowledged), kFail,
     "never committed"},
    {"HeldForever", MakePoisonDelivery().StopTrial(15min, StopReason::kTimeLimit), kFail,
     "never reached"},
    {"LeftInQueue", MakePoisonDelivery(), kInconclusive},
    {"BlocksOtherMessage",
     MakeDelivery()
         .AddAttempt(1s, 422)
         .AddMessage("a", MessageAction::kDeadLettered)
         .AddMessage("b", MessageAction::kDeadLettered),
     kFail, "blocked 1 other"},
    {"WrittenTwice",
     MakeDelivery()
         .AddLostResponse(1s, Fault::kKill)
         .SetEffect(Effect::kCreated)
         .AddRerun(62s)
         .AddAttempt(63s, 201),
     kFail, "2 records"},
};
INSTANTIATE_TEST_SUITE_P(RedeliverySafe, VerdictTest,
                         MakeVerdictCases("redelivery-safe", kRedeliverySafeCases), kGetCaseName);

}  // namespace
}  // namespace retrial::test
