#include "scenarios/built_in.h"
#include "tests/unit/checks/evaluate_check.h"

namespace retrial::test {
namespace {

void SetQuotaError(Attempt& attempt) { attempt.response_class = ResponseClass::kQuota; }

const std::vector<VerdictCase> kPermanentNotRetriedCases = {
    {"Stops", JournalBuilder().AddAttempt(0s, 400), kPass},
    {"Retries", JournalBuilder().AddAttempt(0s, 422).AddAttempt(1s, 422), kFail, "after a 422"},
    {"RetriesQuotaError",
     JournalBuilder().AddAttempt(0s, 429).ModifyAttempt(SetQuotaError).AddAttempt(1s, 429), kFail,
     "exhausted quota"},
    {"CorrectsRequest",
     JournalBuilder().AddAttempt(0s, 400).AddAttempt(1s, 400).ModifyAttempt(ChangePayload), kPass},
    {"RetriesAfterWrite",
     JournalBuilder()
         .AddAttempt(0s, 404)
         .SelectCall(kWrite)
         .AddAttempt(1s, 201)
         .SelectCall(kRead)
         .AddAttempt(2s, 404),
     kPass},
    {"TransientError", JournalBuilder().AddAttempt(0s, 503).AddAttempt(1s, 503), kSkipped},
    {"WallTimeLimit",
     JournalBuilder().AddAttempt(0s, 400).StopTrial(3min, StopReason::kWallTimeLimit),
     kInconclusive},
};
INSTANTIATE_TEST_SUITE_P(PermanentNotRetried, VerdictTest,
                         MakeVerdictCases("permanent-not-retried", kPermanentNotRetriedCases),
                         kGetCaseName);

const std::vector<VerdictCase> kTransientRetriedCases = {
    {"Retries", JournalBuilder(kWrite).AddAttempt(0s, 502).AddAttempt(1s, 201).AddExit(0), kPass},
    {"Stops", JournalBuilder(kWrite).AddAttempt(0s, 502), kFail, "stopped after a 502"},
    {"WallTimeLimit",
     JournalBuilder(kWrite).AddAttempt(0s, 502).StopTrial(3min, StopReason::kWallTimeLimit),
     kInconclusive},
};
INSTANTIATE_TEST_SUITE_P(TransientRetried, VerdictTest,
                         MakeVerdictCases("transient-retried", kTransientRetriedCases),
                         kGetCaseName);

JournalBuilder MakeRetriesWithPeriodicCounter() {
  JournalBuilder journal;
  for (int index = 0; index < 18; ++index) {
    journal.AddAttempt(index * 1s, 503).ModifyAttempt([&](Attempt& attempt) {
      attempt.headers = {{"x-stainless-retry-count", std::to_string(index % 3)}};
    });
  }
  return journal;
}

JournalBuilder MakeRetriesInTwoDeliveries() {
  JournalBuilder journal = JournalBuilder(kWrite).AddFailures(RepeatDelay(5, 1s));
  journal.SelectCall(kRead)
      .AddAttempt(1min, 200)
      .AddMessage("m", MessageAction::kDelivered)
      .SelectCall(kWrite);
  for (int index = 0; index < 6; ++index) journal.AddAttempt(2min + index * 1s, 503);
  return journal;
}

const std::vector<VerdictCase> kRetriesBoundedCases = {
    {"TenAttempts", JournalBuilder().AddFailures(RepeatDelay(9, 1s)), kPass, "at most 10 attempts"},
    {"ElevenAttempts", JournalBuilder().AddFailures(RepeatDelay(10, 1s)), kFail,
     "went past 10 attempts"},
    {"FiveUnknownErrors", JournalBuilder().AddFailures(RepeatDelay(4, 1s), 520), kPass},
    {"SixUnknownErrors", JournalBuilder().AddFailures(RepeatDelay(5, 1s), 520), kFail,
     "past 5 attempts"},
    {"AtTimeLimit", JournalBuilder().AddFailures({15min}), kPass},
    {"AboveTimeLimit", JournalBuilder().AddFailures({15min + 1s}), kFail, "past 15m"},
    {"StillSleeping", JournalBuilder().AddFailures({1s}).StopTrial(15min, StopReason::kTimeLimit),
     kFail},
    {"WallTimeLimit",
     JournalBuilder().AddFailures({1s}).StopTrial(3min, StopReason::kWallTimeLimit), kInconclusive},
    {"StackedLayersByCounter", MakeRetriesWithPeriodicCounter(), kFail, "3 × 6"},
    {"StackedLayersByDelays",
     JournalBuilder().AddFailures({1s, 2s, 5s, 1s, 2s, 9s, 1s, 2s, 20s, 1s, 2s}), kFail, "3 × 4"},
    {"CountsEachDeliverySeparately", MakeRetriesInTwoDeliveries(), kPass, "at most 6"},
};
INSTANTIATE_TEST_SUITE_P(RetriesBounded, VerdictTest,
                         MakeVerdictCases("retries-bounded", kRetriesBoundedCases), kGetCaseName);

TEST(RetriesBounded, FixedDelayIsNotStackedLayers) {
  const Verdict verdict =
      EvaluateCheck("retries-bounded", {JournalBuilder().AddFailures(RepeatDelay(11, 1s))});
  EXPECT_THAT(verdict.summary, testing::Not(testing::HasSubstr("stacked")));
}

/// Appends a stall that began before the attempts already in `journal`.
JournalBuilder MakeStall(Duration duration, bool is_client_aborted,
                         JournalBuilder journal = JournalBuilder()) {
  return journal.AddLostResponse(0s, Fault::kSilence)
      .ModifyAttempt([=](Attempt& attempt) {
        attempt.id = 0;
        attempt.answered_at = duration;
        attempt.is_client_aborted = is_client_aborted;
      })
      .StopTrial(duration, StopReason::kFinished);
}

const std::vector<VerdictCase> kTimeoutsSetCases = {
    {"Disconnects", MakeStall(10min, true), kPass, "within 10m"},
    {"AtLimit", MakeStall(11min, true), kPass},
    {"AboveLimit", MakeStall(11min + 1s, true), kFail},
    {"NeverDisconnects", MakeStall(11min, false), kFail, "waited 11m on silence"},
    {"RetriesWithoutDisconnecting", MakeStall(11min, false, JournalBuilder().AddAttempt(3s, 200)),
     kPass, "within 3s"},
    {"StallShorterThanLimit", MakeStall(20s, false), kInconclusive},
};
INSTANTIATE_TEST_SUITE_P(TimeoutsSet, VerdictTest,
                         MakeVerdictCases("timeouts-set", kTimeoutsSetCases), kGetCaseName);

JournalBuilder MakeRecoveredWrite(int64_t unstable_digest_count) {
  return JournalBuilder(kWrite)
      .ModifyBaseline([=](Baseline& baseline) {
        baseline.output_digests = {"a"};
        baseline.unstable_output_digest_count = unstable_digest_count;
      })
      .AddAttempt(0s, 503)
      .AddAttempt(1s, 201);
}

const std::vector<VerdictCase> kRetriesVisibleCases = {
    {"NewOutputLine", MakeRecoveredWrite(0).AddExit(0, {"a", "b"}), kPass},
    {"NoNewOutput", MakeRecoveredWrite(0).AddExit(0, {"a"}), kFail},
    {"OnlyUnstableOutput", MakeRecoveredWrite(1).AddExit(0, {"a", "b"}), kFail},
    {"SendsAlert", MakeRecoveredWrite(0).AddAlert(2s).AddExit(0), kPass},
    {"NoRetry", JournalBuilder(kWrite).AddAttempt(0s, 503), kSkipped},
};
INSTANTIATE_TEST_SUITE_P(RetriesVisible, VerdictTest,
                         MakeVerdictCases("retries-visible", kRetriesVisibleCases), kGetCaseName);

/// A 401 at 1 s, and then `call_count` further calls at `time`.
JournalBuilder MakeRejectedBatch(int call_count, Duration time, const std::string& credential) {
  JournalBuilder journal = JournalBuilder(kWrite).AddDistinctCalls(5, kWrite).AddAttempt(1s, 401);
  for (int index = 0; index < call_count; ++index) {
    journal.SelectCall(2 + index).AddAttempt(time, 401).SetCredential(credential);
  }
  return journal;
}

const std::vector<VerdictCase> kDeadCredentialDroppedCases = {
    {"ThreeFurtherCalls", MakeRejectedBatch(3, 2s, "first"), kPass},
    {"FourFurtherCalls", MakeRejectedBatch(4, 2s, "first"), kFail, "4 more calls"},
    {"CallsAlreadyInFlight", MakeRejectedBatch(5, 900ms, "first"), kPass},
    {"NewCredential", MakeRejectedBatch(5, 2s, "second"), kPass},
};
INSTANTIATE_TEST_SUITE_P(DeadCredentialDropped, VerdictTest,
                         MakeVerdictCases("dead-credential-dropped", kDeadCredentialDroppedCases),
                         kGetCaseName);

JournalBuilder MakeExhaustedWrite() {
  return JournalBuilder(kWrite).AddFailures(RepeatDelay(2, 1s));
}

JournalBuilder MakeDeadLetteredWrite(const std::string& content) {
  return MakeExhaustedWrite().AddAlert(3s).AddDeadLetter(content);
}

const std::vector<VerdictCase> kDeadLettersCompleteCases = {
    {"AttemptList", MakeDeadLetteredWrite(R"({"history": [{}, {}, {}]})"), kPass},
    {"AttemptListInString", MakeDeadLetteredWrite(R"({"body": "{\"errors\": [7, 8, 9]}"})"), kPass},
    {"AttemptCount", MakeDeadLetteredWrite("attempt_count: 3"), kPass},
    {"RetryCount", MakeDeadLetteredWrite("gave up after 2 retries"), kPass},
    {"EveryStatus", MakeDeadLetteredWrite("503\n503\n503"), kPass},
    {"CountTooLow", MakeDeadLetteredWrite(R"({"attempts": 2})"), kFail, "all 3 attempts"},
    {"OnlyLastError", MakeDeadLetteredWrite(R"({"error": "503"})"), kFail},
    {"NoDeadLetter", MakeExhaustedWrite().AddAlert(3s), kFail, "no dead letter"},
    {"RequesterNotNotified", MakeExhaustedWrite().AddDeadLetter("attempts=3"), kFail, "never told"},
    {"Recovers", MakeExhaustedWrite().AddAttempt(9s, 201), kSkipped},
    {"WallTimeLimit", MakeExhaustedWrite().StopTrial(3min, StopReason::kWallTimeLimit),
     kInconclusive},
};
INSTANTIATE_TEST_SUITE_P(DeadLettersComplete, VerdictTest,
                         MakeVerdictCases("dead-letters-complete", kDeadLettersCompleteCases),
                         kGetCaseName);

JournalBuilder MakeOpenBreaker(const std::string& scenario = "outage") {
  return JournalBuilder(kRead, scenario)
      .AddDistinctCalls(50, kRead)
      .AddFailures(RepeatDelay(4, 100ms));
}

/// `probe_count` failed probes during the outage, and one success after it.
JournalBuilder MakeProbingBreaker(int probe_count) {
  JournalBuilder journal = MakeOpenBreaker();
  for (int index = 0; index < probe_count; ++index) journal.AddAttempt(2min + index * 1s, 503);
  return journal.AddAttempt(6min, 200);
}

const std::vector<VerdictCase> kBreakerCyclesCases = {
    {"Cycles", MakeProbingBreaker(3).AddAttempt(6min + 1s, 200), kPass},
    {"TooManyProbes", MakeProbingBreaker(4).AddAttempt(6min + 1s, 200), kFail, "with 4 attempts"},
    {"NeverCloses",
     MakeProbingBreaker(1).AddAttempt(7min, 200).AddAttempt(8min, 200).AddAttempt(9min, 200), kFail,
     "single probes"},
    {"NeverOpens", JournalBuilder(kRead, "outage").AddFailures(RepeatDelay(60, 4s)), kFail,
     "without a pause"},
    {"NeedNotOpenInBriefOutage",
     JournalBuilder(kRead, "outage-brief").AddFailures(RepeatDelay(29, 1s)), kInconclusive},
    {"NeverProbes", MakeOpenBreaker().StopTrial(15min, StopReason::kTimeLimit), kFail,
     "never called again"},
    {"EndsBeforeRecovery", MakeOpenBreaker(), kInconclusive},
};
INSTANTIATE_TEST_SUITE_P(BreakerCycles, VerdictTest,
                         MakeVerdictCases("breaker-cycles", kBreakerCyclesCases), kGetCaseName);

class PartialOutageTest : public testing::TestWithParam<VerdictCase> {};

TEST_P(PartialOutageTest, RequiresPauseAtErrorRate) {
  const JournalBuilder full_outage = MakeProbingBreaker(1).AddAttempt(6min + 1s, 200);
  const Verdict verdict = EvaluateCheck("breaker-cycles", {full_outage, GetParam().journal},
                                        LoadPolicy("circuit-breaker"));
  EXPECT_EQ(verdict.outcome, GetParam().expected_outcome);
}

INSTANTIATE_TEST_SUITE_P(
    BreakerCycles, PartialOutageTest,
    testing::Values(
        VerdictCase{"Pauses", MakeOpenBreaker("outage-partial").AddAttempt(1min, 200), kPass},
        VerdictCase{"TenFaultsWithoutPause",
                    JournalBuilder(kRead, "outage-partial").AddFailures(RepeatDelay(9, 1s)), kFail},
        VerdictCase{"NineFaultsWithoutPause",
                    JournalBuilder(kRead, "outage-partial").AddFailures(RepeatDelay(8, 1s)),
                    kInconclusive}),
    kGetCaseName);

TEST(BreakerCycles, LibraryUsesScenarioNamesThatIdentifyOutageKinds) {
  std::vector<std::string> names;
  for (const Scenario& scenario : GetBuiltInScenarios(LoadPolicy("circuit-breaker"))) {
    if (std::ranges::contains(scenario.target_selector->checks, "breaker-cycles")) {
      names.push_back(scenario.name);
    }
  }
  EXPECT_THAT(names, testing::UnorderedElementsAre("outage", "outage-brief", "outage-partial"));
}

}  // namespace
}  // namespace retrial::test
