#pragma once

// Text about one finding that every report format shares. None of it is escaped for a format.

#include "checks/verdict.h"

namespace retrial {

/// The command that runs only the finding's trial. Empty for traffic, which cannot be replayed.
std::string FormatReplayCommand(const AuditRecord& record, const Finding& finding);

/// `trial records.commit-504`, or `client NAME` if the finding has a client.
std::string FormatOrigin(const Finding& finding);

struct FindingDetail {
  std::string label;
  std::string text;
  bool is_command = false;  ///< Rendered as code, and never wrapped.
};

/// The written files, cause, fix, waiver and replay command, without those that are empty.
std::vector<FindingDetail> ListFindingDetails(const AuditRecord& record, const Finding& finding);

/// Whether `fix` and `waiver` are both equal.
bool HaveSameFix(const Finding& left, const Finding& right);

/// The first finding of each group for which HaveSameFix() is true.
std::vector<const Finding*> SelectDistinctFindings(const Verdict& verdict);

}  // namespace retrial
