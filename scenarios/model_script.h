#pragma once

#include <functional>

#include "scenarios/yaml.h"

namespace retrial {

/// One scripted response of the mock model: a tool call or a text.
struct ModelTurn {
  std::string prompt_filter;  ///< Applies only if the prompts contain this text; empty for always.
  std::string tool;
  boost::json::object arguments;        ///< They override those generated from the tool's schema.
  boost::json::value response_content;  ///< A value other than a string is serialized as JSON.
};

using ModelScript = std::vector<ModelTurn>;

/// Called when the script reaches a `call` turn, with the tools that the request offers.
using ScriptedCallObserver =
    std::function<void(size_t turn_index, const std::vector<std::string>& offered_tools)>;

/// Reads the list under `model`.
ModelScript ReadModelScript(const Yaml& yaml);

}  // namespace retrial
