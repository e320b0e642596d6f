#pragma once

#include "journal/events.h"

namespace retrial {

/// A call that the job made in a control run: an execution with no injected faults.
struct ControlCall {
  std::string route;
  std::string name;  ///< Short and unique; the prefix of its trials' names.
  CallKind kind = CallKind::kRead;
  std::string method;
  std::string dialect;
  /// The first call that is indistinguishable from this one. A group's calls are counted together.
  CallId group = 0;
  bool is_always_made = true;            ///< It succeeded in both control runs.
  bool is_optional = false;              ///< The job may omit it without failing.
  bool is_patch_non_idempotent = false;  ///< Repeating this PATCH counts as a duplicate write.
  bool is_streamed = false;
  Effect effect = Effect::kNone;
  std::string payload_digest;
  bool settles_messages = false;  ///< It acknowledges or releases a queue's messages.

  bool operator==(const ControlCall&) const = default;
};
template <>
struct WireFormat<ControlCall>
    : WireFields<ControlCall, WireField<"route", &ControlCall::route>,
                 WireField<"name", &ControlCall::name>, WireField<"kind", &ControlCall::kind>,
                 WireField<"method", &ControlCall::method>,
                 WireField<"dialect", &ControlCall::dialect>,
                 WireField<"group", &ControlCall::group>,
                 WireField<"always", &ControlCall::is_always_made>,
                 WireField<"optional", &ControlCall::is_optional>,
                 WireField<"patch_repeats_harm", &ControlCall::is_patch_non_idempotent>,
                 WireField<"streamed", &ControlCall::is_streamed>,
                 WireField<"effect", &ControlCall::effect>,
                 WireField<"payload", &ControlCall::payload_digest>,
                 WireField<"settles_messages", &ControlCall::settles_messages>> {};

/// The result of the control runs: the job's calls and expected effects. Checks compare each trial
/// with it.
struct Baseline {
  std::vector<ControlCall> calls;
  Duration duration{};
  int64_t dead_letter_file_count = 0;
  int64_t dead_letter_bytes = 0;
  int64_t acknowledged_message_count = 0;
  int64_t dead_lettered_message_count = 0;
  std::vector<std::string> output_digests;  ///< See `TrialEnded::output_digests`.
  /// The number of output digests that only one of the control runs had.
  int64_t unstable_output_digest_count = 0;
  std::vector<std::string> written_files;

  /// Returns null for an unplanned call.
  const ControlCall* FindCall(CallId call) const {
    return call >= 0 && call < std::ssize(calls) ? &calls[call] : nullptr;
  }
  bool operator==(const Baseline&) const = default;
};
template <>
struct WireFormat<Baseline>
    : WireFields<Baseline, WireField<"calls", &Baseline::calls>,
                 WireField<"duration", &Baseline::duration>,
                 WireField<"dead_letter_files", &Baseline::dead_letter_file_count>,
                 WireField<"dead_letter_bytes", &Baseline::dead_letter_bytes>,
                 WireField<"acknowledged_messages", &Baseline::acknowledged_message_count>,
                 WireField<"dead_lettered_messages", &Baseline::dead_lettered_message_count>,
                 WireField<"traces", &Baseline::output_digests>,
                 WireField<"trace_noise", &Baseline::unstable_output_digest_count>,
                 WireField<"written_files", &Baseline::written_files>> {};

/// A warning or an error for the user, with a hint for resolving it.
struct Diagnostic {
  std::string text;
  std::string hint;
  std::string output;  ///< The end of the agent's output, if it is relevant.

  bool operator==(const Diagnostic&) const = default;
};
template <>
struct WireFormat<Diagnostic>
    : WireFields<Diagnostic, WireField<"text", &Diagnostic::text>,
                 WireField<"hint", &Diagnostic::hint>, WireField<"output", &Diagnostic::output>> {};

/// A trial that the planner omitted.
struct SkippedTrial {
  std::string name;  ///< A trial's name, or a route.
  std::string reason;

  bool operator==(const SkippedTrial&) const = default;
};
template <>
struct WireFormat<SkippedTrial> : WireFields<SkippedTrial, WireField<"what", &SkippedTrial::name>,
                                             WireField<"why", &SkippedTrial::reason>> {};

/// Accepts the failures of `check` on `route` until a date.
struct Waiver {
  std::string check;
  std::string route;  ///< A glob over routes as reports print them.
  std::string reason;
  std::string owner;
  std::string expiry_date;  ///< YYYY-MM-DD: the last day, in UTC, on which it applies.

  bool operator==(const Waiver&) const = default;
};
template <>
struct WireFormat<Waiver>
    : WireFields<Waiver, WireField<"check", &Waiver::check>, WireField<"route", &Waiver::route>,
                 WireField<"reason", &Waiver::reason>, WireField<"owner", &Waiver::owner>,
                 WireField<"expires", &Waiver::expiry_date>> {};

/// A setting of a ConfigEntry. It determines which verdicts are affected if the entry never
/// matches.
enum class ConfigSetting {
  kDedupe,
  kIdempotent,
  kNotIdempotent,
  kWriteKind,
  kOtherKind,
  kResponse,
  kAlert,  ///< An `alerts` or `dead_letters` route.
  kToolCall,
  kRule,
};
consteval auto GetWireNames(ConfigSetting) {
  using enum ConfigSetting;
  return MakeWireNames<ConfigSetting>({{"dedupe", kDedupe},
                                       {"idempotent", kIdempotent},
                                       {"not-idempotent", kNotIdempotent},
                                       {"write-kind", kWriteKind},
                                       {"other-kind", kOtherKind},
                                       {"reply", kResponse},
                                       {"alarm", kAlert},
                                       {"tool-call", kToolCall},
                                       {"rule", kRule}});
}

/// An entry of retrial.yaml, or a rule of a user's scenario, that applies to some requests.
struct ConfigEntry {
  std::string id;     ///< `routes entry 2`
  std::string label;  ///< Its matcher, or the name of the tool that it calls.
  std::vector<ConfigSetting> settings;
  std::vector<std::string> methods;  ///< Of its matcher; empty for any.
  std::string scenario;              ///< Of a rule.

