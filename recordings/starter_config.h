#pragma once

#include <span>

#include "scenarios/job.h"

namespace retrial {

/// Generates a commented retrial.yaml from the `attempts` of a job's control runs. Observed
/// settings are active, suggested settings are commented out, and secrets are omitted.
std::string GenerateStarterConfig(const Job& job, const AuditRecord& record,
                                  std::span<const Attempt> attempts);

}  // namespace retrial
