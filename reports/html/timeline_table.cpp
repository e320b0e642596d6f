// One row per entry: the description on the left, and the position on the time axis on the right.
// Positions are percentages, so that the drawing stretches and its text does not.

#include <algorithm>
#include <cmath>

#include "reports/formats/timeline.h"
#include "reports/html/sections.h"

namespace retrial {
namespace {

class TimeAxis {
 public:
  TimeAxis(const Finding& finding, const std::vector<TimelineLine>& lines) {
    for (const TimelineLine& line : lines) {
      if (line.at) ExtendRange(*line.at);
    }
    for (const TimelineEntry& entry : finding.timeline) {
      const auto* attempt = std::get_if<Attempt>(&entry.event);
      if (attempt == nullptr) continue;
      // Cap Retry-After, or a very large value would compress the rest of the axis to a point.
      ExtendRange(attempt->answered_at + std::min<Duration>(attempt->retry_after.value_or(0s), 1h));
    }
    first_ = std::min(first_, last_);
    last_ = std::max(last_, first_ + 10ms);
  }

  double ToPercent(Duration at) const {
    return std::clamp(100 * ToSeconds(at - first_) / ToSeconds(last_ - first_), 0.0, 100.0);
  }

  /// Up to six multiples of a step of 2, 5 or 10 times a power of ten.
  std::vector<Duration> ComputeTicks() const {
    const double min_step = static_cast<double>((last_ - first_).count()) / 5;
    const double power = std::pow(10, std::floor(std::log10(min_step)));
    const double factor = min_step <= 2 * power ? 2 : min_step <= 5 * power ? 5 : 10;
    const Duration step(std::llround(factor * power));
    std::vector<Duration> ticks;
    for (Duration at = (first_ + step - 1us) / step * step; at <= last_; at += step) {
      ticks.push_back(at);
    }
    return ticks;
  }

 private:
  void ExtendRange(Duration at) {
    first_ = std::min(first_, at);
    last_ = std::max(last_, at);
  }

