#pragma once

// Text about a whole run that every report format shares. None of it is escaped for a format.

#include "reports/display_status.h"
#include "reports/report.h"
#include "reports/totals.h"

namespace retrial {

/// `2 of 4 failed` or `4 of 4 passed`, followed by any waivers, advisory failures and scope limits.
std::string FormatHeadline(const Report& report);

/// `30 trials`, `6m of agent time in 2.1s`, the clock and the isolation level.
std::vector<std::string> ListRunProperties(const Report& report);

/// The diagnostics shown before the verdicts: those of the record and the evaluation, expired
/// waivers, and each reason why the run is partial.
std::vector<Diagnostic> GetDiagnostics(const Report& report);

std::string_view GetBlockedOperationsHeading(const AuditRecord& record);

/// The agent's command, or Retrial's own invocation if the record has none.
std::string FormatCommand(const AuditRecord& record);

/// Compares `waiver.expires` with the UTC date of `record.started_at`, not with today's.
bool IsExpired(const Waiver& waiver, const AuditRecord& record);

/// `2027-01-02 18:00:10 UTC`
std::string FormatUtcTime(WallTime time);
/// `2027-01-02T18:00:10Z`
std::string FormatIsoTime(WallTime time);

}  // namespace retrial
