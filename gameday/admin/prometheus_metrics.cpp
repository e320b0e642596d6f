#include "gameday/admin/prometheus_metrics.h"

#include <format>

#include "base/text.h"

namespace retrial {
namespace {

constexpr Duration kMetricsWindow = 10s;

std::string FormatMetricLabel(std::string_view name, const std::string& value) {
  std::string escaped = ReplaceAll(EscapeInvalidUtf8(value), "\\", "\\\\");
  escaped = ReplaceAll(ReplaceAll(std::move(escaped), "\"", "\\\""), "\n", "\\n");
  return std::format("{}=\"{}\"", name, escaped);
}

/// Builds the text exposition format. A sample belongs to the family that was started last.
class MetricsWriter {
 public:
  void StartFamily(std::string_view name, std::string_view help) {
    name_ = std::format("retrial_{}", name);
    text_ += std::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help,
                         name.ends_with("_total") ? "counter" : "gauge");
  }

  template <typename Number>
  void WriteSample(Number value, const std::vector<std::string>& labels = {}) {
    const std::string label_set = labels.empty() ? "" : "{" + Join(labels, ",") + "}";
    text_ += std::format("{}{} {}\n", name_, label_set, value);
  }

  template <typename Number>
  void WriteUnlabelled(std::string_view name, std::string_view help, Number value) {
    StartFamily(name, help);
    WriteSample(value);
  }

  const std::string& text() const { return text_; }

 private:
  std::string name_;
  std::string text_;
};

void WriteClientMetrics(Session& session, MetricsWriter& writer) {
  const std::vector<ClientSummary>& clients = session.aggregator().summary().clients;
  writer.StartFamily("requests_total", "Requests that arrived, as first attempts and retries.");
  for (const ClientSummary& client : clients) {
    const std::string name = FormatMetricLabel("client", client.name);
    writer.WriteSample(client.counts.first_attempt_count,
                       {name, FormatMetricLabel("attempt", "first")});
    writer.WriteSample(client.counts.retry_count, {name, FormatMetricLabel("attempt", "retry")});
  }
  const auto write_client_counter = [&](std::string_view name, std::string_view help,
                                        int64_t TrafficCounts::* count) {
    writer.StartFamily(name, help);
    for (const ClientSummary& client : clients) {
      writer.WriteSample(client.counts.*count, {FormatMetricLabel("client", client.name)});
    }
  };
  write_client_counter("errors_total", "Requests that failed, for any cause.",
                       &TrafficCounts::error_count);
  write_client_counter("upstream_errors_total", "Requests that failed with no fault.",
                       &TrafficCounts::upstream_error_count);
  write_client_counter("faults_total", "Requests that met a fault.", &TrafficCounts::fault_count);
  writer.StartFamily("alerts_total", "Alerts and dead letters that were received.");
  for (const ClientSummary& client : clients) {
    writer.WriteSample(client.alert_count, {FormatMetricLabel("client", client.name)});
  }
  writer.StartFamily("violations_total", "Findings of the checks.");
  for (const auto& [client, checks] : session.evaluator().violations()) {
    for (const auto& [check, counter] : checks) {
      writer.WriteSample(counter.count,
                         {FormatMetricLabel("client", client), FormatMetricLabel("check", check)});
    }
  }
}

void WritePlanMetrics(Session& session, MetricsWriter& writer) {
  const PlanExecutor& plan_executor = session.plan_executor();
  writer.StartFamily("stage", "1 for the stage that the game day is in.");
  for (const std::string& state_name : ListWireNames<PlanState>()) {
    writer.WriteSample(state_name == GetWireName(plan_executor.state()) ? 1 : 0,
                       {FormatMetricLabel("stage", state_name)});
  }
  writer.StartFamily("phase", "1 for the current phase.");
  for (const Phase& phase : session.options().plan.phases) {
    const bool is_current = plan_executor.active_phase() != nullptr &&
                            plan_executor.active_phase()->phase.name == phase.name;
    writer.WriteSample(is_current ? 1 : 0, {FormatMetricLabel("phase", phase.name)});
  }
  writer.WriteUnlabelled("fault_intensity", "How far the phase's ramp has risen, from 0 to 1.",
                         plan_executor.intensity());
  if (const auto& result = plan_executor.probe_result()) {
    writer.WriteUnlabelled("probe_up", "1 if the health probe last passed.",
                           result->has_value() ? 1 : 0);
  }
}

}  // namespace

std::string FormatPrometheusMetrics(Session& session) {
  MetricsWriter writer;
  WriteClientMetrics(session, writer);
  WritePlanMetrics(session, writer);
  const WindowMetrics recent =
      session.aggregator().MeasureWindow(session.loop().Now(), kMetricsWindow);
  writer.WriteUnlabelled("amplification",
                         "Requests for each first attempt, over the last 10 seconds.",
                         recent.amplification());
  writer.WriteUnlabelled("error_rate",
                         "Failed and hanging requests, as a share of the last 10 seconds.",
                         recent.error_rate());
  writer.WriteUnlabelled("upstream_error_rate",
                         "The error rate of the requests that no fault touched.",
                         recent.upstream_error_rate());
  writer.WriteUnlabelled("requests_hanging", "Requests in progress that count as errors.",
                         recent.hanging_count);
  writer.WriteUnlabelled("requests_in_progress", "Requests that have arrived and are not over.",
                         session.in_progress_count());
  writer.WriteUnlabelled("held_connections", "Connections that a fault is holding.",
                         session.injector().GetDelayedCount());
  writer.WriteUnlabelled("journal_lost_events_total",
                         "Events that could not be written to the journal.",
                         session.journal().lost_event_count());
  return writer.text();
}

}  // namespace retrial
