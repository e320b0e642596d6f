#include "journal/redaction/field_scanner.h"

#include <re2/re2.h>

#include "base/text.h"
#include "journal/redaction/ascii.h"
#include "journal/redaction/field_values.h"
#include "journal/redaction/secret_names.h"

namespace retrial {
namespace {

/// Bounds the search for a closing tag, or for the end of multipart headers.
constexpr size_t kMaxLookaheadSize = 8 << 10;
constexpr size_t kMaxLabelSize = 128;

/// Returns the end of the match of `regex` that starts at `offset`, or 0.
size_t MatchAtOffset(const RE2& regex, std::string_view text, size_t offset) {
  re2::StringPiece input(text.data() + offset, std::min(text.size() - offset, kMaxLookaheadSize));
  return RE2::Consume(&input, regex) ? input.data() - text.data() : 0;
}

/// Whether `value` refers to a secret, as `$password` and `${API_KEY}` do, and is not one.
bool IsVariableReference(std::string_view value) {
  if (!value.starts_with('$')) return false;
  value.remove_prefix(value.starts_with("${") ? 2 : 1);
  if (value.ends_with('}')) value.remove_suffix(1);
  return std::ranges::all_of(value, ascii::IsNameCharacter) && IsSecretName(value);
}

bool EndsWithIgnoringCase(std::string_view text, std::string_view suffix) {
  return text.size() >= suffix.size() &&
         EqualsIgnoringCase(text.substr(text.size() - suffix.size()), suffix);
}

}  // namespace

void FieldScanner::AddValue(SecretSpan value) {
  if (value.empty()) return;
  value_end_ = std::max(value_end_, value.end);
  const std::string_view content = value.GetText(text_);
  if (IsOneOf(content, {"null", "None", "nil", "undefined", "true", "false", "True", "False"})) {
    return;
  }
  if (!IsVariableReference(content)) spans_.push_back(value);
}

SecretSpan FieldScanner::FindFieldName(size_t separator_offset) const {
  size_t end = ascii::SkipBackward(text_, separator_offset, ascii::IsBlank);
  end = ascii::SkipBackward(text_, end, [](char byte) {
    return ascii::IsQuote(byte) || std::string_view("\\[]").contains(byte);
  });
  size_t begin = ascii::SkipBackward(text_, end, ascii::IsNameCharacter);
  const char previous = ascii::GetByte(text_, begin - 1);
  if (previous != ' ' && previous != '[') return {begin, end};
  const SecretSpan parent = {ascii::SkipBackward(text_, begin - 1, ascii::IsNameCharacter),
                             begin - 1};
  if (previous == '[' && IsSecretName(parent.GetText(text_)) &&
      !IsMetadataName(text_.substr(begin, end - begin))) {
    return parent;  // `api_keys[0]`, `credentials[access]`
  }
  if (previous == ' ' &&
      IsOneOf(ToLower(parent.GetText(text_)), {"api", "secret", "access", "private"})) {
    begin = parent.begin;  // `API key`
  }
  return {begin, end};
}

size_t FieldScanner::SkipSeparator(size_t offset) const {
  const std::string_view separator = text_.substr(offset, 2);
  offset += separator == "=>" || separator == ":=" ? 2 : 1;
  // Pretty-printed JSON may have the value on the next line.
  const size_t next = ascii::SkipForward(text_, offset, ascii::IsSpace);
  if (std::string_view("\"[{").contains(ascii::GetByte(text_, next)) &&
      ascii::GetByte(text_, ascii::SkipBackward(text_, offset - 1, ascii::IsBlank) - 1) == '"') {
    return next;
  }
  return ascii::SkipForward(text_, offset, ascii::IsBlank);
}

void FieldScanner::ScanField(size_t offset) {
  constexpr size_t kMinTokenSize = 16;  // Longer than the tokens of a language model.
  if (offset < value_end_) return;
  const SecretSpan name_span = FindFieldName(offset);
  const std::string_view name = name_span.GetText(text_);
  const char previous = ascii::GetByte(text_, name_span.begin - 1);
  // A path's custom method, a GraphQL variable's type, a C++ scope, and an existing mask.
  if (text_[offset] == ':' &&
      (previous == '/' || previous == '$' || ascii::GetByte(text_, offset + 1) == ':' ||
       text_.substr(0, offset + 1).ends_with(kMaskPrefix))) {
    return;
  }
  const bool is_in_query = text_[offset] == '=' && (previous == '?' || previous == '&');
  const size_t value_offset = SkipSeparator(offset);
  if (IsSecretName(name) || (is_in_query && name == "key")) {
    ScanValue(name, value_offset, is_in_query);
  } else if (IsTokenCollectionName(name)) {
    if (IsContainerStart(text_, value_offset)) ScanContainer(value_offset, kMinTokenSize);
  } else if (IsLabelName(name)) {
    ScanLabelledValue(name_span.begin, value_offset);
  }
}

void FieldScanner::ScanContainer(size_t offset, size_t min_element_size) {
  if (offset < container_end_) return;
  container_end_ = FindContainerStrings(text_, offset, min_element_size, spans_);
}

void FieldScanner::ScanValue(std::string_view name, size_t offset, bool is_in_query) {
  if (text_.substr(offset).starts_with(kMaskPrefix)) return;
  if (const QuotedString literal = ParseQuotedString(text_, offset); literal.end != 0) {
    // In `"/path?token="`, the quote closes the enclosing string.
    const char first = ascii::GetByte(text_, literal.content.begin);
    if (!is_in_query || (first != ',' && first != '}')) AddValue(literal.content);
    return;
  }
  if (IsContainerStart(text_, offset)) return ScanContainer(offset, /*min_element_size=*/0);
  if (EndsWithIgnoringCase(name, "cookie")) {
    const size_t end =
        FindCookieValues(text_, offset, EndsWithIgnoringCase(name, "set-cookie"), spans_);
    value_end_ = std::max(value_end_, end);
    if (end > offset) return;
  }
  if (EndsWithIgnoringCase(name, "authorization")) {
    const SecretSpan credentials = FindAuthorizationCredentials(text_, offset);
    if (!text_.substr(credentials.begin).starts_with(kMaskPrefix)) AddValue(credentials);
    return;
  }
  for (const std::string_view scheme : {"Bearer ", "bearer ", "Basic ", "Token ", "token "}) {
    if (text_.substr(offset).starts_with(scheme)) offset += scheme.size();
  }
  if (text_.substr(offset).starts_with(kMaskPrefix)) return;
  const size_t end =
      is_in_query ? std::min(text_.find_first_of("& \t\r\n\"<>", offset), text_.size()) : 0;
  AddValue({offset, FindUnquotedValueEnd(is_in_query ? text_.substr(0, end) : text_, offset)});
}

void FieldScanner::ScanLabelledValue(size_t name_offset, size_t label_offset) {
  const std::string_view window = text_.substr(0, label_offset + kMaxLabelSize);
  QuotedString label = ParseQuotedString(window, label_offset);
  if (label.end == 0) {
    label.end = ascii::SkipForward(window, label_offset, ascii::IsNameCharacter);
    label.content = {label_offset, label.end};
  }
  const std::string_view name = label.content.GetText(text_);
  if (!IsSecretName(name)) return;

  static const RE2 kValueField(R"((?i)(?:[\s,&]|\\+[nrt])*\\*["']?[\w.]*value\\*["']?\s*[:=]\s*)",
                               RE2::Latin1);
  static const RE2 kTagEnd(R"((?:\s+[\w:-]+="[^"<>]*")*\s*>)", RE2::Latin1);
  const size_t previous_end = ascii::SkipBackward(text_, name_offset, ascii::IsBlank);
  if (EndsWithIgnoringCase(text_.substr(0, previous_end), "form-data;") ||
      text_.substr(label.end).starts_with("\r\n\r\n")) {
    ScanMultipartContent(label.end);
  } else if (const size_t value_offset = MatchAtOffset(kValueField, text_, label.end)) {
    ScanValue(name, value_offset, ascii::GetByte(text_, label.end) == '&');
  } else if (const size_t content_offset = MatchAtOffset(kTagEnd, text_, label.end)) {
    ScanTextNodes(content_offset, std::min(text_.find("</", content_offset), text_.size()));
  }
}

