#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>

#include "journal/redaction/secret_span.h"

namespace retrial {

/// The known secret values, indexed for substring search in literal and Base64 form.
class SecretRegistry {
 public:
  /// A shorter value cannot be distinguished from ordinary text.
  static constexpr size_t kMinSecretSize = 6;
  /// A longer value is registered in chunks.
  static constexpr size_t kMaxSecretSize = 16 << 10;

  /// Traffic can carry unboundedly many credentials, so only the latest with `is_evictable` stay.
  void Register(std::string_view secret, bool is_evictable);

  /// Appends every occurrence in `text` to `spans`. With `is_truncated`, also appends the prefix of
  /// a secret that the end of `text` cuts off.
  void FindAll(std::string_view text, bool is_truncated, SecretSpans& spans) const;

  const std::set<std::string, std::less<>>& secrets() const { return secrets_; }
  /// Changes whenever a secret is added.
  uint64_t generation() const { return generation_; }
  /// False if no secret contains `character`. All non-ASCII characters are treated as one.
  bool MayContain(uint32_t character) const { return alphabet_[std::min(character, 128U)]; }

 private:
  /// A Base64 pattern omits the first and last character if they also encode neighbouring bytes.
  struct Padding {
    uint8_t before = 0;
    uint8_t after = 0;
  };
  struct PatternInfo {
    Padding padding;
    uint32_t reference_count = 0;
  };

  static std::map<std::string, Padding> MakePatterns(std::string_view secret);
  void EvictOldest();
  void IndexPattern(std::string_view pattern);
  void FindAtOffset(std::string_view text, size_t offset, bool is_truncated,
                    SecretSpans& spans) const;

  std::set<std::string, std::less<>> secrets_;
  std::deque<std::string> evictable_secrets_;
  std::map<std::string, PatternInfo, std::less<>> patterns_;
  /// By the hash of four bytes: one bit for each offset at which a pattern has them.
  std::array<uint8_t, 16384> offset_filter_{};
  std::bitset<65536> prefix_filter_;  ///< By the hash of a pattern's first six bytes.
  std::bitset<129> alphabet_;
  size_t eviction_count_ = 0;
  uint64_t generation_ = 0;
};

}  // namespace retrial
