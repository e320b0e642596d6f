#pragma once

#include <boost/container_hash/hash.hpp>
#include <cstdint>
#include <string>
#include <string_view>

namespace retrial {

uint64_t HashText(std::string_view text);

/// Combines two hashes. The result depends on their order.
inline uint64_t CombineHashes(uint64_t seed, uint64_t value) {
  // hash_combine() mixes the sum of its arguments, so (1, 2) and (2, 1) would otherwise collide.
  size_t combined = seed * 0x9E3779B97F4A7C15U;
  boost::hash_combine(combined, value);
  return combined;
}

/// Combines `seed` with the hash of `text`.
inline uint64_t HashCombine(uint64_t seed, std::string_view text) {
  return CombineHashes(seed, HashText(text));
}

/// Returns the high 48 bits of `digest` as twelve hexadecimal digits.
std::string FormatDigest(uint64_t digest);

}  // namespace retrial
