#pragma once

#include "scenarios/scenario.h"

namespace retrial {

/// Formats `time` in one of the three date forms of RFC 9110. Any other `form` gives IMF-fixdate.
std::string FormatHttpDate(WallTime time, RetryAfterFormat form = RetryAfterFormat::kDate);

/// The delay that a Retry-After value requests at `now`. Returns nothing unless `value` is a whole
/// number of seconds or a date in one of the three forms.
std::optional<Duration> ParseRetryAfter(std::string_view value, WallTime now);

}  // namespace retrial
