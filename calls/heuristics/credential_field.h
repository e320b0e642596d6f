#pragma once

#include <string_view>

namespace retrial {

/// Whether a header or field named `name` identifies the client. This is narrower than
/// IsSecretName(), which also accepts `order_key` because excess masking is harmless.
bool IsCredentialName(std::string_view name);

/// Returns the key id from a signed Authorization value such as SigV4, OAuth 1 or Digest, and any
/// other `authorization` unchanged.
std::string_view ExtractSigningKeyId(std::string_view authorization);

}  // namespace retrial
