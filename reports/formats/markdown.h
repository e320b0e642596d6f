#pragma once

#include "reports/fleet.h"

namespace retrial {

/// GitHub-flavoured Markdown, for a step summary or a comment on a pull request.
std::string RenderMarkdownReport(const Report& report);
std::string RenderMarkdownReport(const Fleet& fleet);

/// Returns one line that renders as exactly `text`, including in a table cell.
std::string EscapeMarkdown(std::string_view text);

}  // namespace retrial
