#pragma once

#include <string>
#include <string_view>

namespace retrial {

/// The output of `retrial list`: the checks with their default levels, the built-in policies and
/// the built-in scenarios.
std::string FormatCheckList();

/// The output of `retrial explain`. Throws a ConfigError if no check has the id `check`.
std::string FormatCheckExplanation(std::string_view check);

}  // namespace retrial
