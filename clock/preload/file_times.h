#pragma once

#include <sys/stat.h>

namespace retrial::preload {

/// Converts the timestamps in `status` to the virtual time at which they were set.
void ShiftFileTimes(struct statx& status);

}  // namespace retrial::preload
