#include <algorithm>
#include <random>

#include "checks/framework/check_runner.h"
#include "tests/unit/checks/evaluate_check.h"

namespace retrial::test {
namespace {

TEST(Evaluator, VerdictIsIndependentOfTrialOrder) {
  std::mt19937 random(7);
  const auto generate_trial = [&] {
    constexpr int kStatuses[] = {200, 400, 401, 409, 429, 503};
    JournalBuilder trial(static_cast<CallId>(random() % 2));
    Duration time{};
    for (auto remaining_count = random() % 6; remaining_count > 0; --remaining_count) {
      const int status = kStatuses[random() % std::size(kStatuses)];
      trial.AddAttempt(time += std::chrono::milliseconds(random() % 4000), status);
      if (status == 429) trial.SetRetryAfter(2s);
    }
    return trial.AddExit(static_cast<int>(random() % 2));
  };
  for (int iteration = 0; iteration < 10; ++iteration) {
    std::vector<JournalBuilder> trials;
    std::generate_n(std::back_inserter(trials), 4, generate_trial);
    for (const auto& [check, level] : GetDefaultPolicy().checks) {
      const Verdict original = EvaluateCheck(check, trials);
      std::ranges::shuffle(trials, random);
      const Verdict shuffled = EvaluateCheck(check, trials);
      EXPECT_EQ(original.outcome, shuffled.outcome) << check;
      EXPECT_EQ(original.finding_count, shuffled.finding_count) << check;
    }
  }
}

TEST(Evaluator, CoreChecksIgnoreAdvisoryTrial) {
  const auto events = JournalBuilder().AddAttempt(0s, 401).AddAttempt(1s, 401).AddExit(0).Build(
      "t", "permanent-not-retried");
  const AuditRecord record{.checks = GetEnabledChecks(GetDefaultPolicy(), false),
                           .trials = {std::get<TrialStarted>(events.front()).trial},
                           .is_finished = true};
  Evaluator evaluator(record, GetDefaultPolicy());
  for (const Event& event : events) evaluator.OnEvent(event);
  for (const Verdict& verdict : evaluator.BuildEvaluation().verdicts) {
    EXPECT_EQ(verdict.outcome, kSkipped) << verdict.id;
  }
}

struct CountedViolation {
  int* describe_count;

  ViolationDescription Describe() const {
    ++*describe_count;
    return {.summary = "violated"};
  }
};

class AlwaysFailingCheck : public Check {
 public:
  explicit AlwaysFailingCheck(int& describe_count) : describe_count_(&describe_count) {}

  void OnAttempt(const AttemptPtr& attempt, CheckContext& context) override {
    context.ReportViolation(attempt->route, CountedViolation{describe_count_});
  }
  void SummarizeVerdict(Verdict& /*verdict*/, const Policy& /*policy*/) const override {}

 private:
  int* describe_count_;
};

class TrafficViolationTest : public testing::Test {
 protected:
  /// Evaluates 1,000 violations on one route, 1 ms apart.
  Verdict EvaluateViolations(const FindingListener& listener,
                             RetryAmbiguity ambiguity = RetryAmbiguity::kNone) {
    const CheckSpec spec{{.id = "test", .scope = CheckScope::kAnyTraffic}};
    const AuditRecord record{.mode = RunMode::kServe};
    const TrialHistory history({.kind = TrialKind::kTraffic}, record.baseline);
    CheckRunner runner(spec, std::make_unique<AlwaysFailingCheck>(describe_count), record,
                       GetDefaultPolicy(), "client");
    runner.StartTrial(history);
    for (int index = 0; index < 1000; ++index) {
      runner.OnAttempt(MakeRetainedCopy({.answered_at = index * 1ms, .route = "GET /items"}),
                       ambiguity);
      runner.FlushViolations(listener);
    }
    return runner.BuildVerdict({});
  }

  int describe_count = 0;
};

TEST_F(TrafficViolationTest, OnlyKeptFindingIsFormatted) {
  const Verdict verdict = EvaluateViolations({});
  EXPECT_EQ(verdict.finding_count, 1000);
  EXPECT_EQ(verdict.findings.size(), 1);
  EXPECT_EQ(describe_count, 1);
}

TEST_F(TrafficViolationTest, ListenerGetsEveryFindingWithRateLimitedFormatting) {
  int notification_count = 0;
  EvaluateViolations([&](std::string_view /*check*/, const Finding& finding) {
    notification_count += finding.summary == "violated";
  });
  EXPECT_EQ(notification_count, 1000);
  EXPECT_EQ(describe_count, 10);
}

TEST_F(TrafficViolationTest, AmbiguousRetryIsInconclusive) {
  const Verdict verdict = EvaluateViolations({}, RetryAmbiguity::kNewWork);
  EXPECT_EQ(verdict.outcome, kInconclusive);
  EXPECT_EQ(verdict.finding_count, 0);
  EXPECT_EQ(describe_count, 0);
}

}  // namespace
}  // namespace retrial::test
