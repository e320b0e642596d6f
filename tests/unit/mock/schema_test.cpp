#include <re2/re2.h>

#include "mock/schema/schema_instance.h"
#include "tests/support/case_name.h"
#include "tests/unit/mock/test_mock.h"

namespace retrial::dialects {
namespace {

struct SchemaKeywordCase {
  const char* name;
  const char* schema;
  const char* expected_instance;
};

const SchemaKeywordCase kSchemaKeywordCases[] = {
    {"MaxLength", R"({"type":["null","string"],"maxLength":3})", R"("exa")"},
    {"GeminiMinLength", R"({"type":"STRING","minLength":"9"})", R"("examplexx")"},
    {"Format", R"({"type":"string","format":"email"})", R"("user1@example.com")"},
    {"Enum", R"({"enum":["a","b"]})", R"("a")"},
    {"Const", R"({"const":0})", "0"},
    {"Default", R"({"type":"integer","default":7})", "7"},
    {"MultipleOf", R"({"type":"integer","exclusiveMinimum":10,"multipleOf":5})", "15"},
    {"NegativeRange", R"({"type":"integer","minimum":-9007199254740991,"maximum":-3})", "-3"},
    {"Draft4ExclusiveMinimum", R"({"type":"number","minimum":3,"exclusiveMinimum":true})", "4"},
    {"OpenInterval", R"({"type":"number","exclusiveMinimum":0,"exclusiveMaximum":1})", "0.5"},
    {"UniqueItems",
     R"({"type":"array","items":{"type":"integer"},"minItems":3,"uniqueItems":true})", "[1,2,3]"},
    {"MaxItems", R"({"type":"array","maxItems":0})", "[]"},
    {"PrefixItems", R"({"prefixItems":[{"type":"boolean"},{"type":"null"}]})", "[true,null]"},
    {"AnyOf", R"({"anyOf":[{"type":"null"},{"type":"integer"}],"default":null})", "1"},
    {"Required", R"({"properties":{"a":{"const":1},"b":{"const":2}},"required":["b"]})",
     R"({"b":2})"},
    {"AllOptional",
     R"({"properties":{"approved":{"type":"boolean"},"dry_run":{"type":"boolean"}}})",
     R"({"approved":true,"dry_run":false})"},
    {"AllOf", R"({"allOf":[{"$ref":"#/$defs/a"},{"properties":{"b":{"const":2}},"required":["b"]}],
           "$defs":{"a":{"properties":{"a":{"const":1}},"required":["a"]}}})",
     R"({"a":1,"b":2})"},
    {"Recursion", R"({"properties":{"k":{"type":"array","items":{"$ref":"#"}}},"required":["k"]})",
     R"({"k":[{"k":[{"k":[]}]}]})"},
};

class SchemaKeywordTest : public testing::TestWithParam<SchemaKeywordCase> {};

TEST_P(SchemaKeywordTest, GeneratesValidInstance) {
  EXPECT_EQ(SerializeJson(GenerateInstance(ParseJsonOrNull(GetParam().schema))),
            GetParam().expected_instance);
}

INSTANTIATE_TEST_SUITE_P(, SchemaKeywordTest, testing::ValuesIn(kSchemaKeywordCases),
                         test::kGetCaseName);

struct SchemaPatternCase {
  const char* name;
  const char* pattern;
};

const SchemaPatternCase kSchemaPatternCases[] = {
    {"FixedCounts", R"(^[A-Z]{3}-\d{4}$)"},
    {"Prefix", R"(^cus_[a-zA-Z0-9]+$)"},
    {"PhoneNumber", R"(^\+?[1-9]\d{1,14}$)"},
    {"OptionalRepeat", R"(^#[\w-]*$)"},
    {"Alternatives", R"(^(?:red|green)(,(red|green))*$)"},
    {"OptionalGroup", R"(^\d+(\.\d{2})?$)"},
    {"NegatedClass", R"(^[^a-z\s]+\.pdf$)"},
};

class SchemaPatternTest : public testing::TestWithParam<SchemaPatternCase> {};

TEST_P(SchemaPatternTest, GeneratesMatchingString) {
  const char* pattern = GetParam().pattern;
  for (const int min_length : {0, 8}) {
    const json::value text = GenerateInstance({{"pattern", pattern}, {"minLength", min_length}});
    EXPECT_TRUE(RE2::PartialMatch(FormatJsonAsText(text), pattern)) << pattern << ' ' << text;
    EXPECT_GE(text.as_string().size(), min_length) << pattern;
  }
}

INSTANTIATE_TEST_SUITE_P(, SchemaPatternTest, testing::ValuesIn(kSchemaPatternCases),
                         test::kGetCaseName);

struct UnboundedSchemaCase {
  const char* name;
  const char* schema;
};

const UnboundedSchemaCase kUnboundedSchemaCases[] = {
    {"SelfReference", R"({"$ref":"#"})"},
    {"RecursiveAllOf", R"({"allOf":[{"$ref":"#"},{"$ref":"#"}]})"},
    {"HugeArray", R"({"type":"array","minItems":1e9,"items":{"$ref":"#"}})"},
    {"RecursiveProperties", R"({"required":["a","b"],"additionalProperties":{"$ref":"#"}})"},
    {"NestedQuantifiers", R"({"pattern":"((a{9999}){9999}){9999}[(\\"})"},
};

class UnboundedSchemaTest : public testing::TestWithParam<UnboundedSchemaCase> {};

TEST_P(UnboundedSchemaTest, GeneratesBoundedInstance) {
  EXPECT_LT(SerializeJson(GenerateInstance(ParseJsonOrNull(GetParam().schema))).size(), 1'000'000);
}

INSTANTIATE_TEST_SUITE_P(, UnboundedSchemaTest, testing::ValuesIn(kUnboundedSchemaCases),
                         test::kGetCaseName);

}  // namespace
}  // namespace retrial::dialects
