#pragma once

#include "base/direct_mapped_cache.h"
#include "journal/redaction/secret_registry.h"
#include "journal/redaction/secret_span.h"

namespace retrial {

/// Finds registered secrets, token patterns and the values of secret-named fields, under up to
/// three layers of escaping. Ordinary text is scanned without decoding or regular expressions.
class SecretFinder {
 public:
  SecretRegistry& registry() { return registry_; }
  const SecretRegistry& registry() const { return registry_; }

  /// Returns non-empty spans, unordered and possibly overlapping. `is_truncated` says that `text`
  /// is a prefix of a longer text.
  SecretSpans Find(std::string_view text, bool is_truncated = false) const;

 private:
  void ScanLayer(std::string_view text, bool is_truncated, int depth, SecretSpans& spans) const;
  uint32_t SelectSchemes(std::string_view text, size_t offset) const;

  SecretRegistry registry_;
  /// Texts without a secret, by a hash of the text and the registry's generation.
  mutable DirectMappedCache<bool> clean_texts_;
};

}  // namespace retrial
