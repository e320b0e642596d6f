#include "calls/heuristics/transport_header.h"

#include "base/text.h"

namespace retrial {

bool IsTransportHeader(std::string_view name) {
  for (const auto* prefix :
       {"accept", "content-", "x-stainless-", "amz-sdk-", "x-amz-", "proxy-"}) {
    if (name.starts_with(prefix)) return true;
  }
  return IsOneOf(name,
                 {"host", "connection", "keep-alive", "transfer-encoding", "te", "expect", "date",
                  "user-agent", "upgrade", "http2-settings", "x-stripe-client-telemetry"});
}

}  // namespace retrial
