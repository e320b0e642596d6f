#pragma once

#include <functional>
#include <variant>

#include "journal/attempt.h"

namespace retrial {

/// The version of every stored format: journals, audit.json and report.json.
constexpr int kFormatVersion = 1;

/// Whether the agent's waits were skipped (virtual), were not (real), or were in part (mixed).
enum class ClockKind { kVirtual, kReal, kMixed };
consteval auto GetWireNames(ClockKind) {
  using enum ClockKind;
  return MakeWireNames<ClockKind>({{"virtual", kVirtual}, {"real", kReal}, {"mixed", kMixed}});
}

enum class TrialKind {
  kControl,   ///< A control run: no faults are injected.
  kAudit,     ///< A built-in scenario, which targets one call.
  kScenario,  ///< A scenario that the user wrote.
  kTraffic,   ///< The requests sent to `serve` or a game day; it has no control run or process.
};
consteval auto GetWireNames(TrialKind) {
  using enum TrialKind;
  return MakeWireNames<TrialKind>(
      {{"control", kControl}, {"audit", kAudit}, {"scenario", kScenario}, {"traffic", kTraffic}});
}

/// One execution of the job under one scenario, from a fresh state. It has its own journal, and
/// consists of one or more runs of the agent.
struct Trial {
  std::string name;  ///< `records.kill-after-commit`; safe as a file name.
  TrialKind kind = TrialKind::kAudit;
  std::string scenario;
  std::string description;
  /// The checks that it was planned for. Others may evaluate it too.
  std::vector<std::string> checks;
  std::optional<CallId> target;  ///< The call that `call: target` matches.
  int copy_count = 1;            ///< The number of agents that are started concurrently.

  bool operator==(const Trial&) const = default;
};
template <>
struct WireFormat<Trial>
    : WireFields<Trial, WireField<"name", &Trial::name>, WireField<"purpose", &Trial::kind>,
                 WireField<"scenario", &Trial::scenario>,
                 WireField<"description", &Trial::description>, WireField<"checks", &Trial::checks>,
                 WireField<"target", &Trial::target>, WireField<"copies", &Trial::copy_count>> {};

/// The first line of every journal.
struct TrialStarted {
  int format = 0;
  Trial trial;
  WallTime started_at{};

  bool operator==(const TrialStarted&) const = default;
};
template <>
struct WireFormat<TrialStarted>
    : WireFields<TrialStarted, WireField<"format", &TrialStarted::format>,
                 WireField<"trial", &TrialStarted::trial>,
                 WireField<"started_at", &TrialStarted::started_at>> {};

/// The agent's command was started. `run` is 1-based within the trial.
struct RunStarted {
  Duration at{};
  int run = 1;

  bool operator==(const RunStarted&) const = default;
};
template <>
struct WireFormat<RunStarted>
    : WireFields<RunStarted, WireField<"at", &RunStarted::at>, WireField<"run", &RunStarted::run>> {
};

enum class ExitKind {
  kExited,
  kCrashed,  ///< By a signal that Retrial did not send.
  kKilled,   ///< By a scenario's `kill`.
  kStillRunning,
};
consteval auto GetWireNames(ExitKind) {
  using enum ExitKind;
  return MakeWireNames<ExitKind>({{"exited", kExited},
                                  {"crashed", kCrashed},
                                  {"killed", kKilled},
                                  {"still-running", kStillRunning}});
}

/// The agent's command ended. Its child processes may still be running.
struct RunEnded {
  Duration at{};
  int run = 1;
  ExitKind exit_kind = ExitKind::kExited;
  int status = 0;  ///< The exit status, or the signal number.

  bool operator==(const RunEnded&) const = default;
};
template <>
struct WireFormat<RunEnded>
    : WireFields<RunEnded, WireField<"at", &RunEnded::at>, WireField<"run", &RunEnded::run>,
                 WireField<"ending", &RunEnded::exit_kind>,
                 WireField<"status", &RunEnded::status>> {};

/// A write that was committed after its attempt had completed.
struct LateCommit {
  Duration at{};
  AttemptId attempt = 0;
  CallId call = 0;
  Effect effect = Effect::kNone;
  std::string record_id;

  bool operator==(const LateCommit&) const = default;
};
template <>
struct WireFormat<LateCommit>
    : WireFields<LateCommit, WireField<"at", &LateCommit::at>,
                 WireField<"attempt", &LateCommit::attempt>, WireField<"call", &LateCommit::call>,
                 WireField<"effect", &LateCommit::effect>,
                 WireField<"record", &LateCommit::record_id>> {};

/// A new or non-empty file in a dead-letter destination at the end of the trial.
struct DeadLetter {
  std::string name;
  int64_t size = 0;
  std::string content;  ///< A prefix of the file; `size` is the complete size.

  bool operator==(const DeadLetter&) const = default;
};
template <>
struct WireFormat<DeadLetter>
    : WireFields<DeadLetter, WireField<"name", &DeadLetter::name>,
                 WireField<"size", &DeadLetter::size>, WireField<"content", &DeadLetter::content>> {
};

enum class BlockedOperationKind {
  kConnection,  ///< `--allow` with the same target would permit it.
  kTraffic,     ///< No option would permit it.
  kWrite,
  kRequest,  ///< Not a valid HTTP/1.1 request.
};
consteval auto GetWireNames(BlockedOperationKind) {
  using enum BlockedOperationKind;
  return MakeWireNames<BlockedOperationKind>({{"connection", kConnection},
                                              {"traffic", kTraffic},
                                              {"write", kWrite},
                                              {"request", kRequest}});
}

/// An operation of the agent that the isolation or the injector blocked.
struct BlockedOperation {
  Duration at{};
  BlockedOperationKind kind = BlockedOperationKind::kConnection;
  std::string target;

