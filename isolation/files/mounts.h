#pragma once

#include <set>
#include <string>

#include "base/files.h"

namespace retrial {

std::set<Path> ListMountPoints();

void MountFileSystem(const char* type, const Path& mount_point, const std::string& options = "",
                     unsigned long flags = 0);

/// Includes the mounts below `source`.
void BindMount(const Path& source, const Path& mount_point);
void MoveMount(const Path& source, const Path& mount_point);
void SetPropagation(const Path& mount_point, unsigned long flags);

/// Includes the mounts below `mount_point`.
void MakeMountReadOnly(const Path& mount_point);
bool IsOnReadOnlyMount(const Path& path);

/// Makes `mount_point` this process's root directory.
void ChangeRoot(const Path& mount_point);

}  // namespace retrial
