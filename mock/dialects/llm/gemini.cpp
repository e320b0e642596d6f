#include <format>

#include "base/text.h"
#include "mock/dialects/llm/model.h"
#include "mock/dialects/registry.h"

namespace retrial::dialects {
namespace {

/// Google's APIs accept field names in camelCase and in snake_case.
const json::value& GetFieldInEitherCase(const json::value& parent, std::string_view camel_case) {
  if (const json::value* found = FindField(parent, camel_case)) return *found;
  std::string snake_case;
  for (const char letter : camel_case) {
    if (letter >= 'A' && letter <= 'Z') snake_case += '_';
    snake_case += letter;
  }
  return GetValueAt(parent, ToLower(snake_case));
}

/// A schema is in Gemini's format under `native_name`, or in JSON Schema under `json_name`.
const json::value& GetGeminiSchema(const json::value& parent, std::string_view native_name,
                                   std::string_view json_name) {
  const json::value& native_schema = GetFieldInEitherCase(parent, native_name);
  return native_schema.is_null() ? GetFieldInEitherCase(parent, json_name) : native_schema;
}

Conversation ParseGeminiConversation(const json::value& body) {
  Conversation conversation;
  conversation.AddPrompt(
      ExtractText(GetValueAt(GetFieldInEitherCase(body, "systemInstruction"), "parts")));
  for (const json::value& content : GetItemsAt(body, "contents")) {
    const std::string text = ExtractText(GetValueAt(content, "parts"));
    if (GetValueAt(content, "role") == "model") {
      conversation.AddAssistantText(text);
    } else {
      conversation.AddPrompt(text);
    }
    for (const json::value& part : GetItemsAt(content, "parts")) {
      if (const json::value& call = GetFieldInEitherCase(part, "functionCall"); call.is_object()) {
        conversation.AddCall({.name = std::string(GetStringAt(call, "name")),
                              .arguments = GetFields(GetValueAt(call, "args"))});
      }
      if (const json::value& result = GetFieldInEitherCase(part, "functionResponse");
          result.is_object()) {
        conversation.AddResult(GetStringAt(result, "name"), GetValueAt(result, "response"));
      }
    }
  }
  return conversation;
}

CompletionRequest ParseGeminiRequest(const json::value& body) {
  CompletionRequest completion_request{.conversation = ParseGeminiConversation(body)};
  const json::value& config = GetFieldInEitherCase(body, "generationConfig");
  completion_request.is_json_requested =
      GetFieldInEitherCase(config, "responseMimeType") == "application/json";
  const json::value& schema = GetGeminiSchema(config, "responseSchema", "responseJsonSchema");
  if (completion_request.is_json_requested && !schema.is_null())
    completion_request.output_schema = &schema;

  const json::value& calling_config =
      GetFieldInEitherCase(GetFieldInEitherCase(body, "toolConfig"), "functionCallingConfig");
  const std::string mode = ToUpper(GetStringAt(calling_config, "mode"));
  if (mode == "NONE") return completion_request;
  const json::array* allowed =
      GetFieldInEitherCase(calling_config, "allowedFunctionNames").if_array();
  if (mode == "ANY" && allowed != nullptr && allowed->size() == 1) {
    completion_request.forced_tool = FormatJsonAsText(allowed->front());
  }
  for (const json::value& tool : GetItemsAt(body, "tools")) {
    const json::array* functions = GetFieldInEitherCase(tool, "functionDeclarations").if_array();
    if (functions == nullptr) continue;
    for (const json::value& function : *functions) {
      completion_request.tools.push_back(
          {std::string(GetStringAt(function, "name")),
           &GetGeminiSchema(function, "parameters", "parametersJsonSchema")});
    }
  }
  return completion_request;
}

/// Returns one response body per chunk. The last has `finishReason`. A tool call is never split.
json::array MakeGeminiChunks(const Request& request, const Classification& classification,
                             const Completion& completion, bool is_chunked) {
  json::array parts;
  if (completion.call) {
    const json::object call = {{"name", completion.call->name},
                               {"args", completion.call->arguments}};
    if (is_chunked) parts.push_back(json::object{{"text", "I will use a tool."}});
    parts.push_back(json::object{{"functionCall", call}});
  } else {
    const bool should_split = is_chunked && !completion.text.empty();
    for (const std::string& chunk :
         should_split ? SplitIntoChunks(completion.text) : std::vector{completion.text}) {
      parts.push_back(json::object{{"text", chunk}});
    }
  }
  const int64_t input_token_count = EstimateTokenCount(request.body);
  const int64_t output_token_count = EstimateTokenCount(SerializeJson(parts));
  json::array bodies;
  for (const json::value& part : parts) {
    json::object candidate = {{"content", {{"role", "model"}, {"parts", json::array(1, part)}}},
                              {"index", 0}};
    if (&part == &parts.back()) candidate["finishReason"] = "STOP";
    bodies.push_back({{"candidates", json::array(1, candidate)},
                      {"usageMetadata",
                       {{"promptTokenCount", input_token_count},
                        {"candidatesTokenCount", output_token_count},
                        {"totalTokenCount", input_token_count + output_token_count}}},
                      {"modelVersion", classification.operation}});
  }
  return bodies;
}

json::object MakeGeminiEmbedding(const json::value& call) {
  const std::vector<float> vector =
      ComputeEmbedding(ExtractText(GetValueAt(call, "content.parts")),
                       GetIntegerAt(call, "outputDimensionality", 3072, 1, 3072));
  return {{"values", json::array(vector.begin(), vector.end())}};
}

std::string_view GetGoogleStatusName(int status) {
  switch (status) {
    case 401:
      return "UNAUTHENTICATED";
    case 403:
      return "PERMISSION_DENIED";
    case 404:
      return "NOT_FOUND";
    case 409:
      return "ABORTED";
    case 429:
      return "RESOURCE_EXHAUSTED";
    case 503:
      return "UNAVAILABLE";
    case 504:
      return "DEADLINE_EXCEEDED";
    default:
      return status >= 500 ? "INTERNAL" : "INVALID_ARGUMENT";
  }
}

json::object MakeGoogleErrorDetail(const std::string& type, const char* name,
                                   const json::value& value) {
  return {{"@type", "type.googleapis.com/google.rpc." + type}, {name, value}};
}

/// The Gemini API, and the same models on Vertex AI.
class Gemini : public ModelDialect {
 public:
  using ModelDialect::ModelDialect;

