#include "recordings/secrets.h"

#include "base/text.h"
#include "calls/json_fields.h"

namespace retrial {
namespace {

enum class Sensitivity : uint8_t {
  kNone,
  kNested,  ///< A member of a secret-named object, which may be an ordinary word or number.
  kSecret,
};

/// Broader than IsSecretName(), because responses issue credentials under more names.
bool IsRecordedSecretName(std::string_view name) {
  return IsSecretName(name) || IsOneOf(ToLower(name), {"bearer", "session", "sid"});
}

Sensitivity ClassifyMember(const json::value& object, Sensitivity object_sensitivity,
                           const json::key_value_pair& member) {
  const std::string name = ToLower(member.key());
  if (IsRecordedSecretName(member.key())) {
    // A `session` object is usually a resource, such as a checkout session.
    const bool is_resource = name == "session" && member.value().is_object();
    return is_resource ? Sensitivity::kNested : Sensitivity::kSecret;
  }
  if (IsTokenCollectionName(name) && member.value().is_object()) return Sensitivity::kSecret;
  // {"name": "DB_PASSWORD", "value": "…"}
  if (name == "value" && (IsRecordedSecretName(GetStringAt(object, "name")) ||
                          IsRecordedSecretName(GetStringAt(object, "key")))) {
    return Sensitivity::kSecret;
  }
  if (object_sensitivity == Sensitivity::kNone) return Sensitivity::kNone;
  if (IsOneOf(name, {"value", "key", "id"})) return Sensitivity::kSecret;
  return object_sensitivity == Sensitivity::kSecret && !IsMetadataName(member.key())
             ? Sensitivity::kNested
             : Sensitivity::kNone;
}

/// Calls `visit(scalar, sensitivity)` for each scalar in `value`.
template <typename Visitor>
void ForEachScalar(json::value& value, Sensitivity sensitivity, const Visitor& visit) {
  if (json::array* elements = value.if_array()) {
    for (json::value& element : *elements) ForEachScalar(element, sensitivity, visit);
  } else if (json::object* members = value.if_object()) {
    for (auto& member : *members) {
      ForEachScalar(member.value(), ClassifyMember(value, sensitivity, member), visit);
    }
  } else {
    visit(value, sensitivity);
  }
}

std::string_view GetCookieValue(std::string_view set_cookie) {
  const std::string_view pair = set_cookie.substr(0, set_cookie.find(';'));
  return pair.substr(pair.find('=') + 1);
}

std::string RedactRecordedBody(const std::string& body, const Redactor& redactor) {
  json::value document = ParseJsonOrNull(body);
  if (!document.is_structured()) return redactor.Redact(body);
  bool is_modified = false;
  ForEachScalar(document, Sensitivity::kNone, [&](json::value& scalar, Sensitivity sensitivity) {
    json::value redacted = scalar;
    if (sensitivity == Sensitivity::kSecret && scalar.is_number()) redacted = 0;
    if (const json::string* text = scalar.if_string(); text != nullptr && !text->empty()) {
      const bool is_secret = sensitivity != Sensitivity::kNone && !text->starts_with(kMaskPrefix);
      redacted = is_secret ? redactor.Mask(*text) : redactor.Redact(*text);
    }
    is_modified |= redacted != scalar;
    scalar = redacted;
  });
  return is_modified ? SerializeJson(document) : body;
}

}  // namespace

void RegisterExchangeSecrets(const RecordedExchange& exchange, Redactor& redactor) {
  const auto register_scalar = [&](const json::value& scalar, Sensitivity sensitivity) {
    const json::string* text = scalar.if_string();
    if (text == nullptr || sensitivity == Sensitivity::kNone) return;
    if (sensitivity == Sensitivity::kSecret || IsOpaqueValue(*text)) redactor.RegisterSecret(*text);
  };
  for (json::value document : {exchange.request.GetDocument(), ParseJsonOrNull(exchange.body)}) {
    ForEachScalar(document, Sensitivity::kNone, register_scalar);
  }
  for (const std::string* body : {&exchange.request.body, &exchange.body}) {
    if (!ParseJsonOrNull(*body).is_structured()) redactor.RegisterSecretsInText(*body);
  }
  for (const auto& [name, value] : exchange.request.query) {
    if (IsRecordedSecretName(name)) redactor.RegisterSecret(value);
  }
  for (const auto& [name, value] : exchange.headers) {
    if (!IsRecordedSecretName(name)) continue;
    redactor.RegisterSecret(ToLower(name) == "set-cookie" ? GetCookieValue(value) : value);
  }
}

RecordedExchange RedactExchange(RecordedExchange exchange, const Redactor& redactor) {
  Request request{.method = exchange.request.method,
                  .host = exchange.request.host,
                  .body = RedactRecordedBody(exchange.request.body, redactor)};
  request.SetTarget(redactor.Redact(exchange.request.target));
  if (const std::string_view type = exchange.request.GetHeader("content-type"); !type.empty()) {
    request.headers.emplace_back("content-type", type);
  }
  exchange.request = std::move(request);
  exchange.body = RedactRecordedBody(exchange.body, redactor);
  for (auto& [name, value] : exchange.headers) {
    if (ToLower(name) == "set-cookie") {
      const std::string_view secret = GetCookieValue(value);
      value.replace(secret.data() - value.data(), secret.size(), redactor.Mask(secret));
    } else {
      value = IsRecordedSecretName(name) ? redactor.Mask(value) : redactor.Redact(value);
    }
  }
  return exchange;
}

}  // namespace retrial