  Duration first_ = Duration::max();
  Duration last_{};
};

enum class TimelineSymbol { kSuccess, kFailure, kCommit, kKill, kProcess };

Html DrawShape(TimelineSymbol symbol) {
  switch (symbol) {
    case TimelineSymbol::kSuccess:
      return Html::Format(R"(<circle class="dot" r="4.5"/>)");
    case TimelineSymbol::kFailure:
      return Html::Format(R"(<circle class="ring" r="4"/>)");
    case TimelineSymbol::kCommit:
      return Html::Format(R"(<path class="commit" d="M0-7 7 0 0 7-7 0z"/>)");
    case TimelineSymbol::kKill:
      return Html::Format(R"(<path class="kill" d="M-5-5 5 5M5-5-5 5"/>)");
    case TimelineSymbol::kProcess:
      return Html::Format(R"(<path class="process" d="M0-7V7"/>)");
  }
  return {};
}

Html DrawSymbol(double percent, TimelineSymbol symbol) {
  return Html::Format(R"(<svg x="{:.2f}%" y="22" overflow="visible">{}</svg>)", percent,
                      DrawShape(symbol));
}

struct BarStyle {
  std::string_view css_class;
  int height = 0;
};
constexpr BarStyle kInFlightBar = {"in-flight", 4};
constexpr BarStyle kRequestedDelayBar = {"requested-delay", 12};
constexpr BarStyle kActualDelayBar = {"actual-delay", 4};

Html DrawBar(BarStyle style, double start_percent, double end_percent) {
  return Html::Format(R"(<rect class="{}" x="{:.2f}%" y="{}" width="{:.2f}%" height="{}"/>)",
                      style.css_class, start_percent, 22 - style.height / 2,
                      std::max(end_percent - start_percent, 0.0), style.height);
}

bool IsCommit(Effect effect) { return effect != Effect::kNone && effect != Effect::kReplayed; }

/// The retry of the failed attempt at `index`. Null if omitted entries make it ambiguous.
const Attempt* FindRetry(const Finding& finding, size_t index) {
  const auto& failed = std::get<Attempt>(finding.timeline[index].event);
  if (failed.response_class == ResponseClass::kOk || failed.fault == Fault::kKill) return nullptr;
  for (const TimelineEntry& entry : std::span(finding.timeline).subspan(index + 1)) {
    const auto* next = std::get_if<Attempt>(&entry.event);
    if (next == nullptr || next->call != failed.call || next->run != failed.run) continue;
    if (next->arrived_at < failed.answered_at) continue;
    return finding.omitted_entry_count == 0 || next->id == failed.id + 1 ? next : nullptr;
  }
  return nullptr;
}

Html DrawAttempt(const Attempt& attempt, const Attempt* retry, const TimeAxis& axis) {
  const double start = axis.ToPercent(attempt.arrived_at);
  const double end = axis.ToPercent(attempt.answered_at);
  Html drawing = DrawBar(kInFlightBar, start, end);
  std::string label;
  if (attempt.retry_after) {
    drawing += DrawBar(kRequestedDelayBar, end,
                       axis.ToPercent(attempt.answered_at + *attempt.retry_after));
    label = "Retry-After " + FormatDuration(*attempt.retry_after) + (retry != nullptr ? ", " : "");
  }
  if (retry != nullptr) {
    drawing += DrawBar(kActualDelayBar, end, axis.ToPercent(retry->arrived_at));
    label += "waited " + FormatDuration(retry->arrived_at - attempt.answered_at);
  }
  if (!label.empty()) {
    drawing.AppendFormat(R"(<text x="{:.2f}%" y="11" text-anchor="{}">{}</text>)", end,
                         end < 55 ? "start" : "end", label);
  }
  const TimelineSymbol symbol = attempt.response_class == ResponseClass::kOk
                                    ? TimelineSymbol::kSuccess
                                    : TimelineSymbol::kFailure;
  drawing += DrawSymbol(start, IsCommit(attempt.effect) ? TimelineSymbol::kCommit : symbol);
  if (attempt.fault == Fault::kKill) {
    drawing.AppendFormat(R"svg(<g transform="translate(14)">{}</g>)svg",
                         DrawSymbol(end, TimelineSymbol::kKill));
  }
  return drawing;
}

Html DrawEntry(const Finding& finding, size_t index, const TimelineLine& line,
               const TimeAxis& axis) {
  const Event& event = finding.timeline[index].event;
  if (const auto* attempt = std::get_if<Attempt>(&event)) {
    return DrawAttempt(*attempt, FindRetry(finding, index), axis);
  }
  if (!line.at) return {};
  const auto* ended = std::get_if<RunEnded>(&event);
  const TimelineSymbol symbol = ended != nullptr && ended->exit_kind == ExitKind::kKilled
                                    ? TimelineSymbol::kKill
                                    : TimelineSymbol::kProcess;
  return DrawSymbol(axis.ToPercent(*line.at),
                    std::holds_alternative<LateCommit>(event) ? TimelineSymbol::kCommit : symbol);
}

}  // namespace

Html RenderTimelineTable(const Finding& finding) {
  const std::vector<TimelineLine> lines = DescribeTimeline(finding);
  if (lines.empty()) return {};
  const TimeAxis axis(finding, lines);
  Html labels;
  Html grid_lines;
  for (const Duration tick : axis.ComputeTicks()) {
    labels.AppendFormat(R"(<text x="{:.2f}%" y="12" text-anchor="middle">{:g}s</text>)",
                        axis.ToPercent(tick), ToSeconds(tick));
    grid_lines.AppendFormat(R"(<line class="rule" x1="{0:.2f}%" x2="{0:.2f}%" y2="100%"/>)",
                            axis.ToPercent(tick));
  }
  Html rows;
  for (size_t index = 0; index < lines.size(); ++index) {
    const TimelineLine& line = lines[index];
    Html description = Html::Format("<code>{}</code> ", line.subject);
    if (!line.detail.empty())
      description.AppendFormat(R"(<span class="quiet">{}</span> )", line.detail);
    description.AppendFormat("<span>{}</span>", line.result);
    if (!line.annotation.empty()) description.AppendFormat("<mark>{}</mark>", line.annotation);
    rows.AppendFormat(
        R"(<tr class="{}"><td>{}</td><td>{}</td><td><svg aria-hidden="true">{}{}</svg></td></tr>)"
        "\n",
        line.annotation.empty() ? "" : "violation", FormatEventTime(line), description, grid_lines,
        DrawEntry(finding, index, line, axis));
  }
  if (finding.omitted_entry_count > 0) {
    rows.AppendFormat(
        R"(<tr><td></td><td class="quiet" colspan="2">and {} more, not shown</td></tr>)",
        finding.omitted_entry_count);
  }
  return Html::Format(R"(<table class="timeline"><thead><tr><th scope="col">Time</th>)"
                      R"(<th scope="col">Event</th><td><svg aria-hidden="true">{}</svg></td>)"
                      "</tr></thead><tbody>\n{}</tbody></table>\n",
                      labels, rows);
}

Html RenderTimelineLegend() {
  Html items;
  const auto add = [&](const Html& drawing, std::string_view label) {
    items.AppendFormat(R"(<li><svg viewBox="0 12 24 20" aria-hidden="true">{}</svg>{}</li>)",
                       drawing, label);
  };
  add(DrawSymbol(50, TimelineSymbol::kSuccess), "succeeded");
  add(DrawSymbol(50, TimelineSymbol::kFailure), "error or no response");
  add(DrawSymbol(50, TimelineSymbol::kCommit), "write committed");
  add(DrawSymbol(50, TimelineSymbol::kKill), "agent killed");
  add(DrawSymbol(50, TimelineSymbol::kProcess), "start or end");
  add(DrawBar(kRequestedDelayBar, 2, 98), "requested delay");
  add(DrawBar(kActualDelayBar, 0, 100), "actual delay");
  return Html::Format("<ul class=\"legend\">{}</ul>\n", items);
}

}  // namespace retrial
