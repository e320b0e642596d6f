#include "tests/support/case_name.h"
#include "tests/unit/mock/test_mock.h"

namespace retrial::dialects {
namespace {

struct RawRequest {
  std::string request_line;
  std::string body;
  KeyValueList headers;
};

struct NamedRequest {
  const char* name;
  RawRequest request;
};

RawRequest MakeAwsCall(const std::string& target) {
  return {"POST /", "{}", {{"x-amz-target", target}}};
}

RawRequest MakeMcpCall(const std::string& method, const std::string& params = "{}") {
  return {"POST /mcp",
          R"({"jsonrpc":"2.0","id":1,"method":")" + method + R"(","params":)" + params + "}"};
}

Classification ClassifyRawRequest(const RawRequest& request) {
  TestMock mock(R"(
    mcp_tools: {on_call: {read_only: true}}
    routes: [{match: POST /reports/query, kind: read}, {match: GET /charge, kind: write},
             {match: POST /score, kind: inference}])");
  return mock.SendRequest(request.request_line, request.body, request.headers).classification;
}

struct SafeToRepeatCase {
  const char* name;
  RawRequest request;
  KindSource expected_source;
};

const SafeToRepeatCase kSafeToRepeatCases[] = {
    {"Get", {"GET /orders"}, KindSource::kMethod},
    {"Probe", {"GET /healthz"}, KindSource::kMethod},
    {"Query", {"QUERY /orders", "{}"}, KindSource::kMethod},
    {"Propfind", {"PROPFIND /files"}, KindSource::kMethod},
    {"Report", {"REPORT /calendar"}, KindSource::kMethod},
    {"DeclaredRead", {"POST /reports/query", "{}"}, KindSource::kDeclared},
    {"DeclaredInference", {"POST /score", "{}"}, KindSource::kDeclared},
    {"DeclaredMcpTool", MakeMcpCall("tools/call", R"({"name":"on_call"})"), KindSource::kDeclared},
    {"McpToolsList", MakeMcpCall("tools/list"), KindSource::kDialect},
    {"DynamoDbScan", MakeAwsCall("DynamoDB_20120810.Scan"), KindSource::kDialect},
    {"SqsGetQueueUrl", MakeAwsCall("AmazonSQS.GetQueueUrl"), KindSource::kDialect},
    {"GraphqlQueries",
     {"POST /graphql", R"([{"query":"{ a }"},{"query":"query B { b }"}])"},
     KindSource::kDialect},
    {"SlackRead",
     {"POST /api/users.list", "{}", {{"authorization", "Bearer xoxb-dummy"}}},
     KindSource::kDialect},
    {"OpenAiChat",
     {"POST /v1/chat/completions", R"({"model":"m","tools":[{"type":"function"}]})"},
     KindSource::kDialect},
    {"AnthropicMessages",
     {"POST /v1/messages", R"({"model":"m","messages":[]})"},
     KindSource::kDialect},
    {"OllamaSdk",
     {"POST /api/chat", R"({"model":"m"})", {{"user-agent", "ollama-python/1"}}},
     KindSource::kDialect},
};

class SafeToRepeatTest : public testing::TestWithParam<SafeToRepeatCase> {};

TEST_P(SafeToRepeatTest, FollowsFromMethodDeclarationOrDialect) {
  const Classification classification = ClassifyRawRequest(GetParam().request);
  EXPECT_EQ(classification.kind_source, GetParam().expected_source);
  EXPECT_TRUE(classification.IsSafeToRepeat());
}

INSTANTIATE_TEST_SUITE_P(, SafeToRepeatTest, testing::ValuesIn(kSafeToRepeatCases),
                         test::kGetCaseName);

const NamedRequest kHeuristicKindCases[] = {
    {"SqlSelect", {"POST /db/query", R"({"sql":"SELECT 1"})"}},
    {"GetterPath", {"POST /getOrder", "{}"}},
    {"JsonRpcGetter", {"POST /rpc", R"({"jsonrpc":"2.0","method":"eth_getBalance"})"}},
    {"Login", {"POST /login", "{}"}},
    {"GenericInference", {"POST /v1/generate", R"({"model":"m"})"}},
    {"OllamaPathWithoutSdk", {"POST /api/chat", R"({"model":"m"})"}},
    {"NestedCompletions", {"POST /tasks/1/completions", R"({"prompt":"p"})"}},
    {"NestedEmbeddings", {"POST /documents/1/embeddings", R"({"model":"m","input":"a"})"}},
    {"AnalyticsUserAgent", {"POST /events", "{}", {{"user-agent", "analytics-etl/1.0"}}}},
    {"PersistedGraphql", {"POST /graphql", R"({"operationName":"ListItemForSale"})"}},
    {"GraphqlBatchWithPersistedQuery",
     {"POST /graphql", R"([{"operationName":"GetA"},{"query":"{ b }"}])"}},
    {"SlackMethodWithoutToken", {"POST /api/users.list", "{}"}},
    {"UndocumentedSlackRead", {"POST slack.com/api/files.getUploadURLExternal", "{}"}},
    {"UndeclaredMcpTool", MakeMcpCall("tools/call", R"({"name":"list_records"})")},
    {"CustomMcpMethod", MakeMcpCall("jobs/get")},
    {"UndocumentedAwsRead", MakeAwsCall("AWSStepFunctions.GetActivityTask")},
};

class HeuristicKindTest : public testing::TestWithParam<NamedRequest> {};

TEST_P(HeuristicKindTest, IsNotSafeToRepeat) {
  const Classification classification = ClassifyRawRequest(GetParam().request);
  EXPECT_NE(classification.kind, CallKind::kWrite);
  EXPECT_EQ(classification.kind_source, KindSource::kHeuristic);
  EXPECT_FALSE(classification.IsSafeToRepeat());
}

INSTANTIATE_TEST_SUITE_P(, HeuristicKindTest, testing::ValuesIn(kHeuristicKindCases),
                         test::kGetCaseName);

const NamedRequest kSideEffectCases[] = {
    {"DeclaredWrite", {"GET /charge"}},
    {"SlackPostByGet", {"GET /api/chat.postMessage?channel=C1"}},
    {"StoredConversation",
     {"POST /v1/responses", R"({"model":"m","input":"a","conversation":"conv_1"})"}},
    {"BackgroundResponse",
     {"POST /v1/responses", R"({"model":"m","input":"a","background":true})"}},
    {"RemoteMcpTool",
     {"POST /v1/responses", R"({"model":"m","input":"a","tools":[{"type":"mcp"}]})"}},
    {"StoredCompletion", {"POST /v1/chat/completions", R"({"model":"m","store":true})"}},
    {"AnthropicMcpServer",
     {"POST /v1/messages", R"({"model":"m","messages":[],"mcp_servers":[{"name":"shop"}]})"}},
    {"CloudflarePull", {"POST /client/v4/accounts/a/queues/q/messages/pull", "{}"}},
    {"SqsReceive", MakeAwsCall("AmazonSQS.ReceiveMessage")},
};

class SideEffectTest : public testing::TestWithParam<NamedRequest> {};

TEST_P(SideEffectTest, IsNotSafeToRepeat) {
  EXPECT_FALSE(ClassifyRawRequest(GetParam().request).IsSafeToRepeat());
}

INSTANTIATE_TEST_SUITE_P(, SideEffectTest, testing::ValuesIn(kSideEffectCases), test::kGetCaseName);

const NamedRequest kWriteWithReadNameCases[] = {
    {"SqlInsert", {"POST /db/query", R"j({"sql":"INSERT INTO payments VALUES (1)"})j"}},
    {"MutationAtQueryPath", {"POST /query", R"({"query":"mutation { pay }"})"}},
    {"FindAndRemove", {"POST /jobs/findAndRemove", "{}"}},
    {"QueryAndMutation", {"POST /graphql", R"({"query":"query A { a } mutation B { b }"})"}},
    {"MutationAfterByteOrderMark", {"POST /graphql", R"({"query":"\ufeffmutation { b }"})"}},
    {"McpFetchAndCharge", MakeMcpCall("tools/call", R"({"name":"fetch_and_charge"})")},
    {"McpSqlDelete",
     MakeMcpCall("tools/call", R"({"name":"query","arguments":{"sql":"DELETE FROM t"}})")},
    {"McpMessageSend", MakeMcpCall("message/send")},
};

class WriteWithReadNameTest : public testing::TestWithParam<NamedRequest> {};

TEST_P(WriteWithReadNameTest, IsClassifiedAsWrite) {
  EXPECT_EQ(ClassifyRawRequest(GetParam().request).kind, CallKind::kWrite);
}

INSTANTIATE_TEST_SUITE_P(, WriteWithReadNameTest, testing::ValuesIn(kWriteWithReadNameCases),
                         test::kGetCaseName);

TEST(GuessedRead, StoresAnIdempotentStatementOnce) {
  TestMock mock;
  const auto execute = [&](const std::string& sql) {
    return mock.SendRequest("POST /db/query", R"({"sql":")" + sql + R"("})").effect;
  };
  for (const Effect expected : {Effect::kCreated, Effect::kReplaced}) {
    EXPECT_EQ(execute("INSERT INTO t VALUES (1)"), Effect::kCreated);
    EXPECT_EQ(execute("INSERT INTO t VALUES (1) ON CONFLICT DO NOTHING"), expected);
  }
  EXPECT_EQ(execute("INSERT INTO t VALUES (2) ON CONFLICT DO NOTHING"), Effect::kCreated);
}

TEST(JsonRpc, IsRecognisedWithVersionMemberLast) {
  const std::string body =
      R"({"method":"getBalance","params":[")" + std::string(500, 'a') + R"("],"jsonrpc":"2.0"})";
  EXPECT_EQ(ClassifyRawRequest({"POST /rpc", body}).kind, CallKind::kRead);
}

}  // namespace
}  // namespace retrial::dialects
