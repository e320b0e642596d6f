#pragma once

#include <string_view>

namespace retrial {

/// Increment it in a release that evaluates the same journals to different verdicts.
constexpr int kRulesVersion = 2;

/// SHA-256 of the sources that evaluate journals and render reports, computed by the build. It
/// identifies the rules and the wording even if kRulesVersion was not incremented.
std::string_view GetSourceDigest();

}  // namespace retrial
