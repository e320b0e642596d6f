#include "calls/heuristics/statement_tokens.h"

#include <re2/re2.h>

#include <optional>

#include "base/text.h"

namespace retrial {
namespace {

constexpr std::string_view kUtf8ByteOrderMark = "\xEF\xBB\xBF";

bool IsWordByte(char byte) {
  const char letter = ToLowerAscii(byte);
  return (letter >= 'a' && letter <= 'z') || (byte >= '0' && byte <= '9') || byte == '_' ||
         byte == '$' || byte == '@' || static_cast<unsigned char>(byte) >= 0x80;
}

/// Removes a match of `pattern` from the start of `text`. `first_bytes` are those it can start
/// with.
bool ConsumeMatch(std::string_view& text, std::string_view first_bytes, const RE2& pattern) {
  re2::StringPiece rest(text.data(), text.size());
  if (!first_bytes.contains(text.front()) || !RE2::Consume(&rest, pattern)) return false;
  text = {rest.data(), rest.size()};
  return true;
}

void ConsumeWord(std::string_view& text, std::string& tokens) {
  for (; !text.empty() && IsWordByte(text.front()); text.remove_prefix(1)) {
    const char byte = text.front();
    const bool is_ascii = static_cast<unsigned char>(byte) < 0x80;
    tokens += is_ascii && byte != '$' && byte != '@' ? ToLowerAscii(byte) : '_';
  }
}

/// Returns `nullopt` if a quote is not terminated and `requires_closing_quotes`.
std::optional<std::string> TokenizeWithQuotes(std::string_view text, const RE2& quoted,
                                              bool requires_closing_quotes) {
  // `--(` and `-->` are Cypher's edges, and `#>` is a PostgreSQL operator.
  static const RE2 kComment(
      R"((?s)/\*.*?(?:\*/|$)|(?://|#[ \t\rA-Za-z#]|--[^(>\n])[^\n]*|--\n|#\n)", RE2::Latin1);
  std::string tokens;
  while (!text.empty()) {
    const char byte = text.front();
    if (static_cast<unsigned char>(byte) <= ' ') {
      text.remove_prefix(1);
      continue;
    }
    if (ConsumeMatch(text, "/#-", kComment)) continue;
    if (ConsumeMatch(text, "'\"`$<", quoted)) {
      tokens += '_';
    } else if (IsWordByte(byte)) {
      ConsumeWord(text, tokens);
    } else if (byte == '\'' || byte == '"' || byte == '`') {
      return requires_closing_quotes ? std::nullopt : std::optional(tokens);
    } else {
      tokens += byte;
      text.remove_prefix(1);
    }
    tokens += ' ';
  }
  return tokens;
}

}  // namespace

std::string TokenizeStatement(std::string_view text) {
  static const std::string kOtherQuotes =
      R"(|`[^`]*`|\$(?:[A-Za-z_]\w*)?\$.*?(?:\$(?:[A-Za-z_]\w*)?\$|$)|<[A-Za-z]+:[^\s<>]*>)";
  static const RE2 kStandardQuotes(R"((?s)'[^']*'|"[^"]*")" + kOtherQuotes, RE2::Latin1);
  static const RE2 kBackslashQuotes(R"((?s)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")" + kOtherQuotes,
                                    RE2::Latin1);
  if (text.starts_with(kUtf8ByteOrderMark)) text.remove_prefix(kUtf8ByteOrderMark.size());
  // A backslash escapes a quote in MySQL and Cypher, but not in standard SQL.
  if (auto tokens = TokenizeWithQuotes(text, kBackslashQuotes, true)) return *std::move(tokens);
  return TokenizeWithQuotes(text, kStandardQuotes, false).value_or("");
}

}  // namespace retrial
