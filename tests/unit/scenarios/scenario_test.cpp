#include "scenarios/scenario.h"

#include "tests/unit/scenarios/diagnostics.h"

namespace retrial {
namespace {

TEST(ScenarioFile, ReadsScriptAndDefaultsNameToFileStem) {
  const Scenario scenario = ReadScenario(Yaml::Parse(R"(
rules:
  - match: {method: post, path: /v1/charges}
    script:
      - {status: "429", retry_after: 7 s}
      - {status: 503, times: 2}
      - {commit: yes, fault: Reset}
      - ok
      - {status: 200, body: {id: 1}, times: forever}
)",
                                                     "some/throttled.yaml"));
  EXPECT_EQ(scenario.name, "throttled");
  const Rule& rule = scenario.rules.at(0);
  EXPECT_EQ(rule.match.FormatLabel(), "POST /v1/charges");
  ASSERT_EQ(rule.script.size(), 5);
  EXPECT_EQ(rule.script[0].response.status, 429);
  EXPECT_EQ(rule.script[0].retry_after, 7s);
  EXPECT_EQ(rule.script[0].commit, CommitMode::kNever);
  EXPECT_EQ(rule.script[1].repeat_count, 2);
  EXPECT_EQ(rule.script[2].fault, Fault::kReset);
  EXPECT_EQ(rule.script[2].commit, CommitMode::kFirst);
  EXPECT_FALSE(rule.script[3].DiffersFromNormalService());
  EXPECT_EQ(rule.script[4].response.body, R"({"id":1})");
  EXPECT_EQ(rule.script[4].repeat_count, Step::kForever);
}

using InvalidStepTest = InvalidInputTest;

TEST_P(InvalidStepTest, ReportsDiagnostic) { ExpectDiagnostic(ReadStep, GetParam()); }

const InvalidInputCase kInvalidStepCases[] = {
    {"MisspelledKey", "retry_afer: 7s", "1:1", "unknown key 'retry_afer'",
     "did you mean 'retry_after'?"},
    {"MissingSpace", "{status:429}", "1:2", "unknown key 'status:429'",
     "put a space after the colon"},
    {"StatusOutOfRange", "status: 42", "1:9",
     "'status' must be an integer from 200 to 599, not '42'", "write it in digits only"},
    {"DelayWithoutUnit", "delay: 7", "1:8",
     "'delay' must be a duration of up to a year, with its unit, not '7'", "write 7s or 7ms"},
    {"DecimalComma", "delay: 1,5s", "1:8",
     "'delay' must be a duration of up to a year, with its unit, not '1,5s'",
     "write it like 250ms, 7s or 1m30s"},
    {"MisspelledFault", "fault: rest", "1:8", "unknown fault 'rest'", "did you mean 'reset'?"},
    {"RetryAfterWithoutStatus", "retry_after: 7s", "1:14", "'retry_after' needs a status",
     "add 'status: 429'"},
    {"StatusWithReset", "{status: 503, fault: reset}", "1:22", "'fault: reset' sends no response",
     "put the response in a separate step"},
    {"LineBreakInHeader", R"(headers: {A: "b\nc"})", "1:14", "the header 'A' has a line break",
     "keep it on one line"},
};
INSTANTIATE_TEST_SUITE_P(Errors, InvalidStepTest, testing::ValuesIn(kInvalidStepCases),
                         test::kGetCaseName);

using InvalidRuleTest = InvalidInputTest;

TEST_P(InvalidRuleTest, ReportsDiagnostic) { ExpectDiagnostic(ReadScenario, GetParam()); }

const InvalidInputCase kInvalidRuleCases[] = {
    {"MissingRules", "", "1:1", "'rules' is missing", "add 'rules: ...'"},
    {"NoAction", "rules: [{match: /a}]", "1:9", "this rule does nothing",
     "add a script, such as 'script: [{status: 503}]'"},
    {"UnreachableStep", "rules: [{script: [{times: forever}, ok]}]", "1:37",
     "this step is never reached", "the step before it has 'times: forever'"},
    {"ProbabilityOutOfRange", "rules: [{script: ok, probability: 25}]", "1:35",
     "'probability' must be from 0 to 1, or a percentage, not '25'", "write 0.25 or 25%"},
    {"MisspelledMethod", "rules: [{match: PSOT /a}]", "1:17", "unknown method 'PSOT'",
     "did you mean 'POST'?"},
    {"InvalidRoute", "rules: [{match: orders}]", "1:17", "'orders' is not a route",
     "write it like 'POST /orders'"},
};
INSTANTIATE_TEST_SUITE_P(Errors, InvalidRuleTest, testing::ValuesIn(kInvalidRuleCases),
                         test::kGetCaseName);

struct MatcherCase {
  const char* name;
  std::string text;
  bool is_match;
};

using RequestMatcherTest = testing::TestWithParam<MatcherCase>;

TEST_P(RequestMatcherTest, MatchesOnlyTheDescribedRequests) {
  Request request = {.method = "POST",
                     .host = "api.example.com",
                     .headers = {{"x-tenant", "blue"}},
                     .body = R"({"order": {"total": 12}})"};
  request.SetTarget("/v1/orders/42/?expand=items");
  const RequestMatcher matcher = ReadRequestMatcher(Yaml::Parse(GetParam().text, "a.yaml"));
  EXPECT_EQ(matcher.MatchesRequest(request, ""), GetParam().is_match);
}

const MatcherCase kMatcherCases[] = {
    {"LowerCaseMethod", "post /v1/orders/*", true},
    {"OtherMethod", "GET /v1/orders/*", false},
    {"SingleSegmentGlob", "/v1/*", false},
    {"RecursiveGlob", "/v1/**", true},
    {"BracePlaceholder", "POST /v1/orders/{id}", true},
    {"ColonPlaceholder", "POST /v1/orders/:id", true},
    {"CompleteUrl", "https://API.example.com:443/v1/orders/42?expand=items", true},
    {"OtherQuery", "https://api.example.com/v1/orders/42?expand=all", false},
    {"OtherHost", "other.example.com/v1/orders/42", false},
    {"HostGlobAndMethodList", "{host: '*.example.com', method: [put, post]}", true},
    {"HeaderGlob", "{headers: {X-Tenant: b*}}", true},
    {"NestedBodyField", "{body: {order: {total: 12}}}", true},
    {"OtherBodyValue", "{body: {order.total: 13}}", false},
    {"PathRegex", R"({path_regex: 'orders/\d+'})", true},
};
INSTANTIATE_TEST_SUITE_P(Forms, RequestMatcherTest, testing::ValuesIn(kMatcherCases),
                         test::kGetCaseName);

}  // namespace
}  // namespace retrial
