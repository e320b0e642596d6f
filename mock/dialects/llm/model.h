#pragma once

#include "mock/dialects/dialect.h"

namespace retrial::dialects {

struct ToolCall {
  std::string id;
  std::string name;
  json::value arguments;
  bool has_result = false;
  bool has_failed = false;
};

/// A provider-neutral conversation history.
struct Conversation {
  struct Turn {
    std::string text;
    std::optional<ToolCall> call;
  };
  std::string prompts;          ///< All system and user text, concatenated.
  std::vector<Turn> turns;      ///< The assistant's turns.
  size_t task_start_index = 0;  ///< The first turn of the task that the latest prompt started.

  void AddPrompt(std::string_view text);
  void AddAssistantText(std::string text);
  void AddCall(ToolCall call);
  /// Attaches `result` to the earliest call that matches `id_or_name` and has no result yet.
  void AddResult(std::string_view id_or_name, const json::value& result,
                 bool is_marked_failed = false);
};

struct Tool {
  std::string name;
  const json::value* schema;
};

struct CompletionRequest {
  Conversation conversation;
  std::vector<Tool> tools;
  /// Tools that the provider defines, such as Anthropic's `bash`. Only a script calls them.
  std::vector<std::string> schemaless_tool_names;
  std::string forced_tool;
  const json::value* output_schema = nullptr;
  bool is_json_requested = false;
};

/// Either text or a tool call. The dialect assigns the call's id.
using Completion = Conversation::Turn;

/// The mock model. It calls each tool once, one per turn, and then returns text. After a tool
/// fails, it returns a failure message, after one retry if `model_repeats_tools` is set. It is
/// stateless: equal requests get equal completions.
Completion GenerateCompletion(const CompletionRequest& completion_request,
                              const MockContext& context);

/// Returns the text of `content`: a string, a content part, or an array of parts.
std::string ExtractText(const json::value& content);

/// Splits `text` into about six chunks at UTF-8 character boundaries, for streaming.
std::vector<std::string> SplitIntoChunks(std::string_view text);
/// An approximation, for `usage` fields.
int64_t EstimateTokenCount(std::string_view text);
/// A unit vector that depends only on the text.
std::vector<float> ComputeEmbedding(std::string_view text, int64_t dimensions);

/// Base class for LLM providers.
class ModelDialect : public Dialect {
 public:
  using Dialect::Dialect;

 protected:
  static Classification ClassifyInference(const Request& request, std::string_view dialect,
                                          std::string model);

  /// As with a real model, a rerun gets new ids. An idempotency key derived from a tool call id is
  /// therefore not mistaken for a stable key.
  int64_t AllocateResponseNumber(bool commit) {
    return commit ? ++response_count_ : response_count_ + 1;
  }

 private:
  int64_t response_count_ = 0;
};

}  // namespace retrial::dialects
