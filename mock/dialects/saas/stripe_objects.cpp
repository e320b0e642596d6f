#include "mock/dialects/saas/stripe_objects.h"

#include <algorithm>
#include <format>

#include "base/text.h"

namespace retrial::dialects {
namespace {

struct StripeType {
  std::string_view name;
  std::string_view id_prefix;
  std::string_view initial_status;
};

constexpr StripeType kStripeTypes[] = {
    {"charge", "ch", "succeeded"},     {"checkout.session", "cs", "open"},
    {"customer", "cus", ""},           {"invoice", "in", "draft"},
    {"invoiceitem", "ii", ""},         {"payment_intent", "pi", "requires_payment_method"},
    {"payment_link", "plink", ""},     {"payment_method", "pm", ""},
    {"payout", "po", "pending"},       {"product", "prod", ""},
    {"refund", "re", "succeeded"},     {"setup_intent", "seti", "requires_payment_method"},
    {"subscription", "sub", "active"}, {"transfer", "tr", ""},
};

StripeType FindStripeType(std::string_view name) {
  const auto* found = std::ranges::find(kStripeTypes, name, &StripeType::name);
  return found == std::end(kStripeTypes) ? StripeType{name, name, ""} : *found;
}

json::value ParseFormValue(std::string_view name, const std::string& text) {
  json::value parsed = ParseJsonOrNull(text);
  const bool is_numeric_field =
      ContainsAny(name, {"amount", "quantity"}) && !name.ends_with("decimal");
  if (parsed.is_bool() || (parsed.is_int64() && is_numeric_field)) return parsed;
  return json::string(EscapeInvalidUtf8(text));
}

/// Converts each object whose keys are 0, 1, 2... to an array.
void RestoreArrays(json::value& value) {
  if (!value.is_object()) return;
  json::array items;
  for (auto& field : value.get_object()) {
    RestoreArrays(field.value());
    if (field.key() == std::to_string(items.size())) items.push_back(field.value());
  }
  if (!items.empty() && items.size() == value.get_object().size()) value = std::move(items);
}

}  // namespace

json::object ParseStripeParameters(const Request& request) {
  if (request.body.starts_with('{')) return GetFields(request.GetDocument());
  constexpr size_t kMaxNameDepth = 16;
  json::value parameters = json::object();
  for (const auto& [name, text] : ParseForm(request.body)) {
    const std::string bracketed = EscapeInvalidUtf8(ReplaceAll(name, "]", ""));
    const std::vector<std::string_view> keys = Split(bracketed, '[');
    if (keys.empty() || keys.size() > kMaxNameDepth) continue;
    json::value* target = &parameters;
    for (const std::string_view key : keys) {
      if (!target->is_object()) target->emplace_object();
      target = &target->get_object()[key];
    }
    *target = name.contains("metadata") ? json::string(EscapeInvalidUtf8(text))
                                        : ParseFormValue(keys.back(), text);
  }
  for (auto& field : parameters.get_object()) RestoreArrays(field.value());
  return parameters.get_object();
}

std::string MakeStripeId(std::string_view type, int64_t number) {
  return std::format("{}_r{}", FindStripeType(type).id_prefix, number);
}

json::object MakeStripeObject(std::string_view type, const std::string& id, json::object parameters,
                              int64_t created) {
  json::object object = std::move(parameters);
  object.emplace("id", id);
  object["object"] = type;
  object["created"] = created;
  object["livemode"] = false;
  object.emplace("metadata", json::object());
  if (const std::string_view status = FindStripeType(type).initial_status; !status.empty()) {
    object["status"] = status;
  }
  if (type == "charge") object["paid"] = true;
  if (type.ends_with("_intent")) object["client_secret"] = id + "_secret_retrial";
  if (type.ends_with("session") || type == "payment_link") {
    object["url"] = "https://example.com/pay/" + id;
  }
  if (IsTrueAt(object, "confirm")) ApplyStripeAction(object, "confirm");
  return object;
}

void ApplyStripeAction(json::object& object, std::string_view action) {
  const bool is_manual_capture = GetValueAt(object, "capture_method") == "manual";
  if (action == "confirm") object["status"] = is_manual_capture ? "requires_capture" : "succeeded";
  if (action == "capture") object["status"] = "succeeded";
  if (action == "cancel") object["status"] = "canceled";
  if (action == "finalize" || action == "send") object["status"] = "open";
  if (action == "pay") object["status"] = "paid";
  if (action == "void") object["status"] = "void";
}

}  // namespace retrial::dialects
