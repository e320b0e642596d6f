#pragma once

#include "journal/redaction/secret_span.h"

namespace retrial {

/// A string literal: `"x"`, `'x'`, Python's `b'x'`, GraphQL's `"""x"""`, or `\"x\"` inside JSON.
struct QuotedString {
  SecretSpan content;
  size_t end = 0;  ///< After the closing quote; 0 if there is no literal.
};

/// Parses the literal at `offset`. An unterminated literal extends to the end of the line.
QuotedString ParseQuotedString(std::string_view text, size_t offset);

/// Returns the end of the unquoted value at `offset`. Punctuation ends it only where another field
/// or a space follows, because a password may contain punctuation.
size_t FindUnquotedValueEnd(std::string_view text, size_t offset);

/// Whether the bracket at `offset` opens an array of strings or an object.
bool IsContainerStart(std::string_view text, size_t offset);

/// Appends the strings in the array or object at `offset`, except keys, metadata members and array
/// elements shorter than `min_element_size`. Returns the end of the container.
size_t FindContainerStrings(std::string_view text, size_t offset, size_t min_element_size,
                            SecretSpans& spans);

/// Returns the credentials, without the scheme, in the unquoted Authorization value at `offset`.
SecretSpan FindAuthorizationCredentials(std::string_view text, size_t offset);

/// Appends the value of each `name=value` pair in the cookie list at `offset`, or of the first if
/// `is_set_cookie`. Returns the end of the last, or `offset` if there is no pair.
size_t FindCookieValues(std::string_view text, size_t offset, bool is_set_cookie,
                        SecretSpans& spans);

}  // namespace retrial
