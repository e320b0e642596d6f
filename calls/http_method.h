#pragma once

#include "base/text.h"

namespace retrial {

/// Whether `method` is safe in the sense of RFC 9110, section 9.2.1: it requests no state change.
inline bool IsSafeMethod(std::string_view method) {
  return IsOneOf(method, {"GET", "HEAD", "OPTIONS", "TRACE", "QUERY", "PROPFIND", "REPORT"});
}

}  // namespace retrial
