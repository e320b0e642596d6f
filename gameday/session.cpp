#include "gameday/session.h"

#include <spdlog/spdlog.h>

#include <format>

#include "base/text.h"
#include "gameday/after_action/report.h"
#include "gameday/console.h"
#include "journal/codec.h"
#include "net/upstream_address.h"
#include "reports/evidence/layout.h"
#include "reports/formats/escaping.h"

namespace retrial {
namespace {

LatencyHints GetLatencyHints(const RequestContext& context) {
  const Classification& classification = context.classification;
  const bool receives_messages =
      classification.kind == CallKind::kRead && classification.has_side_effects;
  LatencyHints hints{.is_long_running =
                         classification.kind == CallKind::kInference || receives_messages};
  if (const Step* step = context.GetStep()) {
    hints.injected_delay = step->delay + step->fault_duration.value_or(0s);
  }
  return hints;
}

/// Preemption between the two clock reads can only make a sample too late, so the earliest is the
/// most accurate. An error here shifts this replica's phases and its events in a merged journal.
WallTime MeasureWallOrigin(const EventLoop& loop) {
  constexpr int kSampleCount = 3;
  WallTime origin = WallTime::max();
  for (int sample = 0; sample < kSampleCount; ++sample) {
    const Duration now = loop.Now();
    origin = std::min(origin, loop.WallNow() - now);
  }
  return origin;
}

ProbeResult CheckProbeStatus(int status) {
  if (status / 100 == 2) return {};
  return std::unexpected(std::format("status {}", status));
}

Redactor MakeSessionRedactor(const SessionOptions& options) {
  Redactor redactor = options.start_at ? Redactor(options.token) : Redactor();
  redactor.RegisterJobSecrets({&options.plan.upstream, 1}, /*environment=*/{});
  return redactor;
}

std::optional<ProxyConfig> MakeProxyConfig(const SessionOptions& options) {
  if (options.plan.upstream.empty()) return std::nullopt;
  return ProxyConfig{.select_upstream = [address = ParseUpstreamAddress(options.plan.upstream)](
                                            const Request&) { return std::optional(address); },
                     .ca_file = options.upstream_ca};
}

void AddLostEventDiagnostic(int64_t lost_event_count, AuditRecord& record) {
  if (lost_event_count == 0) return;
  record.is_finished = false;
  record.lost_event_count = lost_event_count;
  record.diagnostics.push_back(
      {std::format("{} could not be written to the journal. These verdicts include them.",
                   FormatCount(lost_event_count, "event")),
       "Free disk space, or lower --journal-cap."});
}

}  // namespace

Session::Session(const SessionOptions& options)
    : options_(options),
      guard_(options.write_guard()),
      client_header_(options.plan.client_header.empty() ? kDefaultClientHeader
                                                        : ToLower(options.plan.client_header)),
      scenario_(TargetEveryCall(options.scenario)),
      buttons_(options.plan.buttons),
      wall_origin_(MeasureWallOrigin(loop_)),
      redactor_(MakeSessionRedactor(options)),
      aggregator_(CreateInitialSummary()),
      plan_executor_(
          loop_, options.plan, aggregator_,
          {.seed = static_cast<uint64_t>(options.record.seed),
           .retry_after_tolerance = options.policy.retry_after.tolerance,
           .is_replica = options.start_at.has_value(),
           .on_event = [this](const TimelineEvent& event) { RecordTimelineEvent(event); },
           .cancel_delays = [this] { injector_.CancelAllDelays(); },
           .on_finished = [this] { is_finished_ = true; }}),
      fault_source_(CreateRuleEngine(scenario_), plan_executor_, guard_,
                    [this](std::string_view message) { ReportError(message); }),
      injector_({loop_, *this, fault_source_, config_tracker_.GetApiSettings(), empty_catalog_,
                 redactor_, authority_},
                {.model_repeats_tools = scenario_.model_repeats_tools,
                 .is_long_running = true,
                 .journals_upstream_bodies = options.keep_bodies},
                MakeProxyConfig(options)) {
  // Saved now, because `retrial report` needs it after a SIGKILL.
  SaveAuditRecord(GetAuditRecordPath(options.output_directory), options.record);
  OpenSinks();
}

GameDaySummary Session::CreateInitialSummary() const {
  const GameDayPlan& plan = options_.plan;
  PlanMetadata metadata{.name = plan.name,
                        .description = plan.description,
                        .upstream = plan.upstream.empty() ? "" : redactor_.Redact(plan.upstream),
                        .blast_radius = plan.blast_radius.FormatLabel(),
                        .steady_state = plan.steady_state,
                        .plan_digest = options_.plan_digest,
                        .start_at = options_.start_at};
  if (!options_.is_game_day()) return {.metadata = metadata};
  metadata.blast_radius = redactor_.Redact(metadata.blast_radius);
  if (options_.start_at) {
    metadata.token_fingerprint = redactor_.ComputeFingerprint("replica");
    metadata.replicas = {options_.replica};
  }
  GameDaySummary summary = CreateSummary(plan, std::move(metadata));
  for (PhaseSummary& phase : summary.phases) phase.faults = redactor_.Redact(phase.faults);
  return FromJson<GameDaySummary>(ToJson(summary));  // The round trip escapes invalid UTF-8.
}

RuleEngine Session::CreateRuleEngine(Scenario scenario) const {
  return {std::move(scenario), static_cast<uint64_t>(options_.record.seed),
          options_.policy.retry_after.tolerance};
}

void Session::ReplaceRules(Scenario scenario) {
  fault_source_.ReplaceRules(CreateRuleEngine(std::move(scenario)));
  injector_.CancelAllDelays();
}

void Session::OpenSinks() {
  evaluator_.emplace(loop_, options_.record, options_.policy);
  journal_.emplace(
      loop_, options_.output_directory, options_.max_journal_bytes, [this](std::string_view error) {
        // Deferred, because reporting the error writes an event to the journal.
        loop_.ScheduleTimer(0us, [this, text = std::string(error)] { ReportError(text); });
      });
  DispatchEvent(TrialStarted{kFormatVersion, options_.record.trials.front(), wall_origin_});
  if (!options_.is_game_day()) return;
  DispatchEvent(
      TimelineEvent{loop_.Now(), TimelineEventKind::kPlan, ToJson(aggregator_.summary())});
}

void Session::DispatchEvent(const Event& event) {
  if (finalized_at_) return;
  journal_->Write(event);
  evaluator_->OnEvent(event);
}

void Session::Start(FileDescriptor listener) {
  injector_.Serve(std::move(listener));
  if (options_.plan.probe) RunProbe();
  if (!options_.is_game_day() || options_.waits_for_start) return;
  plan_executor_.StartAt(options_.start_at ? *options_.start_at - wall_origin_ : loop_.Now());
}

void Session::Linger(Duration duration) {
  if (duration != SessionOptions::kForever)
    loop_.ScheduleTimer(duration, [this] { is_stopping_ = true; });
  loop_.RunUntil(is_stopping_);
}

void Session::IdentifyClient(const Request& request, std::string_view address, Attempt& attempt) {
  AssignClientName(request, client_header_, address, attempt);
}

void Session::OnArrival(const RequestContext& context) {
  ++in_progress_count_;
  last_attempt_id_ = context.attempt.id;
  aggregator_.RecordArrival(context.attempt, GetLatencyHints(context));
  config_tracker_.OnArrival(context);
}

void Session::OnException(const std::exception_ptr& exception) {
  ReportError("reset a connection after an internal error: " + DescribeException(exception));
}

void Session::OnEvent(const Event& event) {
  if (const auto* attempt = std::get_if<Attempt>(&event)) {
    --in_progress_count_;
    if (attempt->id <= last_id_before_reset_) return;
    aggregator_.RecordCompletion(*attempt);
  }
  DispatchEvent(event);
}

void Session::RecordTimelineEvent(TimelineEvent event) {
  // The aggregator looks up a phase by `text`, so a phase name is not redacted.
  event.text = EscapeInvalidUtf8(
      event.kind == TimelineEventKind::kPhase ? event.text : redactor_.Redact(event.text));
  aggregator_.RecordEvent(event);
  DispatchEvent(event);

  std::string text = event.text;
  if (const auto* phase = plan_executor_.active_phase();
      phase != nullptr && event.kind == TimelineEventKind::kPhase) {
    text += std::format(", {}: {}", FormatDuration(phase->phase.duration),
                        redactor_.Redact(phase->phase.FormatLabel()));
  }
  const std::string line =
      std::format("  {:>7}  {:9} {}", FormatElapsedTime(event.at - aggregator_.summary().origin()),
                  GetWireName(event.kind), EscapeControlCharacters(text));
  if (event.kind == TimelineEventKind::kError) {
    spdlog::warn("{}", line);
  } else {
    PrintOutput(line + "\n");
  }
}

void Session::EmitEvent(TimelineEventKind kind, const std::string& text) {
  RecordTimelineEvent({loop_.Now(), kind, text});
}

void Session::ReportError(std::string_view message) {
  constexpr size_t kMaxRecentErrorCount = 64;
  constexpr Duration kErrorRepeatInterval = 30s;
  const Duration now = loop_.Now();
  std::erase_if(recent_errors_, [&](const auto& entry) { return entry.second <= now; });
  if (recent_errors_.size() >= kMaxRecentErrorCount || recent_errors_.contains(message)) return;
  recent_errors_.emplace(message, now + kErrorRepeatInterval);
  EmitEvent(TimelineEventKind::kError, std::string(message));
}

void Session::RunProbe() {
  const HealthProbe& probe = *options_.plan.probe;
  if (is_finished_) return;
  injector_.FetchStatus(ParseUpstreamAddress(probe.url), probe.timeout,
                        [this, interval = probe.interval](const auto& status) {
                          if (is_stopping_) return;
                          plan_executor_.RecordProbeResult(status.and_then(CheckProbeStatus));
                          loop_.ScheduleTimer(interval, [this] { RunProbe(); });
                        });
}

void Session::RequireNoPlan() const {
  if (options_.is_game_day()) {
    throw InvalidStateError("only `retrial serve` supports this action, and a game day is running");
  }
}

void Session::LoadScenario(const Scenario& scenario) {
  RequireNoPlan();
  Scenario targeted = TargetEveryCall(scenario);
  guard_.ValidateRules(targeted.rules, {}, {}, "with --duplicates-ok ROUTE");
  scenario_ = std::move(targeted);
  ReplaceRules(scenario_);
  EmitEvent(TimelineEventKind::kScenario,
            scenario_.rules.empty() ? "clean service" : scenario_.name);
}

void Session::Reset() {
  RequireNoPlan();
  plan_executor_.Stop("reset");
  ReplaceRules(scenario_);
  injector_.ResetMock();
  config_tracker_.Reset();
  last_id_before_reset_ = last_attempt_id_;
  aggregator_ = TrafficAggregator(CreateInitialSummary());
  journal_.reset();
  for (const Path& segment : ListJournalSegments(options_.output_directory).files)
    std::filesystem::remove(segment);
  OpenSinks();
}

const std::vector<Phase>& Session::GetButtons() {
  if (buttons_.empty() && !options_.is_game_day()) buttons_ = GetDefaultButtons();
  return buttons_;
}

void Session::FireFault(Phase fault) {
  guard_.ValidateRules(
      fault.rules, {&options_.plan.blast_radius, &fault.blast_radius}, {},
      options_.is_game_day() ? "in 'duplicates_ok'" : "with --duplicates-ok ROUTE");
  plan_executor_.FireFault(std::move(fault));
}

void Session::Abort(const std::string& reason) {
  plan_executor_.Abort(reason, AbortCause::kOperator);
  scenario_ = {};
  ReplaceRules(scenario_);
}

void Session::Stop(const std::string& reason) {
  is_finished_ = is_stopping_ = true;
  plan_executor_.Stop(reason);
  ReplaceRules({});
}

Report Session::BuildReport() const {
  return evaluator_->BuildReport(finalized_at_.value_or(loop_.Now()));
}

Report Session::Finalize() {
  injector_.EndRun();
  const Duration now = loop_.Now();
  DispatchEvent(TrialEnded{.at = now, .wall_duration = now});
  finalized_at_ = now;
  journal_->Flush();

  GameDaySummary summary = aggregator_.BuildSummary(now);
  summary.lost_event_count = journal_->lost_event_count();
  AuditRecord& record = evaluator_->record();
  if (options_.is_game_day()) {
    record.failure = EscapeInvalidUtf8(redactor_.Redact(plan_executor_.failure().value_or("")));
    AddPlanDiagnostics(summary, record);
  }
  AddLostEventDiagnostic(summary.lost_event_count, record);
  Report report = BuildReport();
  if (options_.is_game_day()) AttachAfterActionReport(summary, report);
  return report;
}

}  // namespace retrial
