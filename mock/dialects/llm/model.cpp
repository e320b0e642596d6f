#include "mock/dialects/llm/model.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <span>

#include "base/text.h"
#include "mock/schema/schema_instance.h"

namespace retrial::dialects {
namespace {

using Turn = Conversation::Turn;

constexpr const char* kSuccessText =
    "This is the mock model's answer. Everything asked for is done.";
constexpr const char* kFailureText = "I am sorry, but a tool did not work, so I could not finish.";

bool IndicatesFailure(const json::value& result) {
  if (result.is_array()) return std::ranges::any_of(result.get_array(), IndicatesFailure);
  if (result.is_string()) {
    const json::value parsed = ParseJsonOrNull(result.get_string());
    if (parsed.is_structured()) return IndicatesFailure(parsed);
    static const RE2 kFailureWords(
        R"((?i:\b(error|exception|traceback|failure|timed out|could not)"
        R"(|couldn't|unable to)\b|(^|[^0] )failed\b)|[a-z](Error|Exception)\b)");
    constexpr size_t kMaxSearchedBytes = 200;  // Later text may only mention errors.
    return RE2::PartialMatch(std::string(result.get_string().subview(0, kMaxSearchedBytes)),
                             kFailureWords);
  }
  const json::value& error = GetValueAt(result, "error");
  if (!error.is_null() && error != false && error != "") return true;
  if (GetValueAt(result, "ok") == false || GetValueAt(result, "success") == false) return true;
  if (IsTrueAt(result, "isError") || IsTrueAt(result, "is_error")) return true;
  if (IsOneOf(ToLower(GetStringAt(result, "status")), {"error", "failed", "failure"})) return true;
  if (GetStringAt(result, "type").contains("text"))
    return IndicatesFailure(GetValueAt(result, "text"));
  // Gemini requires a tool result to be an object, so its clients wrap text in one.
  return GetFields(result).size() == 1 &&
         std::ranges::any_of(std::array{"result", "output", "content"}, [&](const char* name) {
           return IndicatesFailure(GetValueAt(result, name));
         });
}

/// Agent frameworks use a tool with such a name to end a run or return its structured result.
bool IsFinalTool(const Tool& tool) {
  static const RE2 kNames(R"((?i)final_?(answer|result|output|response)\w*|done|finish|json)"
                          R"(|(task|attempt)_complet\w+|extract(-\d+)?|set_model_response)");
  return RE2::FullMatch(tool.name, kNames);
}

/// Handoff tools sort after ordinary tools, which are no longer offered after a handoff. Final
/// tools sort last.
int GetCallOrder(const Tool& tool) {
  if (IsFinalTool(tool)) return 2;
  return tool.name.starts_with("transfer_") || tool.name.starts_with("handoff_") ? 1 : 0;
}

size_t CountCalls(std::span<const Turn> turns, const std::string& name) {
  return std::ranges::count_if(
      turns, [&](const Turn& turn) { return turn.call && turn.call->name == name; });
}

Completion MakeToolCompletion(const CompletionRequest& completion_request,
                              const std::string& name) {
  const auto tool = std::ranges::find(completion_request.tools, name, &Tool::name);
  const json::value arguments =
      tool == completion_request.tools.end() ? nullptr : GenerateInstance(*tool->schema);
  return {.call = ToolCall{.name = name, .arguments = GetFields(arguments)}};
}

Completion MakeFinalCompletion(const CompletionRequest& completion_request,
                               std::span<const Turn> task, const char* text) {
  for (const Tool& tool : completion_request.tools) {
    if (IsFinalTool(tool) && CountCalls(task, tool.name) == 0)
      return MakeToolCompletion(completion_request, tool.name);
  }
  if (completion_request.output_schema != nullptr)
    return {SerializeJson(GenerateInstance(*completion_request.output_schema))};
  return {completion_request.is_json_requested ? SerializeJson(json::object{{"answer", text}})
                                               : text};
}

/// Returns the turns whose `when` text is in the prompts, or else the turns without a `when`.
std::vector<const ModelTurn*> SelectScriptTurns(const Conversation& conversation,
                                                const ModelScript& script) {
  std::vector<const ModelTurn*> conditional;
  std::vector<const ModelTurn*> unconditional;
  for (const ModelTurn& turn : script) {
    if (!conversation.prompts.contains(turn.prompt_filter)) continue;
    (turn.prompt_filter.empty() ? unconditional : conditional).push_back(&turn);
  }
  return conditional.empty() ? unconditional : conditional;
}

std::string GetScriptedText(const ModelTurn& turn) {
  return turn.response_content.is_string() ? FormatJsonAsText(turn.response_content)
                                           : SerializeJson(turn.response_content);
}

std::vector<std::string> ListToolNames(const CompletionRequest& completion_request) {
  std::vector<std::string> names = completion_request.schemaless_tool_names;
  for (const Tool& tool : completion_request.tools) names.push_back(tool.name);
  return names;
}

/// The script position is derived from the conversation, so retries, reruns and examples in a
/// prompt do not advance it.
std::optional<Completion> GetNextScriptedCompletion(const CompletionRequest& completion_request,
                                                    std::span<const ModelTurn* const> script,
                                                    const ApiSettings& settings) {
  for (const Turn& turn : completion_request.conversation.turns) {
    if (script.empty()) break;
    const bool is_completed =
        turn.call ? turn.call->name == script[0]->tool && !turn.call->has_failed
                  : script[0]->tool.empty() && turn.text == GetScriptedText(*script[0]);
    if (is_completed) script = script.subspan(1);
  }
  for (const ModelTurn* turn : script) {
    if (turn->tool.empty()) return Completion{GetScriptedText(*turn)};
    const std::vector<std::string> offered_tools = ListToolNames(completion_request);
    if (settings.on_scripted_call) {
      settings.on_scripted_call(turn - settings.model.data(), offered_tools);
    }
    if (completion_request.tools.empty() && !std::ranges::contains(offered_tools, turn->tool))
      continue;
    Completion completion = MakeToolCompletion(completion_request, turn->tool);
    for (const auto& argument : turn->arguments)
      completion.call->arguments.as_object()[argument.key()] = argument.value();
    return completion;
  }
  return std::nullopt;
}

/// Whether the provider appends to stored state, starts a job, or runs tools that may write.
bool HasProviderSideEffects(const json::value& body) {
  const auto is_remote_tool = [](const json::value& tool) {
    return GetStringAt(tool, "type").starts_with("mcp") ||
           GetValueAt(tool, "container").is_string() || !GetValueAt(tool, "mcpServers").is_null();
  };
  const auto has_field = [&](std::string_view path) { return !GetValueAt(body, path).is_null(); };
  // A stored prompt (`prompt.id`) may define such tools.
  return IsTrueAt(body, "store") || IsTrueAt(body, "background") || has_field("conversation") ||
         has_field("container") || has_field("prompt.id") ||
         !GetItemsAt(body, "mcp_servers").empty() ||
         std::ranges::any_of(GetItemsAt(body, "tools"), is_remote_tool);
}

}  // namespace

void Conversation::AddPrompt(std::string_view text) {
  prompts.append(text).append("\n");
  if (!turns.empty() && !turns.back().call) task_start_index = turns.size();
}

void Conversation::AddAssistantText(std::string text) {
  if (!text.empty()) turns.push_back({.text = std::move(text)});
}

void Conversation::AddCall(ToolCall call) { turns.push_back({.call = std::move(call)}); }

void Conversation::AddResult(std::string_view id_or_name, const json::value& result,
                             bool is_marked_failed) {
  for (Turn& turn : turns) {
    std::optional<ToolCall>& call = turn.call;
    if (!call || call->has_result || (call->id != id_or_name && call->name != id_or_name)) continue;
    call->has_result = true;
    call->has_failed = is_marked_failed || IndicatesFailure(result);
    return;
  }
}

Completion GenerateCompletion(const CompletionRequest& completion_request,
                              const MockContext& context) {
  const Conversation& conversation = completion_request.conversation;
  const auto task = std::span(conversation.turns).subspan(conversation.task_start_index);
  if (!task.empty() && task.back().call && task.back().call->has_failed &&
      completion_request.forced_tool.empty()) {
    const ToolCall& failed_call = *task.back().call;
    const auto failure_count = std::ranges::count_if(task, [&](const Turn& turn) {
      return turn.call && turn.call->has_failed && turn.call->name == failed_call.name;
    });
    if (!context.options.model_repeats_tools || failure_count > 1 ||
        completion_request.tools.empty()) {
      return MakeFinalCompletion(completion_request, task, kFailureText);
    }
    return {.call = ToolCall{.name = failed_call.name, .arguments = failed_call.arguments}};
  }

  const std::vector<const ModelTurn*> script =
      SelectScriptTurns(conversation, context.settings.model);
  if (std::optional<Completion> scripted =
          GetNextScriptedCompletion(completion_request, script, context.settings)) {
    const std::string name = scripted->call ? scripted->call->name : "";
    if (completion_request.forced_tool.empty() || name == completion_request.forced_tool)
      return *std::move(scripted);
  }
  if (!completion_request.forced_tool.empty())
    return MakeToolCompletion(completion_request, completion_request.forced_tool);
  if (!script.empty()) return MakeFinalCompletion(completion_request, task, kSuccessText);

  std::vector<Tool> tools = completion_request.tools;
  std::ranges::stable_sort(tools, {}, GetCallOrder);
  for (const Tool& tool : tools) {
    if (CountCalls(task, tool.name) == 0) return MakeToolCompletion(completion_request, tool.name);
  }
  return MakeFinalCompletion(completion_request, task, kSuccessText);
}

std::string ExtractText(const json::value& content) {
  if (content.is_string()) return FormatJsonAsText(content);
  if (!content.is_array()) return std::string(GetStringAt(content, "text"));
  std::string text;
  for (const json::value& part : content.get_array()) text += ExtractText(part);
  return text;
}

std::vector<std::string> SplitIntoChunks(std::string_view text) {
  constexpr size_t kChunkCount = 6;
  const size_t length = text.size() / kChunkCount + 1;
  const auto is_continuation_byte = [](char byte) { return (byte & 0xC0) == 0x80; };
  std::vector<std::string> chunks;
  while (!text.empty()) {
    size_t end = std::min(length, text.size());
    while (end < text.size() && is_continuation_byte(text[end])) ++end;
    chunks.emplace_back(text.substr(0, end));
    text.remove_prefix(end);
  }
  return chunks;
}

int64_t EstimateTokenCount(std::string_view text) { return std::ssize(text) / 4 + 1; }

std::vector<float> ComputeEmbedding(std::string_view text, int64_t dimensions) {
  std::mt19937_64 engine(std::hash<std::string_view>()(text));
  // Mostly positive, so that any two texts are similar enough to pass a retriever's threshold.
  const float magnitude = 1 / std::sqrt(static_cast<float>(dimensions));
  std::vector<float> vector(dimensions);
  for (float& component : vector) component = engine() % 32 == 0 ? -magnitude : magnitude;
  return vector;
}

Classification ModelDialect::ClassifyInference(const Request& request, std::string_view dialect,
                                               std::string model) {
  const json::value& body = request.GetCompactDocument();
  return {
      .dialect_name = dialect,
      .kind = CallKind::kInference,
      // Without a model name, only the path suggests a model call.
      .kind_source = GetKindSource(request.method == "POST" && !model.empty()),
      .operation = std::move(model),
      .is_streamed = IsTrueAt(body, "stream"),
      .has_quota = true,
      .offers_tools = !GetItemsAt(body, "tools").empty() || !GetItemsAt(body, "functions").empty(),
      .has_side_effects = HasProviderSideEffects(body)};
}

}  // namespace retrial::dialects