void FieldScanner::ScanMultipartContent(size_t offset) {
  static const RE2 kRemainingHeaders(R"([^\n]*\n(?:[^\r\n][^\n]*\n)*\r?\n)", RE2::Latin1);
  const size_t begin = MatchAtOffset(kRemainingHeaders, text_, offset);
  if (begin == 0) return;
  const size_t end = std::min(text_.find("\n--", begin - 1), text_.size());
  // A PEM file has lines that start like a boundary, and FindTokenPatterns() masks its content.
  AddValue({begin, ascii::SkipBackward(text_, end, ascii::IsSpace)});
}

void FieldScanner::ScanTextNodes(size_t begin, size_t end) {
  constexpr std::string_view kCdataStart = "<![CDATA[";
  const std::string_view text = text_.substr(0, end);
  std::string_view element_name;
  while ((begin = ascii::SkipForward(text, begin, ascii::IsSpace)) < end) {
    if (text.substr(begin).starts_with(kCdataStart)) {
      const size_t cdata_end = std::min(text.find("]]>", begin), end);
      AddValue({begin + kCdataStart.size(), cdata_end});
      begin = cdata_end + 3;
    } else if (text[begin] == '<') {
      const size_t name_end = std::min(text.find_first_of(" >", begin), end);
      element_name = text.substr(begin, name_end - begin);
      begin = std::min(text.find('>', begin), end) + 1;
    } else {
      const size_t node_end = std::min(text.find('<', begin), end);
      if (!IsMetadataName(element_name)) {
        AddValue({begin, ascii::SkipBackward(text, node_end, ascii::IsSpace)});
      }
      begin = node_end;
    }
  }
}

