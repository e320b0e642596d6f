#pragma once

#include "mock/dialects/responses.h"

namespace retrial::dialects {

// Generators for the scalars of a schema instance. `name` is the property name. `variant` is the
// index within an array, and makes the items distinct.

std::string GenerateString(const json::value& schema, const std::string& name, int64_t variant);
json::value GenerateNumber(const json::value& schema, bool is_integer, int64_t variant);
bool GenerateBoolean(const std::string& name, int64_t variant);

}  // namespace retrial::dialects
