#include "calls/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace retrial {

uint64_t HashText(std::string_view text) { return XXH3_64bits(text.data(), text.size()); }

std::string FormatDigest(uint64_t digest) {
  std::string text(12, '0');
  for (char& digit : text) {
    digit = "0123456789abcdef"[digest >> 60];
    digest <<= 4;
  }
  return text;
}

}  // namespace retrial
