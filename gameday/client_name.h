#pragma once

#include "calls/request.h"

namespace retrial {

constexpr const char* kDefaultClientHeader = "retrial-client";

/// Sets `attempt.client` to the value of `header`. If that is absent, uses the User-Agent product
/// and `address`, as in `python-httpx@10.0.0.7`.
void AssignClientName(const Request& request, std::string_view header, std::string_view address,
                      Attempt& attempt);

}  // namespace retrial
