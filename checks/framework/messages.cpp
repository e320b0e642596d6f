#include "checks/framework/messages.h"

#include <format>

namespace retrial {

std::string DescribeFailure(const Attempt& attempt) {
  switch (attempt.fault) {
    case Fault::kSilence:
      return "silence";
    case Fault::kReset:
      return "a reset";
    case Fault::kClose:
      return "a closed connection";
    case Fault::kHalfBody:
      return "half a body";
    case Fault::kBreakUpload:
      return "a broken upload";
    case Fault::kStreamEnd:
      return "a stream that ended early";
    case Fault::kStreamError:
      return "an error in the stream";
    case Fault::kStreamStall:
      return "a stalled stream";
    case Fault::kStreamHeartbeats:
      return "a stream of heartbeats";
    case Fault::kKill:
      return "a kill and a rerun";
    case Fault::kRefuseConnection:
      return "a refused connection";
    case Fault::kDribble:
    case Fault::kNone:
      break;
  }
  if (attempt.response_class == ResponseClass::kLost) return "a response that was too slow";
  if (attempt.response_class == ResponseClass::kQuota) return "an exhausted quota";
  if (attempt.response_class == ResponseClass::kAuth && attempt.status < 401) {
    return "an auth error";
  }
  return std::format("a {}", attempt.status);
}

std::string DescribeFailureWithRoute(const Attempt& attempt, std::string_view finding_route) {
  if (attempt.route == finding_route) return DescribeFailure(attempt);
  return std::format("{} at {}", DescribeFailure(attempt), attempt.route);
}

}  // namespace retrial
