#pragma once

#include "mock/dialects/responses.h"

namespace retrial::dialects {

/// Parses the body as Stripe does: `metadata[order]=7&amount=5` is nested, and `amount` is a
/// number.
json::object ParseStripeParameters(const Request& request);

/// Returns an id such as `cus_r1` or `pi_r2`.
std::string MakeStripeId(std::string_view type, int64_t number);

/// Returns `parameters` plus the commonly used fields that Stripe adds.
json::object MakeStripeObject(std::string_view type, const std::string& id, json::object parameters,
                              int64_t created);

/// Sets the status that an action such as `confirm` or `cancel` leads to.
void ApplyStripeAction(json::object& object, std::string_view action);

}  // namespace retrial::dialects
