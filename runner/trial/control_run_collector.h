#pragma once

#include "injector/pipeline/request_context.h"
#include "journal/redactor.h"
#include "runner/control_report.h"
#include "runner/trial/trial_clock.h"
#include "scenarios/job.h"

namespace retrial {

/// Builds the `ControlReport` of one control run.
class ControlRunCollector {
 public:
  ControlRunCollector(const Job& job, TrialClock& clock) : job_(job), clock_(clock) {}

  void OnArrival(const RequestContext& context);
  void OnControlRequest(ObservedRequest&& request);
  void OnEvent(const Event& event);

  /// `output` is the agent's redacted output.
  ControlReport BuildReport(const TrialEnded& end, std::string_view output,
                            const Redactor& redactor) &&;

 private:
  const Job& job_;
  TrialClock& clock_;
  ControlReport report_;
};

}  // namespace retrial
