#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "calls/heuristics/path_segment.h"
#include "calls/request.h"

namespace retrial {

/// The endpoint of a request, with each id in its path replaced by a wildcard.
struct RouteKey {
  std::string method;
  std::string host;
  std::vector<std::string> segments;  ///< `*` stands for an id.
  std::string operation;              ///< The model, tool or action.

  /// Returns a label such as `POST api.example.com/orders/*/refunds`, followed by any operation.
  std::string FormatLabel() const;
  bool operator==(const RouteKey&) const = default;
};
template <>
struct WireFormat<RouteKey>
    : WireFields<RouteKey, WireField<"method", &RouteKey::method>,
                 WireField<"host", &RouteKey::host>, WireField<"segments", &RouteKey::segments>,
                 WireField<"operation", &RouteKey::operation>> {};

/// Calls `visit` with each non-empty segment of `path`.
template <typename Visitor>
void ForEachSegment(std::string_view path, Visitor visit) {
  while (!path.empty()) {
    const size_t end = std::min(path.find('/'), path.size());
    if (end > 0) visit(path.substr(0, end));
    path.remove_prefix(std::min(end + 1, path.size()));
  }
}

RouteKey MakeRouteKey(const Request& request, std::string_view operation);

}  // namespace retrial
