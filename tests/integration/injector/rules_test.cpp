#include "tests/integration/injector/injector_fixture.h"

namespace retrial::test {
namespace {

/// Sends `request_count` requests on one connection, and returns their space-separated statuses.
std::string FetchStatuses(InjectorFixture& fixture, int request_count) {
  TestSocket client = fixture.Connect();
  std::string statuses;
  while (request_count-- > 0) {
    statuses += std::to_string(ParseStatus(client.SendRequest(MakeGet("/x")))) + " ";
  }
  return statuses.substr(0, statuses.size() - 1);
}

struct RuleMatcherCase {
  std::string name;
  std::string match;
  std::string matching_request;
  std::string other_request;
};

class RuleMatcherTest : public testing::TestWithParam<RuleMatcherCase> {};

TEST_P(RuleMatcherTest, SelectsOnlyMatchingRequest) {
  const auto& [name, match, matching_request, other_request] = GetParam();
  InjectorFixture fixture("[{match: " + match + ", script: [{status: 418, times: forever}]}]");
  EXPECT_EQ(fixture.FetchStatus(matching_request), 418);
  EXPECT_LT(fixture.FetchStatus(other_request), 300);
}

INSTANTIATE_TEST_SUITE_P(
    Rules, RuleMatcherTest,
    testing::Values(
        RuleMatcherCase{"Method", "{method: POST}", MakePost("/x"), MakeGet("/x")},
        RuleMatcherCase{"Host", "{host: '*.example.test'}", MakeGet("http://API.example.test:81/x"),
                        MakeGet("/x")},
        RuleMatcherCase{"PathSegmentGlob", "{path: /a/*/c}", MakeGet("/a/b/c/?q=1"),
                        MakeGet("/a/b/b/c")},
        RuleMatcherCase{"RecursivePathGlob", "{path: /a/**}", MakeGet("/a/b/c"), MakeGet("/b/a")},
        RuleMatcherCase{"PercentEncodedPath", "{path: /café}", MakeGet("/caf%C3%A9"),
                        MakeGet("/cafe")},
        RuleMatcherCase{"PathRegex", "{path_regex: '^/a/[0-9]+$'}", MakeGet("/a/12"),
                        MakeGet("/a/x")},
        RuleMatcherCase{"Query", "{query: {q: 'a b'}}", MakeGet("/x?q=no&q=a+b"),
                        MakeGet("/x?r=a+b")},
        RuleMatcherCase{"Header", "{headers: {X-Team: 'red*'}}", MakeGet("/x", "x-TEAM: reds\r\n"),
                        MakeGet("/x", "X-Team: blue\r\n")},
        RuleMatcherCase{"BodyField", "{body: {a: {b: 2}}}", MakePost("/x", R"({"a":{"b":2}})"),
                        MakePost("/x", R"({"a":{"b":21}})")},
        RuleMatcherCase{"CallKind", "{kind: write}", MakePost("/x"), MakePost("/x/search")}),
    kGetCaseName);

struct AttemptCountCase {
  std::string name;
  std::string rules;
  std::string expected_statuses;
};

class AttemptCountTest : public testing::TestWithParam<AttemptCountCase> {};

TEST_P(AttemptCountTest, SelectsStep) {
  const auto& [name, rules, expected_statuses] = GetParam();
  InjectorFixture fixture(rules);
  EXPECT_EQ(FetchStatuses(fixture, 5), expected_statuses);
}

INSTANTIATE_TEST_SUITE_P(
    Rules, AttemptCountTest,
    testing::Values(AttemptCountCase{"StepSequence",
                                     MakeScript("{status: 500}, ok, {status: 503, times: 2}"),
                                     "500 200 503 503 200"},
                    AttemptCountCase{"Forever", MakeScript("{status: 500, times: forever}"),
                                     "500 500 500 500 500"},
                    AttemptCountCase{"FromCall", "[{from_call: 3, script: [{status: 500}]}]",
                                     "200 200 500 200 200"},
                    AttemptCountCase{"TwoRules",
                                     "[{script: [{status: 500}]}, {script: [{status: 503}]}]",
                                     "500 503 200 200 200"},
                    AttemptCountCase{"OtherRun", "[{run: rerun, script: [{status: 500}]}]",
                                     "200 200 200 200 200"}),
    kGetCaseName);

TEST(Rules, FiltersByRun) {
  InjectorFixture fixture(
      "[{run: first, script: [{status: 500, times: 9}]}, {run: rerun, script: [{status: 503}]}]");
  EXPECT_EQ(FetchStatuses(fixture, 2), "500 500");
  fixture.injector.StartRun(2);
  EXPECT_EQ(FetchStatuses(fixture, 2), "503 200");
}

struct ElapsedTimeCase {
  std::string name;
  std::string rules;
  std::string expected_hourly_statuses;
};

class ElapsedTimeTest : public testing::TestWithParam<ElapsedTimeCase> {};

TEST_P(ElapsedTimeTest, SelectsStep) {
  const auto& [name, rules, expected_hourly_statuses] = GetParam();
  InjectorFixture fixture(rules);
  std::string statuses;
  for (int hour = 0; hour < 4; ++hour, fixture.AdvanceClock(1h)) {
    statuses += FetchStatuses(fixture, 1) + " ";
  }
  EXPECT_EQ(statuses, expected_hourly_statuses);
}

INSTANTIATE_TEST_SUITE_P(
    Rules, ElapsedTimeTest,
    testing::Values(
        ElapsedTimeCase{"StepDuration", MakeScript("{status: 500, for: 90m}, {status: 503}"),
                        "500 500 503 200 "},
        ElapsedTimeCase{"RuleWindow",
                        "[{after: 30m, for: 90m, script: [{status: 500, times: forever}]}]",
                        "200 500 500 200 "}),
    kGetCaseName);

TEST(Rules, RepeatsStepUntilCallOfGivenKind) {
  InjectorFixture fixture("[{match: GET /x, script: [{status: 401, until: token}]}]");
  EXPECT_EQ(FetchStatuses(fixture, 2), "401 401");
  fixture.FetchStatus(MakePost("/oauth/token"));
  EXPECT_EQ(FetchStatuses(fixture, 1), "200");
}

TEST(Rules, ProbabilityIsDeterministicPerSeed) {
  const auto fetch_with_seed = [](uint64_t seed) {
    InjectorFixture fixture("[{probability: 0.25, script: [{status: 555, times: forever}]}]",
                            {.seed = seed});
    return FetchStatuses(fixture, 200);
  };
  const std::string first = fetch_with_seed(1);
  EXPECT_EQ(first, fetch_with_seed(1));
  EXPECT_NE(first, fetch_with_seed(2));
  EXPECT_NEAR(std::ranges::count(first, '5') / 3.0, 50, 20);
}

TEST(Rules, ExemptsAlertSink) {
  InjectorFixture fixture(MakeScript("{status: 500, times: forever}"));
  EXPECT_LT(fixture.FetchStatus(MakePost(kAlertPath)), 300);
  EXPECT_TRUE(fixture.WaitForAttempt(1).is_alert);
}

TEST(Rules, AppliesRateLimitAndSendsHeaders) {
  InjectorFixture fixture("[{rate_limit: {requests: 2, per: 2h}}]");
  TestSocket client = fixture.Connect();
  const std::string first = client.SendRequest(MakeGet("/x"));
  EXPECT_EQ(GetHeader(first, "ratelimit-policy"), R"("default";q=2;w=7200)");
  EXPECT_EQ(GetHeader(first, "ratelimit"), R"("default";r=1;t=3600)");
  EXPECT_EQ(FetchStatuses(fixture, 2), "200 429");
  fixture.AdvanceClock(*fixture.attempts.back().retry_after);
  EXPECT_EQ(FetchStatuses(fixture, 2), "200 429");
}

TEST(Rules, ShedsRequestsAboveConcurrencyLimit) {
  InjectorFixture fixture("[{shed_above: 1, script: [{delay: 1h}]}]");
  TestSocket delayed_client = fixture.Connect();
  delayed_client.Send(MakeGet("/x"));
  fixture.WaitUntil([&] { return fixture.injector.GetDelayedCount() == 1; });
  EXPECT_EQ(FetchStatuses(fixture, 1), "503");
  EXPECT_EQ(fixture.attempts[0].retry_after, 1s);
  delayed_client.Close();
  fixture.WaitForAttempt(2);
  EXPECT_EQ(FetchStatuses(fixture, 2), "200 200");
}

}  // namespace
}  // namespace retrial::test