void FieldScanner::ScanElement(size_t offset) {
  if (offset < value_end_) return;
  const size_t name_end = ascii::SkipForward(
      text_, offset + 1, [](char byte) { return ascii::IsNameCharacter(byte) || byte == ':'; });
  const std::string_view qualified_name = text_.substr(offset + 1, name_end - offset - 1);
  const std::string_view name = qualified_name.substr(qualified_name.rfind(':') + 1);
  const bool is_secret = IsSecretName(name);
  if (!is_secret && !IsLabelName(name)) return;
  const std::string_view window = text_.substr(0, offset + kMaxLookaheadSize);
  const size_t tag_end = window.find('>', name_end);
  if (tag_end == std::string_view::npos) return;
  const size_t begin = tag_end + 1;

  if (!is_secret) {  // <name>password</name><value>…</value>
    static const RE2 kValueElement(R"((?i)</[\w:]+>\s*<(?:value|string)>)", RE2::Latin1);
    const size_t label_end = ascii::SkipForward(window, begin, ascii::IsNameCharacter);
    if (!IsSecretName(text_.substr(begin, label_end - begin))) return;
    if (const size_t value_offset = MatchAtOffset(kValueElement, text_, label_end)) {
      ScanTextNodes(value_offset, std::min(text_.find("</", value_offset), text_.size()));
    }
    return;
  }
  if (const size_t attribute = window.substr(0, tag_end).find(" value=", name_end);
      attribute != std::string_view::npos) {
    ScanValue(name, attribute + std::string_view(" value=").size(), /*is_in_query=*/false);
  }
  if (text_[tag_end - 1] == '/') return;
  if (const size_t end = window.find(Concat("</", qualified_name), begin);
      end != std::string_view::npos) {
    return ScanTextNodes(begin, end);
  }
  // The element is truncated, or it is a placeholder in prose such as `pass <token> to it`.
  if (!text_.substr(begin).starts_with(kMaskPrefix) &&
      !std::string_view("\\.,;:)").contains(ascii::GetByte(text_, begin))) {
    AddValue({begin, FindUnquotedValueEnd(text_, begin)});
  }
}

}  // namespace retrial
