#include "calls/decompress.h"

#include <brotli/decode.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <memory>
#include <span>

#include "base/text.h"

namespace retrial {
namespace {

struct DecodeResult {
  size_t size = 0;
  bool is_finished = false;
  bool has_failed = false;
};

/// Calls `decode` once per output block. Returns `nullopt` on an error or truncated input.
template <typename Decoder>
std::optional<std::string> DecodeAllBlocks(size_t max_bytes, Decoder decode) {
  std::string output;
  std::array<unsigned char, 32 << 10> block;
  while (true) {
    const DecodeResult decoded = decode(std::span(block));
    output.append(reinterpret_cast<const char*>(block.data()), decoded.size);
    if (decoded.has_failed || output.size() > max_bytes) return std::nullopt;
    if (decoded.is_finished) return output;
    if (decoded.size == 0) return std::nullopt;
  }
}

const unsigned char* ToUnsignedBytes(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

std::optional<std::string> DecompressZlib(std::string_view bytes, size_t max_bytes) {
  constexpr int kZlibOrGzip = MAX_WBITS + 32;
  z_stream stream{.next_in = ToUnsignedBytes(bytes), .avail_in = static_cast<uInt>(bytes.size())};
  if (inflateInit2(&stream, kZlibOrGzip) != Z_OK) return std::nullopt;
  const std::unique_ptr<z_stream, int (*)(z_stream*)> cleanup(&stream, inflateEnd);
  return DecodeAllBlocks(max_bytes, [&](std::span<unsigned char> block) {
    stream.next_out = block.data();
    stream.avail_out = block.size();
    const int result = inflate(&stream, Z_NO_FLUSH);
    // A gzip file may consist of several concatenated members.
    const bool has_next_member =
        result == Z_STREAM_END && stream.avail_in > 0 && *stream.next_in == 0x1f;
    if (has_next_member) inflateReset(&stream);
    return DecodeResult{block.size() - stream.avail_out, result == Z_STREAM_END && !has_next_member,
                        result < 0};
  });
}

std::optional<std::string> DecompressBrotli(std::string_view bytes, size_t max_bytes) {
  const std::unique_ptr<BrotliDecoderState, void (*)(BrotliDecoderState*)> state(
      BrotliDecoderCreateInstance(nullptr, nullptr, nullptr), BrotliDecoderDestroyInstance);
  const unsigned char* input = ToUnsignedBytes(bytes);
  size_t input_size = bytes.size();
  return DecodeAllBlocks(max_bytes, [&](std::span<unsigned char> block) {
    unsigned char* output = block.data();
    size_t available_size = block.size();
    const auto result = BrotliDecoderDecompressStream(state.get(), &input_size, &input,
                                                      &available_size, &output, nullptr);
    return DecodeResult{block.size() - available_size, result == BROTLI_DECODER_RESULT_SUCCESS,
                        result == BROTLI_DECODER_RESULT_ERROR};
  });
}

std::optional<std::string> DecompressZstd(std::string_view bytes, size_t max_bytes) {
  const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> state(ZSTD_createDCtx(), ZSTD_freeDCtx);
  ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
  return DecodeAllBlocks(max_bytes, [&](std::span<unsigned char> block) {
    ZSTD_outBuffer output{block.data(), block.size(), 0};
    const size_t result = ZSTD_decompressStream(state.get(), &output, &input);
    return DecodeResult{output.pos, result == 0 && input.pos == input.size,
                        ZSTD_isError(result) != 0};
  });
}

}  // namespace

std::optional<std::string> Decompress(std::string_view encoding, std::string_view bytes,
                                      size_t max_bytes) {
  if (IsOneOf(encoding, {"gzip", "x-gzip", "deflate"})) return DecompressZlib(bytes, max_bytes);
  if (encoding == "br") return DecompressBrotli(bytes, max_bytes);
  if (encoding == "zstd") return DecompressZstd(bytes, max_bytes);
  return std::string(bytes);
}

}  // namespace retrial
