#include <format>

#include "base/text.h"
#include "mock/dialects/llm/model.h"
#include "mock/dialects/registry.h"

namespace retrial::dialects {
namespace {

Conversation ParseAnthropicConversation(const json::value& body) {
  Conversation conversation;
  conversation.AddPrompt(ExtractText(GetValueAt(body, "system")));
  for (const json::value& message : GetItemsAt(body, "messages")) {
    const std::string text = ExtractText(GetValueAt(message, "content"));
    if (GetValueAt(message, "role") == "assistant") {
      conversation.AddAssistantText(text);
    } else {
      conversation.AddPrompt(text);
    }
    for (const json::value& block : GetItemsAt(message, "content")) {
      if (GetValueAt(block, "type") == "tool_use") {
        conversation.AddCall({std::string(GetStringAt(block, "id")),
                              std::string(GetStringAt(block, "name")), GetValueAt(block, "input")});
      } else if (GetValueAt(block, "type") == "tool_result") {
        conversation.AddResult(GetStringAt(block, "tool_use_id"), GetValueAt(block, "content"),
                               IsTrueAt(block, "is_error"));
      }
    }
  }
  return conversation;
}

CompletionRequest ParseAnthropicRequest(const json::value& body) {
  CompletionRequest completion_request{.conversation = ParseAnthropicConversation(body)};
  completion_request.output_schema = FindField(body, "output_config.format.schema");
  if (completion_request.output_schema == nullptr) {
    completion_request.output_schema = FindField(body, "output_format.schema");
  }
  if (GetValueAt(body, "tool_choice.type") == "none") return completion_request;
  completion_request.forced_tool = GetStringAt(body, "tool_choice.name");
  for (const json::value& tool : GetItemsAt(body, "tools")) {
    const json::value* schema = FindField(tool, "input_schema");
    if (schema != nullptr)
      completion_request.tools.push_back({std::string(GetStringAt(tool, "name")), schema});
    if (schema == nullptr)
      completion_request.schemaless_tool_names.emplace_back(GetStringAt(tool, "name"));
  }
  return completion_request;
}

Response MakeMessageStream(const json::object& message) {
  Response response = MakeSseResponse();
  const auto add_event = [&](const char* event, json::object data) {
    data["type"] = event;
    response.sse_events.push_back(FormatSseEvent(event, data));
  };
  json::object initial_state = message;
  initial_state["content"] = json::array();
  initial_state["stop_reason"] = nullptr;
  add_event("message_start", {{"message", initial_state}});

  json::object block = message.at("content").at(0).as_object();
  const bool is_call = block.contains("input");
  const std::string content_text =
      is_call ? SerializeJson(std::exchange(block["input"], json::object()))
              : FormatJsonAsText(std::exchange(block["text"], ""));
  add_event("content_block_start", {{"index", 0}, {"content_block", block}});
  for (const std::string& chunk : SplitIntoChunks(content_text)) {
    const json::object delta = {{"type", is_call ? "input_json_delta" : "text_delta"},
                                {is_call ? "partial_json" : "text", chunk}};
    add_event("content_block_delta", {{"index", 0}, {"delta", delta}});
  }
  add_event("content_block_stop", {{"index", 0}});
  response.finish_event_index = response.sse_events.size();
  add_event("message_delta",
            {{"delta", {{"stop_reason", message.at("stop_reason")}, {"stop_sequence", nullptr}}},
             {"usage", message.at("usage")}});
  add_event("message_stop", {});
  return response;
}

std::string_view GetAnthropicErrorType(int status) {
  switch (status) {
    case 401:
      return "authentication_error";
    case 402:
      return "billing_error";
    case 403:
      return "permission_error";
    case 404:
      return "not_found_error";
    case 413:
      return "request_too_large";
    case 429:
      return "rate_limit_error";
    case 504:
      return "timeout_error";
    case 529:
      return "overloaded_error";
    default:
      return status >= 500 ? "api_error" : "invalid_request_error";
  }
}

class Anthropic : public ModelDialect {
 public:
  using ModelDialect::ModelDialect;

