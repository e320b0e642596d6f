#include <format>

#include "base/text.h"
#include "gameday/metrics/window_metrics.h"
#include "gameday/session_options.h"
#include "journal/redactor.h"
#include "reports/formats/escaping.h"
#include "reports/formats/run_summary.h"

namespace retrial {
namespace {

/// A lower bound of the fraction of all requests that `phase` fails, from the plan alone.
double ComputePlannedErrorRate(const GameDayPlan& plan, const Phase& phase) {
  for (const BlastRadius* radius : {&plan.blast_radius, &phase.blast_radius}) {
    BlastRadius selectors = *radius;
    selectors.request_fraction = 1;
    if (!selectors.FormatLabel().empty()) return 0;
  }
  if (phase.rules.size() != 1) return 0;
  const Rule& rule = phase.rules.front();
  const bool matches_every_request =
      rule.match.FormatLabel() == RequestMatcher().FormatLabel() && rule.match.kinds.empty();
  if (!matches_every_request || rule.script.size() != 1) return 0;
  const Step& step = rule.script.front();
  const bool injects_error =
      step.ReturnsError() || (step.fault != Fault::kNone && step.fault != Fault::kDribble);
  if (!injects_error || step.repeat_count != Step::kForever) return 0;
  return rule.probability * plan.blast_radius.request_fraction *
         phase.blast_radius.request_fraction;
}

std::vector<std::string> FormatAbortConditions(const GameDayPlan& plan) {
  std::vector<std::string> conditions;
  if (plan.abort_limits) conditions.push_back(FormatLimits(*plan.abort_limits));
  if (plan.probe) {
    conditions.push_back(std::format("{} is probed every {}, and does not fail {} in a row",
                                     plan.probe->url, FormatDuration(plan.probe->interval),
                                     FormatCount(plan.probe->failure_threshold, "time")));
  }
  return conditions;
}

}  // namespace

std::string DescribePlan(const SessionOptions& options) {
  const GameDayPlan& plan = options.plan;
  Redactor redactor;
  redactor.RegisterJobSecrets({&plan.upstream, 1}, /*environment=*/{});
  std::string text;
  const auto append_line = [&](const std::string& line) {
    text += (line.empty() ? "" : "  ") + EscapeControlCharacters(redactor.Redact(line)) + "\n";
  };
  const auto append_field = [&](std::string_view label, const std::string& value,
                                const char* fallback) {
    append_line(std::format("{:14}{}", label, value.empty() ? fallback : value));
  };
  std::vector<std::string> allowed_routes;
  allowed_routes.reserve(plan.duplicate_tolerant_routes.size());
  for (const RequestMatcher& route : plan.duplicate_tolerant_routes)
    allowed_routes.push_back(route.FormatLabel());

  append_line(std::format("{} · {}", plan.name, FormatDuration(plan.GetTotalDuration())));
  append_line("");
  if (options.start_at) append_field("Starts", FormatUtcTime(*options.start_at), "");
  append_field("In front of", plan.upstream, "the mock");
  append_field("Blast radius", plan.blast_radius.FormatLabel(), "every request");
  append_field("Steady state", plan.steady_state ? FormatLimits(*plan.steady_state) : "",
               "not checked");
  append_field("Abort unless", Join(FormatAbortConditions(plan), "; "),
               "(no condition: manual abort only)");
  if (!plan.upstream.empty()) append_field("Duplicates", Join(allowed_routes, ", "), "on no route");
  append_line("");

  size_t name_width = 0;
  for (const Phase& phase : plan.phases) name_width = std::max(name_width, phase.name.size());
  Duration start_time{};
  for (const Phase& phase : plan.phases) {
    const bool is_checked = plan.steady_state && phase.IsFaultFree();
    append_line(std::format("{:>7}  {:{}}  {:>6}  {}{}", FormatElapsedTime(start_time), phase.name,
                            name_width, FormatDuration(phase.duration), phase.FormatLabel(),
                            is_checked ? ", then the steady-state check" : ""));
    start_time += phase.duration;
  }
  for (const Phase& phase : plan.phases) {
    const double error_rate = ComputePlannedErrorRate(plan, phase);
    if (!plan.abort_limits || !plan.abort_limits->error_rate ||
        error_rate <= plan.abort_limits->error_rate->value())
      continue;
    append_line("");
    append_line(
        std::format("'{}' injects errors into {} of requests, which exceeds abort.error_rate.",
                    phase.name, FormatPercentage(error_rate)));
    append_line("To exclude injected errors, use upstream_error_rate.");
  }
  return text;
}

}  // namespace retrial