  std::optional<Classification> ClassifyRequest(const Request& request) const override {
    const std::string_view action = GetCustomMethod(request.path);
    if (!IsOneOf(action, {"generateContent", "streamGenerateContent", "countTokens", "embedContent",
                          "batchEmbedContents"})) {
      return std::nullopt;
    }
    const std::string_view last = GetLastSegment(request.path);
    Classification classification =
        ClassifyInference(request, "gemini", EscapeInvalidUtf8(last.substr(0, last.rfind(':'))));
    classification.is_streamed =
        action == "streamGenerateContent" && request.GetQueryValue("alt") == "sse";
    classification.has_dialect_wait_hint = true;
    return classification;
  }

  BackendResult ExecuteRequest(const Request& request, const Classification& classification,
                               bool /*commit*/) override {
    const std::string_view action = GetCustomMethod(request.path);
    const json::value& body = request.GetDocument();
    if (action == "countTokens")
      return MakeFieldResult("totalTokens", EstimateTokenCount(request.body));
    if (action == "embedContent") return MakeFieldResult("embedding", MakeGeminiEmbedding(body));
    if (action == "batchEmbedContents") return EmbedBatch(request);

    const bool is_chunked = action == "streamGenerateContent";
    const json::array bodies =
        MakeGeminiChunks(request, classification,
                         GenerateCompletion(ParseGeminiRequest(body), context()), is_chunked);
    if (!classification.is_streamed)
      return {.response = MakeJsonResponse(200, is_chunked ? bodies : bodies[0])};
    Response response = MakeSseResponse();
    for (const json::value& chunk : bodies)
      response.sse_events.push_back(FormatSseEvent("", chunk));
    response.finish_event_index = response.sse_events.size() - 1;
    return {.response = std::move(response)};
  }

  ErrorResponse BuildErrorResponse(const Request& /*request*/,
                                   const ErrorSpec& error_spec) const override {
    int status = GetErrorStatus(error_spec);
    std::string message(DescribeError(error_spec).message);
    json::array details;
    if (error_spec.kind == ErrorKind::kCredential && error_spec.status == 0) {
      status = 400;
      message = "API key not valid. Please pass a valid API key.";
      details.push_back(MakeGoogleErrorDetail("ErrorInfo", "reason", "API_KEY_INVALID"));
    } else if (status == 429) {
      const std::string period = error_spec.kind == ErrorKind::kQuota ? "Day" : "Minute";
      const json::object quota = {
          {"quotaId", "GenerateRequestsPer" + period + "PerProjectPerModel"}};
      details.push_back(MakeGoogleErrorDetail("QuotaFailure", "violations", json::array(1, quota)));
    }
    ErrorResponse error_response;
    if (const auto wait =
            error_spec.dialect_wait_hint ? error_spec.dialect_wait_hint : error_spec.retry_after) {
      const auto seconds = std::chrono::ceil<std::chrono::seconds>(*wait);
      const std::string delay = std::format("{}s", seconds.count());
      message += " Please retry in " + delay + ".";
      details.push_back(MakeGoogleErrorDetail("RetryInfo", "retryDelay", json::string(delay)));
      if (error_spec.dialect_wait_hint)
        error_response = {.retry_after = seconds, .retry_after_text = "retryDelay: " + delay};
    }
    const json::object error = {{"code", status},
                                {"message", message},
                                {"status", GetGoogleStatusName(status)},
                                {"details", details}};
    error_response.response = MakeJsonResponse(status, json::object{{"error", error}});
    return error_response;
  }

  /// Gemini writes a mid-stream error as bare JSON, without SSE framing.
  std::string BuildErrorEvent(const Request& request) const override {
    return BuildErrorResponse(request, {.status = 503}).response.body + "\n";
  }

  /// Google's clients cannot parse an SSE comment.
  std::string BuildHeartbeatEvent() const override { return "\n\n"; }

 private:
  static BackendResult MakeFieldResult(const char* name, const json::value& value) {
    return {.response = MakeJsonResponse(200, json::object{{name, value}})};
  }

  BackendResult EmbedBatch(const Request& request) const {
    constexpr size_t kMaxBatchSize = 250;
    const json::array& calls = GetItemsAt(request.GetDocument(), "requests");
    if (calls.size() > kMaxBatchSize) return RejectRequest(request, 400);
    json::array embeddings;
    for (const json::value& call : calls) embeddings.push_back(MakeGeminiEmbedding(call));
    return MakeFieldResult("embeddings", embeddings);
  }
};

}  // namespace

std::unique_ptr<Dialect> MakeGemini(MockContext& context) {
  return std::make_unique<Gemini>(context);
}

}  // namespace retrial::dialects
