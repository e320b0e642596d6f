#include "scenarios/plan.h"

#include <gmock/gmock.h>

#include <format>

#include "gameday/session_options.h"
#include "tests/support/case_name.h"

namespace retrial {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::string kCleanPlan = "phases: [{name: a, for: 1s}]\n";

SessionOptions MakeOptions(const std::string& yaml) {
  return {.plan = ReadPlan(Yaml::Parse(yaml, "plan.yaml"), ".")};
}

std::string GetValidationError(const std::string& yaml) {
  try {
    ValidateSessionOptions(MakeOptions(yaml));
  } catch (const ConfigError& error) {
    return error.FormatDiagnostic();
  }
  return "accepted";
}

std::vector<std::string> ListPhases(const std::string& yaml) {
  std::vector<std::string> phases;
  for (const Phase& phase : MakeOptions(yaml).plan.phases) {
    phases.push_back(phase.name + " " + FormatDuration(phase.duration));
  }
  return phases;
}

TEST(Plan, InsertsCleanPhasesForSteadyStateChecks) {
  const std::string phases =
      "phases: [{name: a, for: 1m, inject: {status: 503}}, {name: b, for: 9s, shed_above: 1}]\n";
  EXPECT_THAT(ListPhases(phases), ElementsAre("a 60s", "b 9s"));
  EXPECT_THAT(ListPhases(phases + "steady_state: {window: 4s, settle: 1s}"),
              ElementsAre("baseline 4s", "a 60s", "after a 5s", "b 9s", "recovery 5s"));
  EXPECT_THAT(ListPhases(phases + "steady_state: {between: false}"),
              ElementsAre("baseline 10s", "a 60s", "b 9s", "recovery 20s"));
  EXPECT_THAT(ListPhases("steady_state: {}\nphases: [{name: clean, for: 1s},\n"
                         "  {name: recovery, for: 2s, inject: {fault: reset}}]"),
              ElementsAre("clean 1s", "recovery 2s", "recovery 2 20s"));
}

TEST(Plan, IntensityFollowsRamps) {
  const Phase phase =
      MakeOptions("phases: [{name: a, for: 10s, ramp: 4s, ramp_down: 2s, shed_above: 0}]")
          .plan.phases.front();
  const std::pair<Duration, double> cases[] = {{0s, 0},   {1s, 0.25}, {4s, 1}, {8s, 1},
                                               {9s, 0.5}, {10s, 0},   {1h, 0}};
  for (const auto& [at, expected_intensity] : cases)
    EXPECT_DOUBLE_EQ(phase.GetIntensityAt(at), expected_intensity);
}

struct BlastRadiusCase {
  const char* name;
  std::string yaml;
  std::string expected_label;
};

class BlastRadiusFormTest : public testing::TestWithParam<BlastRadiusCase> {};

TEST_P(BlastRadiusFormTest, IsParsed) {
  EXPECT_EQ(MakeOptions(std::format("{}blast_radius: {}", kCleanPlan, GetParam().yaml))
                .plan.blast_radius.FormatLabel(),
            GetParam().expected_label);
}

INSTANTIATE_TEST_SUITE_P(Cases, BlastRadiusFormTest,
                         testing::ValuesIn(std::vector<BlastRadiusCase>{
                             {"RequestFraction", "25%", "25% of requests"},
                             {"ClientFraction", "{clients: 0.5}", "requests from 50% of clients"},
                             {"ClientAddress", "{clients: 10.0.0.7}", "requests from 10.0.0.7"},
                             {"RoutesAndClients", "{routes: POST /orders, clients: [canary-*]}",
                              "requests to POST /orders from canary-*"},
                             {"Headers", "{headers: {X-Team: blue}}",
                              "requests with x-team: blue"}}),
                         test::kGetCaseName);

TEST(Plan, ErrorHasPositionAndHint) {
  EXPECT_EQ(GetValidationError("phases:\n  - {name: a, for: 1s, ramp: 2s, inject: {status: 503}}"),
            "plan.yaml:2:30: error: the ramps are longer than the phase\n"
            "  hint: shorten them, or lengthen 'for'\n");
}

struct InvalidPlanCase {
  const char* name;
  std::string yaml;
  std::string expected_message;
};

class InvalidPlanTest : public testing::TestWithParam<InvalidPlanCase> {};

TEST_P(InvalidPlanTest, IsRejected) {
  EXPECT_THAT(GetValidationError(GetParam().yaml), HasSubstr(GetParam().expected_message));
}

INSTANTIATE_TEST_SUITE_P(
    Cases, InvalidPlanTest,
    testing::ValuesIn(std::vector<InvalidPlanCase>{
        {"NoPhases", "phases: []", "this list is empty"},
        {"NoDuration", "phases: [{name: a}]", "'for'"},
        {"ZeroDuration", "phases: [{name: a, for: 0s}]", "0s is too short"},
        {"DurationAboveLimit", "phases: [{name: a, for: 25h}]", "25h is too long"},
        {"DuplicateName", "phases: [{name: a, for: 1s}, {name: a, for: 1s}]",
         "the name 'a' is taken"},
        {"ProbabilityWithoutFault", "phases: [{name: a, for: 1s, probability: 50%}]",
         "no fault to go with"},
        {"TimesInInject", "phases: [{name: a, for: 1s, inject: {status: 503, times: 2}}]",
         "takes no 'times'"},
        {"NullInject", "phases: [{name: a, for: 1s, inject: }]", "'inject' has no value"},
        {"NullBlastRadius", kCleanPlan + "blast_radius:", "'blast_radius' has no value"},
        {"EmptyRoutes", kCleanPlan + "blast_radius: {routes: []}", "this list is empty"},
        {"MisspelledKey", kCleanPlan + "abort: {eror_rate: 5%}", "did you mean 'error_rate'?"},
        {"ProbeWithoutScheme", kCleanPlan + "abort: {probe: localhost/health}",
         "not an http:// or https:// address"},
        {"ButtonWithoutFault", kCleanPlan + "buttons: [{name: b, for: 1s}]",
         "this fault does nothing"},
        {"SecretClientHeader", kCleanPlan + "client_header: Authorization", "contains a secret"}}),
    test::kGetCaseName);

const std::string kLostResponse = "inject: {commit: true, fault: reset}";
constexpr const char* kDuplicateWriteError = "write twice";

std::string GetErrorWithUpstream(const std::string& phase_keys, const std::string& plan_keys = "") {
  return GetValidationError("upstream: http://127.0.0.1:1\n" + plan_keys +
                            "\nphases: [{name: a, for: 1s, " + phase_keys + "}]");
}

struct DuplicatingFaultCase {
  const char* name;
  std::string phase_keys;
};

class DuplicatingFaultTest : public testing::TestWithParam<DuplicatingFaultCase> {};

TEST_P(DuplicatingFaultTest, NeedsAnAllowedRouteOrAReadOnlyBlastRadius) {
  const std::string& phase_keys = GetParam().phase_keys;
  EXPECT_THAT(GetErrorWithUpstream(phase_keys), HasSubstr(kDuplicateWriteError));
  EXPECT_EQ(GetErrorWithUpstream(phase_keys, "duplicates_ok: [POST /orders]"), "accepted");
  EXPECT_EQ(GetErrorWithUpstream(phase_keys, "blast_radius: {routes: GET /**}"), "accepted");
}

INSTANTIATE_TEST_SUITE_P(Cases, DuplicatingFaultTest,
                         testing::ValuesIn(std::vector<DuplicatingFaultCase>{
                             {"CommitThenReset", kLostResponse},
                             {"CommitThenError", "inject: {commit: true, status: 504}"},
                             {"Delay", "inject: {delay: 1s}"},
                             {"Dribble", "inject: {fault: dribble}"},
                             {"BuiltInScenario", "scenario: commit-silence"}}),
                         test::kGetCaseName);

TEST(WriteGuard, AcceptsFaultsThatCannotDuplicateARealWrite) {
  EXPECT_EQ(GetErrorWithUpstream("inject: {fault: reset}"), "accepted");
  EXPECT_EQ(GetErrorWithUpstream("match: GET /orders, " + kLostResponse), "accepted");
  EXPECT_EQ(GetValidationError("phases: [{name: a, for: 1s, " + kLostResponse + "}]"), "accepted");
}

TEST(WriteGuard, RejectsARouteOutsideDuplicatesOk) {
  EXPECT_THAT(GetErrorWithUpstream("match: POST /charges, " + kLostResponse,
                                   "duplicates_ok: [POST /orders]"),
              HasSubstr(kDuplicateWriteError));
}

TEST(WriteGuard, ValidatesButtons) {
  EXPECT_THAT(
      GetErrorWithUpstream("shed_above: 1", "buttons: [{name: b, for: 1s, " + kLostResponse + "}]"),
      HasSubstr(kDuplicateWriteError));
}

TEST(Plan, DryRunShowsTimelineAndWarnsOfInjectedAbort) {
  EXPECT_EQ(DescribePlan(MakeOptions(R"(
name: drill
steady_state: {window: 5s}
abort: {error_rate: 40%, amplification: 3x}
phases: [{name: errors, for: 1m, ramp: 10s, inject: {status: 503}, probability: 50%}])")),
            R"(  drill · 75s

  In front of   the mock
  Blast radius  every request
  Steady state  errors at most 5%, over 5s
  Abort unless  errors at most 40%, amplification at most 3×, over 10s

     0:00  baseline      5s  clean service, then the steady-state check
     0:05  errors       60s  503 for 50% of requests, rising over 10s
     1:05  recovery     10s  clean service, then the steady-state check

  'errors' injects errors into 50% of requests, which exceeds abort.error_rate.
  To exclude injected errors, use upstream_error_rate.
)");
}

constexpr WallTime kNoon(1'893'499'200s);

struct StartTimeCase {
  const char* name;
  std::string text;
  std::optional<WallTime> expected;
};

class StartTimeTest : public testing::TestWithParam<StartTimeCase> {};

TEST_P(StartTimeTest, IsParsedOrRejected) {
  EXPECT_EQ(ParseStartTime(GetParam().text), GetParam().expected);
}

INSTANTIATE_TEST_SUITE_P(Cases, StartTimeTest,
                         testing::ValuesIn(std::vector<StartTimeCase>{
                             {"Utc", "2030-01-01T12:00:00Z", kNoon},
                             {"LowerCase", "2030-01-01t12:00:00z", kNoon},
                             {"SpacesAndNoSeconds", "2030-01-01 12:00 UTC", kNoon},
                             {"PositiveOffset", "2030-01-01T17:30:00+05:30", kNoon},
                             {"OffsetWithoutColon", "2030-01-01T08:30:00-0330", kNoon},
                             {"OffsetInHours", "2030-01-01T14:00+02", kNoon},
                             {"Fraction", "2030-01-01T12:00:00.25Z", kNoon + 250ms},
                             {"NanosecondsAfterComma", "2030-01-01T12:00:00,123456789+00:00",
                              kNoon + 123456us},
                             {"UnixTime", "1893499200", kNoon},
                             {"UnixTimeWithFraction", "1893499200.25", kNoon + 250ms},
                             {"NoZone", "2030-01-01T12:00:00", std::nullopt},
                             {"OffsetWithoutSign", "2030-01-01T12:00:00 05", std::nullopt},
                             {"InvalidDay", "2030-02-30T12:00:00Z", std::nullopt},
                             {"InvalidHour", "2030-01-01T24:00:00Z", std::nullopt},
                             {"ShortYear", "30-01-01T12:00:00Z", std::nullopt},
                             {"TrailingText", "2030-01-01T12:00:00+00:00x", std::nullopt},
                             {"NoDate", "12:00", std::nullopt},
                             {"SmallNumber", "60", std::nullopt},
                             {"Empty", "", std::nullopt}}),
                         test::kGetCaseName);

}  // namespace
}  // namespace retrial
