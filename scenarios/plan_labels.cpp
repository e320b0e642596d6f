// Labels for the parts of a plan, shown by the dry run, the live page and the report.

#include <cmath>
#include <format>

#include "base/text.h"
#include "scenarios/plan.h"

namespace retrial {
namespace {

std::string FormatStepLabel(const Step& step) {
  std::vector<std::string> parts;
  if (step.delay > 0s) parts.push_back(FormatDuration(step.delay) + " delay");
  if (step.error_kind) parts.push_back(GetWireName(*step.error_kind) + " error");
  if (step.response.status != 0) parts.push_back(std::to_string(step.response.status));
  if (step.fault != Fault::kNone) parts.push_back(GetWireName(step.fault));
  if (parts.empty()) {
    return step.DiffersFromNormalService() ? "a modified response" : "normal service";
  }
  std::string label = Join(parts, " and ");
  if (step.retry_after) label += " with Retry-After " + FormatDuration(*step.retry_after);
  const bool is_failure = step.ReturnsError() || step.fault != Fault::kNone;
  if (is_failure && step.commit != CommitMode::kNever) label += " after the write is committed";
  return label;
}

std::string FormatRuleLabel(const Rule& rule) {
  std::vector<std::string> parts;
  if (const auto& limit = rule.rate_limit) {
    parts.push_back(std::format("429 above {} in {}", FormatCount(limit->request_count, "request"),
                                FormatDuration(limit->period)));
  }
  if (rule.max_concurrent_requests)
    parts.push_back(std::format("503 above {} at once", *rule.max_concurrent_requests));
  for (const Step& step : rule.script) parts.push_back(FormatStepLabel(step));
  std::string label = Join(parts, ", then ");
  if (rule.probability < 1) {
    label += std::format(" for {} of requests", FormatPercentage(rule.probability));
  }
  if (rule.match.FormatLabel() != RequestMatcher().FormatLabel()) {
    label += " at " + rule.match.FormatLabel();
  }
  std::vector<std::string> kinds;
  kinds.reserve(rule.match.kinds.size());
  for (const CallKind kind : rule.match.kinds) kinds.push_back(GetWireName(kind));
  if (!kinds.empty()) label += std::format(" on {} calls", Join(kinds, " and "));
  return label;
}

}  // namespace

std::string FormatPercentage(double fraction) {
  const double percent = fraction * 100;
  const bool needs_tenths = percent < 10 || percent > 99;
  return std::format("{:g}%", needs_tenths ? std::round(percent * 10) / 10 : std::round(percent));
}

std::string BlastRadius::FormatLabel() const {
  std::string label =
      request_fraction < 1 ? FormatPercentage(request_fraction) + " of requests" : "requests";
  std::vector<std::string> route_labels;
  route_labels.reserve(routes.size());
  for (const RequestMatcher& route : routes) route_labels.push_back(route.FormatLabel());
  if (!route_labels.empty()) label += " to " + Join(route_labels, " or ");
  if (client_fraction < 1)
    label += std::format(" from {} of clients", FormatPercentage(client_fraction));
  if (!clients.empty()) label += " from " + Join(clients, " or ");
  for (const auto& [name, value] : headers.headers) {
    label += std::format(" with {}: {}", name, value);
  }
  return label == "requests" ? "" : label;
}

std::string Phase::FormatLabel() const {
  if (IsFaultFree()) return "clean service";
  std::vector<std::string> parts;
  parts.reserve(rules.size());
  for (const Rule& rule : rules) parts.push_back(FormatRuleLabel(rule));
  std::string label = Join(parts, "; ");
  if (const std::string radius_label = blast_radius.FormatLabel(); !radius_label.empty()) {
    label += ", only for " + radius_label;
  }
  if (ramp_up > 0s) label += ", rising over " + FormatDuration(ramp_up);
  if (ramp_down > 0s) label += ", fading over " + FormatDuration(ramp_down);
  return label;
}

}  // namespace retrial
