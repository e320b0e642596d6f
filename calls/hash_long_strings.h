#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace retrial {

/// Replaces each string over 256 bytes in `json` with its digest, unless it starts with `{` and so
/// may be nested JSON. The result distinguishes large requests and is much faster to parse. Returns
/// `nullopt` if no string was replaced.
std::optional<std::string> HashLongStrings(std::string_view json);

}  // namespace retrial
