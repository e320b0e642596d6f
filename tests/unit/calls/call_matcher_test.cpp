#include "calls/call_matcher.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <format>
#include <random>

#include "tests/support/case_name.h"
#include "tests/unit/calls/observed_requests.h"

namespace retrial::test {
namespace {

CallIdentity IdentifyObservedCall(const CallMatcher& matcher, const ObservedRequest& observation) {
  return matcher.IdentifyCall(observation.fingerprint, observation.attempt.kind, "", "");
}

TEST(RouteKey, ReplacesIdsWithWildcards) {
  EXPECT_EQ(MakeObservedRequest("/v1/orders/A-1001/refunds?page=2").fingerprint.route.FormatLabel(),
            "GET /v1/orders/*/refunds");
  EXPECT_EQ(MakeObservedRequest("/oauth2/v1beta/cus_9s6XKz").fingerprint.route.FormatLabel(),
            "GET /oauth2/v1beta/*");
}

TEST(CallCatalog, LearnsVolatileFieldsFromControlRuns) {
  const CallCatalog catalog(
      {MakeObservedRequest("/jobs/apple"),
       MakeObservedRequest("/notes", R"({"a": 1, "at": "noon"})"), MakeObservedRequest("/once")},
      {MakeObservedRequest("/jobs/pear"),
       MakeObservedRequest("/notes", R"({"a": 1, "at": "dusk"})")});
  EXPECT_EQ(catalog.calls()[0].route, "GET /jobs/*");
  EXPECT_TRUE(catalog.calls()[1].is_always_made);
  EXPECT_FALSE(catalog.calls()[2].is_always_made);

  const CallMatcher matcher(catalog);
  const CallIdentity control_identity =
      IdentifyObservedCall(matcher, MakeObservedRequest("/notes", R"({"a": 1, "at": "dawn"})"));
  EXPECT_EQ(control_identity.payload_digest,
            IdentifyObservedCall(
                matcher, MakeObservedRequest("/notes", R"({"at": 0, "a": 1, "attempt": 2})"))
                .payload_digest);
  EXPECT_NE(
      control_identity.payload_digest,
      IdentifyObservedCall(matcher, MakeObservedRequest("/notes", R"({"a": 2, "at": "dawn"})"))
          .payload_digest);
  EXPECT_EQ(IdentifyObservedCall(matcher, MakeObservedRequest("/jobs/plum")).call, 0);
  EXPECT_EQ(IdentifyObservedCall(matcher, MakeObservedRequest("/elsewhere")).planned_call, nullptr);
}

TEST(CallCatalog, MergesSiblingRoutesExceptAtTopLevel) {
  const auto count_routes = [](std::string_view prefix) {
    std::vector<ObservedRequest> run;
    for (char name = 'a'; name <= 'z'; ++name) {
      run.push_back(MakeObservedRequest(std::format("{}/{}s", prefix, name)));
    }
    return CallCatalog(run, run).routes().size();
  };
  EXPECT_EQ(count_routes("/users"), 1);
  EXPECT_EQ(count_routes("/api/v1/users"), 1);
  EXPECT_EQ(count_routes(""), 26);
  EXPECT_EQ(count_routes("/api/v1"), 26);
}

TEST(CallMatcher, PrefersIdenticalCallThatAwaitsRetry) {
  const std::vector<ObservedRequest> run(3, MakeObservedRequest("/poll"));
  const CallCatalog catalog(run, run);
  CallMatcher matcher(catalog);
  std::vector<CallId> calls;
  for (const bool awaits_retry : {false, true, false, false}) {
    calls.push_back(IdentifyObservedCall(matcher, run[0]).call);
    matcher.RecordArrival(calls.back());
    matcher.RecordCompletion(calls.back(), awaits_retry);
  }
  EXPECT_EQ(calls, (std::vector<CallId>{0, 1, 1, 2}));
}

TEST(CallMatcher, TreatsFailureReportAsUnplannedCall) {
  const std::vector<ObservedRequest> run = {MakeObservedRequest("/status", R"({"state": "done"})")};
  const CallCatalog catalog(run, run);
  EXPECT_EQ(IdentifyObservedCall(CallMatcher(catalog),
                                 MakeObservedRequest("/status", R"({"state": "failed"})"))
                .planned_call,
            nullptr);
}

struct FailureMentionCase {
  const char* name;
  std::string control_body;
  std::string body;
  bool is_retry;
  std::string idempotency_key;
};

using FailureMentionTest = testing::TestWithParam<FailureMentionCase>;

TEST_P(FailureMentionTest, DistinguishesRetryFromFailureReport) {
  const FailureMentionCase& test_case = GetParam();
  const std::vector<ObservedRequest> run = {
      MakeObservedRequest("/v1/things", test_case.control_body)};
  const CallCatalog catalog(run, run);
  CallMatcher matcher(catalog);
  const RequestFingerprint fingerprint =
      MakeObservedRequest("/v1/things", test_case.body).fingerprint;
  const auto is_planned = [&] {
    return matcher.IdentifyCall(fingerprint, CallKind::kWrite, "", test_case.idempotency_key)
               .planned_call != nullptr;
  };
  EXPECT_FALSE(is_planned()) << "before any failure";
  matcher.RecordArrival(0, "same");
  matcher.RecordCompletion(0, /*awaits_retry=*/true);
  EXPECT_EQ(is_planned(), test_case.is_retry);
  matcher.StartRun();
  EXPECT_EQ(is_planned(), test_case.is_retry) << "in a rerun";
}

const FailureMentionCase kFailureMentionCases[] = {
    {"Annotation", R"({"sum": 5, "note": ""})", R"({"sum": 5, "note": "timeout error"})", true},
    {"NestedAnnotation", R"({"sum": 5, "meta": {"a": "ok"}})",
     R"({"sum": 5, "meta": {"a": "failed"}})", true},
    {"RetryExplanation", R"({"to": 1, "text": "hi"})",
     R"({"to": 1, "text": "hi, resent after an error"})", true},
    {"SameKey", R"({"state": "new"})", R"({"state": "error"})", true, "same"},
    {"OtherKey", R"({"state": "new"})", R"({"state": "error"})", false, "another"},
    {"StatusField", R"({"job": 5, "state": "done"})", R"({"job": 5, "state": "failed"})", false},
    {"MessageField", R"({"to": 1, "text": "hi"})", R"({"to": 1, "text": "failed after 3 retries"})",
     false},
    {"FinalFailureInAnnotation", R"({"job": 5, "note": ""})",
     R"({"job": 5, "note": "error, giving up"})", false},
    {"OnlyAnnotation", R"({"note": "done"})", R"({"note": "failed"})", false},
};
INSTANTIATE_TEST_SUITE_P(Bodies, FailureMentionTest, testing::ValuesIn(kFailureMentionCases),
                         kGetCaseName);

TEST(CallMatcher, FindsEachCallInAnyOrder) {
  std::mt19937 random(11);
  const auto make_item = [&](int number) {
    return MakeObservedRequest("/items",
                               std::format(R"({{"item": {}, "nonce": "{}"}})", number, random()));
  };
  for (int round = 0; round < 10; ++round) {
    std::vector<ObservedRequest> first_run;
    std::vector<ObservedRequest> second_run;
    for (int number = 0; number < 20; ++number) {
      first_run.push_back(make_item(number));
      second_run.push_back(make_item(number));
    }
    std::ranges::shuffle(second_run, random);
    const CallCatalog catalog(first_run, second_run);
    const int number = static_cast<int>(random() % 20);
    EXPECT_EQ(IdentifyObservedCall(CallMatcher(catalog), make_item(number)).call, number);
  }
}

}  // namespace
}  // namespace retrial::test
