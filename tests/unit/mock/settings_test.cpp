#include "tests/support/case_name.h"
#include "tests/unit/mock/test_mock.h"

namespace retrial::dialects {
namespace {

TEST(Settings, ReclassifyRoutes) {
  TestMock mock(R"(
routes:
  - {match: POST /quotes, kind: read}
  - {match: GET /send, kind: write, optional: true}
  - {match: PATCH /counters/*, idempotent: false}
alerts: [{path: /status, body: {state: failed}}]
dead_letters: [POST /failed]
)");
  EXPECT_EQ(mock.SendRequest("POST /quotes", "{}").effect, Effect::kNone);
  const MockResult sent = mock.SendRequest("GET /send?to=a");
  EXPECT_EQ(sent.effect, Effect::kCreated);
  EXPECT_TRUE(sent.classification.is_optional);
  EXPECT_TRUE(mock.SendRequest("PATCH /counters/1", "{}").classification.is_patch_non_idempotent);
  EXPECT_FALSE(mock.SendRequest("POST /status", R"({"state":"ok"})").classification.is_alert);
  EXPECT_TRUE(
      mock.SendRequest("POST /status", R"({"state":"failed"})").classification.is_declared_alert);
  EXPECT_EQ(mock.SendRequest("POST /failed", "{}").classification.kind, CallKind::kDeadLetter);
}

struct DedupeSettingCase {
  const char* name;
  const char* request_line;
  Effect expected_effect;
};

const DedupeSettingCase kDedupeSettingCases[] = {
    {"Header", "POST /a", Effect::kReplayed},
    {"Field", "POST /b", Effect::kReplayed},
    {"None", "POST /c", Effect::kCreated},
};

class DedupeSettingTest : public testing::TestWithParam<DedupeSettingCase> {};

TEST_P(DedupeSettingTest, DeterminesEffectOfRepeat) {
  const auto& [name, request_line, expected_effect] = GetParam();
  TestMock mock(R"(
routes:
  - {match: POST /a, dedupe: {header: X-Request-Id}}
  - {match: POST /b, dedupe: {field: order.id}}
  - {match: POST /c, dedupe: none}
)");
  const KeyValueList headers = {{"x-request-id", "1"}, {"idempotency-key", "k"}};
  EXPECT_FALSE(mock.SendRequest(request_line, R"({"order":{"id":1},"n":1})", headers)
                   .classification.is_key_assumed);
  EXPECT_EQ(mock.SendRequest(request_line, R"({"order":{"id":1},"n":2})", headers).effect,
            expected_effect);
}

INSTANTIATE_TEST_SUITE_P(, DedupeSettingTest, testing::ValuesIn(kDedupeSettingCases),
                         test::kGetCaseName);

TEST(Settings, OverrideResponsesAndStillStoreWrites) {
  TestMock mock(R"(
routes:
  - {match: POST /mail, reply: {status: 202, body: {queued: true}}}
  - {match: POST /gone, reply: {status: 410}}
  - {match: GET /mail/*, reply: {body: hello, headers: {content-type: text/html}}}
)");
  const MockResult queued = mock.SendRequest("POST /mail", "{}");
  EXPECT_EQ(queued.status(), 202);
  EXPECT_EQ(queued["queued"], "true");
  EXPECT_EQ(queued.effect, Effect::kCreated);
  EXPECT_FALSE(queued.is_guessed);
  EXPECT_EQ(mock.SendRequest("POST /gone", "{}").response_class, ResponseClass::kPermanent);
  EXPECT_TRUE(mock.SendRequest("GET /gone").is_empty);
  const MockResult page = mock.SendRequest("GET /mail/404");
  EXPECT_EQ(page.status(), 200);
  EXPECT_EQ(page.response.body, "hello");
  EXPECT_EQ(page.response.headers.size(), 1);
}

TEST(Settings, SeedOneHostOrAll) {
  TestMock mock("seed: {/a/: [{n: 1}], 'https://one.example/b': [{id: 5}]}");
  mock.SendRequest("POST any.example/a", "{}");
  EXPECT_EQ(mock.SendRequest("GET any.example/a").response.body,
            R"([{"n":1,"id":"s1"},{"id":"r1"}])");
  EXPECT_EQ(mock.SendRequest("GET one.example/b/5")["id"], "5");
  EXPECT_TRUE(mock.SendRequest("GET /b").is_empty);
}

struct InvalidSettingCase {
  const char* name;
  const char* yaml;
  const char* expected_error;
};

const InvalidSettingCase kInvalidSettingCases[] = {
    {"TurnIsScalar", "model: [hello]", "a turn of the model must be a map"},
    {"TurnHasCallAndSay", "model: [{call: a, say: b}]",
     "a turn of the model needs either 'call' or 'say'"},
    {"ArgumentsWithoutCall", "model: [{say: a, arguments: {}}]",
     "'arguments' must be a map beside 'call'"},
    {"UnknownQueueKey", "queues: {jobs: {mesages: []}}", "unknown key 'mesages'"},
    {"SchemaIsScalar", "mcp_tools: {pay: {input_schema: object}}",
     "'input_schema' must be a JSON Schema"},
};

class InvalidSettingTest : public testing::TestWithParam<InvalidSettingCase> {};

TEST_P(InvalidSettingTest, ThrowsConfigError) {
  EXPECT_THAT([] { TestMock mock(GetParam().yaml); },
              testing::ThrowsMessage<ConfigError>(testing::StrEq(GetParam().expected_error)));
}

INSTANTIATE_TEST_SUITE_P(, InvalidSettingTest, testing::ValuesIn(kInvalidSettingCases),
                         test::kGetCaseName);

TEST(RedirectProviders, ReplacesInheritedValuesAndPreservesSdkModes) {
  Environment environment = {{"OPENAI_API_KEY", "real"},  {"ANTHROPIC_AUTH_TOKEN", "real"},
                             {"MISTRAL_API_KEY", "real"}, {"SENTRY_DSN", "https://real@host/9"},
                             {"AWS_PROFILE", "real"},     {"AWS_REGION", "eu-west-1"}};
  RedirectProviders(environment, "http://127.0.0.1:9");
  for (const auto& [name, value] : environment) {
    EXPECT_THAT(value, testing::Not(testing::HasSubstr("real"))) << name;
  }
  EXPECT_EQ(environment["OPENAI_BASE_URL"], "http://127.0.0.1:9/v1");
  EXPECT_EQ(environment["SENTRY_DSN"], "http://retrial@127.0.0.1:9/1");
  EXPECT_EQ(environment["AWS_DEFAULT_REGION"], "eu-west-1");
  for (const char* name : {"ANTHROPIC_API_KEY", "AZURE_OPENAI_ENDPOINT", "SLACK_WEBHOOK_URL"}) {
    EXPECT_FALSE(environment.contains(name)) << name;
  }
}

}  // namespace
}  // namespace retrial::dialects
