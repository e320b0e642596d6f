#pragma once

#include <cstdint>
#include <string>

#include "journal/redactor.h"

namespace retrial {

/// The head and the tail of an agent's output, in bounded memory.
class AgentOutputBuffer {
 public:
  /// The maximum size of the head, and of the tail.
  static constexpr size_t kMaxPartSize = 64 << 10;

  void Append(std::string_view bytes);

  /// Returns the head and the tail, with a line between them that counts any omitted bytes.
  std::string GetRedactedText(const Redactor& redactor) const;

 private:
  /// Each buffer has extra context, so that a secret that crosses the cut is recognised.
  static constexpr size_t kBufferSize = 2 * kMaxPartSize;

  std::string head_;
  std::string tail_;
  uint64_t total_size_ = 0;
};

/// Returns the last `line_count` lines of `text`. Of a line that is redrawn with `\r`, such as a
/// progress bar, it returns the final state.
std::string GetLastLines(std::string_view text, size_t line_count);

}  // namespace retrial
