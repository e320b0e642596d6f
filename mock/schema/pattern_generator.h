#pragma once

#include <string>
#include <string_view>

namespace retrial::dialects {

/// Returns a string that matches the regular expression `pattern`. Each quantifier repeats
/// `extra_repeat_count` times more than its minimum, up to its maximum. Lookarounds are ignored.
std::string GenerateMatchingString(std::string_view pattern, size_t extra_repeat_count);

}  // namespace retrial::dialects
