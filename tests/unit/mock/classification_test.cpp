#include <random>

#include "base/text.h"
#include "tests/support/case_name.h"
#include "tests/unit/mock/test_mock.h"

namespace retrial::dialects {
namespace {

using enum CallKind;

struct ClassificationCase {
  const char* name;
  const char* request_line;
  const char* body;
  const char* dialect;
  CallKind kind;
  const char* operation = "";
  bool is_alert = false;
  KeyValueList headers = {};
};

const KeyValueList kSentryAuth = {{"x-sentry-auth", "Sentry sentry_key=k"}};
const KeyValueList kMcpVersion = {{"mcp-protocol-version", "2025-11-25"}};

const ClassificationCase kClassificationCases[] = {
    {"Get", "GET /items", "", "generic", kRead},
    {"HealthProbe", "GET /healthz", "", "generic", kProbe},
    {"NestedHealthPath", "GET /patients/1/health", "", "generic", kRead},
    {"PostSearch", "POST /items/search", "{}", "generic", kRead},
    {"CustomQueryMethod", "POST /documents:runQuery", "{}", "generic", kRead},
    {"GenerateWithoutModel", "POST /reports/generate", "{}", "generic", kWrite},
    {"GenerateWithModel", "POST /v1/generate", R"({"model":"m"})", "generic", kInference},
    {"OllamaGenerate", "POST /api/generate", R"({"model":"m","stream":false})", "ollama",
     kInference, "m"},
    {"OllamaChat", "POST /api/chat", R"({"model":"m"})", "ollama", kInference, "m"},
    {"Login", "POST /auth/login", "{}", "generic", kToken},
    {"SessionWithPassword", "POST /sessions", R"({"password":"p"})", "generic", kToken},
    {"SessionWithoutPassword", "POST /sessions", R"({"title":"p"})", "generic", kWrite},
    {"TwirpGetter", "POST /twirp/shop.Orders/GetOrder", "{}", "generic", kRead},
    {"DottedList", "POST /orders.list", "{}", "generic", kRead},
    {"GetOrCreate", "POST /getOrCreateOrder", "{}", "generic", kWrite},
    {"CamelCaseListItems", "POST /listItems", "{}", "generic", kWrite},
    {"SearchInsideName", "POST /saved_search_alerts", "{}", "generic", kWrite},
    {"HyphenatedListItems", "POST /list-items", "{}", "generic", kWrite},
    {"JsonRpcGetter", "POST /rpc", R"({"jsonrpc":"2.0","id":1,"method":"eth_getBalance"})",
     "generic", kRead, "eth_getBalance"},
    {"AnthropicWithoutV1",
     "POST /messages",
     R"({"model":"m"})",
     "anthropic",
     kInference,
     "m",
     false,
     {{"anthropic-version", "2023-06-01"}}},
    {"DiscordWebhook", "POST discord.com/api/webhooks/1/secret", "{}", "notifier", kWrite, "",
     true},
    {"HealthchecksFail", "GET hc-ping.com/5bf66975/fail", "", "notifier", kAlert, "fail", true},
    {"HealthchecksSuccess", "GET hc-ping.com/5bf66975/0", "", "notifier", kTelemetry},
    {"DynamoDbGetItem",
     "POST /",
     R"({"TableName":"t"})",
     "aws",
     kRead,
     "GetItem t",
     false,
     {{"x-amz-target", "DynamoDB_20120810.GetItem"}}},
    {"DynamoDbPutItem",
     "POST /",
     R"({"TableName":"t"})",
     "aws",
     kWrite,
     "PutItem t",
     false,
     {{"x-amz-target", "DynamoDB_20120810.PutItem"}}},
    {"SurveyResponses", "POST /surveys/1/responses", R"({"model":"T"})", "generic", kWrite},
    {"MessagesWithoutModel", "POST /v1/messages", R"({"text":"hi"})", "generic", kWrite},
    {"LogsWithoutOtlp", "POST /v1/logs", R"({"line":"hi"})", "generic", kWrite},
    {"ServicesPath", "POST /services/Tax/rates", "{}", "generic", kWrite},
    {"JsonFile", "GET /users.json", "", "generic", kRead},
    {"GraphqlShorthandQuery", "POST /graphql", R"({"query":"{ mutations { id } }"})", "graphql",
     kRead, "mutations"},
    {"GraphqlMutation", "POST /graphql",
     R"({"query":"# query\nmutation Add($a: In = {b: 1}) { add(a: $a) { id } }"})", "graphql",
     kWrite, "Add"},
    {"GraphqlNamedOperation", "POST /graphql",
     R"({"query":"fragment F on T { id } mutation A { a } query B { b }","operationName":"B"})",
     "graphql", kRead, "B"},
    {"OpenAiChat", "POST /v1/chat/completions", R"({"model":"m","messages":[]})", "openai",
     kInference, "m"},
    {"OpenAiCompatibleHost", "POST api.groq.com/openai/v1/chat/completions", R"({"model":"m"})",
     "openai", kInference, "m"},
    {"AzureEmbeddings", "POST /openai/deployments/d/embeddings", R"({"input":"a"})", "openai",
     kInference, "d"},
    {"OpenAiResponses", "POST /v1/responses", R"({"model":"m","input":"a"})", "openai", kInference,
     "m"},
    {"OpenAiModels", "GET /v1/models", "", "openai", kRead},
    {"AnthropicMessages", "POST /v1/messages", R"({"model":"m","messages":[]})", "anthropic",
     kInference, "m"},
    {"GeminiGenerate", "POST /v1beta/models/m:generateContent", "{}", "gemini", kInference, "m"},
    {"StripeCharge", "POST api.stripe.com/v1/charges", "", "stripe", kWrite},
    {"GitHubIssue", "POST /repos/o/r/issues", "{}", "github", kWrite, "", true},
    {"GitHubComment", "POST /repos/o/r/issues/1/comments", "{}", "github", kWrite},
    {"SlackHistory", "POST /api/conversations.history", "{}", "slack", kRead},
    {"SlackPostMessage", "POST /chat.postMessage", R"({"channel":"#alerts"})", "slack", kWrite,
     "#alerts", true},
    {"SlackWebhook", "POST /services/T1/B2/secret", "{}", "slack-webhook", kWrite, "B2", true},
    {"SqsDeadLetterSend",
     "POST /",
     R"({"QueueUrl":"http://q/0/jobs-dlq"})",
     "sqs",
     kWrite,
     "SendMessage jobs-dlq",
     true,
     {{"x-amz-target", "AmazonSQS.SendMessage"}}},
    {"CloudflarePull", "POST /client/v4/accounts/a/queues/q/messages/pull", "{}",
     "cloudflare-queues", kRead},
    {"McpInitialize", "POST /mcp", R"({"jsonrpc":"2.0","id":0,"method":"initialize"})", "mcp",
     kRead, "initialize"},
    {"McpNotification", "POST /mcp", R"({"jsonrpc":"2.0","method":"notifications/initialized"})",
     "mcp", kProtocol, "notifications/initialized"},
    {"McpWriteTool", "POST /mcp",
     R"({"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"pay"}})", "mcp", kWrite,
     "pay"},
    {"McpReadTool", "POST /mcp",
     R"({"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"getUser"}})", "mcp", kRead,
     "getUser"},
    {"McpGetOrCreateTool", "POST /mcp",
     R"({"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get_or_create"}})", "mcp",
     kWrite, "get_or_create"},
    {"McpSessionDelete", "DELETE /rpc", "", "mcp", kProtocol, "", false, kMcpVersion},
    {"AlertSink", "POST /_retrial/alerts", "", "alert-sink", kAlert, "", true},
    {"PagerDutyTrigger", "POST /v2/enqueue",
     R"({"event_action":"trigger","payload":{"summary":"s","source":"job","severity":"error"}})",
     "pagerduty", kAlert, "trigger", true},
    {"PagerDutyIncompleteTrigger", "POST /v2/enqueue", R"({"event_action":"trigger"})", "pagerduty",
     kAlert, "trigger"},
    {"PagerDutyResolve", "POST /v2/enqueue", R"({"event_action":"resolve"})", "pagerduty", kAlert,
     "resolve"},
    {"SentryEvent", "POST /api/1/envelope/",
     "{}\n{\"type\":\"session\",\"length\":2}\n{}\n{\"type\":\"event\"}\n{}", "sentry", kAlert,
     "event", true, kSentryAuth},
    {"SentryTransaction", "POST /api/1/envelope/",
     "{}\n{\"type\":\"transaction\"}\n{\"type\":\"event\"}", "sentry", kTelemetry, "", false,
     kSentryAuth},
    {"AlertWithoutEnd", "POST /api/v2/alerts", R"([{"labels":{}}])", "alertmanager", kAlert,
     "firing", true},
    // The mock's clock reads 08:00 UTC.
    {"AlertEndedWithOffset", "POST /api/v2/alerts",
     R"([{"labels":{},"endsAt":"2027-01-15T08:30:00.5+01:00"}])", "alertmanager", kAlert,
     "resolved"},
    {"AlertEndsInFuture", "POST /api/v2/alerts",
     R"([{"labels":{},"endsAt":"2027-01-15T08:30:00Z"}])", "alertmanager", kAlert, "firing", true},
    {"AlertEndedWithMinuteOffset", "POST /api/v2/alerts",
     R"([{"labels":{},"endsAt":"2027-01-15T13:15:00.123456789+05:30"}])", "alertmanager", kAlert,
     "resolved"},
    {"AlertEndsWithCompactOffset", "POST /api/v2/alerts",
     R"([{"labels":{},"endsAt":"2027-01-15T07:45:00-0030"}])", "alertmanager", kAlert, "firing",
     true},
    {"AlertEndedInUtc", "POST /api/v2/alerts", R"([{"labels":{},"endsAt":"2027-01-15T07:59:59Z"}])",
     "alertmanager", kAlert, "resolved"},
    {"AlertEndedWithoutOffset", "POST /api/v2/alerts",
     R"([{"labels":{},"endsAt":"2027-01-15T07:59:59"}])", "alertmanager", kAlert, "resolved"},
    {"AlertWithZeroTime", "POST /api/v2/alerts",
     R"([{"labels":{},"endsAt":"0001-01-01T00:00:00Z"}])", "alertmanager", kAlert, "firing", true},
    {"AlertEndsInDistantFuture", "POST /api/v2/alerts",
     R"([{"labels":{},"endsAt":"9999-12-31T23:59:59Z"}])", "alertmanager", kAlert, "firing", true},
    {"OtlpTraces", "POST /v1/traces", R"({"resourceSpans":[]})", "telemetry", kTelemetry},
    {"OpenAiTraces", "POST api.openai.com/v1/traces/ingest", "{}", "telemetry", kTelemetry},
    {"LangSmithRuns", "POST eu.api.smith.langchain.com/runs/multipart", "", "telemetry",
     kTelemetry},
};

