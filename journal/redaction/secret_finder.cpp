#include "journal/redaction/secret_finder.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <utility>

#include "journal/redaction/ascii.h"
#include "journal/redaction/escapes.h"
#include "journal/redaction/field_scanner.h"
#include "journal/redaction/secret_names.h"
#include "journal/redaction/token_patterns.h"
#include "journal/simd.h"

namespace retrial {
namespace {

constexpr int kMaxDecodingDepth = 3;

constexpr uint32_t ToSchemeBit(EscapeScheme scheme) { return 1U << std::to_underlying(scheme); }

/// The bytes that end a field name, or occur in the literal of a token pattern.
auto MatchSyntaxAnchors(ByteVector16 bytes) {
  return (bytes == ':') | (bytes == '=') | (bytes == '<') | (bytes == '-') | (bytes == '_') |
         (bytes == '.') | (bytes == '/') | (bytes == 'A') | (bytes == 'B') | (bytes == 'J');
}

/// The bytes that can start an escape sequence.
auto MatchEscapeAnchors(ByteVector16 bytes) {
  return (bytes == '%') | (bytes == '+') | (bytes == '\\') | (bytes == '&') | (bytes == '\n');
}

}  // namespace

/// Returns the bit of the scheme whose escape at `offset` may hide a secret, or 0. The escapes of
/// ordinary JSON (`\n`, `\"`, non-ASCII) matter only if a registered secret has that character.
[[gnu::always_inline]] inline uint32_t SecretFinder::SelectSchemes(std::string_view text,
                                                                   size_t offset) const {
  EscapeScheme scheme = EscapeScheme::kBackslash;
  switch (text[offset]) {
    case '+':
      return registry_.MayContain(' ') ? ToSchemeBit(EscapeScheme::kForm) : 0;
    case '\n':
      return FollowsBase64Line(text, offset - size_t{ascii::GetByte(text, offset - 1) == '\r'})
                 ? ToSchemeBit(EscapeScheme::kBase64Wrap)
                 : 0;
    case '%':
      scheme = EscapeScheme::kPercent;
      break;
    case '&':
      scheme = EscapeScheme::kEntity;
      break;
    default:
      break;
  }
  // A prompt has these two every few words, so they are decided without the general parser.
  const char next_byte = text[offset] == '\\' ? ascii::GetByte(text, offset + 1) : '\0';
  if (next_byte == '"') return registry_.MayContain('"') ? ToSchemeBit(scheme) : 0;
  if (next_byte == 'n') {
    return registry_.MayContain('\n') || FollowsBase64Line(text, offset) ? ToSchemeBit(scheme) : 0;
  }
  const EscapeSequence escape = ParseEscape(scheme, text, offset);
  if (escape.size == 0) return 0;
  const bool is_common = escape.value >= 128 || (escape.size == 2 && escape.value != '/');
  const bool is_relevant =
      !is_common || registry_.MayContain(escape.value) ||
      ((escape.value == '\n' || escape.value == '\r') && FollowsBase64Line(text, offset));
  return is_relevant ? ToSchemeBit(scheme) : 0;
}

void SecretFinder::ScanLayer(std::string_view text, bool is_truncated, int depth,
                             SecretSpans& spans) const {
  registry_.FindAll(text, is_truncated, spans);

  FieldScanner field_scanner(text, spans);
  bool has_token_literal = false;
  uint32_t scheme_bits = 0;
  for (size_t block = 0; block < text.size(); block += sizeof(ByteVector16)) {
    const ByteVector16 bytes = LoadByteVector(text.substr(block));
    for (uint32_t bits = ToBitMask(MatchSyntaxAnchors(bytes)); bits != 0; bits &= bits - 1) {
      const size_t offset = block + std::countr_zero(bits);
      const char byte = text[offset];
      if (byte == '<') field_scanner.ScanElement(offset);
      if ((byte == ':' || byte == '=') && MayEndInSecretName(text.substr(0, offset))) {
        field_scanner.ScanField(offset);
      }
      has_token_literal = has_token_literal || IsTokenPatternAnchor(text, offset);
    }
    for (uint32_t bits = ToBitMask(MatchEscapeAnchors(bytes)); bits != 0; bits &= bits - 1) {
      scheme_bits |= SelectSchemes(text, block + std::countr_zero(bits));
    }
  }
  if (has_token_literal) FindTokenPatterns(text, spans);
  if (scheme_bits == 0 || depth == kMaxDecodingDepth) return;

  // One scheme at a time, because a secret may contain what is an escape in another scheme.
  for (const EscapeScheme scheme : kEscapeSchemes) {
    if ((scheme_bits & ToSchemeBit(scheme)) == 0) continue;
    const DecodedText decoded(scheme, text);
    SecretSpans decoded_spans;
    ScanLayer(decoded.text(), is_truncated, depth + 1, decoded_spans);
    for (const SecretSpan span : decoded_spans) spans.push_back(decoded.MapToSource(span));
  }
}

SecretSpans SecretFinder::Find(std::string_view text, bool is_truncated) const {
  constexpr uint64_t kOddMultiplier = 0x9E3779B97F4A7C15;
  const uint64_t hash = XXH3_64bits(text.data(), text.size()) +
                        (2 * registry_.generation() + uint64_t{is_truncated}) * kOddMultiplier;
  if (clean_texts_.Find(hash) != nullptr) return {};
  SecretSpans spans;
  ScanLayer(text, is_truncated, /*depth=*/0, spans);
  if (spans.empty()) clean_texts_.Put(hash, true);
  return spans;
}

}  // namespace retrial
