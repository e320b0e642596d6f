#include "cli/usage.h"

#include "base/text.h"

namespace retrial {
namespace {

OptionUsage GetOptionUsage(const CLI::Option& option) {
  OptionUsage usage = {.description = option.get_description(),
                       .is_required = option.get_required(),
                       .is_repeatable = option.get_expected_max() > 1};
  for (const std::string& name : option.get_snames()) usage.flags.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) usage.flags.push_back("--" + name);
  if (option.get_expected_min() == 0) return usage;
  usage.value = option.get_type_name();
  // CLI11 exposes a set of choices only as text: `TEXT:{auto,real}`.
  if (const size_t brace_index = usage.value.find('{'); brace_index != std::string::npos) {
    const std::string list =
        usage.value.substr(brace_index + 1, usage.value.find('}') - brace_index - 1);
    for (const std::string_view choice : Split(list, ',')) usage.choices.emplace_back(choice);
    usage.value = Join(usage.choices, "|");
  }
  return usage;
}

}  // namespace

CommandUsage GetCommandUsage(const CLI::App& app) {
  CommandUsage usage = {app.get_name(), app.get_description(), app.get_footer()};
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_group().empty()) continue;
    OptionUsage& option_usage = usage.options.emplace_back(GetOptionUsage(*option));
    if (option->get_positional() && option->get_name() == "command") {
      usage.runs_agent = true;
      option_usage.value = "-- COMMAND";
    }
  }
  const auto is_visible = [](const CLI::App* command) { return !command->get_group().empty(); };
  for (const CLI::App* command : app.get_subcommands(is_visible)) {
    usage.commands.push_back(GetCommandUsage(*command));
  }
  return usage;
}

std::string FormatSynopsis(const CommandUsage& command) {
  std::string text = "[OPTIONS]";
  for (const OptionUsage& option : command.options) {
    if (!option.flags.empty()) continue;
    const std::string value = option.value + (option.is_repeatable ? "..." : "");
    text += option.is_required ? " " + value : " [" + value + "]";
  }
  return text;
}

}  // namespace retrial
