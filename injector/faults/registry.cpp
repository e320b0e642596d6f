#include <utility>

#include "injector/faults/actions.h"

namespace retrial {

FaultAction GetFaultAction(Fault fault) {
  using enum FaultAction::ResponseUse;
  switch (fault) {
    case Fault::kNone:
      return {faults::SendResponse, kComplete};
    case Fault::kDribble:
      return {faults::DribbleResponse, kComplete};
    case Fault::kSilence:
      return {faults::SendNothing, kNone};
    case Fault::kClose:
      return {faults::CloseConnection, kNone};
    case Fault::kReset:
    case Fault::kBreakUpload:
    case Fault::kRefuseConnection:
      return {faults::ResetConnection, kNone};
    case Fault::kKill:
      return {faults::KillAgent, kNone};
    case Fault::kHalfBody:
      return {faults::SendHalfBody, kTruncated};
    case Fault::kStreamEnd:
      return {faults::EndStreamEarly, kTruncated};
    case Fault::kStreamError:
      return {faults::EndStreamWithError, kTruncated};
    case Fault::kStreamStall:
      return {faults::StallStream, kTruncated};
    case Fault::kStreamHeartbeats:
      return {faults::StallStreamWithHeartbeats, kTruncated};
  }
  std::unreachable();
}

}  // namespace retrial
