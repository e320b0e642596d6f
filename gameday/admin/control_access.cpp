#include "gameday/admin/control_access.h"

#include <openssl/crypto.h>
#include <sys/random.h>

#include <array>

#include "base/errors.h"
#include "base/text.h"

namespace retrial {

bool ControlAccess::AllowsOrigin(const Request& request) const {
  const std::string& host_name = request.host;
  const bool is_loopback =
      host_name.empty() || (host_name.starts_with("127.") &&
                            host_name.find_first_not_of("0123456789.") == std::string::npos);
  if (is_loopback_only && !is_loopback) return false;
  const std::string_view origin = request.GetHeader("origin");
  const std::string host(request.GetHeader("host"));
  return origin.empty() || EqualsIgnoringCase(origin, "http://" + host) ||
         EqualsIgnoringCase(origin, "https://" + host);
}

bool ControlAccess::HasValidToken(const Request& request) const {
  constexpr std::string_view kScheme = "Bearer ";
  const std::string_view header = request.GetHeader("authorization");
  if (!EqualsIgnoringCase(header.substr(0, kScheme.size()), kScheme)) return false;
  const std::string_view presented = Trim(header.substr(kScheme.size()));
  return presented.size() == token.size() &&
         CRYPTO_memcmp(presented.data(), token.data(), token.size()) == 0;
}

std::string GenerateControlToken() {
  std::array<unsigned char, 16> bytes{};
  CheckSyscall(getentropy(bytes.data(), bytes.size()), "getentropy");
  return EncodeHex(bytes);
}

}  // namespace retrial
