#include "reports/formats/progress_display.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <cstdio>
#include <format>

#include "base/text.h"
#include "reports/formats/escaping.h"

namespace retrial {
namespace {

constexpr size_t kProgressBarWidth = 20;

std::string FormatProgressBar(size_t finished_count, size_t total_count) {
  std::string bar;
  for (size_t cell = 1; cell <= kProgressBarWidth; ++cell) {
    bar += total_count > 0 && cell * total_count <= finished_count * kProgressBarWidth ? "█" : "░";
  }
  return bar;
}

}  // namespace

ProgressDisplay::ProgressDisplay()
    : terminal_(GetTerminalInfo(STDERR_FILENO)),
      started_at_(GetMonotonicTime()),
      updated_at_(started_at_) {}

void ProgressDisplay::Update(size_t finished_count, size_t total_count, std::string_view activity) {
  const Duration now = GetMonotonicTime();
  const bool can_redraw = terminal_.width > 0;
  if (now - updated_at_ < (can_redraw ? 80ms : 15s) && (is_line_drawn_ || !can_redraw)) return;
  updated_at_ = now;
  const std::string fraction =
      total_count == 0 ? "" : std::format("{}/{} · ", finished_count, total_count);
  const auto elapsed = std::chrono::floor<std::chrono::seconds>(now - started_at_);
  const std::string line = fraction + FormatDuration(elapsed) + " · " + EscapeForCiLog(activity);
  if (!can_redraw) {
    spdlog::info("retrial: {}", line);
    return;
  }
  // A carriage return cannot overwrite a line that has wrapped.
  const size_t max_length =
      std::max(terminal_.width, kProgressBarWidth + 8) - kProgressBarWidth - 6;
  const std::string bar = FormatProgressBar(finished_count, total_count);
  std::fputs(("\r\x1b[K  " + bar + " " + TruncateUtf8(line, max_length)).c_str(), stderr);
  is_line_drawn_ = true;
}

void ProgressDisplay::Finish() {
  if (std::exchange(is_line_drawn_, false)) std::fputs("\r\x1b[K", stderr);
}

}  // namespace retrial
