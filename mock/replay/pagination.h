#pragma once

#include "mock/dialects/responses.h"

namespace retrial::dialects {

/// Returns the requested cursor, offset or page number, or an empty string for the first page.
std::string GetRequestedPage(const Request& request);
/// Edits the pagination fields of `body` to indicate that no page follows.
void MarkLastPage(json::value& body);
/// Adds `delta` to each total or count field in `body`.
void AdjustTotals(json::value& body, int64_t delta);

}  // namespace retrial::dialects
