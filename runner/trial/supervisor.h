#pragma once

#include "isolation/isolation_manager.h"
#include "runner/audit_context.h"
#include "runner/trial_spec.h"

namespace retrial {

/// Opened before the supervisor is forked, because isolation may hide the output directory from it.
struct TrialFiles {
  FileDescriptor journal;
  FileDescriptor agent_output;
  FileDescriptor control_report;  ///< A memfd. Open only for a control run.
};

/// The main function of a trial's supervisor process: hosts the injector, runs the agent under
/// `isolation`, and writes `files`. No descendant process is left when it returns or throws. After
/// SIGTERM, the journal has no `TrialEnded`.
void SuperviseTrial(AuditContext& context, const TrialSpec& spec, TrialIsolation& isolation,
                    TrialFiles files);

}  // namespace retrial
