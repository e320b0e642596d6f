#pragma once

#include "calls/request.h"

namespace retrial {

/// Access control for the control port. The token is accepted only in a header, never in a cookie,
/// so a browser does not attach it to a cross-site request.
struct ControlAccess {
  std::string token;
  bool is_loopback_only = true;

  /// False for a cross-origin request and, on loopback, for any other Host (DNS rebinding).
  bool AllowsOrigin(const Request& request) const;
  bool HasValidToken(const Request& request) const;
};

std::string GenerateControlToken();

}  // namespace retrial
