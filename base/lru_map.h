#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace retrial {

/// A map that evicts the least recently used keys, one generation at a time. It retains at least
/// `capacity` keys and at most twice that. `Key` needs `operator==` and `boost::hash`.
template <typename Value, typename Key = int64_t>
class LruMap {
 public:
  explicit LruMap(size_t capacity = 2048) : capacity_(capacity) {}

  /// Returns null if `key` is absent. Does not count as a use of `key`.
  const Value* Find(const Key& key) const {
    for (const auto* generation : {&current_generation_, &previous_generation_}) {
      const auto found = generation->find(key);
      if (found != generation->end()) return &found->second;
    }
    return nullptr;
  }

  /// Marks `key` as used, and inserts a default value if it is absent. May move or evict any
  /// value, which invalidates all earlier pointers and references.
  Value& operator[](const Key& key) {
    if (const auto found = current_generation_.find(key); found != current_generation_.end()) {
      return found->second;
    }
    Key owned_key = key;  // `key` may refer to an entry that is evicted below.
    Value value{};
    if (const auto found = previous_generation_.find(key); found != previous_generation_.end()) {
      value = std::move(found->second);
      previous_generation_.erase(found);
    }
    if (current_generation_.size() >= capacity_) {
      // Unlike EvictStaleEntries(), this keeps the allocated buckets for reuse.
      previous_generation_.clear();
      previous_generation_.swap(current_generation_);
    }
    return current_generation_.try_emplace(std::move(owned_key), std::move(value)).first->second;
  }

  /// Evicts the keys that have not been used since the previous call.
  void EvictStaleEntries() { previous_generation_ = std::exchange(current_generation_, {}); }

  void Erase(const Key& key) {
    current_generation_.erase(key);
    previous_generation_.erase(key);
  }

 private:
  size_t capacity_;
  boost::unordered_flat_map<Key, Value> current_generation_;
  boost::unordered_flat_map<Key, Value> previous_generation_;
};

}  // namespace retrial
