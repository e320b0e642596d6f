#pragma once

#include "gameday/session_options.h"

namespace retrial {

/// Serves until the plan ends or a stop is requested, then publishes the reports. Returns the exit
/// status.
int RunSession(SessionOptions options);

}  // namespace retrial
