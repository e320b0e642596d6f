#pragma once

#include <span>

#include "base/files.h"

namespace retrial {

/// Returns the kernel's Landlock ABI version, or 0 if Landlock is unavailable.
int GetLandlockVersion();

inline bool HasLandlockSignalScope() { return GetLandlockVersion() >= 6; }

/// Restricts this process and its descendants to writing under `directories`, to standard output
/// and to harmless devices. If HasLandlockSignalScope(), they can also signal only each other.
void RestrictWrites(std::span<const Path> directories);

}  // namespace retrial
