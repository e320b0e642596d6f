#pragma once

#include "reports/fleet.h"

namespace retrial {

/// report.json, as schemas/report.schema.json describes it.
std::string RenderJsonReport(const Report& report);
std::string RenderJsonReport(const Fleet& fleet);

}  // namespace retrial
