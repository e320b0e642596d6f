#include "runner/trial/preload_clock_adapter.h"

#include <sys/prctl.h>

namespace retrial {

TrialClockFactory PreloadClockAdapter::MakeFactory(Path library) {
  return [library = std::move(library)](const Path& private_directory, ClockHost host) {
    return std::make_unique<PreloadClockAdapter>(library, private_directory, std::move(host));
  };
}

PreloadClockAdapter::PreloadClockAdapter(const Path& library, const Path& private_directory,
                                         ClockHost host)
    : clock_(library, private_directory, std::move(host)) {
  // The default timer slack of 50 µs would lengthen each short wait between two idle checks.
  constexpr int kTimerSlackNanoseconds = 1000;
  prctl(PR_SET_TIMERSLACK, kTimerSlackNanoseconds);
}

ClockSummary PreloadClockAdapter::GetSummary() const {
  constexpr Duration kMinReportedWait = 1s;
  const ClockStatistics statistics = clock_.statistics();
  ClockSummary summary{.kind = ClockKind::kVirtual,
                       .jump_count = static_cast<int64_t>(statistics.jump_count)};
  Duration max_unskipped_time = kMinReportedWait;
  for (const auto& [reason, unskipped_time] : statistics.unskipped_time_by_reason) {
    if (unskipped_time < max_unskipped_time) continue;
    max_unskipped_time = unskipped_time;
    summary.kind = ClockKind::kMixed;
    summary.reason = reason;
  }
  return summary;
}

}  // namespace retrial
