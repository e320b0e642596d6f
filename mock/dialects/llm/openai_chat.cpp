#include <format>

#include "mock/dialects/llm/openai.h"
#include "mock/dialects/registry.h"

namespace retrial::dialects {
namespace {

Conversation ParseChatConversation(const json::value& body) {
  Conversation conversation;
  conversation.AddPrompt(ExtractText(GetValueAt(body, "prompt")));
  for (const json::value& message : GetItemsAt(body, "messages")) {
    const std::string_view role = GetStringAt(message, "role");
    const json::value& content = GetValueAt(message, "content");
    if (role == "tool") {
      conversation.AddResult(GetStringAt(message, "tool_call_id"), content);
    } else if (role == "assistant") {
      conversation.AddAssistantText(ExtractText(content));
    } else {
      conversation.AddPrompt(ExtractText(content));
    }
    for (const json::value& call : GetItemsAt(message, "tool_calls")) {
      conversation.AddCall({std::string(GetStringAt(call, "id")),
                            std::string(GetStringAt(call, "function.name")),
                            ParseJsonOrNull(GetStringAt(call, "function.arguments"))});
    }
  }
  return conversation;
}

/// Renders one completion as a JSON response or as an SSE stream.
class ChatResponseBuilder {
 public:
  ChatResponseBuilder(const Request& request, Completion completion, json::object common_fields)
      : completion_(std::move(completion)),
        common_fields_(std::move(common_fields)),
        is_chat_(request.HasField("messages")),
        content_text_(completion_.call ? SerializeJson(completion_.call->arguments)
                                       : completion_.text),
        prompt_token_count_(EstimateTokenCount(request.body)) {}

  Response BuildJsonResponse(int64_t choice_count) const {
    json::object message = {
        {"role", "assistant"}, {"content", content_text_}, {"refusal", nullptr}};
    if (completion_.call) {
      message["content"] = nullptr;
      message["tool_calls"] = json::array(1, MakeToolCall(content_text_));
    }
    json::array choices;
    while (std::ssize(choices) < choice_count) {
      choices.push_back(MakeChoice("message", message, GetFinishReason(), choices.size()));
    }
    json::object body = MakeBody("chat.completion", choices);
    body["usage"] = MakeUsage();
    return MakeJsonResponse(200, body);
  }

  Response BuildStreamResponse(bool includes_usage) const {
    Response response = MakeSseResponse();
    const auto add_event = [&](const json::object& delta, const json::value& finish_reason) {
      const json::array choices(1, MakeChoice("delta", delta, finish_reason, 0));
      response.sse_events.push_back(FormatSseEvent("", MakeBody("chat.completion.chunk", choices)));
    };
    json::object first_delta =
        completion_.call ? MakeToolCallDelta(MakeToolCall("")) : json::object{{"content", ""}};
    first_delta["role"] = "assistant";
    add_event(first_delta, nullptr);
    for (const std::string& chunk : SplitIntoChunks(content_text_)) {
      const json::object arguments_delta = {{"function", json::object{{"arguments", chunk}}}};
      add_event(
          completion_.call ? MakeToolCallDelta(arguments_delta) : json::object{{"content", chunk}},
          nullptr);
    }
    response.finish_event_index = response.sse_events.size();
    add_event({}, GetFinishReason());
    if (includes_usage) {
      json::object last = MakeBody("chat.completion.chunk", {});
      last["usage"] = MakeUsage();
      response.sse_events.push_back(FormatSseEvent("", last));
    }
    response.sse_events.emplace_back("data: [DONE]\n\n");
    return response;
  }

 private:
  const char* GetFinishReason() const { return completion_.call ? "tool_calls" : "stop"; }

  json::object MakeToolCall(const std::string& arguments) const {
    return {{"id", completion_.call->id},
            {"type", "function"},
            {"function", {{"name", completion_.call->name}, {"arguments", arguments}}}};
  }

  static json::object MakeToolCallDelta(json::object call) {
    call["index"] = 0;
    return {{"tool_calls", json::array(1, call)}};
  }

  json::object MakeChoice(const char* field_name, const json::object& message,
                          const json::value& finish_reason, size_t index) const {
    json::object choice = {
        {"index", index}, {"logprobs", nullptr}, {"finish_reason", finish_reason}};
    if (is_chat_) {
      choice[field_name] = message;
    } else {
      choice["text"] = ExtractText(GetValueAt(message, "content"));
    }
    return choice;
  }

  json::object MakeBody(const char* object, const json::array& choices) const {
    json::object body = common_fields_;
    body["object"] = is_chat_ ? object : "text_completion";
    body["choices"] = choices;
    return body;
  }

  json::object MakeUsage() const {
    return {{"prompt_tokens", prompt_token_count_},
            {"completion_tokens", EstimateTokenCount(content_text_)},
            {"total_tokens", prompt_token_count_ + EstimateTokenCount(content_text_)}};
  }

  Completion completion_;
  json::object common_fields_;
  bool is_chat_;
  std::string content_text_;
  int64_t prompt_token_count_;
};

/// Chat Completions, and the older Completions.
class OpenAiChat : public OpenAiDialect {
 public:
  using OpenAiDialect::OpenAiDialect;

  std::optional<Classification> ClassifyRequest(const Request& request) const override {
    if (GetLastSegment(request.path) != "completions" || IsSafeMethod(request)) return std::nullopt;
    if (!request.path.ends_with("/chat/completions") && !request.HasField("messages") &&
        !request.HasField("prompt")) {
      return std::nullopt;
    }
    return ClassifyInference(request);
  }

  BackendResult ExecuteRequest(const Request& request, const Classification& classification,
                               bool commit) override {
    const json::value& body = request.GetDocument();
    CompletionRequest completion_request{.conversation = ParseChatConversation(body)};
    ParseToolsAndFormat(body, GetValueAt(body, "response_format"), completion_request);
    Completion completion = GenerateCompletion(completion_request, context());
    const int64_t number = AllocateResponseNumber(commit);
    if (completion.call) completion.call->id = std::format("call_{:06}", number);
    const ChatResponseBuilder builder(request, std::move(completion),
                                      {{"id", std::format("chatcmpl-{:06}", number)},
                                       {"created", context().GetUnixSeconds()},
                                       {"model", classification.operation}});
    return {.response =
                classification.is_streamed
                    ? builder.BuildStreamResponse(IsTrueAt(body, "stream_options.include_usage"))
                    : builder.BuildJsonResponse(GetIntegerAt(body, "n", 1, 1, 128))};
  }
};

}  // namespace

std::unique_ptr<Dialect> MakeOpenAiChat(MockContext& context) {
  return std::make_unique<OpenAiChat>(context);
}

}  // namespace retrial::dialects
