#include "base/duration.h"

#include "fuzz/target.h"

namespace retrial {

void Fuzz(std::string_view input) {
  const std::optional<Duration> duration = ParseDuration(input);
  if (!duration) return;
  Require(*duration >= 0s && *duration <= 366 * 24h, "a duration is within its range");
  const std::optional<Duration> round_tripped = ParseDuration(FormatDuration(*duration));
  Require(round_tripped && abs(*round_tripped - *duration) <= *duration / 10 + 1ms,
          "formatting round-trips");
}

}  // namespace retrial
