#pragma once

// The command line's definitions as plain data, for the man page and completion scripts.

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

namespace retrial {

struct OptionUsage {
  std::vector<std::string> flags;  ///< `-v`, `--verbose`; none for a positional argument.
  std::string value;               ///< `DIR`, `auto|real`; empty if it takes none.
  std::vector<std::string> choices;
  std::string description;
  bool is_required = false;
  bool is_repeatable = false;
};

struct CommandUsage {
  std::string name;
  std::string description;
  std::string footer;
  std::vector<OptionUsage> options;
  bool runs_agent = false;  ///< It takes a command after `--`.
  std::vector<CommandUsage> commands;
};

/// Omits the options and subcommands that --help hides.
CommandUsage GetCommandUsage(const CLI::App& app);

/// Returns the synopsis after the command's name, such as `[OPTIONS] DIR...`.
std::string FormatSynopsis(const CommandUsage& command);

}  // namespace retrial
