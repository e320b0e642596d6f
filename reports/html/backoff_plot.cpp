#include <algorithm>
#include <cmath>
#include <format>

#include "base/text.h"
#include "reports/html/sections.h"

namespace retrial {
namespace {

constexpr size_t kMaxPlottedRetries = 12;
constexpr size_t kMaxPlottedSeries = 40;

/// The x axis is the retry index. The y axis is the delay on a logarithmic scale, on which
/// exponential backoff is a straight line.
class PlotFrame {
 public:
  static constexpr double kLeft = 64;
  static constexpr double kRight = 744;
  static constexpr double kTop = 14;
  static constexpr double kBottom = 262;

  PlotFrame(size_t retry_count, double min_seconds, double max_seconds)
      : retry_count_(retry_count),
        min_exponent_(std::floor(std::log10(std::max(min_seconds, 0.001)))),
        max_exponent_(std::max<int>(std::ceil(std::log10(max_seconds)), min_exponent_ + 1)) {}

  double ComputeX(size_t retry) const {
    return kLeft + (kRight - kLeft) * (retry + 0.5) / retry_count_;
  }

  double ComputeY(double seconds) const {
    const double exponent = std::log10(std::max(seconds, 0.001));
    const double fraction = (exponent - min_exponent_) / (max_exponent_ - min_exponent_);
    return kBottom - (kBottom - kTop) * std::clamp(fraction, 0.0, 1.0);
  }

  Html DrawPolyline(std::string_view css_class, const std::vector<double>& seconds) const {
    std::string points;
    for (size_t retry = 0; retry < seconds.size(); ++retry) {
      points += std::format("{:.1f},{:.1f} ", ComputeX(retry), ComputeY(seconds[retry]));
    }
    return Html::Format(R"(<polyline class="{}" points="{}"/>)", css_class, points);
  }

  /// One run's delays. `offset`, from -1 to 1, shifts them horizontally to separate the runs.
  Html DrawSamples(const RetryDelaySeries& delays, double offset) const {
    const double shift = offset * std::min(24.0, (ComputeX(1) - ComputeX(0)) / 4);
    Html dots;
    for (size_t retry = 0; retry < std::min(delays.size(), retry_count_); ++retry) {
      dots.AppendFormat(R"(<circle class="sample" cx="{:.1f}" cy="{:.1f}" r="2.2"/>)",
                        ComputeX(retry) + shift, ComputeY(ToSeconds(delays[retry])));
    }
    return dots;
  }

  Html DrawHorizontalLine(std::string_view css_class, double seconds) const {
    return Html::Format(R"(<path class="{}" d="M{} {:.1f}H{}"/>)", css_class, kLeft,
                        ComputeY(seconds), kRight);
  }

  Html DrawAxes() const {
    Html axes;
    for (int exponent = min_exponent_; exponent <= max_exponent_; ++exponent) {
      const double seconds = std::pow(10, exponent);
      axes += DrawHorizontalLine("rule", seconds);
      axes.AppendFormat(R"(<text x="{}" y="{:.1f}" text-anchor="end">{:g}s</text>)", kLeft - 8,
                        ComputeY(seconds) + 4, seconds);
    }
    axes.AppendFormat(R"(<text x="{}" y="{}" text-anchor="end">retry</text>)", kLeft - 8,
                      kBottom + 20);
    for (size_t retry = 0; retry < retry_count_; ++retry) {
      axes.AppendFormat(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)",
                        ComputeX(retry), kBottom + 20, retry + 1);
    }
    return axes;
  }

