#include "gameday/admin/live_state.h"

#include <algorithm>
#include <boost/json/array.hpp>
#include <boost/json/object.hpp>

#include "base/text.h"
#include "gameday/after_action/report.h"

namespace retrial {
namespace {

namespace json = boost::json;

constexpr Duration kLiveWindow = 2s;
constexpr Duration kServingChartSpan = 2min;
constexpr int64_t kMaxChartPointCount = 240;
constexpr size_t kMaxLiveEventCount = 100;

/// Times are whole milliseconds since the start of the plan.
class LiveStateBuilder {
 public:
  explicit LiveStateBuilder(Session& session)
      : session_(session),
        plan_executor_(session.plan_executor()),
        summary_(session.aggregator().summary()),
        now_(session.loop().Now()),
        origin_(plan_executor_.starts_at().value_or(summary_.origin())) {}

  json::object Build() const {
    const SessionOptions& options = session_.options();
    const WindowMetrics metrics = session_.aggregator().MeasureWindow(now_, kLiveWindow);
    const auto to_rate = [](int64_t count) {
      return static_cast<double>(count) / ToSeconds(kLiveWindow);
    };
    json::object state = {
        {"name", EscapeInvalidUtf8(options.is_game_day() ? summary_.metadata.name
                                                         : session_.scenario().name)},
        {"stage", GetWireName(plan_executor_.state())},
        {"upstream", EscapeInvalidUtf8(summary_.metadata.upstream)},
        {"blast_radius", summary_.metadata.blast_radius},
        {"replica", options.start_at ? EscapeInvalidUtf8(options.replica) : ""},
        {"now_ms", ToPlanTime(now_)},
        {"scheduled", plan_executor_.starts_at().has_value()},
        {"intensity", plan_executor_.intensity()},
        {"first_attempts_per_second", to_rate(metrics.counts.first_attempt_count)},
        {"retries_per_second", to_rate(metrics.counts.retry_count)},
        {"error_rate", metrics.error_rate()},
        {"amplification", metrics.amplification()},
        {"hanging", metrics.hanging_count},
        {"held", session_.injector().GetDelayedCount()},
        {"journal_trouble", EscapeInvalidUtf8(session_.journal().write_error().value_or(""))},
        {"phases", BuildPhases()},
        {"traffic", BuildTraffic()},
        {"clients", BuildClients()},
        {"marks", BuildEvents()},
        {"buttons", BuildButtons()}};
    AddOptionalFields(state);
    return state;
  }

 private:
  static int64_t ToMilliseconds(Duration duration) {
    return std::chrono::round<std::chrono::milliseconds>(duration).count();
  }
  int64_t ToPlanTime(Duration at) const { return ToMilliseconds(at - origin_); }

  void AddOptionalFields(json::object& state) const {
    const GameDayPlan& plan = session_.options().plan;
    if (const PlanExecutor::ActivePhase* phase = plan_executor_.active_phase()) {
      state["phase"] = {
          {"name", EscapeInvalidUtf8(phase->phase.name)},
          {"left_ms", ToMilliseconds(phase->phase.duration - plan_executor_.elapsed())}};
    }
    if (const PlanExecutor::ActivePhase* fired = plan_executor_.fired_fault()) {
      state["fired"] = {
          {"name", EscapeInvalidUtf8(fired->phase.name)},
          {"left_ms", ToMilliseconds(fired->started_at + fired->phase.duration - now_)}};
    }
    const TimelineEvent* abort = summary_.FindEvent(TimelineEventKind::kAbort);
    if (abort != nullptr && session_.options().is_game_day()) state["aborted"] = abort->text;
    if (const auto& result = plan_executor_.probe_result()) state["probe_ok"] = result->has_value();
    if (plan.abort_limits && plan.abort_limits->amplification) {
      state["amplification_limit"] = plan.abort_limits->amplification->value();
    }
    if (plan.abort_limits && plan.abort_limits->error_rate) {
      state["error_rate_limit"] = plan.abort_limits->error_rate->value();
    }
    if (session_.finalized_at()) {
      state["report"] =
          EscapeInvalidUtf8((session_.options().output_directory / kAfterActionFile).string());
    }
  }

