#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace retrial {

/// Decodes a Content-Encoding of gzip, deflate, br or zstd. Any other `encoding` returns `bytes`
/// unchanged. Returns `nullopt` if they are corrupt, or if the output would exceed `max_bytes`.
std::optional<std::string> Decompress(std::string_view encoding, std::string_view bytes,
                                      size_t max_bytes);

}  // namespace retrial
