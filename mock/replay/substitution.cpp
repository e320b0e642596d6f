#include "mock/replay/substitution.h"

#include <algorithm>

#include "base/text.h"
#include "mock/replay/response_layout.h"

namespace retrial::dialects {
namespace {

void AddDifferingLeaves(std::string_view name, const json::value& recorded,
                        const json::value& current, std::vector<Substitution>& found) {
  if (recorded.is_object()) {
    for (const auto& field : recorded.get_object()) {
      if (const json::value* other = GetFields(current).if_contains(field.key())) {
        AddDifferingLeaves(field.key(), field.value(), *other, found);
      }
    }
  } else if (recorded.is_array() && current.is_array()) {
    const size_t common_size = std::min(recorded.get_array().size(), current.get_array().size());
    for (size_t index = 0; index < common_size; ++index) {
      AddDifferingLeaves(name, recorded.at(index), current.at(index), found);
    }
  } else if (recorded.is_primitive() && recorded != current && !name.empty()) {
    found.push_back({NormalizeFieldName(name), FormatJsonAsText(recorded), current});
  }
}

std::string SubstituteIdsInLink(std::string link, const std::vector<Substitution>& substitutions) {
  for (const Substitution& substitution : substitutions) {
    if (!substitution.field.empty()) continue;
    const size_t start = link.rfind("/" + substitution.from);
    const size_t end = start + 1 + substitution.from.size();
    if (start == std::string::npos ||
        (end < link.size() && !std::string_view("/?.").contains(link[end])))
      continue;
    link.replace(start + 1, substitution.from.size(), FormatJsonAsText(substitution.to));
  }
  return link;
}

void SubstituteValues(const std::vector<Substitution>& substitutions, const std::string& name,
                      json::value& value) {
  constexpr size_t kMinDistinctiveLength = 6;
  if (value.is_object()) {
    for (auto& field : value.get_object())
      SubstituteValues(substitutions, NormalizeFieldName(field.key()), field.value());
    return;
  }
  if (value.is_array()) {
    for (json::value& item : value.get_array()) SubstituteValues(substitutions, name, item);
    return;
  }
  const std::string text = FormatJsonAsText(value);
  for (const Substitution& substitution : substitutions) {
    const bool is_same_field = substitution.field.empty() ? name.ends_with("id") || name == "number"
                                                          : name == substitution.field;
    if (text == substitution.from && (is_same_field || text.size() >= kMinDistinctiveLength)) {
      value = ConvertToTypeOf(value, substitution.to);
      return;
    }
  }
  if (value.is_string() && text.contains("/")) value = SubstituteIdsInLink(text, substitutions);
}

}  // namespace

std::vector<Substitution> ComputeSubstitutions(const Request& recorded, const Request& current) {
  std::vector<Substitution> found;
  const std::vector<std::string_view> recorded_segments = Split(recorded.path, '/');
  const std::vector<std::string_view> current_segments = Split(current.path, '/');
  for (size_t offset_from_end = 1;
       offset_from_end <= std::min(recorded_segments.size(), current_segments.size());
       ++offset_from_end) {
    const std::string_view from = recorded_segments[recorded_segments.size() - offset_from_end];
    const std::string_view to = current_segments[current_segments.size() - offset_from_end];
    if (from != to) found.push_back({"", std::string(from), json::value(EscapeInvalidUtf8(to))});
  }
  AddDifferingLeaves("", recorded.GetDocument(), current.GetDocument(), found);
  return found;
}

void ApplySubstitutions(const std::vector<Substitution>& substitutions, json::value& body,
                        KeyValueList& headers) {
  if (substitutions.empty()) return;
  if (body.is_structured()) SubstituteValues(substitutions, "", body);
  for (auto& [name, value] : headers) {
    if (!ToLower(name).ends_with("location")) continue;
    value = SubstituteIdsInLink(value, substitutions);
    std::erase_if(value, [](char c) { return c == '\r' || c == '\n'; });
  }
}

}  // namespace retrial::dialects
