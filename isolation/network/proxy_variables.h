#pragma once

#include <string>

#include "base/environment.h"

namespace retrial {

void RemoveProxyVariables(Environment& environment);

/// Sets `url` as the HTTP and HTTPS proxy for every host except loopback.
void SetProxyVariables(Environment& environment, const std::string& url);

}  // namespace retrial