  std::optional<Classification> ClassifyRequest(const Request& request) const override {
    const bool has_version_header = !request.GetHeader("anthropic-version").empty();
    // Some clients assume that ANTHROPIC_BASE_URL ends in /v1, and omit that prefix.
    if (!has_version_header && !request.path.contains("/v1/m")) return std::nullopt;
    if (IsSafeMethod(request)) {
      if (!has_version_header || !request.path.contains("/models")) return std::nullopt;
      return Classification{.dialect_name = "anthropic"};
    }
    if (!request.path.ends_with("/messages") && !IsTokenCountRequest(request)) return std::nullopt;
    if (!has_version_header && (!request.HasField("model") || !request.HasField("messages"))) {
      return std::nullopt;
    }
    return ClassifyInference(request, "anthropic",
                             std::string(GetStringAt(request.GetCompactDocument(), "model")));
  }

  BackendResult ExecuteRequest(const Request& request, const Classification& classification,
                               bool commit) override {
    if (IsSafeMethod(request)) return {.response = MakeJsonResponse(200, DescribeModels(request))};
    const int64_t input_token_count = EstimateTokenCount(request.body);
    if (IsTokenCountRequest(request)) {
      return {.response = MakeJsonResponse(200, json::object{{"input_tokens", input_token_count}})};
    }
    const Completion completion =
        GenerateCompletion(ParseAnthropicRequest(request.GetDocument()), context());
    const int64_t number = AllocateResponseNumber(commit);
    json::object block = {{"type", "text"}, {"text", completion.text}};
    if (completion.call) {
      block = {{"type", "tool_use"},
               {"id", std::format("toolu_{:06}", number)},
               {"name", completion.call->name},
               {"input", completion.call->arguments}};
    }
    const json::object message = {{"id", std::format("msg_{:06}", number)},
                                  {"type", "message"},
                                  {"role", "assistant"},
                                  {"model", classification.operation},
                                  {"content", json::array(1, block)},
                                  {"stop_reason", completion.call ? "tool_use" : "end_turn"},
                                  {"stop_sequence", nullptr},
                                  {"usage",
                                   {{"input_tokens", input_token_count},
                                    {"output_tokens", EstimateTokenCount(SerializeJson(block))}}}};
    return {.response = classification.is_streamed ? MakeMessageStream(message)
                                                   : MakeJsonResponse(200, message)};
  }

  ErrorResponse BuildErrorResponse(const Request& /*request*/,
                                   const ErrorSpec& error_spec) const override {
    const int status = GetErrorStatus(error_spec);
    const std::string_view details =
        error_spec.kind == ErrorKind::kQuota
            ? R"(,"details":{"error_code":"enforced_spend_limit_reached"})"
            : "";
    return {
        .response = MakeRawJsonResponse(
            status, Concat(R"({"type":"error","error":{"type":")", GetAnthropicErrorType(status),
                           R"(","message":")", DescribeError(error_spec).message, "\"", details,
                           R"(},"request_id":"req_retrial"})"))};
  }

  std::string BuildErrorEvent(const Request& request) const override {
    return "event: error\ndata: " + BuildErrorResponse(request, {.status = 529}).response.body +
           "\n\n";
  }

  std::string BuildHeartbeatEvent() const override {
    return FormatSseEvent("ping", json::object{{"type", "ping"}});
  }

 private:
  static bool IsTokenCountRequest(const Request& request) {
    return request.path.ends_with("/messages/count_tokens");
  }

  static json::object DescribeModels(const Request& request) {
    const std::string_view last = GetLastSegment(request.path);
    const std::string id = last == "models" ? "claude-sonnet-4-5" : EscapeInvalidUtf8(last);
    json::object model = {{"type", "model"},
                          {"id", id},
                          {"display_name", id},
                          {"created_at", "2025-01-01T00:00:00Z"}};
    if (last != "models") return model;
    return {
        {"data", json::array(1, model)}, {"has_more", false}, {"first_id", id}, {"last_id", id}};
  }
};

}  // namespace

std::unique_ptr<Dialect> MakeAnthropic(MockContext& context) {
  return std::make_unique<Anthropic>(context);
}

}  // namespace retrial::dialects