 private:
  size_t retry_count_;
  int min_exponent_;
  int max_exponent_;
};

/// For each retry index, the preceding delays in seconds, in ascending order.
std::vector<std::vector<double>> GroupDelaysByRetry(
    const std::vector<RetryDelaySeries>& all_series) {
  std::vector<std::vector<double>> by_retry;
  for (const RetryDelaySeries& series : all_series) {
    const size_t count = std::min(series.size(), kMaxPlottedRetries);
    by_retry.resize(std::max(by_retry.size(), count));
    for (size_t retry = 0; retry < count; ++retry)
      by_retry[retry].push_back(ToSeconds(series[retry]));
  }
  for (std::vector<double>& delays : by_retry) std::ranges::sort(delays);
  return by_retry;
}

/// The delays at the minimum growth factor that `backoff` allows, starting at `first_delay`.
std::vector<double> ComputeMinimumSchedule(const Policy::Backoff& backoff, double first_delay,
                                           size_t retry_count) {
  std::vector<double> delays(retry_count);
  for (size_t retry = 0; retry < retry_count; ++retry) {
    delays[retry] = std::min(first_delay * std::pow(backoff.growth, retry), ToSeconds(backoff.cap));
  }
  return delays;
}

Html RenderPlotLegend(const Policy::Backoff& backoff, size_t series_count) {
  Html items;
  const auto add = [&](std::string_view css_class, const std::string& label) {
    items.AppendFormat(
        R"(<li><svg viewBox="0 0 24 20" aria-hidden="true"><path class="{}" d="M0 10H24"/>)"
        "</svg>{}</li>",
        css_class, label);
  };
  items.AppendFormat(R"(<li><svg viewBox="0 0 24 20" aria-hidden="true">)"
                     R"(<circle class="sample" cx="12" cy="10" r="3"/></svg>one delay</li>)");
  add("median", "median of " + FormatCount(series_count, "run"));
  add("min-growth", std::format("minimum growth, ×{:g}", backoff.growth));
  if (backoff.base > 0s)
    add("schedule", "the policy's schedule, from " + FormatDuration(backoff.base));
  add("cap", "cap, " + FormatDuration(backoff.cap));
  return Html::Format(R"(<ul class="legend">{}</ul>)", items);
}

Html RenderBackoffVerdicts(const std::vector<Verdict>& verdicts) {
  Html lines;
  for (const Verdict& verdict : verdicts) {
    if (!verdict.id.starts_with("backoff-")) continue;
    lines.AppendFormat("<p>{} <b>{}</b>: {}</p>\n", RenderBadge(GetDisplayStatus(verdict)),
                       verdict.title, verdict.summary);
  }
  return lines;
}

}  // namespace

Html RenderBackoffPlot(const Report& report) {
  const std::vector<Verdict>& verdicts = report.evaluation.verdicts;
  const auto most_sampled = std::ranges::max_element(
      verdicts, {}, [](const Verdict& verdict) { return verdict.retry_delays.size(); });
  if (most_sampled == verdicts.end()) return {};
  const std::vector<RetryDelaySeries>& all_series = most_sampled->retry_delays;
  const std::vector<std::vector<double>> by_retry = GroupDelaysByRetry(all_series);
  if (by_retry.empty()) return {};

  const Policy::Backoff& backoff = report.policy.backoff;
  double min_seconds = ToSeconds(backoff.cap);
  double max_seconds = std::max(min_seconds, 0.01);
  std::vector<double> medians;
  std::vector<std::string> median_labels;
  for (const std::vector<double>& delays : by_retry) {
    min_seconds = std::min(min_seconds, delays.front());
    max_seconds = std::max(max_seconds, delays.back());
    medians.push_back((delays[delays.size() / 2] + delays[(delays.size() - 1) / 2]) / 2);
    median_labels.push_back(FormatDuration(Duration(std::llround(medians.back() * 1e6))));
  }
  const PlotFrame frame(by_retry.size(), min_seconds, max_seconds);
  Html plot = frame.DrawAxes();
  plot += frame.DrawHorizontalLine("cap", ToSeconds(backoff.cap));
  const size_t plotted_count = std::min(all_series.size(), kMaxPlottedSeries);
  for (size_t run = 0; run < plotted_count; ++run) {
    plot += frame.DrawSamples(all_series[run], (2.0 * run + 1) / plotted_count - 1);
  }
  plot += frame.DrawPolyline("min-growth",
                             ComputeMinimumSchedule(backoff, medians.front(), medians.size()));
  if (backoff.base > 0s) {
    plot += frame.DrawPolyline(
        "schedule", ComputeMinimumSchedule(backoff, ToSeconds(backoff.base), medians.size()));
  }
  plot += frame.DrawPolyline("median", medians);
  for (size_t retry = 0; retry < medians.size(); ++retry) {
    plot.AppendFormat(R"(<circle class="dot" cx="{:.1f}" cy="{:.1f}" r="4"/>)",
                      frame.ComputeX(retry), frame.ComputeY(medians[retry]));
  }
  return Html::Format(
      R"(<figure>{}{}<svg class="plot" viewBox="0 0 760 292" role="img" )"
      R"(aria-label="The delay before each retry">{}</svg><figcaption class="quiet">)"
      "The delay before each retry while a call kept failing, on a logarithmic scale. "
      "Medians: {}. With jitter a median can dip by chance, so the checks compare "
      "whole samples.</figcaption></figure>\n",
      RenderBackoffVerdicts(verdicts), RenderPlotLegend(backoff, all_series.size()), plot,
      Join(median_labels, ", "));
}

}  // namespace retrial
