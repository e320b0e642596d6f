#pragma once

#include <charconv>
#include <concepts>
#include <string>
#include <string_view>

#include "base/text.h"

namespace retrial {

/// Appends JSON to `output`, whose size is correct only after the writer is destroyed. It writes
/// through a raw cursor, because a journal line has over a hundred pieces and std::string::append()
/// checks the capacity and stores a terminator for each.
class JsonWriter {
 public:
  explicit JsonWriter(std::string& output)
      : output_(output), cursor_(output.data() + output.size()), end_(cursor_) {}
  JsonWriter(const JsonWriter&) = delete;
  ~JsonWriter() { output_.resize(cursor_ - output_.data()); }

  /// Writes `pieces` without escaping.
  template <typename... Pieces>
  [[gnu::always_inline]] void WriteRaw(const Pieces&... pieces) {
    EnsureCapacity((std::string_view(pieces).size() + ...));
    char* cursor = cursor_;  // Unlike the member, a local cannot alias the bytes written.
    ((cursor = CopyBytes(cursor, pieces)), ...);
    cursor_ = cursor;
  }

  void WriteInteger(std::integral auto value) {
    constexpr size_t kMaxDigitCount = 20;
    EnsureCapacity(kMaxDigitCount);
    cursor_ = std::to_chars(cursor_, end_, value).ptr;
  }

  /// Writes each byte that is not valid UTF-8 as the text `\xNN`.
  void WriteString(std::string_view text);

  /// Removes any comma after the last member or element, and writes `bracket`.
  void WriteClosingBracket(std::string_view bracket) {
    if (cursor_[-1] == ',') --cursor_;
    WriteRaw(bracket);
  }

 private:
  void EnsureCapacity(size_t byte_count) {
    if (static_cast<size_t>(end_ - cursor_) < byte_count) GrowOutput(byte_count);
  }
  void GrowOutput(size_t byte_count);
  size_t WriteSpecialBytes(std::string_view text);

  std::string& output_;
  char* cursor_;
  char* end_;
};

}  // namespace retrial
