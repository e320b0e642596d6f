#include "calls/route_key.h"

#include <algorithm>

#include "base/text.h"

namespace retrial {

std::string RouteKey::FormatLabel() const {
  constexpr size_t kReservedLabelSize = 80;
  std::string label;
  label.reserve(kReservedLabelSize);
  Append(label, method, " ", host);
  for (const std::string& segment : segments) Append(label, "/", segment);
  if (segments.empty()) label += '/';
  if (!operation.empty()) Append(label, " ", operation);
  return label;
}

RouteKey MakeRouteKey(const Request& request, std::string_view operation) {
  RouteKey route{
      .method = request.method, .host = request.host, .operation = std::string(operation)};
  route.segments.reserve(std::ranges::count(request.path, '/'));
  ForEachSegment(request.path, [&](std::string_view segment) {
    route.segments.emplace_back(LooksLikeId(segment) ? "*" : segment);
  });
  return route;
}

}  // namespace retrial
