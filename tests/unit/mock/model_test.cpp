#include <cstring>
#include <format>

#include "base/text.h"
#include "journal/base64.h"
#include "tests/support/case_name.h"
#include "tests/unit/mock/test_mock.h"

namespace retrial::dialects {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Runs a tool loop over Chat Completions. Returns the tool calls, followed by the final text.
std::vector<std::string> RunToolLoop(TestMock& mock, const std::vector<const char*>& tools,
                                     const char* result, const char* prompt = "Go") {
  json::object body = {{"model", "m"}, {"tools", json::array()}};
  for (const char* name : tools) {
    body["tools"].as_array().push_back(ParseJsonOrNull(
        std::format(R"({{"type":"function","function":{{"name":"{}","parameters":{}}}}})", name,
                    R"({"properties":{"n":{"type":"integer"}}})")));
  }
  json::array& messages = body["messages"].emplace_array();
  messages.push_back({{"role", "user"}, {"content", prompt}});
  std::vector<std::string> transcript;
  while (transcript.size() < 10) {
    const json::value message =
        GetValueAt(mock.SendRequest("POST /v1/chat/completions", SerializeJson(body)).ParseJson(),
                   "choices.0.message");
    const json::value& call = GetValueAt(message, "tool_calls.0");
    if (call.is_null()) {
      transcript.push_back(FormatJsonAsText(GetValueAt(message, "content")));
      break;
    }
    transcript.push_back(FormatJsonAsText(GetValueAt(call, "function.name")) +
                         FormatJsonAsText(GetValueAt(call, "function.arguments")));
    messages.push_back(message);
    messages.push_back(
        {{"role", "tool"}, {"tool_call_id", GetValueAt(call, "id")}, {"content", result}});
  }
  return transcript;
}

TEST(Model, CallsEachToolOnceWithHandoffAndFinalToolsLast) {
  TestMock mock;
  EXPECT_THAT(RunToolLoop(mock, {"final_result", "transfer_to_b", "pay"}, "ok"),
              ElementsAre(R"(pay{"n":1})", R"(transfer_to_b{"n":1})", R"(final_result{"n":1})",
                          HasSubstr("done")));
}

struct ToolResultCase {
  const char* name;
  const char* result;
  bool is_failure;
};

const ToolResultCase kToolResultCases[] = {
    {"ErrorSentence", "An error occurred while running the tool.", true},
    {"ExceptionName", "ConnectionResetError(104)", true},
    {"FailedWord", "fetch failed", true},
    {"ErrorObject", R"({"error":{"code":500}})", true},
    {"OkFalse", R"({"ok":false})", true},
    {"NullError", R"({"error":null,"last_error":"timed out"})", false},
    {"ZeroFailed", "3 sent, 0 failed, no errors", false},
};

class ToolResultTest : public testing::TestWithParam<ToolResultCase> {};

TEST_P(ToolResultTest, StopsOnlyAfterFailure) {
  const auto& [name, result, is_failure] = GetParam();
  TestMock mock;
  const std::vector<std::string> transcript = RunToolLoop(mock, {"pay", "post"}, result);
  EXPECT_EQ(transcript.size(), is_failure ? 2 : 3);
  EXPECT_THAT(transcript.back(), HasSubstr(is_failure ? "sorry" : "done"));
}

INSTANTIATE_TEST_SUITE_P(, ToolResultTest, testing::ValuesIn(kToolResultCases), test::kGetCaseName);

TEST(Model, RetriesFailedToolOnceWhenEnabled) {
  TestMock mock("{}", {.model_repeats_tools = true});
  EXPECT_THAT(RunToolLoop(mock, {"pay", "post"}, "Error: reset"),
              ElementsAre(R"(pay{"n":1})", R"(pay{"n":1})", HasSubstr("sorry")));
}

TEST(Model, FollowsAScript) {
  TestMock mock(R"(
model:
  - {when: Classify, say: {label: refund}}
  - {call: post, arguments: {order: A-1}}
  - {call: post, arguments: {n: 2}}
  - say: Finished
)");
  EXPECT_THAT(RunToolLoop(mock, {"pay", "post"}, "ok"),
              ElementsAre(R"(post{"n":1,"order":"A-1"})", R"(post{"n":2})", "Finished"));
  EXPECT_THAT(RunToolLoop(mock, {}, "ok", "Classify this"), ElementsAre(R"({"label":"refund"})"));
}

TEST(Model, AssignsNewCallIdsOnRerun) {
  TestMock mock;
  const std::string body =
      R"({"model":"m","messages":[],"tools":[{"name":"a","input_schema":{}}]})";
  const std::string first = mock.SendRequest("POST /v1/messages", body)["content.0.id"];
  EXPECT_NE(mock.SendRequest("POST /v1/messages", body)["content.0.id"], first);
}

struct ModelStreamCase {
  const char* name;
  const char* request_line;
  const char* request_fields;
  const char* text_path;
  const char* finish_path;
};

const ModelStreamCase kModelStreamCases[] = {
    {"ChatCompletions", "POST /v1/chat/completions",
     R"("response_format":{"type":"json_schema","json_schema":{"schema":SCHEMA}})",
     "choices.0.delta.content", "choices.0.finish_reason"},
    {"Responses", "POST /v1/responses",
     R"("input":"a","text":{"format":{"type":"json_schema","schema":SCHEMA}})", "delta",
     "response.usage"},
    {"Anthropic", "POST /v1/messages", R"("output_config":{"format":{"schema":SCHEMA}})",
     "delta.text", "delta.stop_reason"},
    {"Gemini", "POST /v1beta/models/m:streamGenerateContent?alt=sse",
     R"("generationConfig":{"response_mime_type":"application/json","responseSchema":SCHEMA})",
     "candidates.0.content.parts.0.text", "candidates.0.finishReason"},
};

class ModelStreamTest : public testing::TestWithParam<ModelStreamCase> {};

TEST_P(ModelStreamTest, CompletesStructuredOutputAtFinishEvent) {
  const auto& [name, request_line, request_fields, text_path, finish_path] = GetParam();
  const MockResult result = TestMock().SendRequest(
      request_line, R"({"model":"m","stream":true,"messages":[],)" +
                        ReplaceAll(request_fields, "SCHEMA", R"({"required":["città"]})") + "}");
  std::string text;
  std::string first_half;
  size_t index = 0;
  for (const json::value& event : result.ParseEvents()) {
    text += GetStringAt(event, text_path);
    if (index < result.response.finish_event_index / 2) first_half = text;
    EXPECT_EQ(GetValueAt(event, finish_path).is_null(),
              index++ != result.response.finish_event_index);
  }
  EXPECT_TRUE(result.classification.is_streamed);
  EXPECT_EQ(text, R"({"città":"example"})");
  EXPECT_THAT(first_half.size(), testing::AllOf(testing::Gt(0), testing::Lt(text.size())));
}

INSTANTIATE_TEST_SUITE_P(, ModelStreamTest, testing::ValuesIn(kModelStreamCases),
                         test::kGetCaseName);

TEST(Model, ContinuesFromPreviousResponseId) {
  TestMock mock;
  const std::string start = R"({"model":"m","tools":[{"type":"function","name":"a"}],)";
  const MockResult first = mock.SendRequest("POST /v1/responses", start + R"("input":"Go"})");
  const MockResult second = mock.SendRequest(
      "POST /v1/responses",
      start + std::format(R"("previous_response_id":"{}","input":[{{"call_id":"{}",)"
                          R"("type":"function_call_output","output":"Error: no"}}]}})",
                          first["id"], first["output.0.call_id"]));
  EXPECT_THAT(second["output.0.content.0.text"], HasSubstr("sorry"));
}

TEST(Model, EncodesSameEmbeddingAsFloatsAndBase64) {
  TestMock mock;
  const std::string start = R"({"model":"m","input":["a","b"],"dimensions":4)";
  const MockResult plain = mock.SendRequest("POST /v1/embeddings", start + "}");
  const std::string byte_count = DecodeBase64(mock.SendRequest(
      "POST /v1/embeddings", start + R"(,"encoding_format":"base64"})")["data.1.embedding"]);
  ASSERT_EQ(byte_count.size(), 16);
  float first = 0;
  std::memcpy(&first, byte_count.data(), sizeof first);
  EXPECT_EQ(GetNumberAt(plain.ParseJson(), "data.1.embedding.0"), first);
}

TEST(Model, UsesProviderErrorFormats) {
  const auto build_error = [](const char* request_line, const ErrorSpec& error_spec) {
    return TestMock().BuildErrorResponse(request_line, R"({"model":"m","messages":[]})", {},
                                         error_spec);
  };
  const char* gemini = "POST /v1beta/models/m:generateContent";
  const ErrorSpec quota = {.kind = ErrorKind::kQuota};
  EXPECT_THAT(build_error("POST /v1/chat/completions", quota).response.body,
              HasSubstr("insufficient_quota"));
  EXPECT_THAT(build_error("POST /v1/messages", {529}).response.body, HasSubstr("overloaded_error"));
  EXPECT_THAT(build_error(gemini, quota).response.body, HasSubstr("PerDay"));
  EXPECT_EQ(build_error(gemini, {.kind = ErrorKind::kCredential}).response.status, 400);
  const ErrorResponse throttled =
      build_error(gemini, {.kind = ErrorKind::kThrottle, .dialect_wait_hint = 6500ms});
  EXPECT_THAT(throttled.response.body, HasSubstr(R"("retryDelay":"7s")"));
  EXPECT_EQ(throttled.retry_after, 7s);
  EXPECT_THAT(build_error(gemini, {.status = 429, .retry_after = 2s}).response.body,
              HasSubstr(R"("2s")"));
}

}  // namespace
}  // namespace retrial::dialects
