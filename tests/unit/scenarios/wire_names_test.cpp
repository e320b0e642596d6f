// The enumerators' wire names are the values that schemas/ documents for YAML and stored files.

#include <gmock/gmock.h>

#include <boost/json/parse.hpp>

#include "journal/events.h"
#include "scenarios/policy.h"
#include "scenarios/scenario.h"

namespace retrial {
namespace {

/// Compares the wire names of `Enum` with the strings of the `enum` keyword at a JSON pointer.
template <WireEnum Enum>
void ExpectSchemaValues(const std::string& schema_name, const std::string& pointer) {
  const boost::json::value schema = boost::json::parse(
      ReadFile(Path(RETRIAL_SOURCE_DIR) / "schemas" / (schema_name + ".schema.json")));
  std::vector<std::string> schema_values;
  for (const boost::json::value& value : schema.at_pointer(pointer + "/enum").as_array()) {
    if (value.is_string()) schema_values.emplace_back(value.as_string());
  }
  EXPECT_THAT(ListWireNames<Enum>(), testing::UnorderedElementsAreArray(schema_values)) << pointer;
  for (const std::string& value : schema_values) {
    EXPECT_EQ(GetWireName(Yaml::Parse(value, schema_name).GetEnum<Enum>()), value);
  }
}

TEST(WireNames, MatchTheScenarioSchema) {
  const std::string step = "/definitions/step/anyOf/1/properties";
  const std::string rule = "/definitions/rule/properties";
  const std::string aim = "/definitions/aim/properties";
  ExpectSchemaValues<CallKind>("scenario", "/definitions/kind");
  ExpectSchemaValues<Fault>("scenario", step + "/fault");
  ExpectSchemaValues<ErrorKind>("scenario", step + "/refuse");
  ExpectSchemaValues<RetryAfterFormat>("scenario", step + "/retry_after_form");
  ExpectSchemaValues<LimiterKind>("scenario",
                                  "/definitions/rule/properties/rate_limit/properties/kind");
  ExpectSchemaValues<RunFilter>("scenario", rule + "/run");
  ExpectSchemaValues<Precondition>("scenario", aim + "/needs/anyOf/0");
  ExpectSchemaValues<TargetScope>("scenario", aim + "/each");
}

TEST(WireNames, MatchThePolicySchema) {
  ExpectSchemaValues<CheckLevel>("policy", "/properties/checks/additionalProperties");
  ExpectSchemaValues<Jitter>("policy", "/properties/backoff/properties/jitter");
}

TEST(WireNames, MatchTheJournalSchema) {
  ExpectSchemaValues<CallKind>("journal", "/definitions/attempt/properties/kind");
  ExpectSchemaValues<ResponseClass>("journal", "/definitions/attempt/properties/meaning");
  ExpectSchemaValues<Fault>("journal", "/definitions/attempt/properties/fault");
  ExpectSchemaValues<Effect>("journal", "/definitions/effect");
  ExpectSchemaValues<MessageAction>(
      "journal", "/definitions/attempt/properties/messages/items/properties/action");
  ExpectSchemaValues<TrialKind>("journal",
                                "/definitions/trial-started/properties/trial/properties/purpose");
  ExpectSchemaValues<ExitKind>("journal", "/definitions/run-ended/properties/ending");
  ExpectSchemaValues<StopReason>("journal", "/definitions/trial-ended/properties/closure");
  ExpectSchemaValues<ClockKind>("journal", "/definitions/trial-ended/properties/clock");
}

struct Point {
  int x = 0;
  std::string label;
};
static_assert(HasExactMembers<Point, int, std::string>);
static_assert(!HasExactMembers<Point, int>);
static_assert(!HasExactMembers<Point, std::string>);
static_assert(IsEnumerator<CheckLevel::kOff>());
static_assert(!IsEnumerator<static_cast<CheckLevel>(kWireNames<CheckLevel>.size())>());

}  // namespace
}  // namespace retrial
