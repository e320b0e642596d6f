#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

namespace retrial {

/// The size and hash of a body that is streamed, independent of how it is split.
class BodyDigest {
 public:
  void Update(std::string_view bytes);
  uint64_t GetSize() const { return size_; }
  /// Requires a non-zero size.
  uint64_t ComputeHash() const;

 private:
  struct State;

  std::shared_ptr<State> state_;
  uint64_t size_ = 0;
};

}  // namespace retrial
