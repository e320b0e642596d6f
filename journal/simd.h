#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace retrial {

static_assert(std::endian::native == std::endian::little);

/// A portable 128-bit SIMD vector with one lane per byte.
using ByteVector16 = signed char __attribute__((vector_size(16)));

template <typename Word>
Word LoadWord(std::string_view text, size_t offset) {
  Word word;
  std::memcpy(&word, &text[offset], sizeof word);
  return word;
}

/// Loads the first 16 bytes of `text`, padded with spaces. Shorter input is assembled from
/// overlapping loads, because a padded copy would cause a store-forwarding stall.
[[gnu::always_inline]] inline ByteVector16 LoadByteVector(std::string_view text) {
  using Halves = uint64_t __attribute__((vector_size(16)));
  constexpr uint64_t kSpaces = 0x2020202020202020;
  const size_t size = text.size();
  if (size >= sizeof(ByteVector16)) return LoadWord<ByteVector16>(text, 0);
  if (size >= 8) {
    const uint64_t high_half = LoadWord<uint64_t>(text, size - 8) >> 8 >> 8 * (15 - size);
    return std::bit_cast<ByteVector16>(
        Halves{LoadWord<uint64_t>(text, 0), high_half | kSpaces << 8 * (size - 8)});
  }
  uint64_t low_half = kSpaces << 8 * size;
  if (size >= 4) {
    low_half |= LoadWord<uint32_t>(text, 0);
    low_half |= uint64_t{LoadWord<uint32_t>(text, size - 4)} << 8 * (size - 4);
  } else {
    for (size_t offset = 0; offset < size; ++offset)
      low_half |= uint64_t{LoadWord<uint8_t>(text, offset)} << 8 * offset;
  }
  return std::bit_cast<ByteVector16>(Halves{low_half, kSpaces});
}

/// Returns one bit per lane of `comparison`; bit 0 is the first lane.
inline uint32_t ToBitMask(auto comparison) {
#ifdef __SSE2__
  return _mm_movemask_epi8(std::bit_cast<__m128i>(comparison));
#else
  const auto gather = [](uint64_t half) {
    return (half & 0x8040201008040201U) * 0x0101010101010101U >> 56;
  };
  const auto halves = std::bit_cast<std::array<uint64_t, 2>>(comparison);
  return gather(halves[0]) | gather(halves[1]) << 8;
#endif
}

/// Returns the index of the first true lane of `comparison`, or 16 if there is none.
inline size_t FindFirstLane(auto comparison) {
  return std::countr_zero(ToBitMask(comparison) | 1U << 16);
}

}  // namespace retrial