  /// A future phase gets the times that it has if there is no pause or skip.
  json::array BuildPhases() const {
    json::array phases;
    const bool is_unscheduled =
        plan_executor_.state() == PlanState::kWaiting && !plan_executor_.starts_at();
    Duration end = is_unscheduled ? now_ : origin_;
    for (size_t index = 0; index < summary_.phases.size(); ++index) {
      const PhaseSummary& phase = summary_.phases[index];
      const Phase& plan_phase = session_.options().plan.phases[index];
      const Duration start = phase.started_at.value_or(end);
      end = phase.ended_at.value_or(start + phase.planned_duration);
      if (phase.started_at && !phase.ended_at)
        end = now_ + phase.planned_duration - plan_executor_.elapsed();
      const char* status = phase.ended_at ? "over" : "running";
      json::object entry = {{"name", phase.name},
                            {"description", EscapeInvalidUtf8(plan_phase.description)},
                            {"faults", phase.faults},
                            {"clean", phase.is_clean},
                            {"status", phase.started_at ? status : "planned"},
                            {"start_ms", ToPlanTime(start)},
                            {"end_ms", ToPlanTime(end)}};
      if (phase.is_steady) entry["steady"] = *phase.is_steady;
      phases.push_back(std::move(entry));
    }
    return phases;
  }

  TimeSeries ResampleForChart() const {
    if (plan_executor_.state() == PlanState::kServing ||
        plan_executor_.state() == PlanState::kWaiting) {
      const Duration from = std::chrono::floor<std::chrono::seconds>(now_ - kServingChartSpan);
      return session_.aggregator().recent_traffic().Resample(from, now_, 1s, kMaxChartPointCount);
    }
    const Duration until = session_.finalized_at().value_or(now_);
    const Duration min_bucket_width =
        ChooseChartBucketWidth(session_.options().plan.GetTotalDuration());
    return summary_.traffic.Resample(origin_, until, min_bucket_width, 2 * kMaxChartPointCount);
  }

  json::object BuildTraffic() const {
    const TimeSeries series = ResampleForChart();
    json::array points;
    for (const TrafficCounts& counts : series.buckets) {
      points.push_back(
          json::array{counts.first_attempt_count, counts.retry_count, counts.error_count});
    }
    return {{"start_ms", ToPlanTime(series.start)},
            {"step_ms", ToMilliseconds(series.bucket_width)},
            {"points", std::move(points)}};
  }

  json::array BuildClients() const {
    const SessionEvaluator::ViolationTable& table = session_.evaluator().violations();
    json::array clients;
    for (const ClientSummary& client : summary_.clients) {
      json::object violations;
      if (const auto found = table.find(client.name); found != table.end()) {
        for (const auto& [check, counter] : found->second) {
          violations[check] = {{"count", counter.count},
                               {"latest_ms", ToPlanTime(counter.latest_at)},
                               {"latest", EscapeInvalidUtf8(counter.latest_text)}};
        }
      }
      clients.push_back(json::object{{"name", client.name},
                                     {"first_attempts", client.counts.first_attempt_count},
                                     {"retries", client.counts.retry_count},
                                     {"errors", client.counts.error_count},
                                     {"alerts", client.alert_count},
                                     {"violations", std::move(violations)}});
    }
    return clients;
  }

  json::array BuildEvents() const {
    json::array events;
    const std::span all_events(summary_.events);
    for (const TimelineEvent& event :
         all_events.last(std::min(kMaxLiveEventCount, all_events.size()))) {
      events.push_back(json::object{{"at_ms", ToPlanTime(event.at)},
                                    {"kind", GetWireName(event.kind)},
                                    {"text", event.text}});
    }
    return events;
  }

  json::array BuildButtons() const {
    json::array buttons;
    for (const Phase& button : session_.GetButtons()) {
      buttons.push_back(json::object{{"name", EscapeInvalidUtf8(button.name)},
                                     {"for_ms", ToMilliseconds(button.duration)}});
    }
    return buttons;
  }

  Session& session_;
  const PlanExecutor& plan_executor_;
  const GameDaySummary& summary_;
  Duration now_;
  Duration origin_;
};

}  // namespace

boost::json::object BuildLiveState(Session& session) { return LiveStateBuilder(session).Build(); }

}  // namespace retrial