class ClassificationTest : public testing::TestWithParam<ClassificationCase> {};

TEST_P(ClassificationTest, IdentifiesDialectAndKind) {
  const ClassificationCase& test_case = GetParam();
  const MockResult result =
      TestMock().SendRequest(test_case.request_line, test_case.body, test_case.headers);
  EXPECT_EQ(result.classification.dialect_name, test_case.dialect);
  EXPECT_EQ(result.classification.kind, test_case.kind);
  EXPECT_EQ(result.classification.operation, test_case.operation);
  EXPECT_EQ(result.classification.is_alert, test_case.is_alert);
  EXPECT_EQ(result.classification.is_optional, test_case.kind == kTelemetry);
  EXPECT_EQ(result.effect != Effect::kNone, test_case.kind == kWrite);
}

TEST_P(ClassificationTest, BuildsErrorWithRequestedStatus) {
  const ClassificationCase& test_case = GetParam();
  for (const int status : {400, 401, 403, 429, 500, 503}) {
    SCOPED_TRACE(status);
    const Response response =
        TestMock()
            .BuildErrorResponse(test_case.request_line, test_case.body, test_case.headers, {status})
            .response;
    EXPECT_EQ(response.status, status);
    EXPECT_EQ(FindValue(response.headers, "WWW-Authenticate").empty(), status != 401);
    EXPECT_EQ(ParseJsonOrNull(response.body).is_object(),
              test_case.dialect != std::string("slack-webhook"));
  }
}

