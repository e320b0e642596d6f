#include "base/text.h"
#include "mock/dialects/llm/model.h"
#include "mock/dialects/registry.h"

namespace retrial::dialects {
namespace {

CompletionRequest ParseOllamaRequest(const json::value& body) {
  CompletionRequest completion_request;
  Conversation& conversation = completion_request.conversation;
  conversation.AddPrompt(GetStringAt(body, "prompt"));
  std::string last_tool_name;
  for (const json::value& message : GetItemsAt(body, "messages")) {
    const std::string_view role = GetStringAt(message, "role");
    if (role == "tool") {
      conversation.AddResult(last_tool_name, GetValueAt(message, "content"));
    } else if (role == "assistant") {
      conversation.AddAssistantText(ExtractText(GetValueAt(message, "content")));
    } else {
      conversation.AddPrompt(ExtractText(GetValueAt(message, "content")));
    }
    for (const json::value& call : GetItemsAt(message, "tool_calls")) {
      last_tool_name = GetStringAt(call, "function.name");
      conversation.AddCall(
          {.name = last_tool_name, .arguments = GetValueAt(call, "function.arguments")});
    }
  }
  for (const json::value& tool : GetItemsAt(body, "tools")) {
    completion_request.tools.push_back({std::string(GetStringAt(tool, "function.name")),
                                        &GetValueAt(tool, "function.parameters")});
  }
  completion_request.is_json_requested = GetValueAt(body, "format") == "json";
  if (GetValueAt(body, "format").is_object())
    completion_request.output_schema = &GetValueAt(body, "format");
  return completion_request;
}

/// Ollama's native API. It streams newline-delimited JSON unless `stream` is false.
class Ollama : public ModelDialect {
 public:
  using ModelDialect::ModelDialect;

  std::optional<Classification> ClassifyRequest(const Request& request) const override {
    if (!IsOneOf(request.path, {"/api/chat", "/api/generate", "/api/embed"}) ||
        !request.HasField("model")) {
      return std::nullopt;
    }
    Classification classification = ClassifyInference(
        request, "ollama", std::string(GetStringAt(request.GetCompactDocument(), "model")));
    classification.is_streamed =
        request.path != "/api/embed" && GetValueAt(request.GetCompactDocument(), "stream") != false;
    classification.has_quota = false;
    // An application may have its own `/api/chat`, which may store the conversation.
    classification.kind_source =
        GetKindSource(request.GetHeader("user-agent").starts_with("ollama"));
    return classification;
  }

  BackendResult ExecuteRequest(const Request& request, const Classification& classification,
                               bool /*commit*/) override {
    if (request.path == "/api/embed") return {.response = MakeEmbeddings(request, classification)};
    const Completion completion =
        GenerateCompletion(ParseOllamaRequest(request.GetDocument()), context());
    const auto serialize_chunk = [&](const std::string& text, bool is_done) {
      json::object message = {{"role", "assistant"}, {"content", text}};
      if (is_done && completion.call) {
        const json::object function = {{"name", completion.call->name},
                                       {"arguments", completion.call->arguments}};
        message["tool_calls"] = json::array(1, json::object{{"function", function}});
      }
      json::object body = {{"model", classification.operation},
                           {"created_at", "2025-01-01T00:00:00Z"},
                           {"done", is_done}};
      if (request.path == "/api/chat") {
        body["message"] = message;
      } else {
        body["response"] = text;
      }
      if (is_done) body["done_reason"] = "stop";
      return SerializeJson(body);
    };
    if (!classification.is_streamed)
      return {.response = MakeRawJsonResponse(200, serialize_chunk(completion.text, true))};
    Response response{.headers = {{"Content-Type", "application/x-ndjson"}}};
    response.sse_events.push_back(serialize_chunk("", false) + '\n');
    for (const std::string& chunk : SplitIntoChunks(completion.text))
      response.sse_events.push_back(serialize_chunk(chunk, false) + '\n');
    response.finish_event_index = response.sse_events.size();
    response.sse_events.push_back(serialize_chunk("", true) + '\n');
    return {.response = response};
  }

  ErrorResponse BuildErrorResponse(const Request& /*request*/,
                                   const ErrorSpec& error_spec) const override {
    return {.response =
                MakeJsonResponse(GetErrorStatus(error_spec),
                                 json::object{{"error", DescribeError(error_spec).message}})};
  }

  std::string BuildErrorEvent(const Request& request) const override {
    return BuildErrorResponse(request, {.status = 500}).response.body + '\n';
  }
  std::string BuildHeartbeatEvent() const override { return " "; }

 private:
  static Response MakeEmbeddings(const Request& request, const Classification& classification) {
    constexpr int64_t kDimensions = 768;
    const json::value& input = GetValueAt(request.GetDocument(), "input");
    json::array vectors;
    for (const json::value& text : input.is_array() ? input.get_array() : json::array(1, input)) {
      const std::vector<float> vector = ComputeEmbedding(FormatJsonAsText(text), kDimensions);
      vectors.push_back(json::array(vector.begin(), vector.end()));
    }
    return MakeJsonResponse(200, {{"model", classification.operation}, {"embeddings", vectors}});
  }
};

}  // namespace

std::unique_ptr<Dialect> MakeOllama(MockContext& context) {
  return std::make_unique<Ollama>(context);
}

}  // namespace retrial::dialects
