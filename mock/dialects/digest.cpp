#include "mock/dialects/digest.h"

#include <openssl/evp.h>

#include <array>

#include "base/text.h"

namespace retrial::dialects {

std::string ComputeMd5(std::string_view bytes) {
  std::array<unsigned char, 16> digest{};
  EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_md5(), nullptr);
  return EncodeHex(digest);
}

}  // namespace retrial::dialects
