#include "cli/stale_pass.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/text.h"
#include "reports/evidence/layout.h"
#include "reports/evidence/output_directory.h"

namespace retrial {
namespace {

struct CommandPaths {
  std::vector<Path> outputs;  ///< The value of each `--out`.
  std::vector<Path> inputs;   ///< Every other argument, or its part after `--name=`.
};

CommandPaths ScanCommandPaths(std::span<const std::string_view> arguments) {
  CommandPaths paths;
  std::string_view previous;
  for (const std::string_view argument : arguments) {
    const std::string_view value =
        argument.starts_with("--") ? argument.substr(argument.find('=') + 1) : argument;
    const bool is_output = previous == "--out" || argument.starts_with("--out=");
    (is_output ? paths.outputs : paths.inputs).emplace_back(value);
    previous = argument;
  }
  return paths;
}

}  // namespace

void ArchiveStalePassOfCommand(std::span<const std::string_view> arguments) {
  const auto end = std::ranges::find(arguments, "--");
  const auto subcommand = std::find_if(
      arguments.begin(), end, [](std::string_view argument) { return !argument.starts_with('-'); });
  if (subcommand == end || !IsOneOf(*subcommand, {"audit", "serve", "gameday", "report"})) return;
  if (std::find(subcommand, end, "--dry-run") != end && *subcommand == "gameday") return;

  const bool is_report = *subcommand == "report";
  const bool is_partial = std::any_of(
      subcommand, end, [](std::string_view argument) { return argument.starts_with("--trial"); });
  CommandPaths paths = ScanCommandPaths({subcommand + 1, end});
  if (paths.outputs.empty()) {
    paths.outputs.emplace_back(is_report ? kDefaultReportDirectory : kDefaultOutputDirectory);
  }
  for (const Path& output : paths.outputs) {
    const auto is_output = [&](const Path& input) {
      std::error_code ignored;
      return std::filesystem::equivalent(input, output, ignored);
    };
    // `retrial report` never changes its inputs.
    if (is_report && std::ranges::any_of(paths.inputs, is_output)) continue;
    try {
      ArchiveStalePass(output);
      if (is_partial) ArchiveStalePass(output / kReplayDirectory);
    } catch (const std::exception& error) {
      spdlog::warn("warning: cannot move the earlier pass out of {}: {}", output.string(),
                   error.what());
    }
  }
}

}  // namespace retrial
