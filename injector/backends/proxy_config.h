#pragma once

#include <functional>
#include <optional>

#include "base/files.h"
#include "mock/mock.h"
#include "net/upstream_address.h"

namespace retrial {

struct ProxyConfig {
  /// Called with a request's head. Returning nothing leaves the request to the mock, and throwing
  /// a ConfigError rejects it.
  std::function<std::optional<UpstreamAddress>(const Request&)> select_upstream;
  Path ca_file;  ///< Replaces the system's trust store.
  /// Receives each complete response, decompressed and not redacted. Setting it keeps both bodies
  /// in memory.
  std::function<void(const Request&, const Response&)> on_response;
};

}  // namespace retrial
