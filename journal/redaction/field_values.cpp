#include "journal/redaction/field_values.h"

#include "base/text.h"
#include "journal/redaction/ascii.h"
#include "journal/redaction/secret_names.h"

namespace retrial {
namespace {

using ascii::GetByte;
using ascii::SkipForward;

bool IsBackslash(char byte) { return byte == '\\'; }
bool IsFieldDelimiter(char byte) { return std::string_view("&,;)]}").contains(byte); }

/// Whether `name=` or `name:` starts at `offset`.
bool IsFieldStart(std::string_view text, size_t offset) {
  const size_t end = SkipForward(text, offset, [](char byte) {
    return ascii::IsNameCharacter(byte) || byte == '%' || byte == '[';
  });
  const char next = GetByte(text, GetByte(text, end) == ']' ? end + 1 : end);
  return end > offset && (next == '=' || next == ':' || next == '[');
}

/// Whether `byte` ends an unquoted value in every syntax.
bool IsValueTerminator(char byte) {
  return byte == '\0' || ascii::IsSpace(byte) || ascii::IsQuote(byte) || byte == '<' || byte == '>';
}

}  // namespace

QuotedString ParseQuotedString(std::string_view text, size_t offset) {
  if (GetByte(text, offset) == 'b' || GetByte(text, offset) == 'u') ++offset;
  const size_t quote_offset = SkipForward(text, offset, IsBackslash);
  const char quote = GetByte(text, quote_offset);
  if (!ascii::IsQuote(quote)) return {};
  const std::string_view delimiter = text.substr(offset, quote_offset + 1 - offset);
  if (const std::string triple = Concat(delimiter, delimiter, delimiter);
      text.substr(offset).starts_with(triple)) {
    const size_t end = std::min(text.find(triple, offset + triple.size()), text.size());
    return {{offset + triple.size(), end}, std::min(end + triple.size(), text.size())};
  }
  // Each level of JSON nesting turns n backslashes before a quote into 2n + 1.
  const size_t delimiter_backslashes = quote_offset - offset;
  size_t backslash_count = 0;
  size_t end = quote_offset + 1;
  for (; end < text.size() && text[end] != '\n'; ++end) {
    if (text[end] == quote &&
        (backslash_count < delimiter_backslashes ||
         backslash_count % (2 * delimiter_backslashes + 2) == delimiter_backslashes)) {
      return {{quote_offset + 1, end - std::min(backslash_count, delimiter_backslashes)}, end + 1};
    }
    backslash_count = IsBackslash(text[end]) ? backslash_count + 1 : 0;
  }
  return {{quote_offset + 1, end}, end};
}

size_t FindUnquotedValueEnd(std::string_view text, size_t offset) {
  size_t end = offset;
  while (!IsValueTerminator(GetByte(text, end))) {
    if (!IsFieldDelimiter(text[end]) && !IsBackslash(text[end])) {
      ++end;
      continue;
    }
    const size_t next = SkipForward(
        text, end, [](char byte) { return IsFieldDelimiter(byte) || IsBackslash(byte); });
    if (IsValueTerminator(GetByte(text, next)) || GetByte(text, next) == '{' ||
        IsFieldStart(text, next) || text.substr(end).starts_with("&amp;")) {
      break;
    }
    end = next;
  }
  return end;
}

bool IsContainerStart(std::string_view text, size_t offset) {
  const char bracket = GetByte(text, offset);
  if (bracket != '[' && bracket != '{') return false;
  const size_t first = SkipForward(text, offset + 1, ascii::IsSpace);
  return std::string_view("\"'\\[]{}").contains(GetByte(text, first)) ||
         ParseQuotedString(text, first).end != 0 || (bracket == '{' && IsFieldStart(text, first));
}

size_t FindContainerStrings(std::string_view text, size_t offset, size_t min_element_size,
                            SecretSpans& spans) {
  std::string_view member_name;
  for (size_t depth = 0; offset < text.size();) {
    if (const QuotedString literal = ParseQuotedString(text, offset); literal.end != 0) {
      const std::string_view content = literal.content.GetText(text);
      offset = literal.end;
      const char next = GetByte(text, SkipForward(text, offset, ascii::IsBlank));
      if (next == ':' || next == '=') {
        member_name = content;
      } else if (!content.empty() && !IsMetadataName(member_name) &&
                 (!member_name.empty() || content.size() >= min_element_size)) {
        spans.push_back(literal.content);
      }
      continue;
    }
    const char byte = text[offset];
    const size_t word_end = SkipForward(text, offset, ascii::IsNameCharacter);
    if (word_end > offset && GetByte(text, word_end) == ':') {
      member_name = text.substr(offset, word_end - offset);
    }
    offset = std::max({offset + 1, word_end, SkipForward(text, offset, IsBackslash)});
    if (byte == '[' || byte == '{') ++depth;
    if ((byte == ']' || byte == '}') && --depth == 0) break;
  }
  return offset;
}

SecretSpan FindAuthorizationCredentials(std::string_view text, size_t offset) {
  constexpr size_t kMaxSchemeSize = 24;
  const size_t scheme_end = SkipForward(text, offset, ascii::IsNameCharacter);
  const size_t begin = SkipForward(text, scheme_end, ascii::IsBlank);
  if (begin == scheme_end || scheme_end - offset > kMaxSchemeSize ||
      IsValueTerminator(GetByte(text, begin))) {
    return {offset, FindUnquotedValueEnd(text, offset)};
  }
  // Digest, OAuth 1 and SigV4 have a list of parameters.
  const size_t name_end = SkipForward(text, begin, ascii::IsNameCharacter);
  const char value_start = GetByte(text, name_end + 1);
  const bool has_parameters = GetByte(text, name_end) == '=' && value_start != '=' &&
                              (value_start == '"' || !IsValueTerminator(value_start));
  const size_t end = has_parameters ? std::min(text.find_first_of("\r\n'", begin), text.size())
                                    : FindUnquotedValueEnd(text, begin);
  // An unknown first word may be the credential itself, so it is masked too.
  const bool is_known_scheme =
      IsOneOf(ToLower(text.substr(offset, scheme_end - offset)),
              {"bearer", "basic", "token", "bot", "apikey", "api-key", "key", "digest", "oauth",
               "negotiate", "ntlm", "dpop", "ssws", "sharedkey", "aws4-hmac-sha256"});
  return {is_known_scheme ? begin : offset, end};
}

size_t FindCookieValues(std::string_view text, size_t offset, bool is_set_cookie,
                        SecretSpans& spans) {
  const auto is_value_byte = [](char byte) { return byte != ';' && !IsValueTerminator(byte); };
  size_t end = offset;
  while (true) {
    const size_t name_end =
        SkipForward(text, offset, [&](char byte) { return byte != '=' && is_value_byte(byte); });
    if (GetByte(text, name_end) != '=' || GetByte(text, name_end + 1) == '=') return end;
    const QuotedString literal = ParseQuotedString(text, name_end + 1);
    end = literal.end != 0 ? literal.end : SkipForward(text, name_end + 1, is_value_byte);
    const SecretSpan value =
        literal.end != 0 ? literal.content
                         : SecretSpan{name_end + 1, ascii::SkipBackward(text, end, IsBackslash)};
    if (!value.empty()) spans.push_back(value);
    if (is_set_cookie || GetByte(text, end) != ';') return end;
    offset = SkipForward(text, end + 1, ascii::IsBlank);
  }
}

}  // namespace retrial
