// Generates shell completion scripts from the parser's definitions.

#include <format>
#include <print>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/usage.h"

namespace retrial {
namespace {

/// The completions for an option's value, inferred from the value's name in --help.
enum class CompletionKind { kNone, kChoices, kDirectories, kFiles };

CompletionKind GetCompletionKind(const OptionUsage& option) {
  if (!option.choices.empty()) return CompletionKind::kChoices;
  if (option.value == "DIR") return CompletionKind::kDirectories;
  const bool is_file = ContainsAny(option.value, {"FILE", "PLAN", "SCENARIO"});
  return is_file ? CompletionKind::kFiles : CompletionKind::kNone;
}

std::string QuoteShellWord(const std::string& text) { return FormatShellCommand({&text, 1}); }

std::string FormatCompgenOptions(const OptionUsage& option) {
  const CompletionKind kind = GetCompletionKind(option);
  if (kind == CompletionKind::kChoices) return "-W " + QuoteShellWord(Join(option.choices, " "));
  if (kind == CompletionKind::kNone) return "";
  return kind == CompletionKind::kDirectories ? "-d" : "-f";
}

/// Returns the branches of a `case` on `COMMAND PREVIOUS_WORD CURRENT_WORD`.
std::string FormatBashBranches(const CommandUsage& command, const std::string& name) {
  std::string branches;
  std::vector<std::string> flags;
  std::vector<std::string> commands;
  commands.reserve(command.commands.size());
  for (const CommandUsage& subcommand : command.commands) commands.push_back(subcommand.name);
  std::string positional_options =
      commands.empty() ? "" : "-W " + QuoteShellWord(Join(commands, " "));
  for (const OptionUsage& option : command.options) {
    if (option.flags.empty()) positional_options = FormatCompgenOptions(option);
    for (const std::string& flag : option.flags) {
      flags.push_back(flag);
      if (option.value.empty()) continue;
      branches +=
          std::format("    '{} {} '*) options=({}) ;;\n", name, flag, FormatCompgenOptions(option));
    }
  }
  return branches +
         std::format("    '{0} '*' -'*) options=(-W '{1}') ;;\n    '{0} '*) options=({2}) ;;\n",
                     name, Join(flags, " "), positional_options);
}

std::string GenerateBashCompletion(const CommandUsage& program) {
  std::string branches = FormatBashBranches(program, "");
  for (const CommandUsage& command : program.commands)
    branches += FormatBashBranches(command, command.name);
  return std::format(R"(# shellcheck shell=bash
_retrial() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}}
  local word command='' options=()
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    [[ $word != -- ]] || command=--
    [[ -n $command || $word == -* ]] || command=$word
  done
  case "$command $previous $current" in
    '-- -- '*) options=(-c) ;;
    '-- '*) options=(-f) ;;
{}  esac
  COMPREPLY=()
  ((${{#options[@]}} == 0)) || mapfile -t COMPREPLY < <(compgen "${{options[@]}}" -- "$current")
}}
complete -o filenames -F _retrial retrial
)",
                     branches);
}

std::string EscapeZshText(std::string text) {
  for (const std::string_view special : {"\\", "[", "]", ":"}) {
    text = ReplaceAll(std::move(text), special, std::format("\\{}", special));
  }
  return text;
}

std::string FormatZshValue(const OptionUsage& option) {
  if (option.value.empty()) return "";
  const CompletionKind kind = GetCompletionKind(option);
  std::string action = " ";
  if (kind == CompletionKind::kChoices) action = "(" + Join(option.choices, " ") + ")";
  if (kind == CompletionKind::kDirectories) action = "_files -/";
  if (kind == CompletionKind::kFiles) action = "_files";
  return ":" + EscapeZshText(option.value) + ":" + action;
}

