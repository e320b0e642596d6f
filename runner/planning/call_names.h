#pragma once

#include "journal/audit_record.h"

namespace retrial {

/// Returns only lower-case letters, digits and single hyphens: safe as a file name or shell word.
std::string MakeSlug(std::string_view text);

/// Sets each `name` to a short, unique value: `records`, `post-records`, `records-2`.
void AssignCallNames(std::vector<ControlCall>& calls);

}  // namespace retrial
