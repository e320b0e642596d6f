#include "journal/redaction/escapes.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "journal/redaction/ascii.h"
#include "journal/simd.h"

namespace retrial {
namespace {

constexpr uint32_t kMaxCodePoint = 0x10FFFF;

/// Parses exactly `digit_count` digits at `offset`.
std::optional<uint32_t> ParseDigits(std::string_view text, size_t offset, size_t digit_count,
                                    int base = 16) {
  if (offset + digit_count > text.size()) return std::nullopt;
  const char* begin = text.data() + offset;
  uint32_t value = 0;
  const auto [end, error] = std::from_chars(begin, begin + digit_count, value, base);
  if (error != std::errc() || end != begin + digit_count) return std::nullopt;
  return value;
}

EscapeSequence ParsePercentEscape(std::string_view text) {
  const auto value = text.starts_with('%') ? ParseDigits(text, 1, 2) : std::nullopt;
  return value ? EscapeSequence{3, *value} : EscapeSequence{};
}

EscapeSequence ParseUtf16Escape(std::string_view text) {
  const auto high = ParseDigits(text, 2, 4);
  if (!high) return {};
  if (*high >> 10 == 0xD800 >> 10 && text.substr(6).starts_with("\\u")) {
    const auto low = ParseDigits(text, 8, 4);
    if (low && *low >> 10 == 0xDC00 >> 10) {
      return {12, 0x10000 + ((*high & 0x3FF) << 10 | (*low & 0x3FF)), true};
    }
  }
  return {6, *high, true};
}

EscapeSequence ParseBackslashEscape(std::string_view text) {
  if (text.size() < 2 || text[0] != '\\') return {};
  switch (text[1]) {
    case 'n':
      return {2, '\n'};
    case 'r':
      return {2, '\r'};
    case 't':
      return {2, '\t'};
    case 'b':
      return {2, '\b'};
    case 'f':
      return {2, '\f'};
    case '"':
    case '\'':
    case '/':
    case '\\':
      return {2, static_cast<uint32_t>(text[1])};
    case 'u':
      return ParseUtf16Escape(text);
    case 'x': {
      const auto value = ParseDigits(text, 2, 2);
      return value ? EscapeSequence{4, *value} : EscapeSequence{};
    }
    default:
      return {};
  }
}

EscapeSequence ParseEntity(std::string_view text) {
  constexpr size_t kMaxEntitySize = 12;
  static constexpr std::pair<std::string_view, uint32_t> kNamedEntities[] = {
      {"amp", '&'}, {"lt", '<'},   {"gt", '>'},     {"quot", '"'}, {"apos", '\''},
      {"sol", '/'}, {"plus", '+'}, {"equals", '='}, {"nbsp", 0xA0}};
  if (!text.starts_with('&')) return {};
  const size_t semicolon = text.substr(0, kMaxEntitySize).find(';');
  if (semicolon == std::string_view::npos) return {};
  const auto size = static_cast<uint32_t>(semicolon + 1);
  const std::string_view name = text.substr(1, semicolon - 1);
  if (name.starts_with('#')) {
    const bool is_hex = name.starts_with("#x") || name.starts_with("#X");
    const size_t offset = is_hex ? 2 : 1;
    const auto value = ParseDigits(name, offset, name.size() - offset, is_hex ? 16 : 10);
    return value && *value <= kMaxCodePoint ? EscapeSequence{size, *value, true} : EscapeSequence{};
  }
  for (const auto& [entity_name, value] : kNamedEntities) {
    if (name == entity_name) return {size, value, true};
  }
  return {};
}

size_t FindEscapeStart(EscapeScheme scheme, std::string_view text, size_t offset) {
  switch (scheme) {
    case EscapeScheme::kPercent:
      return text.find('%', offset);
    case EscapeScheme::kForm:
      return text.find_first_of("%+", offset);
    case EscapeScheme::kBackslash:
      return text.find('\\', offset);
    case EscapeScheme::kEntity:
      return text.find('&', offset);
    case EscapeScheme::kBase64Wrap:
      return text.find_first_of("\r\n", offset);
  }
  return std::string_view::npos;
}

}  // namespace

bool FollowsBase64Line(std::string_view text, size_t offset) {
  constexpr size_t kMinLineSize = 60;
  if (offset < kMinLineSize) return false;
  // Prose fails this test, which needs no loop.
  const ByteVector16 line_end = LoadByteVector(text.substr(offset - sizeof(ByteVector16)));
  if (ToBitMask(line_end == ' ') != 0) return false;
  const auto is_base64 = [](char byte) {
    return ascii::IsAlphanumeric(byte) || byte == '+' || byte == '/';
  };
  const std::string_view line = text.substr(offset - kMinLineSize, kMinLineSize);
  return ascii::SkipBackward(line, line.size(), is_base64) == 0;
}

EscapeSequence ParseEscape(EscapeScheme scheme, std::string_view text, size_t offset) {
  const std::string_view suffix = text.substr(offset);
  switch (scheme) {
    case EscapeScheme::kPercent:
      return ParsePercentEscape(suffix);
    case EscapeScheme::kForm:
      return suffix.starts_with('+') ? EscapeSequence{1, ' '} : ParsePercentEscape(suffix);
    case EscapeScheme::kBackslash:
      return ParseBackslashEscape(suffix);
    case EscapeScheme::kEntity:
      return ParseEntity(suffix);
    case EscapeScheme::kBase64Wrap:
      if (!FollowsBase64Line(text, offset)) return {};
      return {suffix.starts_with("\r\n") ? 2U : uint32_t{suffix.starts_with('\n')}};
  }
  return {};
}

void AppendUtf8(std::string& output, uint32_t code_point) {
  if (code_point < 0x80) return output.push_back(static_cast<char>(code_point));
  const int continuation_count = 1 + int{code_point >= 0x800} + int{code_point >= 0x10000};
  output += static_cast<char>(0xFF80 >> continuation_count | code_point >> 6 * continuation_count);
  for (int index = continuation_count; index-- > 0;) {
    output += static_cast<char>(0x80 | (code_point >> 6 * index & 0x3F));
  }
}

DecodedText::DecodedText(EscapeScheme scheme, std::string_view source) {
  text_.reserve(source.size());
  size_t copied_size = 0;
  size_t offset = 0;
  while ((offset = FindEscapeStart(scheme, source, offset)) != std::string_view::npos) {
    const EscapeSequence escape = ParseEscape(scheme, source, offset);
    if (escape.size == 0) {
      ++offset;
      continue;
    }
    text_.append(source.substr(copied_size, offset - copied_size));
    const size_t decoded_begin = text_.size();
    if (escape.is_code_point) {
      AppendUtf8(text_, escape.value);
    } else if (scheme != EscapeScheme::kBase64Wrap) {
      text_ += static_cast<char>(escape.value);
    }
    replacements_.push_back({{decoded_begin, text_.size()}, {offset, offset + escape.size}});
    copied_size = offset += escape.size;
  }
  text_.append(source.substr(copied_size));
}

SecretSpan DecodedText::MapByteToSource(size_t offset) const {
  const auto next = std::ranges::upper_bound(
      replacements_, offset, {}, [](const Replacement& entry) { return entry.decoded.begin; });
  if (next == replacements_.begin()) return {offset, offset + 1};
  const Replacement& previous = *std::prev(next);
  if (offset < previous.decoded.end) return previous.source;
  const size_t source_offset = previous.source.end + (offset - previous.decoded.end);
  return {source_offset, source_offset + 1};
}

SecretSpan DecodedText::MapToSource(SecretSpan span) const {
  return {MapByteToSource(span.begin).begin, MapByteToSource(span.end - 1).end};
}

}  // namespace retrial
