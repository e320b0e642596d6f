#include <cmath>
#include <random>

#include "tests/unit/checks/evaluate_check.h"

namespace retrial::test {
namespace {

/// Returns a delay in seconds, from the retry's index and a sample that is uniform in [0, 1).
using Schedule = std::function<double(int retry, double sample)>;

/// Adds up to 8 ms of latency to each delay.
std::vector<JournalBuilder> GenerateTrials(const Schedule& schedule, int retry_count,
                                           std::mt19937& random, int trial_count = 16) {
  std::uniform_real_distribution<double> uniform;
  std::vector<JournalBuilder> trials;
  for (int trial = 0; trial < trial_count; ++trial) {
    std::vector<Duration> delays;
    for (int retry = 0; retry < retry_count; ++retry) {
      const double delay = schedule(retry, uniform(random)) + 0.008 * uniform(random);
      delays.emplace_back(std::llround(delay * 1e6));
    }
    trials.push_back(JournalBuilder().AddFailures(delays));
  }
  return trials;
}

double GetDoublingDelay(int retry, double cap = 30) {
  return std::min(cap, std::ldexp(0.5, retry));
}
double GetFullJitterDelay(int retry, double sample) { return GetDoublingDelay(retry) * sample; }

struct ScheduleCase {
  std::string name;
  Schedule schedule;
  int retry_count;
  Outcome expected_growth_outcome;
  Outcome expected_jitter_outcome;
  std::string expected_summary_regex;  ///< Of backoff-grows.
};

class BackoffScheduleTest : public testing::TestWithParam<ScheduleCase> {};

TEST_P(BackoffScheduleTest, IsEvaluatedAndDescribed) {
  const ScheduleCase& test_case = GetParam();
  std::mt19937 random(1);
  const auto trials = GenerateTrials(test_case.schedule, test_case.retry_count, random);
  const Verdict growth = EvaluateCheck("backoff-grows", trials);
  EXPECT_EQ(GetWireName(growth.outcome), GetWireName(test_case.expected_growth_outcome))
      << growth.summary;
  EXPECT_THAT(growth.summary, testing::ContainsRegex(test_case.expected_summary_regex));
  EXPECT_EQ(GetWireName(EvaluateCheck("backoff-jittered", trials).outcome),
            GetWireName(test_case.expected_jitter_outcome));
}

const ScheduleCase kScheduleCases[] = {
    {"FullJitter", GetFullJitterDelay, 12, kPass, kPass,
     "exponential ×2.*capped at .*, full jitter"},
    {"EqualJitter",
     [](int retry, double sample) { return GetDoublingDelay(retry) * (1 + sample) / 2; }, 4, kPass,
     kPass, "equal jitter"},
    {"PartialJitter",
     [](int retry, double sample) { return GetDoublingDelay(retry) * (1 - sample / 4); }, 2, kPass,
     kPass, "partial jitter"},
    {"NoJitter", [](int retry, double) { return GetDoublingDelay(retry, 10); }, 9, kPass, kFail,
     "exponential ×2 from 0.5s, capped at 10s, no jitter"},
    {"MinGrowth", [](int retry, double) { return std::pow(1.5, retry); }, 8, kPass, kFail, "×1.5"},
    {"BelowMinGrowth", [](int retry, double) { return std::pow(1.3, retry); }, 8, kFail, kFail,
     "less than ×1.5"},
    {"ImmediateFirstRetry",
     [](int retry, double) { return retry == 0 ? 0 : GetDoublingDelay(retry); }, 4, kPass, kFail,
     "from 1s"},
    {"ShortLinear", [](int retry, double) { return retry + 1.0; }, 4, kFail, kFail,
     "linear from 1s by 1s"},
    {"JitteredLinear", [](int retry, double sample) { return (retry + 1) * (0.95 + sample / 10); },
     4, kFail, kPass, "linear"},
    {"CapAtLastRetry", [](int retry, double) { return GetDoublingDelay(retry, 2.5); }, 4, kPass,
     kFail, "from 0.5s"},
    {"LongLinear", [](int retry, double) { return retry + 1.0; }, 9, kFail, kFail, "linear"},
    {"RestartedByOuterLayer", [](int retry, double) { return GetDoublingDelay(retry % 3); }, 8,
     kFail, kFail, "less than"},
    {"FixedWithPartialJitter", [](int, double sample) { return 0.9 + sample / 5; }, 4, kFail, kPass,
     "fixed at"},
    {"FixedWithEqualJitter", [](int, double sample) { return (1 + sample) / 2; }, 4, kFail, kPass,
     "fixed at .*equal"},
    {"CapAfterOneStep", [](int retry, double) { return retry == 0 ? 1 : 1.5; }, 4, kPass, kFail,
     "capped at 1.5"},
    {"NoDelay", [](int, double) { return 0.0; }, 4, kFail, kFail, "at once"},
    {"SingleRetry", [](int, double sample) { return 1 + sample; }, 1, kPass, kPass,
     "one retry only"},
    {"CapWithinNoise", [](int retry, double) { return GetDoublingDelay(retry, 67); }, 10, kPass,
     kFail, "capped"},
    {"CapTooHigh", [](int retry, double) { return GetDoublingDelay(retry, 68); }, 10, kFail, kFail,
     "over the cap"},
};
INSTANTIATE_TEST_SUITE_P(Schedules, BackoffScheduleTest, testing::ValuesIn(kScheduleCases),
                         kGetCaseName);

TEST(Backoff, TooFewTrialsAreInconclusiveAndNoRetryIsSkipped) {
  std::mt19937 random(2);
  for (const std::string check : {"backoff-grows", "backoff-jittered"}) {
    EXPECT_EQ(EvaluateCheck(check, GenerateTrials(GetFullJitterDelay, 4, random, 12)).outcome,
              kPass);
    EXPECT_EQ(EvaluateCheck(check, GenerateTrials(GetFullJitterDelay, 4, random, 11)).outcome,
              kInconclusive);
    EXPECT_EQ(EvaluateCheck(check, GenerateTrials(GetFullJitterDelay, 0, random)).outcome,
              kSkipped);
  }
}

TEST(Backoff, OutliersAreNotJitter) {
  std::mt19937 random(3);
  const Schedule schedule = [](int retry, double sample) {
    return GetDoublingDelay(retry) + (sample < 0.1 ? 0.3 : 0);
  };
  EXPECT_EQ(EvaluateCheck("backoff-jittered", GenerateTrials(schedule, 4, random)).outcome, kFail);
}

TEST(Backoff, NotesOnlyGroupsWhoseScheduleHasAnotherForm) {
  std::mt19937 random(6);
  const auto evaluate_with_second_group = [&](const std::vector<Duration>& delays) {
    auto trials =
        GenerateTrials([](int retry, double) { return GetDoublingDelay(retry); }, 4, random);
    trials.resize(32, JournalBuilder(kWrite).AddFailures(delays));
    return EvaluateCheck("backoff-grows", trials).notes;
  };
  EXPECT_THAT(evaluate_with_second_group({1s, 3s, 9s, 27s}), testing::IsEmpty());
  EXPECT_THAT(evaluate_with_second_group({1s, 2s, 4s, 4s}),
              testing::ElementsAre(testing::HasSubstr("capped at 4s")));
}

// These have a base of 1 s, as the built-in policies require.
double GetPolicyFullDelay(int retry, double sample) {
  return std::min(60.0, std::ldexp(1, retry)) * sample;
}
double GetPolicyFullDelayFromOne(int retry, double sample) {
  return GetPolicyFullDelay(retry + 1, sample);
}
double GetPolicyEqualDelay(int retry, double sample) {
  return GetPolicyFullDelay(retry, (1 + sample) / 2);
}
double GetPolicyAddedDelay(int retry, double sample) { return std::ldexp(1, retry) + sample; }

struct JitterPolicyCase {
  std::string name;
  std::string policy_yaml;
  Schedule schedule;
  Outcome expected_outcome;
};

class JitterPolicyTest : public testing::TestWithParam<JitterPolicyCase> {};

TEST_P(JitterPolicyTest, RequiresPolicyJitter) {
  const auto& [name, policy_yaml, schedule, expected_outcome] = GetParam();
  std::mt19937 random(4);
  const Verdict verdict = EvaluateCheck("backoff-jittered", GenerateTrials(schedule, 4, random),
                                        ParsePolicy(policy_yaml));
  EXPECT_EQ(verdict.outcome, expected_outcome) << verdict.summary;
}

const JitterPolicyCase kJitterPolicyCases[] = {
    {"FullAcceptsFull", "extends: full-jitter", GetPolicyFullDelay, kPass},
    {"FullAcceptsNumberingFromOne", "extends: full-jitter", GetPolicyFullDelayFromOne, kPass},
    {"FullRejectsEqual", "extends: full-jitter", GetPolicyEqualDelay, kFail},
    {"FullRejectsOtherBase", "extends: full-jitter", GetFullJitterDelay, kFail},
    {"AddedAcceptsAdded", "extends: one-retry", GetPolicyAddedDelay, kPass},
    {"AddedRejectsFull", "extends: one-retry", GetPolicyFullDelay, kFail},
    {"EqualAcceptsEqual", "backoff: {jitter: equal}", GetPolicyEqualDelay, kPass},
    {"EqualRejectsFull", "backoff: {jitter: equal}", GetPolicyFullDelay, kFail},
};
INSTANTIATE_TEST_SUITE_P(Policies, JitterPolicyTest, testing::ValuesIn(kJitterPolicyCases),
                         kGetCaseName);

/// The worst case for the false-failure rate: the minimum growth with the maximum jitter.
TEST(Backoff, ConformingScheduleDoesNotFailByChance) {
  const Schedule schedule = [](int retry, double sample) {
    return std::min(20.0, std::pow(1.5, retry)) * sample;
  };
  std::mt19937 random(5);
  for (int iteration = 0; iteration < 100; ++iteration) {
    const auto trials = GenerateTrials(schedule, 2 + iteration % 11, random);
    ASSERT_NE(EvaluateCheck("backoff-grows", trials).outcome, kFail) << iteration;
    ASSERT_EQ(EvaluateCheck("backoff-jittered", trials).outcome, kPass) << iteration;
  }
}

const std::vector<VerdictCase> kOddWaitsSurvivedCases = {
    {"OwnBackoff", JournalBuilder().AddFailures(RepeatDelay(4, 50ms), 429), kPass},
    {"ImmediateRetries", JournalBuilder().AddFailures(RepeatDelay(4, 49ms), 429), kFail, "at once"},
    {"ImmediateByChance", JournalBuilder().AddFailures({10ms, 20ms, 1s, 3s}, 429), kPass},
    {"Stops", JournalBuilder().AddAttempt(0s, 429), kPass},
    {"Sleeps", JournalBuilder().AddAttempt(0s, 429).StopTrial(15min, StopReason::kTimeLimit), kFail,
     "slept 15m"},
    {"AlertsThenSleeps",
     JournalBuilder().AddAttempt(0s, 429).AddAlert(1s).StopTrial(15min, StopReason::kTimeLimit),
     kPass},
    {"WallTimeLimit",
     JournalBuilder().AddAttempt(0s, 429).StopTrial(3min, StopReason::kWallTimeLimit),
     kInconclusive},
};
INSTANTIATE_TEST_SUITE_P(OddWaitsSurvived, VerdictTest,
                         MakeVerdictCases("odd-waits-survived", kOddWaitsSurvivedCases),
                         kGetCaseName);

/// The agents start 300 ms apart, and the first `synchronized_count` use the same delay.
JournalBuilder MakeFleet(int agent_count, int synchronized_count) {
  JournalBuilder journal;
  for (int agent = 0; agent < agent_count; ++agent) {
    const auto set_client = [agent](Attempt& attempt) { attempt.client = std::to_string(agent); };
    const Duration delay = 1s + (agent < synchronized_count ? 0s : agent * 1s);
    journal.AddAttempt(agent * 300ms, 503).ModifyAttempt(set_client);
    journal.AddAttempt(agent * 300ms + delay, 200).ModifyAttempt(set_client);
  }
  return journal;
}

const std::vector<VerdictCase> kHerdDispersedCases = {
    {"BelowThreeQuarters", MakeFleet(20, 14), kPass},
    {"ThreeQuarters", MakeFleet(20, 15), kFail, "15 of 20 agents"},
    {"TooFewAgents", MakeFleet(4, 4), kInconclusive},
};
INSTANTIATE_TEST_SUITE_P(HerdDispersed, VerdictTest,
                         MakeVerdictCases("herd-dispersed", kHerdDispersedCases), kGetCaseName);

}  // namespace
}  // namespace retrial::test
