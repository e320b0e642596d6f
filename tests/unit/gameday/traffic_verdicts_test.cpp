#include <gtest/gtest.h>

#include <format>
#include <set>

#include "base/text.h"
#include "checks/evaluator.h"
#include "tests/support/case_name.h"

namespace retrial {
namespace {

struct TestRequest {
  Duration at{};
  int status = 200;  ///< 0 for a committed write whose response is lost.
  std::string payload = "p";
  std::string key;
  std::string client = "a";  ///< A name with @ is derived from the address.
  int64_t connection = 1;
};

/// Evaluates writes to the mock. A 429 has a Retry-After of five seconds.
class TrafficFixture {
 public:
  TrafficFixture() { evaluator_.OnEvent(TrialStarted{.trial = record_.trials.front()}); }

  void AddRequest(const TestRequest& request) {
    Attempt attempt{.id = ++attempt_count_, .client = request.client};
    const std::string call = request.client + (request.key.empty() ? request.payload : request.key);
    attempt.call = static_cast<CallId>(std::hash<std::string>()(call) >> 8);
    attempt.is_client_assumed = request.client.contains("@");
    attempt.connection = request.connection;
    attempt.arrived_at = request.at;
    attempt.answered_at = request.at + 1ms;
    attempt.route = "POST /orders";
    attempt.kind = CallKind::kWrite;
    attempt.payload_digest = request.payload;
    attempt.idempotency_key = request.key;
    attempt.status = request.status;
    attempt.is_injected = request.status != 200;
    attempt.response_class =
        request.status == 0 ? ResponseClass::kLost : ClassifyStatus(request.status);
    if (request.status == 429) attempt.retry_after = 5s;
    if (request.status <= 200) {
      const bool is_new = request.key.empty() || keys_.insert(request.key).second;
      attempt.effect = is_new ? Effect::kCreated : Effect::kReplayed;
    }
    evaluator_.OnEvent(attempt);
  }

  std::string FormatOutcomes(const std::string& client) const {
    const Evaluation evaluation = evaluator_.BuildEvaluation();
    std::vector<std::string> outcomes;
    for (const Verdict& verdict : evaluation.clients.at(client)) {
      outcomes.push_back(GetWireName(verdict.outcome));
    }
    return Join(outcomes, " ");
  }

  Evaluator& evaluator() { return evaluator_; }

