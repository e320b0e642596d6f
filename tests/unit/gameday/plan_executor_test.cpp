#include "gameday/plan/plan_executor.h"

#include <gmock/gmock.h>

#include <format>

#include "gameday/after_action/report.h"
#include "tests/support/case_name.h"

/// Replaces `steady_clock::now` in this executable, so that no result depends on the machine's
/// speed.
std::chrono::steady_clock::time_point GetFrozenTime() asm(
    "__wrap__ZNSt6chrono3_V212steady_clock3nowEv");
std::chrono::steady_clock::time_point GetFrozenTime() { return {}; }

namespace retrial {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Executes a plan on a manually advanced clock.
class PlanFixture {
 public:
  explicit PlanFixture(const std::string& yaml, Duration start = 0s, bool is_replica = false)
      : plan_(ReadPlan(Yaml::Parse(yaml, "plan.yaml"), ".")),
        aggregator_(CreateSummary(plan_, {.steady_state = plan_.steady_state})),
        plan_executor(
            loop_, plan_, aggregator_,
            {.seed = 1,
             .is_replica = is_replica,
             .on_event = [this](const TimelineEvent& event) { aggregator_.RecordEvent(event); },
             .cancel_delays = [this] { ++cancel_count; }}) {
    plan_executor.StartAt(start);
  }

  /// Returns the response status.
  int SendRequest(const std::string& client = "a", const std::string& path = "/orders",
                  const std::string& payload = "") {
    Request request{.method = "POST", .headers = {{"x-team", client}}};
    request.SetTarget(path);
    Attempt attempt{
        .id = ++attempt_count_, .client = client, .arrived_at = now_, .answered_at = now_};
    attempt.payload_digest = payload.empty() ? std::to_string(attempt_count_) : payload;
    aggregator_.RecordArrival(attempt);
    const std::optional<FaultDecision> decision = plan_executor.SelectFault({request, attempt});
    attempt.is_injected = decision && decision->step;
    attempt.status = attempt.is_injected ? decision->step->response.status : upstream_status;
    attempt.response_class = ClassifyStatus(attempt.status);
    aggregator_.RecordCompletion(attempt);
    return attempt.status;
  }

  /// Makes 100 calls per second, each with up to `max_attempts` attempts. Returns the fraction of
  /// calls that failed.
  double GenerateTraffic(Duration duration, int max_attempts = 1) {
    int failed_count = 0;
    for (const Duration end = now_ + duration; now_ < end; AdvanceTime(10ms)) {
      const std::string payload = std::format("at {}", now_.count());
      int remaining_count = max_attempts;
      while (remaining_count > 0 && SendRequest("a", "/orders", payload) >= 400) --remaining_count;
      failed_count += remaining_count == 0 ? 1 : 0;
    }
    return failed_count / (100 * ToSeconds(duration));
  }

  void AdvanceTime(Duration duration) {
    now_ += duration;
    while (loop_.Poll()) continue;
  }

  /// Advances the clock without running timers.
  void AdvanceClockOnly(Duration duration) { now_ += duration; }

  GameDaySummary BuildSummary() const { return aggregator_.BuildSummary(now_); }
  std::vector<std::string> ListEvents() const {
    std::vector<std::string> events;
    for (const TimelineEvent& event : aggregator_.summary().events)
      events.push_back(FormatElapsedTime(event.at) + " " + GetWireName(event.kind));
    return events;
  }

 private:
  Duration now_{};
  EventLoop loop_{[this] { return now_; }};
  GameDayPlan plan_;
  TrafficAggregator aggregator_;
  AttemptId attempt_count_ = 0;

