#pragma once

#include <algorithm>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace retrial {

// These functions convert and compare ASCII letters only, as HTTP does.
std::string ToLower(std::string_view text);
std::string ToUpper(std::string_view text);
void ToLowerInPlace(std::string& text);
inline char ToLowerAscii(char character) {
  return static_cast<char>(character |
                           (static_cast<unsigned char>(character - 'A') < 26 ? ' ' : 0));
}
inline bool EqualsIgnoringCase(std::string_view left, std::string_view right) {
  const auto are_equal = [](char left_byte, char right_byte) {
    return ToLowerAscii(left_byte) == ToLowerAscii(right_byte);
  };
  return left.size() == right.size() &&
         std::equal(left.begin(), left.end(), right.begin(), are_equal);
}

/// Copies `text` to `output`, and returns the end of the copy.
[[gnu::always_inline]] inline char* CopyBytes(char* output, std::string_view text) {
  std::char_traits<char>::copy(output, text.data(), text.size());
  return output + text.size();
}

/// Appends all `pieces` with a single resize. No piece may be a view of `output`.
template <typename... Pieces>
[[gnu::always_inline]] inline void Append(std::string& output, const Pieces&... pieces) {
  const size_t size = output.size();
  output.resize((size + ... + std::string_view(pieces).size()));
  char* next = output.data() + size;
  ((next = CopyBytes(next, pieces)), ...);
}

template <typename... Pieces>
[[gnu::always_inline]] inline std::string Concat(const Pieces&... pieces) {
  std::string text;
  Append(text, pieces...);
  return text;
}

/// Equivalent to `text.find_first_of(Set)`, without its function call per byte.
template <char... Set>
size_t FindAnyOf(std::string_view text) {
  for (size_t offset = 0; offset < text.size(); ++offset) {
    if (((text[offset] == Set) || ...)) return offset;
  }
  return std::string_view::npos;
}

std::string_view Trim(std::string_view text);

/// Returns the non-empty pieces of `text` as views into it.
std::vector<std::string_view> Split(std::string_view text, char separator);
std::string Join(std::span<const std::string> pieces, std::string_view separator);
std::string ReplaceAll(std::string text, std::string_view from, std::string_view to);

bool ContainsAny(std::string_view text, std::initializer_list<std::string_view> parts);

/// Always inlined, so that each comparison is with a compile-time constant.
[[gnu::always_inline]] inline bool IsOneOf(std::string_view text,
                                           std::initializer_list<std::string_view> choices) {
#pragma GCC unroll 16
  for (const std::string_view choice : choices) {
    if (text == choice) return true;
  }
  return false;
}

bool IsAscii(std::string_view bytes);
/// Returns valid UTF-8, with each invalid byte replaced by the text `\xNN`.
std::string EscapeInvalidUtf8(std::string_view bytes);

/// Returns at most `max_bytes` of `text`, cut at a character boundary, plus `…` if truncated.
std::string TruncateUtf8(std::string_view text, size_t max_bytes);

/// In `glob`, `*` matches any bytes except `separator`, `**` any bytes, and `?` any single byte.
bool MatchesGlob(std::string_view glob, std::string_view text, char separator = '\0');

/// Uses lower-case digits.
std::string EncodeHex(std::span<const unsigned char> bytes);

/// `1 call`, `2 calls`.
std::string FormatCount(size_t count, std::string_view noun);

/// Joins `arguments` for a POSIX shell, quoting only where needed.
std::string FormatShellCommand(std::span<const std::string> arguments);

/// Returns "expected one of: a, b".
std::string FormatChoiceList(std::span<const std::string_view> choices);

/// Returns "did you mean 'x'?" if a choice is similar to `input`, or else lists the `choices`.
std::string FormatSpellingHint(std::string_view input, std::span<const std::string_view> choices);

}  // namespace retrial
