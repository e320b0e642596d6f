#include <algorithm>
#include <cmath>
#include <format>

#include "gameday/after_action/report.h"

namespace retrial {
namespace {

constexpr double kChartWidth = 1000;
constexpr double kChartLeft = 44;
constexpr double kChartTop = 30;
constexpr double kChartBottom = 250;
constexpr int kGridLineCount = 4;

/// Returns the smallest of 1, 2 or 5 times a power of ten that is at least `min_step`.
double RoundUpStep(double min_step) {
  const double power = std::pow(10, std::floor(std::log10(min_step)));
  for (const double multiple : {1.0, 2.0, 5.0}) {
    if (multiple * power >= min_step) return multiple * power;
  }
  return 10 * power;
}

class ChartRenderer {
 public:
  explicit ChartRenderer(const GameDaySummary& summary)
      : summary_(summary),
        duration_(std::max<Duration>(summary.ended_at - summary.origin(), 1s)),
        series_(summary.traffic.Resample(summary.origin(), summary.ended_at,
                                         ChooseChartBucketWidth(duration_), 240)) {
    double max_rate = 1;
    for (const TrafficCounts& counts : series_.buckets) {
      max_rate = std::max(max_rate, ToRate(std::max(counts.request_count(), counts.error_count)));
    }
    axis_max_rate_ = kGridLineCount * RoundUpStep(max_rate / kGridLineCount);
  }

  Html Render() const {
    Html svg = RenderPhaseBands();
    svg += RenderAxes();
    svg += RenderBars();
    svg += RenderMarkers();
    return Html::Format(
        R"(<svg class="traffic" viewBox="0 0 {} 274" role="img" )"
        R"(aria-label="Requests per second, as first attempts and retries">{}</svg>)",
        kChartWidth, svg);
  }

 private:
  double ToRate(int64_t count) const {
    return static_cast<double>(count) / ToSeconds(series_.bucket_width);
  }
  double ToX(Duration at) const {
    const double fraction =
        std::clamp(ToSeconds(at - summary_.origin()) / ToSeconds(duration_), 0.0, 1.0);
    return kChartLeft + fraction * (kChartWidth - kChartLeft);
  }
  double ToY(double rate) const {
    return kChartBottom - rate / axis_max_rate_ * (kChartBottom - kChartTop);
  }

  Html RenderPhaseBands() const {
    Html bands;
    for (const PhaseSummary& phase : summary_.phases) {
      if (!phase.started_at || !phase.ended_at) continue;
      const double left = ToX(*phase.started_at);
      const double width = ToX(*phase.ended_at) - left;
      // A nested svg clips a name that is wider than its phase.
      bands.AppendFormat(R"(<svg x="{:.1f}" width="{:.1f}" height="{}"><title>{}</title>)"
                         R"(<rect class="{}" width="100%" height="100%"/>)"
                         R"(<text class="name" x="6" y="18">{}</text></svg>)",
                         left, width, kChartBottom, phase.name,
                         phase.is_clean ? "clean" : "faulted", phase.name);
    }
    return bands;
  }

  Html RenderAxes() const {
    Html axes;
    for (int line = 0; line <= kGridLineCount; ++line) {
      const double rate = axis_max_rate_ * line / kGridLineCount;
      axes.AppendFormat(R"(<path class="rule" d="M{0} {1:.1f}H{2}"/>)"
                        R"(<text x="{3}" y="{4:.1f}" text-anchor="end">{5:g}</text>)",
                        kChartLeft, ToY(rate), kChartWidth, kChartLeft - 6, ToY(rate) + 4, rate);
    }
    const Duration unit = duration_ > 8min ? 1min : 1s;
    const double min_step = std::max(1.0, ToSeconds(duration_) / ToSeconds(unit) / 10);
    const Duration step = unit * std::llround(RoundUpStep(min_step));
    for (Duration at{}; at < duration_ * 0.98; at += step) {
      axes.AppendFormat(R"(<text x="{:.1f}" y="268" text-anchor="middle">{}</text>)",
                        ToX(summary_.origin() + at), FormatElapsedTime(at));
    }
    return axes;
  }

  Html RenderBars() const {
    Html bars;
    std::string error_points;
    Duration at = series_.start;
    for (const TrafficCounts& counts : series_.buckets) {
      const double left = ToX(at);
      const double width = ToX(at + series_.bucket_width) - left;
      const double middle = ToY(ToRate(counts.first_attempt_count));
      const auto append_bar = [&](const char* css_class, double top, double bottom) {
        if (top == bottom) return;
        bars.AppendFormat(
            R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"/>)", css_class,
            left + width * 0.08, top, width * 0.84, bottom - top);
      };
      append_bar("first", middle, kChartBottom);
      append_bar("retry", ToY(ToRate(counts.request_count())), middle);
      error_points +=
          std::format("{:.1f},{:.1f} ", left + width / 2, ToY(ToRate(counts.error_count)));
      at += series_.bucket_width;
    }
    bars.AppendFormat(R"(<polyline class="errors" points="{}"/>)", error_points);
    return bars;
  }

  Html RenderMarkers() const {
    Html markers;
    const auto append_marker = [&](Duration at, const char* label, double height) {
      const bool is_near_right_edge = ToX(at) > kChartWidth - 80;
      markers.AppendFormat(R"(<path class="marker" d="M{0:.1f} {1}V{2}"/>)"
                           R"(<text class="name" x="{3:.1f}" y="{4}" text-anchor="{5}">{6}</text>)",
                           ToX(at), height - 10, kChartBottom,
                           ToX(at) + (is_near_right_edge ? -5 : 5), height,
                           is_near_right_edge ? "end" : "start", label);
    };
    if (summary_.first_alert_at)
      append_marker(*summary_.first_alert_at, "first alert", kChartTop + 16);
    if (const TimelineEvent* abort = summary_.FindEvent(TimelineEventKind::kAbort)) {
      append_marker(abort->at, "abort", kChartTop + 32);
    }
    return markers;
  }

  const GameDaySummary& summary_;
  Duration duration_;
  TimeSeries series_;
  double axis_max_rate_ = 1;
};

}  // namespace

Duration ChooseChartBucketWidth(Duration duration) {
  if (duration <= 10s) return 200ms;
  if (duration <= 1min) return 500ms;
  return std::chrono::ceil<std::chrono::seconds>(duration / 180);
}

Html RenderTrafficChart(const GameDaySummary& summary) {
  return Html::Format(
      R"(<figure>{}<ul class="legend"><li><i class="first"></i>First attempts</li>)"
      R"(<li><i class="retry"></i>Retries</li><li><i class="errors"></i>Errors</li>)"
      "</ul></figure>\n",
      ChartRenderer(summary).Render());
}

}  // namespace retrial
