#include "calls/hash_long_strings.h"

#include "base/text.h"
#include "calls/hash.h"
#include "journal/simd.h"

namespace retrial {
namespace {

/// Returns the offset of the quote that closes the one at `quote_offset`, or `json.size()`.
size_t FindClosingQuote(std::string_view json, size_t quote_offset) {
  size_t offset = quote_offset + 1;
  while (offset < json.size()) {
    // Skips the blocks in which every quote follows exactly one backslash.
    while (offset >= 2 && json.size() - offset > sizeof(ByteVector16)) {
      const auto load_preceding = [&](size_t distance) {
        return LoadByteVector({&json[offset - distance], sizeof(ByteVector16)});
      };
      const size_t lane = FindFirstLane(
          (load_preceding(0) == '"') & ((load_preceding(1) != '\\') | (load_preceding(2) == '\\')));
      if (lane < sizeof(ByteVector16)) {
        offset += lane;
        break;
      }
      offset += sizeof(ByteVector16);
    }
    if (json[offset] == '"' && (offset - json.find_last_not_of('\\', offset - 1)) % 2 == 1) {
      return offset;
    }
    ++offset;
  }
  return json.size();
}

}  // namespace

std::optional<std::string> HashLongStrings(std::string_view json) {
  constexpr size_t kMaxLiteralSize = 256;
  std::string result;
  size_t copied_size = 0;
  size_t quote_offset = json.find('"');
  while (quote_offset < json.size() && json.size() - quote_offset > kMaxLiteralSize) {
    const size_t end = FindClosingQuote(json, quote_offset);
    const std::string_view text = json.substr(quote_offset + 1, end - quote_offset - 1);
    if (text.size() > kMaxLiteralSize && !text.starts_with('{')) {
      Append(result, json.substr(copied_size, quote_offset + 1 - copied_size),
             FormatDigest(HashCombine(0, text)));
      copied_size = end;
    }
    quote_offset = json.find('"', end + 1);
  }
  if (copied_size == 0) return std::nullopt;
  result += json.substr(copied_size);
  return result;
}

}  // namespace retrial
