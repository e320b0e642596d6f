#pragma once

#include <sys/stat.h>

namespace retrial {

/// Whether opening the file with `status` and `open_flags` would access a terminal that the trial
/// did not create, or allow writes to a block device. Read-only mounts prevent neither.
bool IsProtectedDevice(const struct stat& status, int open_flags);

}  // namespace retrial
