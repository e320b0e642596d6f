#pragma once

#include <string>
#include <string_view>

namespace retrial {

std::string EncodeBase64(std::string_view bytes);
/// Returns an empty string if `text` is not padded, standard-alphabet Base64.
std::string DecodeBase64(std::string_view text);

}  // namespace retrial
