#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace retrial {

using namespace std::chrono_literals;

/// A time interval, or a point in time as an offset from the start of its trial.
using Duration = std::chrono::microseconds;
using WallTime = std::chrono::sys_time<Duration>;

/// Parses `250ms`, `7s`, `7 s`, `1.5 minutes` or `1m30s`. Returns `nullopt` for a number without a
/// unit, or for more than 366 days.
std::optional<Duration> ParseDuration(std::string_view text);

/// Rounds `duration` for display: `12ms`, `0.4s`, `130s`, `11m`, `1h5m`.
std::string FormatDuration(Duration duration);

inline double ToSeconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

/// Reads the real monotonic clock, which virtual time does not affect.
inline Duration GetMonotonicTime() {
  return std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now().time_since_epoch());
}

inline WallTime GetWallTime() {
  return std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now());
}

}  // namespace retrial
