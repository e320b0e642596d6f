#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace retrial {

/// Caches a function's latest results by a 64-bit hash of its input. Each hash maps to one slot, so
/// a new entry evicts the previous one in that slot. The input itself is not compared.
template <typename Value, size_t SlotCount = 1024>
class DirectMappedCache {
 public:
  /// Returns null if `hash` is absent or has been evicted.
  const Value* Find(uint64_t hash) const {
    const Slot& slot = slots_[hash % SlotCount];
    return slot.hash == hash && hash != 0 ? &slot.value : nullptr;
  }

  void Put(uint64_t hash, Value value) { slots_[hash % SlotCount] = {hash, value}; }

  template <typename Compute>
  Value GetOrCompute(uint64_t hash, Compute compute) {
    if (const Value* cached = Find(hash)) return *cached;
    const Value value = compute();
    Put(hash, value);
    return value;
  }

 private:
  struct Slot {
    uint64_t hash = 0;
    Value value{};
  };

  std::array<Slot, SlotCount> slots_{};
};

}  // namespace retrial
