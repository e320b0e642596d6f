#include "runner/trial/control_run_collector.h"

#include <algorithm>
#include <ranges>

#include "runner/trial/agent_output_buffer.h"

namespace retrial {

void ControlRunCollector::OnArrival(const RequestContext& context) {
  // `FindSkipBlocker` scans the process tree, so only the first requests trigger it.
  constexpr int64_t kMaxInspectedRequestCount = 20;
  if (context.attempt.id <= kMaxInspectedRequestCount && !report_.skip_blocker) {
    report_.skip_blocker = clock_.FindSkipBlocker();
  }
  for (const auto& [index, matcher] : std::views::enumerate(job_.expected_calls)) {
    if (!std::ranges::contains(report_.matched_call_indexes, index) &&
        matcher.MatchesRequest(context.request, context.classification.operation)) {
      report_.matched_call_indexes.push_back(static_cast<int>(index));
    }
  }
}

void ControlRunCollector::OnControlRequest(ObservedRequest&& request) {
  report_.requests.push_back(std::move(request));
}

void ControlRunCollector::OnEvent(const Event& event) {
  if (const auto* run = std::get_if<RunEnded>(&event)) report_.run = *run;
  if (const auto* operation = std::get_if<BlockedOperation>(&event)) {
    report_.blocked_operations.push_back(*operation);
  }
  if (const auto* dead_letter = std::get_if<DeadLetter>(&event)) {
    report_.dead_letters.push_back(*dead_letter);
  }
}

ControlReport ControlRunCollector::BuildReport(const TrialEnded& end, std::string_view output,
                                               const Redactor& redactor) && {
  constexpr size_t kOutputTailLineCount = 15;
  std::ranges::sort(report_.requests, {},
                    [](const ObservedRequest& request) { return request.attempt.id; });
  report_.secrets = redactor.GetRegisteredSecrets();
  report_.end = end;
  report_.output_tail = GetLastLines(output, kOutputTailLineCount);
  return std::move(report_);
}

}  // namespace retrial
