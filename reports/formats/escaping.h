#pragma once

#include <span>
#include <string>
#include <string_view>

namespace retrial {

/// Returns one line of valid UTF-8. Control characters, bidirectional controls and the code points
/// that XML forbids are escaped, as in `\x1b` or `\u202e`.
std::string EscapeControlCharacters(std::string_view text);

/// EscapeControlCharacters(), and also escapes the log commands of GitHub Actions and Azure.
std::string EscapeForCiLog(std::string_view text);

/// One line without control characters, which bash parses back to `argv`.
std::string FormatPrintableCommand(std::span<const std::string> argv);

/// The number of code points, as an approximation of terminal columns.
size_t GetDisplayWidth(std::string_view text);

}  // namespace retrial
