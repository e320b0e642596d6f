#pragma once

#include <CLI/CLI.hpp>
#include <initializer_list>
#include <string>
#include <vector>

namespace retrial {

/// Adds an option that may be given several times, with one value each time.
CLI::Option* AddRepeatableOption(CLI::App& parser, const std::string& name,
                                 std::vector<std::string>& values, const std::string& value_name,
                                 const std::string& description);

/// Rebuilds the command line that the subcommand `parser` has parsed, without `excluded_options`.
std::vector<std::string> BuildInvocation(
    const CLI::App& parser, std::initializer_list<std::string_view> excluded_options = {});

}  // namespace retrial
