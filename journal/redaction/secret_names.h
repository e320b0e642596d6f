#pragma once

#include <string_view>

namespace retrial {

/// Whether a header or field named `name` holds a secret: `x-api-key`, `API_KEY_PROD` and
/// `card[cvc]` do; `max_tokens` and `Idempotency-Key` do not. Decides masking only.
bool IsSecretName(std::string_view name);

/// The subset of IsSecretName() that may authenticate a client, and so may affect verdicts. It
/// excludes `X-Session-Id`, `cvc` and names with a qualifier, such as `password_confirmation`.
bool IsAuthenticationName(std::string_view name);

/// IsSecretName() for variables and flags, which also accepts any suffix that does not denote
/// metadata, unless `value` looks like a setting: `API_KEY_ACME=x7Qp` is secret, and
/// `API_KEY_FILE=a.txt` and `TOKEN_BUDGET=100000` are not.
bool IsSecretVariable(std::string_view name, std::string_view value);

/// Whether `name` is `tokens`, which holds credentials in an object but is often a count.
bool IsTokenCollectionName(std::string_view name);

/// Whether a field named `name` may hold the name of another, as in `{"name": "password"}`.
bool IsLabelName(std::string_view name);

/// Whether a member named `name` of a secret-named object is metadata, such as `type` or `scope`.
bool IsMetadataName(std::string_view name);

/// A prefilter: true if `text` ends in a secret, token collection or label name and optional
/// punctuation, and rarely true otherwise.
bool MayEndInSecretName(std::string_view text);

/// Whether `value` looks generated, unlike a word or a `kebab-case` name.
bool IsOpaqueValue(std::string_view value);

}  // namespace retrial
