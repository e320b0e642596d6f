#include "base/text.h"
#include "scenarios/job.h"
#include "scenarios/plan.h"
#include "scenarios/policy.h"
#include "tests/unit/scenarios/diagnostics.h"

namespace retrial {
namespace {

std::string GetJobDiagnostic(const std::string& text) {
  return GetDiagnostic(text, [](const Yaml& yaml) { ReadJob(yaml, ""); });
}

std::string GetPlanDiagnostic(const std::string& text) {
  return GetDiagnostic(text, [](const Yaml& yaml) { ReadPlan(yaml, ""); });
}

struct MatcherLocationCase {
  const char* name;
  decltype(&GetJobDiagnostic) get_diagnostic;
  std::string text;  ///< `%` marks the position of the matcher.
};

using MatcherLocationTest = testing::TestWithParam<MatcherLocationCase>;

TEST_P(MatcherLocationTest, RejectsOnlyEmptyMatchers) {
  const auto& [name, get_diagnostic, text] = GetParam();
  for (const char* valid : {"'*'", "{path: /a}", "{query: {page: ''}}"}) {
    EXPECT_EQ(get_diagnostic(ReplaceAll(text, "%", valid)), "accepted") << text << valid;
  }
  for (const char* empty :
       {"~", "''", "{}", "'//'", "{path: }", "{path: ' '}", "{host: ''}", "{host: ':80'}",
        "{method: []}", "{method: GET, path: }", "{path_regex: ''}", "{operation: ''}",
        "{query: {}}", "{headers: {a: }}", "{body: {a: {}}}", "{kind: []}"}) {
    EXPECT_NE(get_diagnostic(ReplaceAll(text, "%", empty)), "accepted") << text << empty;
  }
}

const std::string kMinimalPhases = "\nphases: [{name: a, for: 1s}]";
const MatcherLocationCase kMatcherLocationCases[] = {
    {"Routes", GetJobDiagnostic, "routes: [{match: %, optional: true}]"},
    {"Alerts", GetJobDiagnostic, "alerts: [%]"},
    {"DeadLetters", GetJobDiagnostic, "dead_letters: [%]"},
    {"Expect", GetJobDiagnostic, "expect: [%]"},
    {"ScenarioRule", GetJobDiagnostic, "scenarios: [{rules: [{match: %, script: ok}]}]"},
    {"BlastRadius", GetPlanDiagnostic, "blast_radius: {routes: [%]}" + kMinimalPhases},
    {"DuplicatesOk", GetPlanDiagnostic, "duplicates_ok: [%]" + kMinimalPhases},
    {"Phase", GetPlanDiagnostic, "phases: [{name: a, for: 1s, match: %, inject: {status: 503}}]"},
};
INSTANTIATE_TEST_SUITE_P(Keys, MatcherLocationTest, testing::ValuesIn(kMatcherLocationCases),
                         test::kGetCaseName);

TEST(EmptyMatcher, DiagnosticNamesTheKey) {
  using testing::HasSubstr;
  EXPECT_THAT(GetJobDiagnostic("routes:\n  - match:\n      path:\n    optional: true"),
              HasSubstr("a.yaml:3:7: error: 'path' has no value"));
  EXPECT_THAT(GetJobDiagnostic("routes: [{match: /a, dedupe: }]"),
              HasSubstr("'dedupe' has no value"));
  EXPECT_THAT(GetJobDiagnostic("alerts: [{kind: alert}]"), HasSubstr("cannot use 'kind'"));
  EXPECT_THAT(GetJobDiagnostic("dead_letters: [{file: ''}]"), HasSubstr("'file' is empty"));
  EXPECT_THAT(GetJobDiagnostic("waivers: {check: stops-are-loud, route: ''}"),
              HasSubstr("'route' is empty"));
  EXPECT_THAT(GetPlanDiagnostic("blast_radius: {headers: {}}"), HasSubstr("this map is empty"));
  EXPECT_THAT(GetDiagnostic("checks: {timeouts-set: }", ReadPolicy),
              HasSubstr("'timeouts-set' has no value"));
  EXPECT_THAT(GetDiagnostic("retries: {max_attempts: }", ReadPolicy),
              HasSubstr("'max_attempts' has no value"));
}

}  // namespace
}  // namespace retrial