INSTANTIATE_TEST_SUITE_P(, ClassificationTest, testing::ValuesIn(kClassificationCases),
                         test::kGetCaseName);

/// Generates arbitrary JSON from the field names that dialects read.
json::value GenerateRandomJson(std::mt19937& engine, int depth) {
  static constexpr const char* kWords[] = {
      "id",       "messages",   "tools",   "function", "parameters", "type",      "content",
      "input",    "model",      "role",    "contents", "parts",      "params",    "arguments",
      "name",     "$ref",       "#",       "items",    "required",   "anyOf",     "labels",
      "Entries",  "query",      "channel", "acks",     "stream",     "variables", "pattern",
      "minItems", "properties", "allOf",   "object"};
  const auto pick_word = [&] { return kWords[engine() % std::size(kWords)]; };
  switch (engine() % (depth > 0 ? 9 : 4)) {
    case 0:
      return nullptr;
    case 1:
      return engine() % 2 == 0 ? json::value(true) : json::value(-1e300);
    case 2:
    case 3:
      return pick_word();
    case 4:
    case 5:
      return json::array(engine() % 3, GenerateRandomJson(engine, depth - 1));
    default:
      json::object fields;
      for (int count = 0; count < 6; ++count)
        fields[pick_word()] = GenerateRandomJson(engine, depth - 1);
      return fields;
  }
}

TEST(Classification, RespondsWithValidJsonToArbitraryBodies) {
  std::mt19937 engine(1);
  TestMock mock;
  for (const ClassificationCase& test_case : kClassificationCases) {
    for (int round = 0; round < 30; ++round) {
      json::value body = GenerateRandomJson(engine, 4);
      for (const auto& field : json::object(GetFields(ParseJsonOrNull(test_case.body)))) {
        if (body.is_object()) body.get_object().emplace(field.key(), field.value());
      }
      const std::string text = round == 0 ? "\xff{" : SerializeJson(body);
      const Response response =
          mock.SendRequest(test_case.request_line, text, test_case.headers).response;
      if (!FindValue(response.headers, "Content-Type").contains("json") ||
          !response.sse_events.empty())
        continue;
      EXPECT_FALSE(ParseJsonOrNull(response.body).is_null())
          << test_case.request_line << ' ' << text;
    }
  }
}

}  // namespace
}  // namespace retrial::dialects
