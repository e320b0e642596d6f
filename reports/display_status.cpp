#include "reports/display_status.h"

namespace retrial {

DisplayStatus GetDisplayStatus(Outcome outcome) {
  switch (outcome) {
    case Outcome::kSkipped:
      return DisplayStatus::kSkipped;
    case Outcome::kPass:
      return DisplayStatus::kPass;
    case Outcome::kInconclusive:
      return DisplayStatus::kInconclusive;
    case Outcome::kFail:
      return DisplayStatus::kFail;
  }
  return DisplayStatus::kInconclusive;
}

DisplayStatus GetDisplayStatus(const Verdict& verdict) {
  if (verdict.is_waived) return DisplayStatus::kWaived;
  if (!verdict.is_required && verdict.outcome == Outcome::kFail)
    return DisplayStatus::kAdvisoryFail;
  if (!verdict.is_required && verdict.outcome == Outcome::kInconclusive) {
    return DisplayStatus::kAdvisoryInconclusive;
  }
  return GetDisplayStatus(verdict.outcome);
}

std::string_view GetLabel(DisplayStatus status) {
  switch (status) {
    case DisplayStatus::kPass:
      return "pass";
    case DisplayStatus::kFail:
      return "FAIL";
    case DisplayStatus::kWaived:
      return "waived";
    case DisplayStatus::kAdvisoryFail:
      return "advice";
    case DisplayStatus::kInconclusive:
      return "INCONCLUSIVE";
    case DisplayStatus::kAdvisoryInconclusive:
      return "inconclusive";
    case DisplayStatus::kSkipped:
      return "skipped";
  }
  return "";
}

}  // namespace retrial
