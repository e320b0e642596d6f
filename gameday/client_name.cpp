#include "gameday/client_name.h"

#include "base/text.h"

namespace retrial {

void AssignClientName(const Request& request, std::string_view header, std::string_view address,
                      Attempt& attempt) {
  constexpr size_t kMaxNameBytes = 64;
  std::string& name = attempt.client;
  name = request.GetHeader(header);
  attempt.is_client_assumed = name.empty();
  if (name.empty()) {
    const std::string_view user_agent =
        request.GetHeader("user-agent").substr(0, kMaxNameBytes / 4);
    const std::string_view product =
        user_agent.substr(0, FindAnyOf<'/', ' ', ';', '('>(user_agent));
    Append(name, product, product.empty() ? "" : "@", address);
  }
  if (name.size() > kMaxNameBytes) name = TruncateUtf8(name, kMaxNameBytes);
  if (!IsAscii(name)) name = EscapeInvalidUtf8(name);
}

}  // namespace retrial
