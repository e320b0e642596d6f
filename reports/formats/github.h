#pragma once

#include "reports/fleet.h"

namespace retrial {

/// Workflow commands, one per line: an error for what fails the build, and a warning for a waived
/// or advisory failure.
std::string RenderGitHubAnnotations(const Report& report);
std::string RenderGitHubAnnotations(const Fleet& fleet);

/// Appends to a step summary, within GitHub's size limit. A summary that cannot be written
/// is logged, and does not change the verdict.
void AppendStepSummary(const Path& file, std::string markdown);

}  // namespace retrial
