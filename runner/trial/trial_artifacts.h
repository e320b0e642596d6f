#pragma once

// Reads the files that the agent wrote during a trial.

#include "isolation/isolation_manager.h"
#include "journal/redactor.h"
#include "runner/placeholders.h"

namespace retrial {

/// Returns the files in `{dlq_dir}` and at the job's `dead_letters` paths.
std::vector<DeadLetter> CollectDeadLetters(const Job& job, const PlaceholderValues& values,
                                           const TrialIsolation& isolation,
                                           const Redactor& redactor);

/// Returns the tail of each text file in `written_files`, whose paths are as the agent sees them.
std::vector<std::string> ReadTextFileTails(const std::vector<std::string>& written_files,
                                           const TrialIsolation& isolation);

}  // namespace retrial
