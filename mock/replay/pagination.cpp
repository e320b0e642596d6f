#include "mock/replay/pagination.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "mock/replay/response_layout.h"

namespace retrial::dialects {

std::string GetRequestedPage(const Request& request) {
  KeyValueList parameters = request.query;
  for (const auto& field : GetRequestFields(request))
    parameters.emplace_back(field.key(), FormatJsonAsText(field.value()));
  static const RE2 kPosition(
      R"(\$?(page(\[?(number|token|cursor|after|offset)\]?)?|(start|next)?cursor|offset|skip(token)?)"
      R"(|(starting)?after|start(at)?|(next|continuation)token|marker))");
  for (const auto& [name, value] : parameters) {
    const bool is_first =
        IsOneOf(value, {"", "0", "null"}) || (value == "1" && ToLower(name).contains("page"));
    if (!is_first && RE2::FullMatch(NormalizeFieldName(name), kPosition)) return value;
  }
  return {};
}

void MarkLastPage(json::value& body) {
  static const RE2 kHasMoreNames("(has)?(more|next)(page|results|items)?|(is)?truncated");
  static const RE2 kNextPageNames("(odata)?next.*|(end)?cursor|after|continuationtoken|marker");
  if (!body.is_object()) return;
  for (auto& field : body.get_object()) {
    const std::string name = NormalizeFieldName(field.key());
    json::value& value = field.value();
    if (value.is_bool()) {
      if (RE2::FullMatch(name, kHasMoreNames)) value = false;
      if (IsOneOf(name, {"last", "islast", "islastpage"})) value = true;
    } else if (RE2::FullMatch(name, kNextPageNames) || (name == "offset" && value.is_string())) {
      value = nullptr;
    } else if (value.is_number() &&
               IsOneOf(name, {"totalpages", "pages", "pagecount", "lastpage"})) {
      value = 1;
    } else {
      MarkLastPage(value);
    }
  }
}

void AdjustTotals(json::value& body, int64_t delta) {
  static const RE2 kTotal(
      "(total|result|item)?(count|size)|total(results|items|elements|records|entries)?");
  if (!body.is_object()) return;
  for (auto& field : body.get_object()) {
    if (field.value().is_int64() && RE2::FullMatch(NormalizeFieldName(field.key()), kTotal)) {
      const int64_t total = std::clamp<int64_t>(field.value().get_int64(), 0, INT32_MAX);
      field.value() = std::max<int64_t>(total + delta, 0);
    }
    AdjustTotals(field.value(), delta);
  }
}

}  // namespace retrial::dialects
