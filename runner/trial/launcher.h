#pragma once

#include "isolation/isolation_manager.h"
#include "runner/placeholders.h"
#include "runner/trial/trial_clock.h"
#include "runner/trial_spec.h"

namespace retrial {

/// Starts the job's commands in one trial, with variables and placeholders that point to the mock.
class Launcher {
 public:
  enum class OutputMode { kCapture, kDiscard };

  /// Captured output is written to `output_descriptor`.
  Launcher(const Job& job, const TrialSpec& spec, TrialIsolation& isolation,
           const TrialClock& clock, std::string mock_url, int output_descriptor);

  /// `copy_index` distinguishes the copies of the agent that run concurrently.
  pid_t StartCommand(const Argv& argv, int copy_index = 0);
  pid_t StartServiceAction(const ServiceAction& action, OutputMode output_mode);

  PlaceholderValues GetPlaceholderValues(int copy_index = 0) const;

 private:
  Command PrepareCommand(Argv argv, int copy_index) const;

  const Job& job_;
  const TrialSpec& spec_;
  TrialIsolation& isolation_;
  const TrialClock& clock_;
  std::string mock_url_;
  int output_descriptor_;
  std::optional<uint16_t> service_port_;
};

}  // namespace retrial
