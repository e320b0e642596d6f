#pragma once

#include "gameday/session.h"

namespace retrial {

/// The body of `GET /api/state`. page/state.js declares its type.
boost::json::object BuildLiveState(Session& session);

}  // namespace retrial
