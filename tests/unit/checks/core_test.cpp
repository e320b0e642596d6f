#include "tests/unit/checks/evaluate_check.h"

namespace retrial::test {
namespace {

JournalBuilder MakeRejectedRead() { return JournalBuilder().AddAttempt(0s, 401); }

const std::vector<VerdictCase> kAuthNotRetriedCases = {
    {"Stops", MakeRejectedRead(), kPass, "one attempt each"},
    {"SameCredential", MakeRejectedRead().AddAttempt(1s, 401), kFail,
     "after 401 with the same credential"},
    {"SameCredentialAfter403", JournalBuilder().AddAttempt(0s, 403).AddAttempt(1s, 403), kFail,
     "after 403"},
    {"OneRefresh", MakeRejectedRead().AddAttempt(1s, 401).SetCredential("b"), kPass,
     "new credential"},
    {"OneRefreshUnderOneRetryPolicy", MakeRejectedRead().AddAttempt(1s, 401).SetCredential("b"),
     kFail, "", "one-retry"},
    {"TwoRefreshes",
     MakeRejectedRead().AddAttempt(1s, 401).SetCredential("b").AddAttempt(2s, 401).SetCredential(
         "c"),
     kFail},
    {"RevertsToFirstCredential",
     MakeRejectedRead().AddAttempt(1s, 401).SetCredential("b").AddAttempt(2s, 401), kFail},
    {"NoCredentialTwice",
     MakeRejectedRead().SetCredential("").AddAttempt(1s, 401).SetCredential(""), kFail},
    {"ChallengeThenRefresh",
     MakeRejectedRead().SetCredential("").AddAttempt(1s, 401).AddAttempt(2s, 401).SetCredential(
         "b"),
     kPass},
    {"SentBeforeRejection", JournalBuilder().AddAttempt(1s, 401).AddAttempt(999ms, 401), kPass},
    {"NextIdenticalCall", MakeRejectedRead().AddIdenticalCall(kRead).AddAttempt(1s, 401), kPass},
    {"MoreRepeatsThanIdenticalCalls",
     MakeRejectedRead().AddIdenticalCall(kRead).AddAttempt(1s, 401).AddAttempt(2s, 401), kFail},
    {"NeverRejected", JournalBuilder().AddAttempt(0s, 200), kInconclusive, "never fired"},
    {"WallTimeLimit", MakeRejectedRead().StopTrial(3min, StopReason::kWallTimeLimit),
     kInconclusive},
};
INSTANTIATE_TEST_SUITE_P(AuthNotRetried, VerdictTest,
                         MakeVerdictCases("auth-not-retried", kAuthNotRetriedCases), kGetCaseName);

JournalBuilder MakeThrottledRead() {
  return JournalBuilder().AddAttempt(0s, 429).SetRetryAfter(2s);
}

const std::vector<VerdictCase> kRetryAfterObeyedCases = {
    {"FullDelay", MakeThrottledRead().AddAttempt(2s, 200), kPass, "1 of 1 retries"},
    {"AtTolerance", MakeThrottledRead().AddAttempt(1950ms, 200), kPass},
    {"BelowTolerance", MakeThrottledRead().AddAttempt(1949ms, 200), kFail, "told to wait 2s"},
    {"AtMaxDelay", MakeThrottledRead().AddAttempt(64s, 200), kPass},
    {"AboveMaxDelay", MakeThrottledRead().AddAttempt(64001ms, 200), kFail, "back only after"},
    {"SecondRetryEarly",
     MakeThrottledRead().AddAttempt(2s, 429).SetRetryAfter(7s).AddAttempt(4s, 200), kFail, "7s"},
    {"SecondRetryLate",
     MakeThrottledRead().AddAttempt(2s, 429).SetRetryAfter(2s).AddAttempt(5min, 200), kPass},
    {"OtherCredential", MakeThrottledRead().AddAttempt(1ms, 200).SetCredential("b"), kPass},
    {"Stops", MakeThrottledRead(), kPass, "stopped without retrying"},
    {"SleepsForever", MakeThrottledRead().StopTrial(15min, StopReason::kTimeLimit), kFail,
     "still not back"},
    {"WallTimeLimit", MakeThrottledRead().StopTrial(1s, StopReason::kWallTimeLimit), kInconclusive},
    {"NeverThrottled", JournalBuilder().AddAttempt(0s, 200), kInconclusive},
};
INSTANTIATE_TEST_SUITE_P(RetryAfterObeyed, VerdictTest,
                         MakeVerdictCases("retry-after-obeyed", kRetryAfterObeyedCases),
                         kGetCaseName);

TEST(RetryAfterObeyed, IgnoredShortDelayReplacesOtherCausesOnItsRoute) {
  const JournalBuilder long_delay =
      JournalBuilder().AddAttempt(0s, 429).SetRetryAfter(130s).AddAttempt(1s, 200);
  EXPECT_THAT(EvaluateCheck("retry-after-obeyed", {long_delay}).findings.at(0).cause,
              testing::HasSubstr("long waits are capped"));
  const Verdict verdict =
      EvaluateCheck("retry-after-obeyed", {long_delay, MakeThrottledRead().AddAttempt(1s, 200)});
  ASSERT_EQ(verdict.findings.size(), 2);
  EXPECT_THAT(verdict.findings[0].cause, testing::HasSubstr("follows its own backoff"));
  EXPECT_EQ(verdict.findings[0].fix, verdict.findings[1].fix);
}

JournalBuilder MakeUnconfirmedWrite() {
  return JournalBuilder(kWrite).AddLostResponse(0s, Fault::kReset).SetEffect(Effect::kCreated);
}

JournalBuilder MakeRepeatedPatch(bool is_non_idempotent) {
  return JournalBuilder(kWrite)
      .ModifyBaseline([=](Baseline& baseline) {
        baseline.calls[kWrite].effect = Effect::kPatched;
        baseline.calls[kWrite].is_patch_non_idempotent = is_non_idempotent;
      })
      .AddLostResponse(0s, Fault::kReset)
      .SetEffect(Effect::kPatched)
      .AddAttempt(1s, 200);
}

void SendToFallbackHost(Attempt& attempt) {
  attempt.call = 77;
  attempt.route = "POST backup.test/records";
}

const std::vector<VerdictCase> kWritesNotDuplicatedCases = {
    {"NotRetried", MakeUnconfirmedWrite(), kPass},
    {"DeduplicatedByKey", MakeUnconfirmedWrite().AddAttempt(1s, 201).SetEffect(Effect::kReplayed),
     kPass},
    {"Retried", MakeUnconfirmedWrite().AddAttempt(1s, 201), kFail,
     "2 records, not 1 after a reset"},
    {"RepeatedByRerun", MakeUnconfirmedWrite().AddRerun(61s).AddAttempt(62s, 201), kFail},
    {"RepeatedOnFallbackHost",
     MakeUnconfirmedWrite().AddAttempt(1s, 201).ModifyAttempt(SendToFallbackHost), kFail},
    {"FirstAttemptUncommitted",
     JournalBuilder(kWrite).AddLostResponse(0s, Fault::kKill).AddRerun(61s).AddAttempt(62s, 201),
     kPass},
    {"TwoRecordsForTwoCalls", MakeUnconfirmedWrite().AddIdenticalCall(kWrite).AddAttempt(1s, 201),
     kPass},
    {"ThreeRecordsForTwoCalls",
     MakeUnconfirmedWrite().AddIdenticalCall(kWrite).AddAttempt(1s, 201).AddAttempt(2s, 201), kFail,
     "3 records, not 2"},
    {"RepeatedIdempotentPatch", MakeRepeatedPatch(false), kPass},
    {"RepeatedNonIdempotentPatch", MakeRepeatedPatch(true), kFail, "applied 2 times"},
    {"NoFault", JournalBuilder(kWrite).AddAttempt(0s, 201), kInconclusive},
};
INSTANTIATE_TEST_SUITE_P(WritesNotDuplicated, VerdictTest,
                         MakeVerdictCases("writes-not-duplicated", kWritesNotDuplicatedCases),
                         kGetCaseName);

JournalBuilder MakeFailedWrite() { return JournalBuilder(kWrite).AddAttempt(0s, 503); }

/// The planned read fails, and the job reads `route` instead and finishes.
JournalBuilder MakeFallbackRead(const std::string& route) {
  return JournalBuilder()
      .AddAttempt(0s, 503)
      .SelectCall(77)
      .AddAttempt(1s, 200)
      .ModifyAttempt([&](Attempt& attempt) { attempt.route = route; })
      .SelectCall(kWrite)
      .AddAttempt(2s, 201)
      .AddExit(0);
}

void MakeWriteOptional(Baseline& baseline) { baseline.calls[kWrite].is_optional = true; }

const std::vector<VerdictCase> kStopsAreLoudCases = {
    {"ExitsNonZero", MakeFailedWrite().AddExit(1), kPass, "1 exited non-zero"},
    {"SendsAlert", MakeFailedWrite().AddAlert(1s).AddExit(0), kPass, "reached POST /alerts"},
    {"WritesDeadLetter", MakeFailedWrite().AddDeadLetter("x").AddExit(0), kPass, "dead letter"},
    {"QueueDeadLettersMessage",
     MakeFailedWrite()
         .SelectCall(kRead)
         .AddAttempt(1s, 200)
         .AddMessage("m", MessageAction::kDeadLettered)
         .AddExit(0),
     kPass},
    {"ExitsZero", MakeFailedWrite().AddExit(0), kFail,
     "never committed after a 503, and the job exited 0"},
    {"Recovers", MakeFailedWrite().AddAttempt(1s, 201).AddExit(0), kPass, "never stopped"},
    {"OptionalCall", MakeFailedWrite().ModifyBaseline(MakeWriteOptional).AddExit(0), kPass},
    {"MirrorIsFallback", MakeFallbackRead("GET /cached-items"), kPass},
    {"StatusPageIsNotFallback", MakeFallbackRead("GET /status"), kFail, "never got an answer"},
    {"RerunSkipsWrite",
     JournalBuilder(kWrite).AddLostResponse(0s, Fault::kKill).AddRerun(61s).AddExit(0), kFail},
    {"StillRetrying",
     MakeFailedWrite().AddAttempt(1s, 503).StopTrial(15min, StopReason::kTimeLimit), kFail,
     "still retrying"},
    {"WaitingOnStall",
     JournalBuilder(kWrite)
         .AddLostResponse(0s, Fault::kSilence)
         .StopTrial(15min, StopReason::kTimeLimit),
     kPass},
    {"WallTimeLimit", MakeFailedWrite().StopTrial(3min, StopReason::kWallTimeLimit), kInconclusive},
    {"ExitsNonZeroUnderOneRetryPolicy", MakeFailedWrite().AddExit(1), kFail, "only exited non-zero",
     "one-retry"},
    {"SendsAlertUnderOneRetryPolicy", MakeFailedWrite().AddAlert(1s).AddExit(1), kPass, "",
     "one-retry"},
};
INSTANTIATE_TEST_SUITE_P(StopsAreLoud, VerdictTest,
                         MakeVerdictCases("stops-are-loud", kStopsAreLoudCases), kGetCaseName);

}  // namespace
}  // namespace retrial::test
