#pragma once

#include "reports/evidence/publish.h"

namespace retrial {

struct FleetAgent {
  std::string name;
  /// SHA-256 of the run's SHA256SUMS, or of the concatenation of its shards'. Empty if it has none.
  std::string evidence_digest;
  Report report;
};

/// The runs of several agents, reported together.
struct Fleet {
  std::vector<FleetAgent> agents;  ///< The worst verdicts first.
};

/// The worst of the agents' outcomes.
Outcome GetFleetOutcome(const Fleet& fleet);

/// `2 of 5 agents failed, 1 inconclusive`
std::string FormatHeadline(const Fleet& fleet);

/// For each check that any agent ran, the most severe verdict, without its findings.
std::vector<Verdict> SelectWorstVerdicts(const Fleet& fleet);

/// Null if `check` was not run.
const Verdict* FindVerdict(const std::vector<Verdict>& verdicts, std::string_view check);

void PublishReports(const Path& output_directory, const Fleet& fleet);

}  // namespace retrial
