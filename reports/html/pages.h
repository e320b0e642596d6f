#pragma once

#include "reports/fleet.h"

namespace retrial {

/// report.html: one self-contained file, for the screen and for print.
std::string RenderHtmlReport(const Report& report, const std::string& journals_digest);
std::string RenderHtmlReport(const Fleet& fleet);

}  // namespace retrial
