#include <format>

#include "mock/dialects/llm/openai.h"
#include "mock/dialects/registry.h"
#include "mock/store/fifo_cache.h"

namespace retrial::dialects {
namespace {

json::object MakeOutputText(const std::string& text) {
  return {{"type", "output_text"},
          {"text", text},
          {"annotations", json::array()},
          {"logprobs", json::array()}};
}

json::object MakeOutputItem(const Completion& completion, int64_t number) {
  if (!completion.call) {
    return {{"id", std::format("msg_{:06}", number)},
            {"type", "message"},
            {"status", "completed"},
            {"role", "assistant"},
            {"content", json::array(1, MakeOutputText(completion.text))}};
  }
  return {{"id", std::format("fc_{:06}", number)},
          {"type", "function_call"},
          {"status", "completed"},
          {"call_id", std::format("call_{:06}", number)},
          {"name", completion.call->name},
          {"arguments", SerializeJson(completion.call->arguments)}};
}

Response MakeResponseStream(const json::object& response_object) {
  Response response = MakeSseResponse();
  const auto add_event = [&](const std::string& event, json::object data) {
    data["type"] = "response." + event;
    data["sequence_number"] = response.sse_events.size();
    response.sse_events.push_back(FormatSseEvent("response." + event, data));
  };
  const json::value& item = response_object.at("output").at(0);
  const bool is_call = GetValueAt(item, "type") == "function_call";
  const auto add_item_event = [&](const std::string& event, json::object data) {
    data["item_id"] = GetValueAt(item, "id");
    data["output_index"] = 0;
    if (!is_call) data["content_index"] = 0;
    add_event(event, std::move(data));
  };

  json::object initial_state = response_object;
  initial_state["status"] = "in_progress";
  initial_state["output"] = json::array();
  initial_state["usage"] = nullptr;
  add_event("created", {{"response", initial_state}});
  add_event("in_progress", {{"response", initial_state}});
  json::object empty_item = item.as_object();
  empty_item["status"] = "in_progress";
  empty_item[is_call ? "arguments" : "content"] = is_call ? json::value("") : json::array();
  add_event("output_item.added", {{"output_index", 0}, {"item", empty_item}});

  if (is_call) {
    const std::string_view arguments = GetStringAt(item, "arguments");
    for (const std::string& chunk : SplitIntoChunks(arguments)) {
      add_item_event("function_call_arguments.delta", {{"delta", chunk}});
    }
    add_item_event("function_call_arguments.done",
                   {{"name", GetValueAt(item, "name")}, {"arguments", arguments}});
  } else {
    const std::string text = ExtractText(GetValueAt(item, "content"));
    add_item_event("content_part.added", {{"part", MakeOutputText("")}});
    for (const std::string& chunk : SplitIntoChunks(text)) {
      add_item_event("output_text.delta", {{"delta", chunk}, {"logprobs", json::array()}});
    }
    add_item_event("output_text.done", {{"text", text}, {"logprobs", json::array()}});
    add_item_event("content_part.done", {{"part", MakeOutputText(text)}});
  }
  add_event("output_item.done", {{"output_index", 0}, {"item", item}});
  response.finish_event_index = response.sse_events.size();
  add_event("completed", {{"response", response_object}});
  return response;
}

/// The Responses API, in which the server can store the conversation.
class OpenAiResponses : public OpenAiDialect {
 public:
  explicit OpenAiResponses(MockContext& context)
      : OpenAiDialect(context),
        conversations_(context.options.is_bounded),
        items_(context.options.is_bounded) {}

  std::optional<Classification> ClassifyRequest(const Request& request) const override {
    if (GetLastSegment(request.path) != "responses" || IsSafeMethod(request)) return std::nullopt;
    // Other APIs, such as surveys, also have `/responses`.
    const bool has_model = request.HasField("model") && request.HasField("input");
    if (!has_model && !request.HasField("prompt.id")) return std::nullopt;
    return ClassifyInference(request);
  }

