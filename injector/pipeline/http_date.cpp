#include "injector/pipeline/http_date.h"

#include <charconv>
#include <format>
#include <spanstream>

namespace retrial {

std::string FormatHttpDate(WallTime time, RetryAfterFormat form) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  if (form == RetryAfterFormat::kRfc850) return std::format("{:%A, %d-%b-%y %T} GMT", seconds);
  if (form == RetryAfterFormat::kAsctime) return std::format("{:%a %b %e %T %Y}", seconds);
  return std::format("{:%a, %d %b %Y %T} GMT", seconds);
}

std::optional<Duration> ParseRetryAfter(std::string_view value, WallTime now) {
  uint32_t seconds = 0;
  const auto [end, error] = std::from_chars(value.begin(), value.end(), seconds);
  if (error == std::errc() && end == value.end()) return std::chrono::seconds(seconds);
  for (const char* format : {"%a, %d %b %Y %T GMT", "%a, %d-%b-%y %T GMT", "%a %b %e %T %Y"}) {
    std::ispanstream stream(value);
    std::chrono::sys_seconds date;
    if (stream >> std::chrono::parse(format, date) && stream.peek() == EOF) {
      return std::max(Duration(), date - now);
    }
  }
  return std::nullopt;
}

}  // namespace retrial
