#pragma once

#include "gameday/admin/control_access.h"
#include "gameday/session.h"

namespace retrial {

/// Handles a request to the control port: the live page, the metrics or the API.
Response HandleControlRequest(Session& session, const ControlAccess& access,
                              const Request& request);

}  // namespace retrial