  BackendResult ExecuteRequest(const Request& request, const Classification& classification,
                               bool commit) override {
    const json::value& body = request.GetDocument();
    CompletionRequest completion_request{.conversation = LoadConversation(body)};
    ParseToolsAndFormat(body, GetValueAt(body, "text.format"), completion_request);
    const int64_t number = AllocateResponseNumber(commit);
    const json::value item =
        MakeOutputItem(GenerateCompletion(completion_request, context()), number);
    const std::string id = std::format("resp_{:06}", number);
    if (commit) {
      AddItem(completion_request.conversation, item);
      const size_t byte_count = completion_request.conversation.prompts.size();
      conversations_.Put(id, completion_request.conversation, byte_count);
      if (const std::string name = GetConversationId(body); !name.empty()) {
        conversations_.Put(name, completion_request.conversation, byte_count);
      }
      items_.Put(FormatJsonAsText(GetValueAt(item, "id")), item);
    }
    const json::object response_object = MakeResponseObject(request, id, item);
    return {.response = classification.is_streamed ? MakeResponseStream(response_object)
                                                   : MakeJsonResponse(200, response_object)};
  }

  std::string BuildErrorEvent(const Request& /*request*/) const override {
    // Some clients expect the error at the top level and others under `error`. OpenAI sends both.
    const json::object error = {{"type", "server_error"},
                                {"code", "server_error"},
                                {"message", DescribeError({.status = 500}).message},
                                {"param", nullptr}};
    json::object event = error;
    event["type"] = "error";
    event["sequence_number"] = 99;
    event["error"] = error;
    return FormatSseEvent("error", event);
  }

 private:
  static std::string GetConversationId(const json::value& body) {
    const std::string_view name = GetStringAt(body, "conversation");
    return std::string(name.empty() ? GetStringAt(body, "conversation.id") : name);
  }

  Conversation LoadConversation(const json::value& body) const {
    const std::string previous_id(GetStringAt(body, "previous_response_id"));
    const Conversation* previous =
        conversations_.Find(previous_id.empty() ? GetConversationId(body) : previous_id);
    Conversation conversation = previous == nullptr ? Conversation() : *previous;
    conversation.prompts += GetStringAt(body, "instructions");
    if (GetValueAt(body, "input").is_string()) conversation.AddPrompt(GetStringAt(body, "input"));
    for (const json::value& item : GetItemsAt(body, "input")) {
      const json::value* stored = GetValueAt(item, "type") == "item_reference"
                                      ? items_.Find(std::string(GetStringAt(item, "id")))
                                      : nullptr;
      AddItem(conversation, stored == nullptr ? item : *stored);
    }
    return conversation;
  }

  static void AddItem(Conversation& conversation, const json::value& item) {
    const std::string_view type = GetStringAt(item, "type");
    const std::string_view role = GetStringAt(item, "role");
    if (type == "function_call") {
      conversation.AddCall({std::string(GetStringAt(item, "call_id")),
                            std::string(GetStringAt(item, "name")),
                            ParseJsonOrNull(GetStringAt(item, "arguments"))});
    } else if (type == "function_call_output") {
      conversation.AddResult(GetStringAt(item, "call_id"), GetValueAt(item, "output"));
    } else if (role == "assistant") {
      conversation.AddAssistantText(ExtractText(GetValueAt(item, "content")));
    } else if (!role.empty()) {
      conversation.AddPrompt(ExtractText(GetValueAt(item, "content")));
    }
  }

  json::object MakeResponseObject(const Request& request, const std::string& id,
                                  const json::value& item) const {
    const int64_t input_token_count = EstimateTokenCount(request.body);
    const int64_t output_token_count = EstimateTokenCount(SerializeJson(item));
    return {{"id", id},
            {"object", "response"},
            {"created_at", context().GetUnixSeconds()},
            {"status", "completed"},
            {"error", nullptr},
            {"incomplete_details", nullptr},
            {"model", GetModelName(request)},
            {"output", json::array(1, item)},
            {"parallel_tool_calls", true},
            {"tool_choice", "auto"},
            {"tools", GetItemsAt(request.GetDocument(), "tools")},
            {"metadata", json::object()},
            {"usage",
             {{"input_tokens", input_token_count},
              {"input_tokens_details", json::object{{"cached_tokens", 0}}},
              {"output_tokens", output_token_count},
              {"output_tokens_details", json::object{{"reasoning_tokens", 0}}},
              {"total_tokens", input_token_count + output_token_count}}}};
  }

  FifoCache<Conversation> conversations_;  ///< Keyed by response id or conversation id.
  FifoCache<json::value> items_;
};

}  // namespace

std::unique_ptr<Dialect> MakeOpenAiResponses(MockContext& context) {
  return std::make_unique<OpenAiResponses>(context);
}

}  // namespace retrial::dialects
