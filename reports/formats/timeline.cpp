#include "reports/formats/timeline.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "reports/formats/escaping.h"

namespace retrial {
namespace {

/// Keeps both ends, since keys often share a prefix.
std::string AbbreviateKey(std::string_view key) {
  constexpr size_t kMaxUnabbreviatedLength = 20;
  if (key.size() <= kMaxUnabbreviatedLength) return std::string(key);
  return TruncateUtf8(key, 8) + EscapeInvalidUtf8(key.substr(key.size() - 6));
}

std::string DescribeEffect(Effect effect, const std::string& record_id) {
  const std::string name = record_id.empty() ? "a record" : TruncateUtf8(record_id, 40);
  switch (effect) {
    case Effect::kNone:
      return "";
    case Effect::kCreated:
      return "committed " + name;
    case Effect::kReplaced:
      return "replaced " + name;
    case Effect::kPatched:
      return "patched " + name;
    case Effect::kDeleted:
      return "deleted " + name;
    case Effect::kReplayed:
      return "deduplicated as " + name;
    case Effect::kUnknown:
      return "reached the upstream";
  }
  return "";
}

std::string DescribeFault(Fault fault) {
  switch (fault) {
    case Fault::kNone:
      return "";
    case Fault::kSilence:
      return "no response";
    case Fault::kReset:
      return "connection reset";
    case Fault::kClose:
      return "connection closed";
    case Fault::kHalfBody:
      return "body truncated";
    case Fault::kDribble:
      return "sent slowly";
    case Fault::kBreakUpload:
      return "upload interrupted";
    case Fault::kStreamEnd:
      return "stream ended early";
    case Fault::kStreamError:
      return "error in the stream";
    case Fault::kStreamStall:
      return "stream stalled";
    case Fault::kStreamHeartbeats:
      return "heartbeats only";
    case Fault::kKill:
      return "agent killed";
    case Fault::kRefuseConnection:
      return "connection refused";
  }
  return "";
}

std::string DescribeResult(const Attempt& attempt) {
  std::vector<std::string> parts = {DescribeEffect(attempt.effect, attempt.record_id)};
  if (attempt.status != 0) parts.push_back(std::to_string(attempt.status));
  if (attempt.retry_after) {
    parts.push_back("wait " + FormatDuration(*attempt.retry_after));
  } else if (!attempt.retry_after_text.empty()) {
    parts.push_back(std::format("wait '{}'", TruncateUtf8(attempt.retry_after_text, 40)));
  }
  if (attempt.is_empty_result) parts.emplace_back("empty result");
  for (const MessageEvent& message_event : attempt.messages) {
    parts.push_back(std::format("{} {}", AbbreviateKey(message_event.message_id),
                                GetWireName(message_event.action)));
  }
  parts.push_back(DescribeFault(attempt.fault));
  const Duration latency = attempt.answered_at - attempt.arrived_at;
  if (attempt.is_client_aborted) {
    parts.push_back("agent disconnected after " + FormatDuration(latency));
  } else if (latency >= 1s) {
    parts.push_back("took " + FormatDuration(latency));
  }
  if (attempt.is_alert) parts.emplace_back("sent an alert");
  std::erase(parts, "");
  return Join(parts, ", ");
}

TimelineLine MakeTimelineLine(const Attempt& attempt) {
  return {attempt.arrived_at,
          TruncateUtf8(attempt.method + " " + attempt.host + attempt.target, 60),
          attempt.idempotency_key.empty() ? "" : "key " + AbbreviateKey(attempt.idempotency_key),
          DescribeResult(attempt)};
}

TimelineLine MakeTimelineLine(const TrialStarted& started) {
  return {0s, "trial", "", started.trial.name};
}

TimelineLine MakeTimelineLine(const RunStarted& run) {
  return {run.at, "agent", "", run.run == 1 ? "started" : "started again"};
}

TimelineLine MakeTimelineLine(const RunEnded& run) {
  const auto make_line = [&](const std::string& result) {
    return TimelineLine{run.at, "agent", "", result};
  };
  switch (run.exit_kind) {
    case ExitKind::kExited:
      return make_line(std::format("exited {}", run.status));
    case ExitKind::kCrashed:
      return make_line(std::format("terminated by signal {}", run.status));
    case ExitKind::kKilled:
      return make_line("killed");
    case ExitKind::kStillRunning:
      return make_line("still running");
  }
  return {};
}

TimelineLine MakeTimelineLine(const LateCommit& commit) {
  return {commit.at, "upstream", "", DescribeEffect(commit.effect, commit.record_id) + ", late"};
}

TimelineLine MakeTimelineLine(const DeadLetter& letter) {
  return {std::nullopt, "dead letter", "",
          std::format("{}, {}", TruncateUtf8(letter.name, 60), FormatCount(letter.size, "byte"))};
}

TimelineLine MakeTimelineLine(const BlockedOperation& operation) {
  return {operation.at, GetWireName(operation.kind) + " " + TruncateUtf8(operation.target, 60), "",
          "blocked"};
}

TimelineLine MakeTimelineLine(const TimelineEvent& event) {
  return {event.at, GetWireName(event.kind), "", event.text};
}

TimelineLine MakeTimelineLine(const ConfigMatch& match) {
  return {match.at, match.entry, "", "matched"};
}

TimelineLine MakeTimelineLine(const TrialEnded& end) {
  const auto make_line = [&](const char* result) {
    return TimelineLine{end.at, "trial", "", result};
  };
  switch (end.stop_reason) {
    case StopReason::kFinished:
      return make_line("ended");
    case StopReason::kSettled:
      return make_line("ended early: the verdict was determined");
    case StopReason::kAttemptLimit:
      return make_line("ended at the attempt limit");
    case StopReason::kTimeLimit:
      return make_line("ended at the time limit");
    case StopReason::kWallTimeLimit:
      return make_line("ended at the wall-clock time limit");
    case StopReason::kSetupFailed:
      return make_line("could not be set up");
  }
  return {};
}

bool IsAuthFailure(const TimelineEntry& entry) {
  const auto* attempt = std::get_if<Attempt>(&entry.event);
  return attempt != nullptr && attempt->response_class == ResponseClass::kAuth;
}

}  // namespace

TimelineLine DescribeEvent(const Event& event) {
  return std::visit([](const auto& fields) { return MakeTimelineLine(fields); }, event);
}

std::vector<TimelineLine> DescribeTimeline(const Finding& finding) {
  const bool has_auth_failure = std::ranges::any_of(finding.timeline, IsAuthFailure);
  std::vector<TimelineLine> lines;
  for (const TimelineEntry& entry : finding.timeline) {
    TimelineLine& line = lines.emplace_back(DescribeEvent(entry.event));
    line.annotation = entry.annotation;
    const auto* attempt = std::get_if<Attempt>(&entry.event);
    if (has_auth_failure && attempt != nullptr && !attempt->is_alert) {
      const std::string& credential = attempt->credential;
      line.detail = credential.empty() ? "no credential" : "credential " + credential;
    }
  }
  return lines;
}

std::string FormatEventTime(const TimelineLine& line) {
  return line.at ? std::format("{:.2f}s", ToSeconds(*line.at)) : "";
}

std::vector<AlignedLine> AlignTimeline(const Finding& finding) {
  std::vector<TimelineLine> lines = DescribeTimeline(finding);
  size_t time_width = 0;
  size_t subject_width = 0;
  size_t detail_width = 0;
  for (TimelineLine& line : lines) {
    line.subject = EscapeControlCharacters(line.subject);
    line.detail = EscapeControlCharacters(line.detail);
    time_width = std::max(time_width, FormatEventTime(line).size());
    subject_width = std::max(subject_width, GetDisplayWidth(line.subject));
    if (!line.detail.empty())
      detail_width = std::max(detail_width, GetDisplayWidth(line.detail) + 2);
  }
  std::vector<AlignedLine> aligned;
  aligned.reserve(lines.size() + 1);
  for (const TimelineLine& line : lines) {
    aligned.push_back({std::format("{:>{}}  {:<{}}  {:<{}}{}", FormatEventTime(line), time_width,
                                   line.subject, subject_width, line.detail, detail_width,
                                   EscapeControlCharacters(line.result)),
                       EscapeControlCharacters(line.annotation)});
  }
  if (finding.omitted_entry_count > 0) {
    aligned.push_back({std::format("{:>{}}  and {} more, not shown", "", time_width,
                                   finding.omitted_entry_count)});
  }
  return aligned;
}

std::string FormatTimeline(const Finding& finding) {
  std::string text;
  for (const auto& [line, annotation] : AlignTimeline(finding)) {
    text += std::format("{}{}{}\n", line, annotation.empty() ? "" : "  <- ", annotation);
  }
  return text;
}

}  // namespace retrial
