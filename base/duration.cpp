#include "base/duration.h"

#include <charconv>
#include <cmath>
#include <format>

#include "base/text.h"

namespace retrial {
namespace {

std::optional<Duration> ParseDurationUnit(std::string_view name) {
  if (IsOneOf(name, {"us"})) return 1us;
  if (IsOneOf(name, {"ms", "msec", "millisecond", "milliseconds"})) return 1ms;
  if (IsOneOf(name, {"s", "sec", "secs", "second", "seconds"})) return 1s;
  if (IsOneOf(name, {"m", "min", "mins", "minute", "minutes"})) return 1min;
  if (IsOneOf(name, {"h", "hr", "hour", "hours"})) return 1h;
  if (IsOneOf(name, {"d", "day", "days"})) return 24h;
  return std::nullopt;
}

}  // namespace

std::optional<Duration> ParseDuration(std::string_view text) {
  constexpr Duration kMaxDuration = 366 * 24h;
  const std::string lowercase_text = ToLower(text);
  std::string_view remaining = Trim(lowercase_text);
  if (remaining.empty()) return std::nullopt;
  double microseconds = 0;
  while (!remaining.empty()) {
    double number = 0;
    const auto [end, error] = std::from_chars(remaining.data(), remaining.data() + remaining.size(),
                                              number, std::chars_format::fixed);
    if (error != std::errc() || !std::isfinite(number) || number < 0) return std::nullopt;
    remaining = Trim(remaining.substr(end - remaining.data()));
    const std::string_view name = remaining.substr(0, remaining.find_first_of(" .0123456789"));
    const auto unit = ParseDurationUnit(name);
    if (!unit) return std::nullopt;
    microseconds += number * static_cast<double>(unit->count());
    remaining = Trim(remaining.substr(name.size()));
  }
  if (microseconds > static_cast<double>(kMaxDuration.count())) return std::nullopt;
  return Duration(std::llround(microseconds));
}

std::string FormatDuration(Duration duration) {
  using std::chrono::round;
  if (duration == 0s) return "0s";
  if (duration < 100ms) {
    return std::format("{}ms", round<std::chrono::milliseconds>(duration).count());
  }
  if (duration < 10s) return std::format("{}s", std::round(ToSeconds(duration) * 100) / 100);
  if (duration < 3min) return std::format("{}s", std::round(ToSeconds(duration) * 10) / 10);
  const auto seconds = round<std::chrono::seconds>(duration).count();
  if (seconds < 3600 && seconds % 60 != 0) return std::format("{}m{}s", seconds / 60, seconds % 60);
  const auto minutes = round<std::chrono::minutes>(duration).count();
  if (minutes < 60) return std::format("{}m", minutes);
  if (minutes % 60 == 0) return std::format("{}h", minutes / 60);
  return std::format("{}h{}m", minutes / 60, minutes % 60);
}

}  // namespace retrial