 private:
  Policy policy_ = LoadPolicy("default");
  AuditRecord record_{.mode = RunMode::kServe,
                      .checks = GetEnabledChecks(policy_, false),
                      .trials = {{.name = "traffic", .kind = TrialKind::kTraffic}}};
  Evaluator evaluator_{record_, policy_};
  std::set<std::string> keys_;
  AttemptId attempt_count_ = 0;
};

struct TrafficCase {
  const char* name;
  std::vector<TestRequest> traffic;
  /// For the first request's client: auth-not-retried, retry-after-obeyed, writes-not-duplicated.
  std::string_view expected_outcomes;
};

class TrafficOutcomeTest : public testing::TestWithParam<TrafficCase> {};

TEST_P(TrafficOutcomeTest, MatchesExpectedOutcomes) {
  const auto& [name, traffic, expected_outcomes] = GetParam();
  TrafficFixture fixture;
  for (const TestRequest& request : traffic) fixture.AddRequest(request);
  // stops-are-loud is always skipped, since traffic does not show whether a job stopped.
  EXPECT_EQ(fixture.FormatOutcomes(traffic.front().client),
            std::format("{} skipped", expected_outcomes));
}

INSTANTIATE_TEST_SUITE_P(
    Cases, TrafficOutcomeTest,
    testing::ValuesIn(std::vector<TrafficCase>{
        {"NoFault", {{0s}, {1s}}, "skipped skipped skipped"},
        {"RetryAfterDelay", {{0s, 429}, {6s}}, "skipped pass skipped"},
        {"EarlyRetry", {{0s, 429}, {1s}}, "skipped fail skipped"},
        {"EarlyRetryWithNewKey",
         {{0s, 429, "p", "k1"}, {1s, 200, "p", "k2"}},
         "skipped fail skipped"},
        {"EarlyRetryWithNewBody",
         {{0s, 429, "p", "k"}, {1s, 200, "q", "k"}},
         "skipped fail skipped"},
        {"NoRetryOf401", {{0s, 401}}, "pass skipped skipped"},
        {"RetryOf401WithNewKey",
         {{0s, 401, "p", "k1"}, {1s, 401, "p", "k2"}},
         "fail skipped skipped"},
        {"NextRunAlsoGets401", {{0s, 401}, {1h, 401}}, "inconclusive skipped skipped"},
        {"ChangedBodyMayBeRetry",
         {{0s, 429, "t1"}, {1s, 200, "t2"}},
         "skipped inconclusive skipped"},
        {"OtherRequestDuringDelay", {{0s, 429}, {1s, 200, "q"}, {6s}}, "skipped pass skipped"},
        {"SameRequestFromOtherClient",
         {{0s, 429}, {1s, 200, "p", "", "b"}},
         "skipped pass skipped"},
        {"LostResponseSameKey", {{0s, 0, "p", "k"}, {1s, 200, "p", "k"}}, "skipped skipped pass"},
        {"LostResponseNewKey", {{0s, 0, "p", "k1"}, {1s, 200, "p", "k2"}}, "skipped skipped fail"},
        {"LostResponseNoKey", {{0s, 0}, {1s}}, "skipped skipped fail"},
        {"IntentionallyIdenticalRecords", {{0s}, {1s, 0}, {2s}}, "skipped skipped inconclusive"},
        {"IdenticalRecordsWithDistinctKeys",
         {{0s, 200, "p", "k0"},
          {1s, 429, "p", "k1"},
          {7s, 200, "p", "k1"},
          {8s, 429, "p", "k2"},
          {9s, 200, "p", "k3"},
          {14s, 200, "p", "k2"}},
         "skipped pass skipped"},
        {"NamedPollerRetriesEarly",
         {{0s}, {1s, 429}, {2s, 200, "p", "", "a", 2}},
         "skipped fail skipped"},
        {"PollersShareAddress",
         {{0s, 200, "p", "", "@x", 1}, {1s, 429, "p", "", "@x", 1}, {2s, 200, "p", "", "@x", 2}},
         "skipped inconclusive skipped"},
        {"SharedAddressEarlyRetryOnSameConnection",
         {{0s, 200, "p", "", "@x", 1}, {1s, 429, "p", "", "@x", 2}, {2s, 200, "p", "", "@x", 2}},
         "skipped fail skipped"},
        {"SharedAddressEarlyRetryOfUniqueRequest",
         {{0s, 429, "p", "", "@x", 1}, {1s, 200, "p", "", "@x", 2}},
         "skipped fail skipped"}}),
    test::kGetCaseName);

TEST(TrafficVerdicts, CountsAndDescribesEveryRetryOfARetryStorm) {
  for (const int status : {401, 429}) {
    TrafficFixture fixture;
    int64_t notified_count = 0;
    fixture.evaluator().SetFindingListener([&](std::string_view /*check*/, const Finding& finding) {
      notified_count += finding.route == "POST /orders" && !finding.summary.empty();
    });
    for (int number = 0; number <= 1000; ++number) fixture.AddRequest({number * 2ms, status});
    int64_t finding_count = 0;
    for (const Verdict& verdict : fixture.evaluator().BuildEvaluation().verdicts)
      finding_count += verdict.finding_count;
    EXPECT_EQ(notified_count, 1000) << status;
    EXPECT_EQ(finding_count, 1000) << status;
  }
}

TEST(TrafficVerdicts, ClientsOverTheLimitAreNotRetriesOfEachOther) {
  TrafficFixture fixture;
  for (int client = 0; client < 300; ++client) {
    fixture.AddRequest({.at = client * 1s, .status = 0, .client = std::format("agent-{}", client)});
  }
  EXPECT_EQ(fixture.FormatOutcomes("(other clients)"), "skipped skipped skipped skipped");
}

TEST(TrafficVerdicts, RetryStormDoesNotEvictAnotherClientsFailure) {
  TrafficFixture fixture;
  fixture.AddRequest({0s, 429});
  for (int count = 0; count < 20'000; ++count)
    fixture.AddRequest({1s, 503, std::to_string(count), "", "b"});
  fixture.AddRequest({2s});
  EXPECT_EQ(fixture.FormatOutcomes("a"), "skipped fail skipped skipped");
}

}  // namespace
}  // namespace retrial