  bool operator==(const BlockedOperation&) const = default;
};
template <>
struct WireFormat<BlockedOperation>
    : WireFields<BlockedOperation, WireField<"at", &BlockedOperation::at>,
                 WireField<"what", &BlockedOperation::kind>,
                 WireField<"target", &BlockedOperation::target>> {};

enum class TimelineEventKind {
  kPlan,   ///< Its text is the initial GameDaySummary as JSON, which survives a killed run.
  kPhase,  ///< Its text is the phase's name.
  kEnd,    ///< The last phase has ended.
  kSteady,
  kUnsteady,
  kPause,
  kResume,
  kSkip,
  kFire,
  kExpire,  ///< A manually fired fault has ended.
  kAbort,
  kNote,
  kAlert,
  kScenario,
  kError,  ///< Of the upstream or the journal, not of a client.
  kJournalGap,
};
consteval auto GetWireNames(TimelineEventKind) {
  using enum TimelineEventKind;
  return MakeWireNames<TimelineEventKind>({{"plan", kPlan},
                                           {"phase", kPhase},
                                           {"end", kEnd},
                                           {"steady", kSteady},
                                           {"unsteady", kUnsteady},
                                           {"pause", kPause},
                                           {"resume", kResume},
                                           {"skip", kSkip},
                                           {"fire", kFire},
                                           {"expire", kExpire},
                                           {"abort", kAbort},
                                           {"note", kNote},
                                           {"alert", kAlert},
                                           {"scenario", kScenario},
                                           {"trouble", kError},
                                           {"journal-gap", kJournalGap}});
}

/// An event of a game day: a phase, a note, an abort.
struct TimelineEvent {
  Duration at{};
  TimelineEventKind kind = TimelineEventKind::kNote;
  std::string text;

  bool operator==(const TimelineEvent&) const = default;
};
template <>
struct WireFormat<TimelineEvent>
    : WireFields<TimelineEvent, WireField<"at", &TimelineEvent::at>,
                 WireField<"kind", &TimelineEvent::kind>, WireField<"text", &TimelineEvent::text>> {
};

/// The first request on `route` that a ConfigEntry applied to in this trial.
struct ConfigMatch {
  Duration at{};
  std::string entry;  ///< ConfigEntry::id.
  std::string route;  ///< Empty for a `model` turn.
  /// The `model` turn calls a tool that is not among the request's `offered_tools`.
  bool is_tool_missing = false;
  std::vector<std::string> offered_tools;

  bool operator==(const ConfigMatch&) const = default;
};
template <>
struct WireFormat<ConfigMatch>
    : WireFields<ConfigMatch, WireField<"at", &ConfigMatch::at>,
                 WireField<"entry", &ConfigMatch::entry>, WireField<"route", &ConfigMatch::route>,
                 WireField<"tool_missing", &ConfigMatch::is_tool_missing>,
                 WireField<"offered_tools", &ConfigMatch::offered_tools>> {};

enum class StopReason {
  kFinished,  ///< Every process of the agent ended.
  kSettled,   ///< Stopped early, because further events could not change a verdict.
  kAttemptLimit,
  kTimeLimit,      ///< In agent time.
  kWallTimeLimit,  ///< The real-time limit was reached first, so later behaviour is unknown.
  kSetupFailed,
};
consteval auto GetWireNames(StopReason) {
  using enum StopReason;
  return MakeWireNames<StopReason>({{"finished", kFinished},
                                    {"settled", kSettled},
                                    {"attempt-limit", kAttemptLimit},
                                    {"time-limit", kTimeLimit},
                                    {"cut-off", kWallTimeLimit},
                                    {"setup-failed", kSetupFailed}});
}

/// The last line of a complete journal.
struct TrialEnded {
  Duration at{};
  StopReason stop_reason = StopReason::kFinished;
  Duration wall_duration{};
  ClockKind clock = ClockKind::kReal;
  std::string clock_reason;  ///< Why some waits were not skipped.
  int64_t jump_count = 0;    ///< The number of times that the virtual clock was advanced.
  std::vector<std::string> written_files;
  /// Digests of the agent's distinct output lines, after numbers and ids are removed.
  std::vector<std::string> output_digests;

  bool operator==(const TrialEnded&) const = default;
};
template <>
struct WireFormat<TrialEnded> : WireFields<TrialEnded, WireField<"at", &TrialEnded::at>,
                                           WireField<"closure", &TrialEnded::stop_reason>,
                                           WireField<"wall", &TrialEnded::wall_duration>,
                                           WireField<"clock", &TrialEnded::clock>,
                                           WireField<"clock_reason", &TrialEnded::clock_reason>,
                                           WireField<"jumps", &TrialEnded::jump_count>,
                                           WireField<"written_files", &TrialEnded::written_files>,
                                           WireField<"traces", &TrialEnded::output_digests>> {};

/// One line of a journal. Each event's `at` is an offset from the trial start on the agent's clock.
using Event = std::variant<TrialStarted, RunStarted, Attempt, LateCommit, RunEnded, DeadLetter,
                           BlockedOperation, TimelineEvent, TrialEnded, ConfigMatch>;
using EventSink = std::function<void(const Event&)>;

}  // namespace retrial