 public:
  PlanExecutor plan_executor;
  int cancel_count = 0;
  int upstream_status = 200;
};

constexpr const char* kOutagePlan = "phases: [{name: outage, for: 10s, inject: {status: 503}}]\n";

TEST(PlanExecutor, RunsPhasesAndChecksSteadyStateBetweenThem) {
  PlanFixture fixture(R"(
    steady_state: {window: 2s}
    phases: [{name: half, for: 10s, inject: {status: 503}, probability: 50%},
             {name: ramp, for: 20s, ramp: 20s, inject: {status: 500}}])");
  EXPECT_EQ(fixture.GenerateTraffic(2s), 0);
  EXPECT_NEAR(fixture.GenerateTraffic(10s), 0.5, 0.06);
  EXPECT_LT(fixture.GenerateTraffic(4s), 0.01);
  EXPECT_NEAR(fixture.GenerateTraffic(10s), 0.25, 0.06);
  EXPECT_NEAR(fixture.GenerateTraffic(10s), 0.75, 0.06);
  EXPECT_LT(fixture.GenerateTraffic(5s), 0.01);
  EXPECT_THAT(fixture.ListEvents(),
              ElementsAre("0:00 phase", "0:02 steady", "0:02 phase", "0:12 phase", "0:16 steady",
                          "0:16 phase", "0:36 phase", "0:40 steady", "0:40 end"));
  EXPECT_EQ(fixture.cancel_count, 2);
  EXPECT_EQ(fixture.plan_executor.state(), PlanState::kOver);
  EXPECT_EQ(fixture.plan_executor.failure(), std::nullopt);
}

struct BaselineCase {
  const char* name;
  bool has_traffic;
};

class UnsteadyBaselineTest : public testing::TestWithParam<BaselineCase> {};

TEST_P(UnsteadyBaselineTest, AbortsBeforeAnyFault) {
  PlanFixture fixture(std::string(kOutagePlan) + "steady_state: {window: 2s}");
  fixture.upstream_status = 500;
  if (GetParam().has_traffic) fixture.GenerateTraffic(1s);
  fixture.AdvanceTime(2s);
  EXPECT_EQ(fixture.SendRequest(), 500);
  EXPECT_THAT(fixture.ListEvents(),
              ElementsAre("0:00 phase", "0:02 unsteady", testing::EndsWith("abort")));
  EXPECT_EQ(fixture.plan_executor.failure(), std::nullopt) << "no fault was active";
}

INSTANTIATE_TEST_SUITE_P(Cases, UnsteadyBaselineTest,
                         testing::ValuesIn(std::vector<BaselineCase>{{"NoTraffic", false},
                                                                     {"FailingUpstream", true}}),
                         test::kGetCaseName);

TEST(PlanExecutor, FailsIfSteadyStateDoesNotReturn) {
  PlanFixture fixture(std::string(kOutagePlan) + "steady_state: {window: 2s}");
  fixture.GenerateTraffic(5s);
  fixture.upstream_status = 500;
  fixture.GenerateTraffic(12s);
  EXPECT_EQ(fixture.plan_executor.failure(),
            "no steady state at the end of 'recovery': the error rate was 100% over 2s, and the "
            "limit is 5%");
  EXPECT_EQ(ComputeKeyMetrics(fixture.BuildSummary())[1].value, "over 5s");
}

struct AbortConditionCase {
  const char* name;
  std::string condition;
  int max_attempts;
  std::optional<std::string> expected_failure;
};

class AbortConditionTest : public testing::TestWithParam<AbortConditionCase> {};

TEST_P(AbortConditionTest, AbortsOnlyAboveTheLimit) {
  const auto& [name, condition, max_attempts, expected_failure] = GetParam();
  PlanFixture fixture(std::format("{}abort: {{{}}}", kOutagePlan, condition));
  fixture.GenerateTraffic(1s, max_attempts);
  EXPECT_EQ(fixture.plan_executor.failure().has_value(), expected_failure.has_value());
  EXPECT_THAT(fixture.plan_executor.failure().value_or(""),
              HasSubstr(expected_failure.value_or("")));
  EXPECT_EQ(fixture.SendRequest(), expected_failure ? 200 : 503);
  EXPECT_EQ(fixture.cancel_count, expected_failure ? 1 : 0);
}

INSTANTIATE_TEST_SUITE_P(
    Cases, AbortConditionTest,
    testing::ValuesIn(std::vector<AbortConditionCase>{
        {"ErrorRate", "error_rate: 50%", 1, "the error rate was 100%"},
        {"InjectedErrorsAreNotUpstreamErrors", "upstream_error_rate: 50%", 1, std::nullopt},
        {"AmplificationAtLimit", "amplification: 3", 3, std::nullopt},
        {"AmplificationAboveLimit", "amplification: 3", 4, "amplification was 4×"},
        {"BelowMinRequests", "error_rate: 50%, min_requests: 5000", 1, std::nullopt}}),
    test::kGetCaseName);

TEST(PlanExecutor, AbortsAfterConsecutiveProbeFailures) {
  PlanFixture fixture(std::string(kOutagePlan) +
                      "abort: {probe: {url: 'http://127.0.0.1:1', failures: 2}}");
  const ProbeResult failure = std::unexpected("down");
  for (const ProbeResult& result : {failure, ProbeResult(), failure})
    fixture.plan_executor.RecordProbeResult(result);
  EXPECT_EQ(fixture.SendRequest(), 503);
  fixture.plan_executor.RecordProbeResult(failure);
  EXPECT_EQ(fixture.SendRequest(), 200);
  EXPECT_EQ(fixture.plan_executor.state(), PlanState::kCoolingDown);
  EXPECT_THROW(fixture.plan_executor.FireFault(GetDefaultButtons().front()), InvalidStateError);
  fixture.AdvanceTime(6s);
  EXPECT_EQ(fixture.plan_executor.state(), PlanState::kOver);
}

TEST(PlanExecutor, SelectsPhaseByArrivalTimeIfTimerIsLate) {
  PlanFixture fixture(
      "phases: [{name: a, for: 1s}, {name: b, for: 1s}, {name: c, for: 9s, inject: {status: "
      "503}}]");
  fixture.AdvanceClockOnly(5s);
  EXPECT_EQ(fixture.SendRequest(), 503);
  EXPECT_EQ(fixture.BuildSummary().phases[2].counts.fault_count, 1);
}

TEST(PlanExecutor, PauseSuspendsFaultsAndPhaseClock) {
  PlanFixture fixture(kOutagePlan);
  fixture.AdvanceTime(4s);
  fixture.plan_executor.Pause();
  fixture.AdvanceTime(1h);
  EXPECT_EQ(fixture.SendRequest(), 200);
  fixture.plan_executor.Resume();
  fixture.AdvanceTime(5s);
  EXPECT_EQ(fixture.SendRequest(), 503);
  fixture.AdvanceTime(2s);
  EXPECT_EQ(fixture.SendRequest(), 200);
}

TEST(PlanExecutor, FiredFaultRespectsBlastRadiusAndExpires) {
  PlanFixture fixture("blast_radius: {clients: [a]}\nphases: [{name: clean, for: 1m}]");
  fixture.plan_executor.FireFault(GetDefaultButtons().front());
  fixture.AdvanceTime(9s);
  EXPECT_EQ(fixture.SendRequest("a"), 503);
  EXPECT_EQ(fixture.SendRequest("b"), 200);
  fixture.AdvanceTime(2s);
  EXPECT_EQ(fixture.SendRequest("a"), 200);
  EXPECT_EQ(fixture.cancel_count, 1);
}

TEST(PlanExecutor, KeepsFaultsWithinTheBlastRadius) {
  const auto make_plan = [](const std::string& radius) {
    return kOutagePlan + ("blast_radius: " + radius);
  };
  EXPECT_NEAR(PlanFixture(make_plan("20%")).GenerateTraffic(9s), 0.2, 0.05);

  PlanFixture narrow(make_plan("{routes: POST /orders, headers: {X-Team: 'blue-*'}}"));
  narrow.AdvanceTime(1s);
  EXPECT_EQ(narrow.SendRequest("blue-1", "/orders"), 503);
  EXPECT_EQ(narrow.SendRequest("blue-1", "/charges"), 200);
  EXPECT_EQ(narrow.SendRequest("green", "/orders"), 200);

  PlanFixture first_replica(make_plan("{clients: 30%}"));
  PlanFixture second_replica(make_plan("{clients: 30%}"));
  first_replica.AdvanceTime(1s);
  second_replica.AdvanceTime(1s);
  int faulted_count = 0;
  for (int client = 0; client < 1000; ++client) {
    const int status = first_replica.SendRequest(std::format("agent-{}", client));
    EXPECT_EQ(second_replica.SendRequest(std::format("agent-{}", client)), status);
    faulted_count += status == 503 ? 1 : 0;
  }
  EXPECT_NEAR(faulted_count, 300, 50);
}

TEST(PlanExecutor, LateReplicaStartsInCurrentPhase) {
  const std::string plan = std::string(kOutagePlan) + "steady_state: {window: 5s}";
  PlanFixture late(plan, -12s, true);
  EXPECT_EQ(late.GenerateTraffic(2s), 1);
  EXPECT_THROW(late.plan_executor.Pause(), InvalidStateError);
  late.AdvanceTime(1500ms);
  EXPECT_EQ(late.SendRequest(), 200);

  PlanFixture too_late(plan, -1h, true);
  EXPECT_EQ(too_late.plan_executor.state(), PlanState::kOver);
  EXPECT_EQ(too_late.SendRequest(), 200);
}

TEST(AfterAction, MeasuresRecoveryAndAmplification) {
  PlanFixture fixture(std::string(kOutagePlan) +
                      "steady_state: {window: 2s, settle: 18s, error_rate: 0%}");
  fixture.GenerateTraffic(10s, 5);
  fixture.upstream_status = 500;
  fixture.GenerateTraffic(5s, 2);
  fixture.upstream_status = 200;
  fixture.GenerateTraffic(18s);
  const std::vector<KeyMetric> key_metrics = ComputeKeyMetrics(fixture.BuildSummary());
  EXPECT_EQ(key_metrics[0].value, "none");
  EXPECT_EQ(key_metrics[1].value, "3s");
  EXPECT_EQ(key_metrics[2].value, "5×");
  EXPECT_EQ(key_metrics[3].value, "2 of 2 held");
}

}  // namespace
}  // namespace retrial
