#pragma once

#include "injector/faults/fault_action.h"

namespace retrial::faults {

using Action = Awaitable<FaultResult>(FaultContext& context);

// send_response.cpp
Action SendResponse, DribbleResponse;
// disconnect.cpp
Action CloseConnection, ResetConnection, KillAgent;
// stall.cpp
Action SendNothing;
// truncate.cpp
Action SendHalfBody, EndStreamEarly, EndStreamWithError, StallStream, StallStreamWithHeartbeats;

/// Sends a response that has been built, including what its reader has yet to receive.
Awaitable<FaultResult> SendBuiltResponse(ServerStream& stream, OutgoingResponse outgoing);

/// Sends only `heartbeat`, once a second, until the client closes or the step's duration is over.
/// Then resets the connection. `heartbeat` may be empty.
Awaitable<FaultResult> Stall(FaultContext& context, std::string heartbeat);

}  // namespace retrial::faults
