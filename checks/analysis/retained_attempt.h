#pragma once

#include <memory>

#include "journal/attempt.h"

namespace retrial {

/// An attempt from MakeRetainedCopy(), which checks may store.
using AttemptPtr = std::shared_ptr<const Attempt>;

/// Copies `attempt` without its body, unless it is an alert, and with only the headers that count
/// retries.
std::shared_ptr<Attempt> MakeRetainedCopy(const Attempt& attempt);

}  // namespace retrial
