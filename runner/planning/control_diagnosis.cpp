#include "runner/planning/control_diagnosis.h"

#include <algorithm>
#include <cstring>
#include <format>
#include <ranges>
#include <set>
#include <utility>

#include "base/text.h"
#include "calls/http_method.h"

namespace retrial {
namespace {

constexpr const char* kContainerHint =
    "Retrial cannot audit a job that starts a container; run Retrial inside the container instead";

std::string FormatBlockedOperationHint(const BlockedOperation& operation) {
  if (operation.target.contains("docker.sock")) return kContainerHint;
  switch (operation.kind) {
    case BlockedOperationKind::kConnection:
      return std::format(
          "isolation blocked a connection to {0}; if the job needs that service and it is "
          "disposable, pass --allow {0} with --reset COMMAND. Never allow production: the audit "
          "reruns the job in every trial, so it would make real writes there many times over",
          operation.target);
    case BlockedOperationKind::kWrite:  // Also an open of a FIFO or a terminal, even for reading.
      return std::format(
          "isolation blocked access to {}; have the job write files in its working directory, its "
          "home directory or RETRIAL_STATE_DIR, and use no FIFO, terminal or block device from "
          "outside the trial",
          operation.target);
    case BlockedOperationKind::kTraffic:  // Also System V IPC and changes to other processes.
      return std::format(
          "isolation blocked {}; --allow cannot permit this, because it applies only to TCP "
          "services and named Unix sockets",
          operation.target);
    case BlockedOperationKind::kRequest:
      return "it sent " + operation.target;
  }
  std::unreachable();
}

/// Returns a hint about the most likely cause of a failed control run.
std::optional<std::string> FindCauseHint(const ControlReport& report, const Job& job) {
  if (IsOneOf(Path(job.command.front()).filename().string(), {"docker", "podman"})) {
    return kContainerHint;
  }
  // Jobs usually tolerate blocked `kTraffic`, so it is the last candidate.
  for (const BlockedOperation& operation : std::views::reverse(report.blocked_operations)) {
    if (operation.kind != BlockedOperationKind::kTraffic ||
        operation.target.contains("docker.sock")) {
      return FormatBlockedOperationHint(operation);
    }
  }
  if (!report.requests.empty() && report.requests.back().is_response_guessed) {
    const Attempt& last_attempt = report.requests.back().attempt;
    return std::format(
        "its last call, {}, got a generic reply ({}), which may not be what it expects; give the "
        "route a 'reply' in retrial.yaml, pass --openapi FILE or --har FILE, or use 'retrial "
        "record'",
        last_attempt.route, last_attempt.status);
  }
  if (report.blocked_operations.empty()) return std::nullopt;
  return FormatBlockedOperationHint(report.blocked_operations.back());
}

std::string DescribeRunFailure(const RunEnded& run, const Job& job) {
  if (run.exit_kind == ExitKind::kCrashed) {
    return std::format("was killed by a signal ({})", strsignal(run.status));
  }
  return std::format("{} with status {}", job.service ? "or its trigger failed" : "exited",
                     run.status);
}

/// Describes how the control run failed, with a generic hint. Returns nothing if it succeeded.
std::optional<Diagnostic> DescribeSymptom(const ControlReport& report, const Job& job) {
  if (report.end.stop_reason == StopReason::kSetupFailed) {
    if (!report.run) return Diagnostic{"The setup command failed.", "it must exit with status 0"};
    return Diagnostic{"The service never became ready.",
                      "check 'start' and 'ready' in retrial.yaml"};
  }
  const bool has_exited = report.run && report.run->exit_kind != ExitKind::kStillRunning;
  if (has_exited && report.run->status != 0) {
    return Diagnostic{
        std::format("With no faults injected, the job {}.", DescribeRunFailure(*report.run, job)),
        "the job must succeed against the mock before it can be audited"};
  }
  if (report.end.stop_reason != StopReason::kFinished) {
    const std::string elapsed = FormatDuration(report.end.at);
    if (has_exited) {
      return Diagnostic{
          std::format("The job exited, but a process that it started was still running after {}.",
                      elapsed),
          "have the job stop its child processes, or describe it as a 'service' in retrial.yaml"};
    }
    return Diagnostic{
        std::format("With no faults injected, the job was still running after {}.", elapsed),
        "if it never exits, describe it as a 'service' in retrial.yaml; if it is only "
        "slow, raise 'timeout' there"};
  }
  const auto is_successful_work = [](const ObservedRequest& request) {
    return IsWork(request.attempt.kind) && request.attempt.response_class == ResponseClass::kOk;
  };
  if (std::ranges::any_of(report.requests, is_successful_work)) return std::nullopt;
  if (!report.requests.empty()) {
    return Diagnostic{
        "The job called the mock, but made no read, write or model call that succeeded.",
        "give it work to do, with 'seed' or 'routes' in retrial.yaml"};
  }
  return Diagnostic{"The job never called the mock.",
                    "check that it has work to do, and point it at the mock with --env NAME={url}"};
}

}  // namespace

std::optional<Diagnostic> DiagnoseControlRun(const ControlReport& report, const Job& job) {
  std::optional<Diagnostic> diagnostic = DescribeSymptom(report, job);
  if (!diagnostic) return std::nullopt;
  if (const std::optional<std::string> cause_hint = FindCauseHint(report, job)) {
    const bool has_finished = report.end.stop_reason == StopReason::kFinished;
    diagnostic->hint = has_finished ? *cause_hint : diagnostic->hint + ". Also, " + *cause_hint;
  }
  diagnostic->output = report.output_tail;
  return diagnostic;
}

std::vector<Diagnostic> FindControlRunWarnings(const CallCatalog& catalog) {
  std::vector<Diagnostic> warnings;
  const Attempt* empty_read = nullptr;
  std::set<std::string> seen_routes;
  std::set<std::string> alert_routes;
  for (const CallCatalog::Call& call : catalog.calls()) {
    const Attempt& attempt = call.observation.attempt;
    if (attempt.kind == CallKind::kWrite) empty_read = nullptr;
    // Only the first read counts: a queue or list that is read to its end was not empty.
    const bool is_first_on_route = seen_routes.insert(call.route).second;
    if (attempt.is_empty_result && is_first_on_route && empty_read == nullptr)
      empty_read = &attempt;
    if (attempt.is_alert && attempt.kind != CallKind::kWrite) alert_routes.insert(attempt.route);
  }
  if (empty_read != nullptr) {
    const std::string path = empty_read->target.substr(0, empty_read->target.find('?'));
    std::string hint =
        std::format("give it records in retrial.yaml: seed: {{\"{}\": [{{id: 1}}]}}", path);
    if (!IsSafeMethod(empty_read->method)) {
      hint += std::format(
          "; if this {0} changes data, declare that instead: routes: [{{match: \"{0} {1}\", kind: "
          "write}}]",
          empty_read->method, path);
    }
    warnings.push_back(
        {std::format(
             "{} came back empty and no write followed, so the job may have had nothing to do.",
             empty_read->route),
         std::move(hint)});
  }
  for (const std::string& route : alert_routes) {
    warnings.push_back(
        {std::format("The job sends to {} even with no faults.", route),
         "check that the control runs really succeed; the same message in a trial does "
         "not count as an alert"});
  }
  return warnings;
}

}  // namespace retrial
