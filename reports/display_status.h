#pragma once

#include "checks/verdict.h"

namespace retrial {

/// An Outcome combined with the check's level and waiver, in order of increasing severity.
enum class DisplayStatus {
  kSkipped,
  kPass,
  kAdvisoryInconclusive,
  kAdvisoryFail,
  kWaived,
  kInconclusive,
  kFail
};
consteval auto GetWireNames(DisplayStatus) {
  using enum DisplayStatus;
  return MakeWireNames<DisplayStatus>({{"skipped", kSkipped},
                                       {"pass", kPass},
                                       {"unsure", kAdvisoryInconclusive},
                                       {"advice", kAdvisoryFail},
                                       {"waived", kWaived},
                                       {"inconclusive", kInconclusive},
                                       {"fail", kFail}});
}

inline bool FailsBuild(DisplayStatus status) { return status >= DisplayStatus::kInconclusive; }

DisplayStatus GetDisplayStatus(const Verdict& verdict);
DisplayStatus GetDisplayStatus(Outcome outcome);
/// `pass`, `FAIL`, `waived`. Upper case marks a status that fails the build.
std::string_view GetLabel(DisplayStatus status);

}  // namespace retrial