  bool operator==(const ConfigEntry&) const = default;
};
template <>
struct WireFormat<ConfigEntry> : WireFields<ConfigEntry, WireField<"id", &ConfigEntry::id>,
                                            WireField<"label", &ConfigEntry::label>,
                                            WireField<"settings", &ConfigEntry::settings>,
                                            WireField<"methods", &ConfigEntry::methods>,
                                            WireField<"scenario", &ConfigEntry::scenario>> {};

enum class RunMode { kAudit, kServe, kGameDay };
consteval auto GetWireNames(RunMode) {
  using enum RunMode;
  return MakeWireNames<RunMode>({{"audit", kAudit}, {"serve", kServe}, {"gameday", kGameDay}});
}

/// All inputs of the verdicts except the journals and the policy. Saved as audit.json.
struct AuditRecord {
  int format = 0;
  std::string version;
  RunMode mode = RunMode::kAudit;
  std::vector<std::string> command;  ///< Redacted, like all text in this record.
  /// `retrial audit` and the flags that reproduce a trial, without `--trial NAME`.
  std::vector<std::string> invocation;
  WallTime started_at{};
  Duration wall_duration{};
  int64_t seed = 0;
  ClockKind clock = ClockKind::kReal;
  std::string clock_reason;
  std::string isolation_level;
  std::string isolation_reason;              ///< Why a stronger level was not used.
  std::vector<std::string> allowed_targets;  ///< The targets of --allow.

  std::vector<std::string> checks;       ///< The requested check ids, in report order.
  std::vector<std::string> only_trials;  ///< From --trial.
  int shard_number = 1;
  int shard_count = 1;
  std::vector<Waiver> waivers;
  std::string requester;  ///< The route that must be notified of a failure; empty for any alert.
  std::vector<ConfigEntry> config_entries;

  std::optional<Diagnostic> fatal_diagnostic;  ///< Why no trial could run.
  std::vector<Diagnostic> diagnostics;         ///< Shown before the verdicts.
  /// Listed under `expect` in retrial.yaml, but never made.
  std::vector<std::string> missing_calls;
  Baseline baseline;
  std::vector<Trial> trials;  ///< The control runs and all planned trials, of every shard.
  std::vector<SkippedTrial> skipped_trials;
  bool is_finished = false;  ///< False if the run was interrupted.
  std::string failure;       ///< Why a game day failed, independently of the checks.
  /// Events that the live verdicts include and the journal does not, because writes failed.
  std::optional<int64_t> lost_event_count;

  bool operator==(const AuditRecord&) const = default;
};
template <>
struct WireFormat<AuditRecord>
    : WireFields<AuditRecord, WireField<"format", &AuditRecord::format>,
                 WireField<"version", &AuditRecord::version>, WireField<"mode", &AuditRecord::mode>,
                 WireField<"command", &AuditRecord::command>,
                 WireField<"invocation", &AuditRecord::invocation>,
                 WireField<"started_at", &AuditRecord::started_at>,
                 WireField<"wall", &AuditRecord::wall_duration>,
                 WireField<"seed", &AuditRecord::seed>, WireField<"clock", &AuditRecord::clock>,
                 WireField<"clock_reason", &AuditRecord::clock_reason>,
                 WireField<"seal", &AuditRecord::isolation_level>,
                 WireField<"seal_reason", &AuditRecord::isolation_reason>,
                 WireField<"allowed", &AuditRecord::allowed_targets>,
                 WireField<"checks", &AuditRecord::checks>,
                 WireField<"only_trials", &AuditRecord::only_trials>,
                 WireField<"shard", &AuditRecord::shard_number>,
                 WireField<"shards", &AuditRecord::shard_count>,
                 WireField<"waivers", &AuditRecord::waivers>,
                 WireField<"requester", &AuditRecord::requester>,
                 WireField<"config_entries", &AuditRecord::config_entries>,
                 WireField<"problem", &AuditRecord::fatal_diagnostic>,
                 WireField<"notices", &AuditRecord::diagnostics>,
                 WireField<"missing_calls", &AuditRecord::missing_calls>,
                 WireField<"baseline", &AuditRecord::baseline>,
                 WireField<"trials", &AuditRecord::trials>,
                 WireField<"left_out", &AuditRecord::skipped_trials>,
                 WireField<"finished", &AuditRecord::is_finished>,
                 WireField<"failure", &AuditRecord::failure>,
                 WireField<"lost_events", &AuditRecord::lost_event_count>> {};

/// Whether this shard runs `record.trials[index]`. Every shard runs the control runs.
inline bool IsInShard(const AuditRecord& record, size_t index) {
  return record.trials[index].kind == TrialKind::kControl ||
         static_cast<int>(index % record.shard_count) == record.shard_number - 1 ||
         record.shard_count == 1;
}

}  // namespace retrial
