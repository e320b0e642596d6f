#pragma once

#include "gameday/session.h"

namespace retrial {

/// The body of `GET /metrics`.
std::string FormatPrometheusMetrics(Session& session);

}  // namespace retrial
