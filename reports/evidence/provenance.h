#pragma once

#include "base/environment.h"
#include "reports/context.h"

namespace retrial {

/// Reads the host name, the working directory's git status and the variables of known CI services.
Provenance CollectProvenance(const AuditRecord& record, const Environment& environment);

}  // namespace retrial
