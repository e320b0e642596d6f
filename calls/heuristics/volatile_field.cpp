#include "calls/heuristics/volatile_field.h"

#include <re2/re2.h>

#include "base/text.h"

namespace retrial {

bool IsVolatileFieldName(std::string_view name) {
  static const RE2 kPerRequestNames(
      R"((?i:trace|nonce|timestamp|correlation|elapsed|request.?id|span.?id))"
      R"(|(?i:^(ts|time|now|sent|signature)$)|[_-](at|ts)$|[a-z]At$)");
  return IsRetryMetadataName(name) ||
         RE2::PartialMatch(re2::StringPiece(name.data(), name.size()), kPerRequestNames);
}

bool IsRetryMetadataName(std::string_view name) {
  const std::string lowercase_name = ToLower(name);
  return ContainsAny(lowercase_name, {"attempt", "retry", "retries"}) ||
         IsOneOf(lowercase_name, {"try", "tries", "last_error", "lasterror", "previous_error"});
}

std::string MaskVolatileValues(std::string text) {
  static const RE2 kVolatileValues(R"((?i)\b[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\b)"
                                   R"(|\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d([.,]\d+)?)?)"
                                   R"(|\b[12]\d{9}(\d{3}){0,3}(\.\d+)?\b)");
  RE2::GlobalReplace(&text, kVolatileValues, "*");
  return text;
}

}  // namespace retrial
