#pragma once

#include <deque>
#include <string>
#include <unordered_map>

namespace retrial::dialects {

/// The limits of each store if `MockOptions::is_bounded` is set.
constexpr size_t kMaxRetainedEntries = 10'000;
constexpr size_t kMaxRetainedBytes = 8 << 20;

/// A map that evicts in insertion order if `is_bounded`, and otherwise never. Unlike `LruMap`, it
/// has a byte budget, and an entry's age ignores accesses, as with a provider's idempotency keys.
template <typename Value>
class FifoCache {
 public:
  explicit FifoCache(bool is_bounded) : is_bounded_(is_bounded) {}

  const Value* Find(const std::string& key) const {
    const auto found = values_.find(key);
    return found == values_.end() ? nullptr : &found->second;
  }

  /// `byte_count` is the approximate heap size of `value`.
  void Put(const std::string& key, Value value, size_t byte_count = 0) {
    const bool is_new = values_.insert_or_assign(key, std::move(value)).second;
    if (!is_bounded_ || !is_new) return;
    order_.emplace_back(key, key.size() + byte_count);
    byte_count_ += order_.back().second;
    while (order_.size() > kMaxRetainedEntries ||
           (byte_count_ > kMaxRetainedBytes && order_.size() > 1)) {
      values_.erase(order_.front().first);
      byte_count_ -= order_.front().second;
      order_.pop_front();
    }
  }

 private:
  bool is_bounded_;
  std::unordered_map<std::string, Value> values_;
  std::deque<std::pair<std::string, size_t>> order_;
  size_t byte_count_ = 0;
};

}  // namespace retrial::dialects
