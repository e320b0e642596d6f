#pragma once

#include <string_view>
#include <vector>

namespace retrial {

/// The half-open byte range of a secret in a text.
struct SecretSpan {
  size_t begin = 0;
  size_t end = 0;

  bool empty() const { return begin >= end; }
  std::string_view GetText(std::string_view text) const { return text.substr(begin, end - begin); }
};

using SecretSpans = std::vector<SecretSpan>;

/// A mask is this prefix, a fingerprint and `]`.
inline constexpr std::string_view kMaskPrefix = "[secret:";

}  // namespace retrial
