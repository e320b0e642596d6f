#pragma once

#include "journal/audit_record.h"
#include "journal/redactor.h"
#include "runner/control_report.h"

namespace retrial {

/// Summarizes the two control runs, from which `catalog` was built, for comparison with trials.
Baseline BuildBaseline(const CallCatalog& catalog, const ControlReport& first,
                       const ControlReport& second, const Redactor& redactor);

}  // namespace retrial
