#pragma once

#include "reports/fleet.h"
#include "reports/formats/progress_display.h"
#include "reports/formats/terminal_text.h"

namespace retrial {

std::string FormatSummary(const Report& report, const Path& output_directory,
                          TerminalInfo terminal);
std::string FormatSummary(const Fleet& fleet, const Path& output_directory, TerminalInfo terminal);

/// Prints the verdicts and findings on standard output, in colour on a terminal only. In GitHub
/// Actions it also annotates the job and adds to the step's summary.
void PrintSummary(const Report& report, const Path& output_directory);
void PrintSummary(const Fleet& fleet, const Path& output_directory);

}  // namespace retrial
