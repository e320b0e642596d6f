#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "journal/redaction/secret_span.h"

namespace retrial {

enum class EscapeScheme : uint8_t {
  kPercent,     ///< `%2F`
  kForm,        ///< kPercent, and `+` for a space.
  kBackslash,   ///< JSON, and the `\xNN` and `\'` of JavaScript and Python.
  kEntity,      ///< `&amp;`, `&#47;`, `&#x2F;`
  kBase64Wrap,  ///< The line breaks of MIME and PEM, which decode to nothing.
};

inline constexpr EscapeScheme kEscapeSchemes[] = {EscapeScheme::kPercent, EscapeScheme::kForm,
                                                  EscapeScheme::kBackslash, EscapeScheme::kEntity,
                                                  EscapeScheme::kBase64Wrap};

struct EscapeSequence {
  uint32_t size = 0;   ///< Of the encoded form; 0 if there is no valid sequence.
  uint32_t value = 0;  ///< A byte, or a Unicode code point if `is_code_point`.
  bool is_code_point = false;
};

/// Parses the sequence that starts at `offset`, which must be less than `text.size()`.
EscapeSequence ParseEscape(EscapeScheme scheme, std::string_view text, size_t offset);

/// Whether at least 60 Base64 characters, a full line, precede `offset`.
bool FollowsBase64Line(std::string_view text, size_t offset);

void AppendUtf8(std::string& output, uint32_t code_point);

/// A text with one layer of escapes decoded, and the mapping back to offsets in the source.
/// Invalid sequences are copied unchanged.
class DecodedText {
 public:
  DecodedText(EscapeScheme scheme, std::string_view source);

  const std::string& text() const { return text_; }

  /// Returns the smallest range of the source that decodes to all of the non-empty `span`.
  SecretSpan MapToSource(SecretSpan span) const;

 private:
  struct Replacement {
    SecretSpan decoded;
    SecretSpan source;
  };

  SecretSpan MapByteToSource(size_t offset) const;

  std::string text_;
  std::vector<Replacement> replacements_;
};

}  // namespace retrial
