#pragma once

#include <span>
#include <string_view>

namespace retrial {

/// Archives a passing run in the output directory of a command that is about to exit 2.
/// `arguments` excludes the program name. They are scanned here because CLI11 may have rejected
/// them. A failure is logged as a warning.
void ArchiveStalePassOfCommand(std::span<const std::string_view> arguments);

}  // namespace retrial
