#include "journal/json_writer.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "journal/simd.h"

namespace retrial {

[[gnu::noinline]] void JsonWriter::GrowOutput(size_t byte_count) {
  constexpr size_t kExtraCapacity = 2048;
  const size_t size = cursor_ - output_.data();
  output_.resize(size + byte_count + kExtraCapacity);
  cursor_ = output_.data() + size;
  end_ = output_.data() + output_.size();
}

/// Writes the control character, or the run of non-ASCII bytes, at the start of `text`. Returns the
/// number of bytes consumed.
size_t JsonWriter::WriteSpecialBytes(std::string_view text) {
  const auto is_ascii = [](char byte) { return static_cast<signed char>(byte) >= 0; };
  if (!is_ascii(text.front())) {
    const std::string_view run(text.begin(), std::ranges::find_if(text, is_ascii));
    WriteRaw(ReplaceAll(EscapeInvalidUtf8(run), "\\", "\\\\"));
    return run.size();
  }
  if (const size_t escape_index = std::string_view("\n\r\t").find(text.front()); escape_index < 3) {
    WriteRaw(std::string_view(R"(\n\r\t)").substr(2 * escape_index, 2));
  } else {
    WriteRaw(std::format("\\u{:04x}", static_cast<int>(text.front())));
  }
  return 1;
}

[[gnu::noinline]] void JsonWriter::WriteString(std::string_view text) {
  // For the two quotes, and because complete vectors are stored past the end of the text.
  constexpr size_t kPaddingSize = 2 * sizeof(ByteVector16) + 2;
  EnsureCapacity(2 * text.size() + kPaddingSize);
  char* output = cursor_;
  *output++ = '"';
  while (!text.empty()) {
    const ByteVector16 bytes = LoadByteVector(text);
    const size_t plain_size = std::min(FindFirstLane(bytes < ' '), text.size());
    const uint32_t escape_bits =
        ToBitMask((bytes == '"') | (bytes == '\\')) & ((1U << plain_size) - 1);
    std::memcpy(output, &bytes, sizeof bytes);
    for (uint32_t remaining_bits = escape_bits; remaining_bits != 0;
         remaining_bits &= remaining_bits - 1) {
      const size_t offset = std::countr_zero(remaining_bits);
      const ByteVector16 suffix = LoadByteVector({&text[offset], text.size() - offset});
      output++[offset] = '\\';
      std::memcpy(output + offset, &suffix, sizeof suffix);
    }
    output += plain_size;
    if (plain_size == text.size()) break;
    if (plain_size == sizeof bytes) [[likely]] {
      text.remove_prefix(sizeof bytes);
      continue;
    }
    cursor_ = output;
    text.remove_prefix(plain_size + WriteSpecialBytes(text.substr(plain_size)));
    EnsureCapacity(2 * text.size() + kPaddingSize);
    output = cursor_;
  }
  *output++ = '"';
  cursor_ = output;
}

}  // namespace retrial
