#include "mock/dialects/payload.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "calls/heuristics/volatile_field.h"
#include "mock/dialects/responses.h"

namespace retrial::dialects {
namespace {

enum class VolatileFields { kKeep, kOmit };

std::string MaskIfOmitted(std::string text, VolatileFields volatile_fields) {
  if (volatile_fields == VolatileFields::kKeep) return text;
  return MaskVolatileValues(std::move(text));
}

std::string CanonicalizeValue(const json::value& value, VolatileFields volatile_fields) {
  std::vector<std::string> parts;
  if (value.is_array()) {
    for (const json::value& item : value.get_array())
      parts.push_back(CanonicalizeValue(item, volatile_fields));
    return '[' + Join(parts, ",") + ']';
  }
  if (!value.is_object()) return MaskIfOmitted(SerializeJson(value), volatile_fields);
  for (const auto& field : value.get_object()) {
    const std::string name(field.key());
    if (volatile_fields == VolatileFields::kOmit && IsVolatileFieldName(name)) continue;
    parts.push_back(name + ':' + CanonicalizeValue(field.value(), volatile_fields));
  }
  std::ranges::sort(parts);
  return '{' + Join(parts, ",") + '}';
}

/// A multipart body gets a new random boundary each time that it is encoded.
std::string RemoveMultipartBoundary(const Request& request) {
  static const RE2 kBoundary(R"re((?i)boundary="?([^";]+))re");
  std::string boundary;
  if (!RE2::PartialMatch(std::string(request.GetHeader("content-type")), kBoundary, &boundary)) {
    return request.body;
  }
  return ReplaceAll(request.body, "--" + boundary, "--");
}

std::string CanonicalizeRequest(const Request& request, VolatileFields volatile_fields) {
  json::object query;
  for (const auto& [name, value] : request.query) query[name] = value;
  const std::string target = request.path + CanonicalizeValue(query, volatile_fields);
  if (!request.GetDocument().is_null())
    return target + CanonicalizeValue(request.GetDocument(), volatile_fields);
  return target + MaskIfOmitted(RemoveMultipartBoundary(request), volatile_fields);
}

}  // namespace

std::string CanonicalizeJson(const json::value& value) {
  return CanonicalizeValue(value, VolatileFields::kKeep);
}

std::string CanonicalizeExactPayload(const Request& request) {
  return CanonicalizeRequest(request, VolatileFields::kKeep);
}

std::string CanonicalizeStablePayload(const Request& request) {
  return CanonicalizeRequest(request, VolatileFields::kOmit);
}

}  // namespace retrial::dialects