/// Returns the arguments of `_arguments`, each on a continuation line.
std::string FormatZshSpecs(const CommandUsage& command) {
  std::string specs;
  const auto add_spec = [&](const std::string& spec) {
    specs += " \\\n      " + QuoteShellWord(spec);
  };
  for (const OptionUsage& option : command.options) {
    const std::string repeat_prefix = option.is_repeatable ? "*" : "";
    if (option.flags.empty() && !command.runs_agent)
      add_spec(repeat_prefix + FormatZshValue(option));
    for (const std::string& flag : option.flags) {
      add_spec(std::format("{}{}[{}]{}", repeat_prefix, flag, EscapeZshText(option.description),
                           FormatZshValue(option)));
    }
  }
  return specs;
}

std::string GenerateZshCompletion(const CommandUsage& program) {
  std::vector<std::string> commands;
  std::string branches;
  for (const CommandUsage& command : program.commands) {
    commands.push_back(command.name + ":" + command.description);
    branches += std::format("    {}) _arguments{} ;;\n", command.name, FormatZshSpecs(command));
  }
  return std::format(R"(#compdef retrial
local context state state_descr line separator=${{words[(i)--]}}
local -A opt_args
local -a commands=({})
if ((separator < CURRENT)); then
  shift $separator words
  ((CURRENT -= separator))
  _normal
  return
fi
_arguments{} \
      ':command:->command' '*::argument:->argument' && return
case $state in
  command) _describe command commands ;;
  argument) case $words[1] in
{}  esac ;;
esac
)",
                     FormatShellCommand(commands), FormatZshSpecs(program), branches);
}

std::string QuoteFishWord(std::string text) {
  return "'" + ReplaceAll(ReplaceAll(std::move(text), "\\", "\\\\"), "'", "\\'") + "'";
}

std::string FormatFishCommands(const CommandUsage& command, const std::string& condition) {
  std::string lines;
  for (const OptionUsage& option : command.options) {
    lines += "complete -c retrial -n " +
             QuoteFishWord(condition + "; and not __fish_retrial_has_separator");
    for (const std::string& flag : option.flags) {
      lines += flag.starts_with("--") ? " -l " + flag.substr(2) : " -s " + flag.substr(1);
    }
    const CompletionKind kind = GetCompletionKind(option);
    if (!option.flags.empty() && !option.value.empty()) lines += " -r";
    lines += kind == CompletionKind::kFiles ? " -F" : " -f";
    if (kind == CompletionKind::kChoices)
      lines += " -a " + QuoteFishWord(Join(option.choices, " "));
    if (kind == CompletionKind::kDirectories) lines += " -a '(__fish_complete_directories)'";
    lines += " -d " + QuoteFishWord(option.description) + "\n";
  }
  return lines;
}

std::string GenerateFishCompletion(const CommandUsage& program) {
  std::string script =
      "function __fish_retrial_has_separator\n  contains -- -- (commandline -opc)\nend\n" +
      FormatFishCommands(program, "__fish_use_subcommand");
  for (const CommandUsage& command : program.commands) {
    script += std::format("complete -c retrial -n __fish_use_subcommand -f -a {} -d {}\n",
                          command.name, QuoteFishWord(command.description));
    script += FormatFishCommands(command, "__fish_seen_subcommand_from " + command.name);
  }
  return script;
}

}  // namespace

Subcommand AddCompletionCommand(CLI::App& app) {
  using Generator = std::string (*)(const CommandUsage&);
  const std::vector<std::pair<std::string, Generator>> generators = {
      {"bash", GenerateBashCompletion},
      {"zsh", GenerateZshCompletion},
      {"fish", GenerateFishCompletion}};
  const auto shell = std::make_shared<std::string>();
  CLI::App* parser = app.add_subcommand("completion", "Print a shell's completion script");
  parser->footer("Example: source <(retrial completion bash)");
  parser->add_option("shell", *shell, "The shell to generate the script for")
      ->required()
      ->check(CLI::IsMember(generators));
  return {parser, [shell, generators, &app] {
            for (const auto& [name, generate_script] : generators) {
              if (name == *shell) std::print("{}", generate_script(GetCommandUsage(app)));
            }
            return 0;
          }};
}

}  // namespace retrial
