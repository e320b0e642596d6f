#pragma once

#include "scenarios/job.h"

namespace retrial {

/// Sends a service's probe or trigger, with no timeout, and prints the response. Returns an exit
/// status: 0 for a 2xx response, and otherwise 1.
int SendServiceRequest(const ServiceRequest& request);

}  // namespace retrial
