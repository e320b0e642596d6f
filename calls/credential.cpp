#include "calls/credential.h"

#include "base/text.h"

namespace retrial {

std::string FingerprintCredential(const Request& request, Redactor& redactor, bool searches_body) {
  redactor.RegisterRequestPath(request.host, request.path);
  std::string identity;
  const auto add_credential = [&](std::string_view name, std::string_view value) {
    if (value.empty()) return;
    redactor.RegisterCredential(value);
    Append(identity, name, "=", ExtractSigningKeyId(value), "\n");
  };
  for (const auto& [name, value] : request.headers) {
    if (IsCredentialName(name)) add_credential(name, value);
  }
  for (const auto& [name, value] : request.query) {
    if (IsCredentialName(name) || (name == "key" && identity.empty())) add_credential(name, value);
  }
  if (identity.empty() && searches_body && request.GetDocument().is_object()) {
    for (const auto& field : request.GetDocument().get_object()) {
      if (IsCredentialName(field.key()) && field.value().is_string()) {
        add_credential(field.key(), field.value().get_string());
      }
    }
  }
  return identity.empty() ? "" : redactor.ComputeFingerprint(identity);
}

}  // namespace retrial
