#include "calls/heuristics/credential_field.h"

#include "base/text.h"
#include "journal/redaction/secret_names.h"

namespace retrial {

bool IsCredentialName(std::string_view name) {
  if (name == "authorization") return true;
  if (!IsAuthenticationName(name)) return false;
  const std::string lowercase_name = ToLower(name);
  if (ContainsAny(lowercase_name, {"sig", "hmac", "srf", "idempoten", "request", "proxy-"})) {
    return false;
  }
  if (lowercase_name.ends_with("token")) {
    return !ContainsAny(lowercase_name, {"client", "sync", "lock", "lease"});
  }
  return !lowercase_name.ends_with("key") ||
         ContainsAny(lowercase_name, {"api", "app", "access", "auth", "secret", "subscription",
                                      "licen", "functions"});
}

std::string_view ExtractSigningKeyId(std::string_view authorization) {
  if (authorization.starts_with("Bearer ")) return authorization;
  for (const std::string_view label :
       {"Credential=", "oauth_token=\"", "oauth_consumer_key=\"", "username=\"", "keyId=\""}) {
    const size_t offset = authorization.find(label);
    if (offset == std::string_view::npos) continue;
    const std::string_view value = authorization.substr(offset + label.size());
    return value.substr(0, value.find_first_of("/\","));
  }
  if (authorization.starts_with("SharedKey") || authorization.starts_with("AWS ")) {
    return authorization.substr(0, authorization.find(':'));
  }
  return authorization;
}

}  // namespace retrial
