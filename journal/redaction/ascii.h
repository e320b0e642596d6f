#pragma once

#include <string_view>

/// Locale-independent character classes and bounds-checked scanning.
namespace retrial::ascii {

constexpr bool IsDigit(char byte) { return byte >= '0' && byte <= '9'; }
constexpr bool IsLower(char byte) { return byte >= 'a' && byte <= 'z'; }
constexpr bool IsUpper(char byte) { return byte >= 'A' && byte <= 'Z'; }
constexpr bool IsLetter(char byte) { return IsLower(byte) || IsUpper(byte); }
constexpr bool IsAlphanumeric(char byte) { return IsLetter(byte) || IsDigit(byte); }
constexpr bool IsBlank(char byte) { return byte == ' ' || byte == '\t'; }
constexpr bool IsSpace(char byte) { return IsBlank(byte) || byte == '\r' || byte == '\n'; }
constexpr bool IsQuote(char byte) { return byte == '"' || byte == '\''; }
constexpr bool IsNameCharacter(char byte) {
  return IsAlphanumeric(byte) || byte == '_' || byte == '-' || byte == '.';
}

/// Returns NUL if `offset` is out of range, which includes an offset that wrapped below zero.
constexpr char GetByte(std::string_view text, size_t offset) {
  return offset < text.size() ? text[offset] : '\0';
}

/// Returns the end of the run of bytes that starts at `offset` and satisfies `predicate`.
constexpr size_t SkipForward(std::string_view text, size_t offset, auto predicate) {
  while (offset < text.size() && predicate(text[offset])) ++offset;
  return offset;
}

/// Returns the start of the run of bytes that ends at `offset` and satisfies `predicate`.
constexpr size_t SkipBackward(std::string_view text, size_t offset, auto predicate) {
  while (offset > 0 && predicate(text[offset - 1])) --offset;
  return offset;
}

}  // namespace retrial::ascii
