#include "reports/formats/escaping.h"

#include <algorithm>
#include <boost/nowide/utf/utf.hpp>
#include <format>

#include "base/text.h"

namespace retrial {
namespace {

using Utf8 = boost::nowide::utf::utf_traits<char>;

bool NeedsEscaping(uint32_t code_point) {
  const bool is_control = code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0);
  const bool is_separator_or_bidi = (code_point >= 0x2028 && code_point <= 0x202e) ||
                                    (code_point >= 0x2066 && code_point <= 0x2069);
  return is_control || is_separator_or_bidi || code_point == 0xfffe || code_point == 0xffff;
}

}  // namespace

std::string EscapeControlCharacters(std::string_view text) {
  const std::string valid = EscapeInvalidUtf8(text);
  std::string escaped;
  for (auto next = valid.begin(); next != valid.end();) {
    const auto start = next;
    const uint32_t code_point = Utf8::decode_valid(next);
    if (!NeedsEscaping(code_point)) {
      escaped.append(start, next);
    } else if (code_point == '\n') {
      escaped += "\\n";
    } else {
      escaped += code_point < 0x80 ? std::format("\\x{:02x}", code_point)
                                   : std::format("\\u{:04x}", code_point);
    }
  }
  return escaped;
}

std::string EscapeForCiLog(std::string_view text) {
  // GitHub and Azure interpret `##[` and `##vso[` anywhere in a line, and GitHub `::` after any
  // kind of leading space.
  std::string escaped =
      ReplaceAll(ReplaceAll(EscapeControlCharacters(text), "##[", "##\\["), "##vso[", "##vso\\[");
  const auto first = std::ranges::find_if(escaped, [](char c) { return c > ' ' && c < 0x7f; });
  if (std::string_view(first, escaped.end()).starts_with("::")) escaped.insert(first, '\\');
  return escaped;
}

std::string FormatPrintableCommand(std::span<const std::string> argv) {
  std::vector<std::string> quoted;
  for (const std::string& argument : argv) {
    if (EscapeControlCharacters(argument) == argument) {
      quoted.push_back(FormatShellCommand({&argument, 1}));
    } else {
      const std::string escaped = ReplaceAll(ReplaceAll(argument, "\\", "\\\\"), "'", "\\'");
      quoted.push_back("$'" + EscapeControlCharacters(escaped) + "'");
    }
  }
  return Join(quoted, " ");
}

size_t GetDisplayWidth(std::string_view text) { return std::ranges::count_if(text, Utf8::is_lead); }

}  // namespace retrial
