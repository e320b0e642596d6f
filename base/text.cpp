#include "base/text.h"

#include <algorithm>
#include <boost/nowide/utf/utf.hpp>
#include <cstring>
#include <format>
#include <numeric>
#include <ranges>

namespace retrial {
namespace {

char ToUpperAscii(char character) {
  return character >= 'a' && character <= 'z' ? static_cast<char>(character - 'a' + 'A')
                                              : character;
}

size_t ComputeEditDistance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t substitution_cost =
          diagonal + (ToLowerAscii(letter) == ToLowerAscii(to[i - 1]) ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({substitution_cost, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

void ToLowerInPlace(std::string& text) {
  using ByteVector8 = unsigned char __attribute__((vector_size(8)));
  if (text.size() < sizeof(ByteVector8)) {
    for (char& letter : text) letter = ToLowerAscii(letter);
    return;
  }
  for (size_t start = 0; start < text.size(); start += sizeof(ByteVector8)) {
    char* const block = &text[std::min(start, text.size() - sizeof(ByteVector8))];
    ByteVector8 letters;
    std::memcpy(&letters, block, sizeof letters);
    letters |= (letters - 'A' < 26) & ' ';
    std::memcpy(block, &letters, sizeof letters);
  }
}

std::string ToLower(std::string_view text) {
  std::string lower(text);
  ToLowerInPlace(lower);
  return lower;
}

std::string ToUpper(std::string_view text) {
  std::string upper(text);
  std::ranges::transform(upper, upper.begin(), ToUpperAscii);
  return upper;
}

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kWhitespace = " \t\r\n";
  const size_t first = text.find_first_not_of(kWhitespace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kWhitespace) - first + 1);
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const size_t end = std::min(text.find(separator), text.size());
    if (end > 0) pieces.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

std::string Join(std::span<const std::string> pieces, std::string_view separator) {
  return pieces | std::views::join_with(separator) | std::ranges::to<std::string>();
}

std::string ReplaceAll(std::string text, std::string_view from, std::string_view to) {
  size_t offset = text.find(from);
  if (from.empty() || offset == std::string::npos) return text;
  std::string result;
  size_t copied_size = 0;
  for (; offset != std::string::npos; offset = text.find(from, copied_size)) {
    result.append(text, copied_size, offset - copied_size).append(to);
    copied_size = offset + from.size();
  }
  result.append(text, copied_size);
  return result;
}

bool ContainsAny(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return text.contains(part); });
}

bool IsAscii(std::string_view bytes) {
  unsigned char combined_bits = 0;
  for (const char byte : bytes) combined_bits |= byte;
  return combined_bits < 0x80;
}

std::string EscapeInvalidUtf8(std::string_view bytes) {
  namespace utf = boost::nowide::utf;
  if (IsAscii(bytes)) return std::string(bytes);
  std::string text;
  text.reserve(bytes.size());
  for (const char* next = bytes.begin(); next != bytes.end();) {
    const char* start = next;
    const utf::code_point decoded = utf::utf_traits<char>::decode(next, bytes.end());
    if (decoded == utf::illegal || decoded == utf::incomplete) {
      text += std::format("\\x{:02x}", static_cast<unsigned char>(*start));
      next = start + 1;
    } else {
      text.append(start, next);
    }
  }
  return text;
}

std::string TruncateUtf8(std::string_view text, size_t max_bytes) {
  if (text.size() <= max_bytes) return std::string(text);
  while (max_bytes > 0 && boost::nowide::utf::utf_traits<char>::is_trail(text[max_bytes]))
    --max_bytes;
  return std::string(text.substr(0, max_bytes)) + "…";
}

bool MatchesGlob(std::string_view glob, std::string_view text, char separator) {
  const size_t prefix_size = FindAnyOf<'*', '?'>(glob);
  if (prefix_size == std::string_view::npos) return glob == text;
  if (!text.starts_with(glob.substr(0, prefix_size))) return false;
  if (glob.substr(prefix_size) == "**") return true;
  // is_reachable[n]: glob[0, offset) matches the first n bytes of `text`. It never backtracks.
  std::vector<char> is_reachable(text.size() + 1);
  is_reachable[prefix_size] = 1;
  for (size_t offset = prefix_size; offset < glob.size(); ++offset) {
    if (glob[offset] == '*') {
      const bool matches_separator = offset > 0 && glob[offset - 1] == '*';
      for (size_t n = 1; n <= text.size(); ++n) {
        if (is_reachable[n - 1] != 0 && (matches_separator || text[n - 1] != separator)) {
          is_reachable[n] = 1;
        }
      }
      continue;
    }
    for (size_t n = text.size(); n > 0; --n) {
      const bool matches = glob[offset] == '?' || glob[offset] == text[n - 1];
      is_reachable[n] = matches ? is_reachable[n - 1] : '\0';
    }
    is_reachable[0] = 0;
  }
  return is_reachable.back() != 0;
}

std::string EncodeHex(std::span<const unsigned char> bytes) {
  std::string hex;
  for (const unsigned char byte : bytes) hex += std::format("{:02x}", byte);
  return hex;
}

std::string FormatCount(size_t count, std::string_view noun) {
  return std::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string FormatShellCommand(std::span<const std::string> arguments) {
  constexpr std::string_view kUnquotedCharacters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
  std::vector<std::string> quoted;
  for (const std::string& argument : arguments) {
    const bool is_plain =
        !argument.empty() && argument.find_first_not_of(kUnquotedCharacters) == std::string::npos;
    quoted.push_back(is_plain ? argument : "'" + ReplaceAll(argument, "'", R"('\'')") + "'");
  }
  return Join(quoted, " ");
}

std::string FormatChoiceList(std::span<const std::string_view> choices) {
  return "expected one of: " + Join(std::vector<std::string>(choices.begin(), choices.end()), ", ");
}

std::string FormatSpellingHint(std::string_view input, std::span<const std::string_view> choices) {
  constexpr size_t kMaxComparedSize = 200;
  const auto distance = [&](std::string_view choice) {
    return ComputeEditDistance(input.substr(0, kMaxComparedSize), choice);
  };
  const auto nearest = std::ranges::min_element(choices, {}, distance);
  if (nearest != choices.end() && distance(*nearest) <= std::max<size_t>(2, input.size() / 4)) {
    return std::format("did you mean '{}'?", *nearest);
  }
  return FormatChoiceList(choices);
}

}  // namespace retrial
