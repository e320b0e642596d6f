#pragma once

#include <string>
#include <vector>

namespace retrial {

/// Returns sorted digests with which the output and log files of two runs can be compared. There is
/// one for each line pattern in `texts`, and it covers the pattern's frequency. Lines that differ
/// only in numbers and ids share a pattern, unless the number is an attempt count.
std::vector<std::string> ComputeOutputDigests(const std::vector<std::string>& texts);

}  // namespace retrial
