#pragma once

#include "calls/request_fingerprint.h"

namespace retrial {

enum class FailureMention {
  kNone,
  kIncidental,  ///< The rest of the payload still requests the same work.
  kReport,      ///< The request reports a failure instead of requesting the work.
};

/// Classifies the failure words of `fingerprint` that are in fields where `control`, the control
/// run's request, has none. Both must be comparable.
FailureMention ClassifyFailureMention(const RequestFingerprint& fingerprint,
                                      const RequestFingerprint& control);

}  // namespace retrial
