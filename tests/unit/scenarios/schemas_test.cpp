// The schemas must list exactly the keys and values that the readers accept.

#include <boost/json/parse.hpp>
#include <format>
#include <set>

#include "base/text.h"
#include "scenarios/job.h"
#include "scenarios/policy.h"
#include "tests/unit/scenarios/diagnostics.h"

namespace retrial {
namespace {

using NameSet = std::set<std::string>;

/// Returns the keys of the object, or the items of the array, at `pointer` in the schema `name`.
NameSet GetSchemaNames(const std::string& name, const std::string& pointer) {
  const boost::json::value schema =
      boost::json::parse(ReadFile(Path(RETRIAL_SOURCE_DIR) / "schemas" / (name + ".schema.json")));
  const boost::json::value& found = schema.at_pointer(pointer);
  NameSet names;
  if (found.is_array()) {
    for (const auto& item : found.as_array()) names.emplace(item.as_string());
  } else {
    for (const auto& member : found.as_object()) names.emplace(member.key());
  }
  return names;
}

/// Returns the names that `read` accepts at the position of `%` in `text`.
template <typename Reader>
NameSet GetAcceptedNames(Reader read, const std::string& text) {
  try {
    read(Yaml::Parse(ReplaceAll(text, "%", "invalid-name"), "a.yaml"));
  } catch (const UnknownNameError& error) {
    return {error.valid_names().begin(), error.valid_names().end()};
  }
  return {};
}

struct SchemaCase {
  const char* name;
  std::string text;
  std::string pointer;
};

using ScenarioSchemaTest = testing::TestWithParam<SchemaCase>;

TEST_P(ScenarioSchemaTest, ListsAcceptedNames) {
  EXPECT_EQ(GetSchemaNames("scenario", GetParam().pointer),
            GetAcceptedNames(ReadScenario, GetParam().text));
}

const SchemaCase kScenarioSchemaCases[] = {
    {"Root", "%: 1", "/properties"},
    {"Aim", "aim: {%: 1}", "/definitions/aim/properties"},
    {"Rule", "rules: {%: 1}", "/definitions/rule/properties"},
    {"Matcher", "rules: {match: {%: 1}}", "/definitions/match/anyOf/1/properties"},
    {"Step", "rules: {script: {%: 1}}", "/definitions/step/anyOf/1/properties"},
    {"Fault", "rules: {script: {fault: %}}", "/definitions/step/anyOf/1/properties/fault/enum"},
};
INSTANTIATE_TEST_SUITE_P(Sections, ScenarioSchemaTest, testing::ValuesIn(kScenarioSchemaCases),
                         test::kGetCaseName);

TEST(PolicySchema, ListsAcceptedNames) {
  const NameSet sections = GetAcceptedNames(ReadPolicy, "%: 1");
  EXPECT_EQ(GetSchemaNames("policy", "/properties"), sections);
  for (const std::string& section : sections) {
    if (IsOneOf(section, {"name", "description", "extends", "checks"})) continue;
    EXPECT_EQ(GetSchemaNames("policy", std::format("/properties/{}/properties", section)),
              GetAcceptedNames(ReadPolicy, section + ": {%: 1}"));
  }
}

using JobSchemaTest = testing::TestWithParam<SchemaCase>;

TEST_P(JobSchemaTest, ListsAcceptedNames) {
  const auto read = [](const Yaml& yaml) { ReadJob(yaml, ""); };
  EXPECT_EQ(GetSchemaNames("retrial", GetParam().pointer), GetAcceptedNames(read, GetParam().text));
}

const SchemaCase kJobSchemaCases[] = {
    {"Root", "%: 1", "/properties"},
    {"Service", "service: {%: 1}", "/properties/service/properties"},
    {"Route", "routes: {%: 1}", "/definitions/route/properties"},
    {"Waiver", "waivers: {%: 1}", "/definitions/waiver/properties"},
};
INSTANTIATE_TEST_SUITE_P(Sections, JobSchemaTest, testing::ValuesIn(kJobSchemaCases),
                         test::kGetCaseName);

}  // namespace
}  // namespace retrial
