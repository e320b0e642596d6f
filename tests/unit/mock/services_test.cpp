#include "tests/unit/mock/test_mock.h"

namespace retrial::dialects {
namespace {

KeyValueList MakeStripeHeaders(const std::string& key = "") {
  return {kFormHeaders[0], {"stripe-version", "2025-01-01"}, {"idempotency-key", key}};
}

TEST(Stripe, CreatesSearchesAndUpdatesObjects) {
  TestMock mock;
  const auto send = [&](const char* request_line, const char* form = "") {
    return mock.SendRequest(request_line, form, MakeStripeHeaders());
  };
  const MockResult created =
      send("POST /v1/payment_intents", "amount=500&metadata[order]=7&items[0][price]=p");
  EXPECT_EQ(created.status(), 200);
  EXPECT_EQ(created["id"], "pi_r1");
  EXPECT_EQ(GetValueAt(created.ParseJson(), "amount"), 500);
  EXPECT_EQ(created["metadata"], R"({"order":"7"})");
  EXPECT_EQ(created["items"], R"([{"price":"p"}])");
  EXPECT_EQ(send("POST /v1/payment_intents/pi_r1/confirm").effect, Effect::kPatched);
  EXPECT_EQ(send("GET /v1/payment_intents")["data.0.status"], "succeeded");
  EXPECT_FALSE(send("GET /v1/payment_intents/search?query=metadata['order']:'7'").is_empty);
  EXPECT_TRUE(send("GET /v1/payment_intents/search?query=metadata['order']:'8'").is_empty);
  EXPECT_EQ(send("POST /v1/checkout/sessions")["object"], "checkout.session");
  EXPECT_EQ(send("POST /v1/customers/cus_old", "name=A").effect, Effect::kPatched);
  EXPECT_EQ(send("GET /v1/balance")["object"], "balance");
}

TEST(Stripe, RejectsKeyReuseWithDifferentRequest) {
  TestMock mock;
  mock.SendRequest("POST /v1/charges", "amount=5&metadata[attempt]=1", MakeStripeHeaders("k"));
  const MockResult repeated =
      mock.SendRequest("POST /v1/charges", "metadata[attempt]=1&amount=5", MakeStripeHeaders("k"));
  EXPECT_EQ(repeated.effect, Effect::kReplayed);
  EXPECT_EQ(FindValue(repeated.response.headers, "Idempotent-Replayed"), "true");
  EXPECT_FALSE(repeated.classification.is_key_assumed);
  for (const char* request_line : {"POST /v1/charges", "POST /v1/refunds"}) {
    const MockResult other =
        mock.SendRequest(request_line, "amount=5&metadata[attempt]=2", MakeStripeHeaders("k"));
    EXPECT_EQ(other.status(), 400);
    EXPECT_EQ(other["error.type"], "idempotency_error");
  }
}

TEST(GitHub, IgnoresIdempotencyKeysAndSearchesIssues) {
  TestMock mock;
  const auto send = [&](const std::string& method, const std::string& path, const char* body = "") {
    return mock.SendRequest(method + " api.github.com" + path, body, {{"idempotency-key", "k"}});
  };
  const std::string number =
      send("POST", "/repos/o/r/issues", R"({"title":"Disk full","labels":["ops"]})")["number"];
  EXPECT_EQ(send("GET", "/repos/o/r/issues?state=all&labels=ops")["0.number"], number);
  EXPECT_EQ(send("GET", "/search/issues?q=repo:o/r+is:open+\"disk+full\"")["total_count"], "1");
  EXPECT_TRUE(send("GET", "/search/issues?q=repo:o/r+network").is_empty);
  EXPECT_EQ(send("POST", "/repos/o/r/issues", R"({"title":"Disk full"})").effect, Effect::kCreated);
  EXPECT_EQ(send("PATCH", "/repos/o/r/issues/7", R"({"state":"closed"})")["number"], "7");
  EXPECT_EQ(send("POST", "/repos/o/r/issues/7/labels", R"(["a"])").effect, Effect::kReplaced);
}

TEST(GitHub, ThrottlesWith403AndResetHeader) {
  TestMock mock;
  mock.now += 250ms;
  const ErrorResponse error_response = mock.BuildErrorResponse(
      "GET api.github.com/user", "", {}, {.kind = ErrorKind::kThrottle, .dialect_wait_hint = 7s});
  EXPECT_EQ(error_response.response.status, 403);
  EXPECT_EQ(FindValue(error_response.response.headers, "x-ratelimit-remaining"), "0");
  EXPECT_EQ(FindValue(error_response.response.headers, "x-ratelimit-reset"), "1800000008");
  EXPECT_EQ(error_response.retry_after, 7750ms);
}

TEST(Slack, StoresChannelHistory) {
  TestMock mock;
  const MockResult posted =
      mock.SendRequest("POST /api/chat.postMessage", "channel=%23ops&text=hi", kFormHeaders);
  const std::string history = "GET /api/conversations.history?channel=" + posted["channel"];
  EXPECT_EQ(mock.SendRequest(history)["messages.0.text"], "hi");
  mock.SendRequest("POST /api/chat.delete", "channel=%23ops&ts=" + posted["ts"], kFormHeaders);
  EXPECT_TRUE(mock.SendRequest(history).is_empty);
}

TEST(Slack, RejectsCredentialWithStatus200) {
  const Response response = TestMock()
                                .BuildErrorResponse("POST /api/chat.postMessage", "", {},
                                                    {.kind = ErrorKind::kCredential})
                                .response;
  EXPECT_EQ(response.status, 200);
  EXPECT_EQ(response.body, R"({"ok":false,"error":"invalid_auth"})");
}

MockResult CallRpc(TestMock& mock, int id, const char* method, const char* params,
                   const char* revision = "2025-11-25") {
  const json::object body = {
      {"jsonrpc", "2.0"}, {"id", id}, {"method", method}, {"params", ParseJsonOrNull(params)}};
  return mock.SendRequest("POST /rpc", SerializeJson(body), {{"mcp-protocol-version", revision}});
}

TEST(Mcp, SupportsBothRevisions) {
  TestMock mock;
  EXPECT_EQ(CallRpc(mock, 0, "initialize",
                    R"({"protocolVersion":"2025-06-18"})")["result.protocolVersion"],
            "2025-06-18");
  EXPECT_EQ(CallRpc(mock, 1, "tools/list", "{}")["result.resultType"], "null");
  const MockResult listed = CallRpc(mock, 2, "tools/list", "{}", "2026-07-28");
  EXPECT_EQ(listed["result.resultType"], "complete");
  EXPECT_EQ(listed["result.cacheScope"], "private");
  EXPECT_EQ(CallRpc(mock, 3, "server/discover", "{}", "2026-07-28")["result.supportedVersions.0"],
            "2026-07-28");
  EXPECT_EQ(CallRpc(mock, 4, "unheard/of", "{}")["error.code"], "-32601");
}

TEST(Mcp, HonoursToolAnnotations) {
  TestMock mock(
      "mcp_tools: {pay: {}, set: {idempotent: true}, peek: {read_only: true, result: 7}}");
  const char* pay = R"({"name":"pay","arguments":{"a":1}})";
  const char* set = R"({"name":"set","arguments":{"a":1}})";
  CallRpc(mock, 1, "tools/call", pay);
  EXPECT_EQ(CallRpc(mock, 2, "tools/call", pay).effect, Effect::kCreated);
  CallRpc(mock, 3, "tools/call", set);
  const MockResult repeated = CallRpc(mock, 4, "tools/call", set);
  EXPECT_EQ(repeated.effect, Effect::kReplayed);
  EXPECT_EQ(repeated["id"], "4");
  const MockResult peeked = CallRpc(mock, 5, "tools/call", R"({"name":"peek"})");
  EXPECT_EQ(peeked.classification.kind, CallKind::kRead);
  EXPECT_EQ(peeked["result.content.0.text"], "7");
}

}  // namespace
}  // namespace retrial::dialects
