#pragma once

#include "checks/verdict.h"

namespace retrial {

/// The description of one event, for every report format. The text is not escaped.
struct TimelineLine {
  std::optional<Duration> at;
  std::string subject;  ///< `POST /records`
  std::string detail;   ///< `key 5c1e09aa`
  std::string result;   ///< `committed r1, agent killed`
  std::string annotation;
};

TimelineLine DescribeEvent(const Event& event);

/// One line per entry. If any attempt had an auth error, `detail` shows each attempt's credential.
std::vector<TimelineLine> DescribeTimeline(const Finding& finding);

/// `0.08s`, or empty for an event without a time.
std::string FormatEventTime(const TimelineLine& line);

/// An escaped line, padded to the timeline's column widths, and its note.
struct AlignedLine {
  std::string text;
  std::string annotation;
};
/// Ends with a line that gives `finding.omitted_entry_count`, unless that is 0.
std::vector<AlignedLine> AlignTimeline(const Finding& finding);

/// AlignTimeline() as one string, with a newline after each line.
std::string FormatTimeline(const Finding& finding);

}  // namespace retrial
