#pragma once

#include <string_view>

namespace retrial {

/// True for `42`, `A-1001`, `cus_9s6XKz` and a UUID; false for `v1`, `oauth2` and `v1beta`.
bool LooksLikeId(std::string_view segment);

/// Whether `segment` is `api`, `rest` or a version such as `v1`, which precede collection names.
bool IsApiPrefixSegment(std::string_view segment);

}  // namespace retrial
