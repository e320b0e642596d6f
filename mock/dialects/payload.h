#pragma once

#include <string>

#include "calls/request.h"

namespace retrial::dialects {

/// Serializes `value` in a form that is independent of whitespace and member order.
std::string CanonicalizeJson(const boost::json::value& value);

/// Serializes the path, query and body of `request` in that form.
std::string CanonicalizeExactPayload(const Request& request);

/// Like `CanonicalizeExactPayload`, but omits volatile fields and masks volatile values.
std::string CanonicalizeStablePayload(const Request& request);

}  // namespace retrial::dialects
