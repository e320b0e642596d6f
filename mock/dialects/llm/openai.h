#pragma once

#include "mock/dialects/llm/model.h"

namespace retrial::dialects {

/// Base class for OpenAI's endpoints. They are recognised by path and body, not by host, so Azure
/// OpenAI and compatible services match too.
class OpenAiDialect : public ModelDialect {
 public:
  using ModelDialect::ModelDialect;
  ErrorResponse BuildErrorResponse(const Request& request,
                                   const ErrorSpec& error_spec) const override;

 protected:
  /// Azure names a deployment in the path instead of a model in the body.
  static std::string GetModelName(const Request& request);
  static Classification ClassifyInference(const Request& request);
  /// Parses `format`, `tools` and `tool_choice`, flat as in Responses or nested as in Chat
  /// Completions.
  static void ParseToolsAndFormat(const json::value& body, const json::value& format,
                                  CompletionRequest& completion_request);
};

}  // namespace retrial::dialects
