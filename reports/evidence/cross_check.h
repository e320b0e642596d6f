#pragma once

#include "reports/evidence/verify.h"
#include "reports/report.h"

namespace retrial {

/// Tests the invariants of format 1, which do not depend on the verdict rules or on wording and
/// therefore hold for the output of every build:
/// - report.json and junit.xml agree on the overall verdict and on the status of each check;
/// - in an audit, each completed trial has the same counts in report.json as in its journal.
/// `report` is the evaluation of the journals in `directory`.
std::vector<Discrepancy> CrossCheckReports(const Path& directory, const Report& report);

}  // namespace retrial
