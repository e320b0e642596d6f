#pragma once

#include "calls/call_catalog.h"
#include "journal/events.h"

namespace retrial {

/// The result of a control run, which its supervisor sends to the audit process. It contains
/// secrets, so it is never written to disk.
struct ControlReport {
  std::vector<ObservedRequest> requests;
  std::vector<std::string> secrets;
  std::vector<int> matched_call_indexes;  ///< Into `Job::expected_calls`.
  std::vector<BlockedOperation> blocked_operations;
  std::vector<DeadLetter> dead_letters;
  std::optional<RunEnded> run;  ///< Unset if the agent was never started.
  TrialEnded end;
  std::optional<std::string> skip_blocker;  ///< Why the clock could not skip idle time.
  std::string output_tail;
};
template <>
struct WireFormat<ControlReport>
    : WireFields<ControlReport, WireField<"requests", &ControlReport::requests>,
                 WireField<"secrets", &ControlReport::secrets>,
                 WireField<"matched_call_indexes", &ControlReport::matched_call_indexes>,
                 WireField<"blocked_operations", &ControlReport::blocked_operations>,
                 WireField<"dead_letters", &ControlReport::dead_letters>,
                 WireField<"run", &ControlReport::run>, WireField<"end", &ControlReport::end>,
                 WireField<"skip_blocker", &ControlReport::skip_blocker>,
                 WireField<"output_tail", &ControlReport::output_tail>> {};

}  // namespace retrial
