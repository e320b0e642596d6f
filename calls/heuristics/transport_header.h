#pragma once

#include <string_view>

namespace retrial {

/// Whether the header `name`, in lower case, describes the transport or the client library, and so
/// does not distinguish one call from another.
bool IsTransportHeader(std::string_view name);

}  // namespace retrial
