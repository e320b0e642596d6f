#pragma once

#include "calls/heuristics/credential_field.h"
#include "calls/request.h"
#include "journal/redactor.h"

namespace retrial {

/// Returns a keyed fingerprint of the request's credentials, or an empty string if it has none. A
/// signature is excluded, because it differs on every request. Registers each credential with
/// `redactor`. The body is parsed only if `searches_body` and no other credential was found.
std::string FingerprintCredential(const Request& request, Redactor& redactor,
                                  bool searches_body = true);

}  // namespace retrial
