#pragma once

#include <concepts>

#include "checks/analysis/recent_events.h"

namespace retrial {

/// The text and evidence of a violation, from which a Finding is built.
struct ViolationDescription {
  std::string summary;
  std::string cause;
  std::string fix;
  std::vector<EvidenceRef> evidence;
  /// `cause` and `fix` also replace those of the check's other findings on the same route.
  bool is_root_cause = false;
  bool lists_written_files = false;
};

/// A struct that holds the data of one failure. A client can cause thousands per second, so it must
/// be cheap to construct: Describe() is called only for a finding that is kept or displayed.
template <typename T>
concept Violation = std::copy_constructible<T> && requires(const T& violation) {
  { violation.Describe() } -> std::same_as<ViolationDescription>;
};

}  // namespace retrial
