#include "mock/replay/response_layout.h"

#include <re2/re2.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "calls/route_key.h"
#include "mock/store/collections.h"

namespace retrial::dialects {
namespace {

constexpr int kMaxWrapperDepth = 3;

std::string GetSegmentResourceName(std::string segment) {
  static const RE2 kWordStart("([a-z])([A-Z])");
  static const RE2 kSeparators("[^A-Za-z]+");
  static const RE2 kPlural("(ies|y|e?s|e)+$");
  RE2::GlobalReplace(&segment, kWordStart, "\\1 \\2");
  RE2::GlobalReplace(&segment, kSeparators, " ");
  segment = ToLower(segment);
  std::string resource_name;
  for (const std::string_view word : Split(segment, ' ')) {
    if (word == "by") break;
    if (!IsOneOf(word, {"create", "add", "new", "insert", "update", "delete", "get", "list", "all",
                        "search", "find", "fetch", "query", "lookup", "batch", "bulk", "json"})) {
      resource_name += word;
    }
  }
  RE2::Replace(&resource_name, kPlural, "");
  return resource_name;
}

bool IsMetadataField(std::string_view name) {
  return IsOneOf(NormalizeFieldName(name),
                 {"error", "errors", "warnings", "links", "meta", "metadata", "included", "paging",
                  "pagination", "pageinfo", "extensions"});
}

json::value* FindNestedRecord(json::value& body, std::string_view resource_name, int depth) {
  if (FindIdField(body, resource_name) != nullptr) return &body;
  if (!body.is_object() || depth == kMaxWrapperDepth) return nullptr;
  for (auto& field : body.get_object()) {
    if (IsMetadataField(field.key())) continue;
    if (json::value* record = FindNestedRecord(field.value(), resource_name, depth + 1))
      return record;
  }
  return nullptr;
}

json::array* FindNestedList(json::value& body, std::string_view resource_name, int depth) {
  if (body.is_array()) return &body.get_array();
  if (!body.is_object() || depth == kMaxWrapperDepth || FindIdField(body, resource_name) != nullptr)
    return nullptr;
  json::array* fallback = nullptr;
  for (auto& field : body.get_object()) {
    if (IsMetadataField(field.key())) continue;
    json::array* list = FindNestedList(field.value(), resource_name, depth + 1);
    if (list == nullptr) continue;
    if (GetResourceName(field.key()) == resource_name ||
        IsOneOf(NormalizeFieldName(field.key()),
                {"data", "items", "results", "result", "records", "value", "values", "rows",
                 "entries", "nodes", "edges", "hits"})) {
      return list;
    }
    if (fallback == nullptr && !list->empty() && list->front().is_object()) fallback = list;
    if (fallback == nullptr && list->empty() && NormalizeFieldName(field.key()) != "messages")
      fallback = list;
  }
  return fallback;
}

}  // namespace

std::string NormalizeFieldName(std::string_view name) {
  std::string letters = ToLower(name);
  std::erase_if(letters, [](char c) { return c == '_' || c == '-' || c == '@' || c == '.'; });
  return letters;
}

std::string GetResourceName(std::string_view path) {
  const std::vector<std::string_view> segments = Split(path, '/');
  for (const std::string_view segment : segments | std::views::reverse) {
    if (LooksLikeId(segment)) continue;
    if (std::string resource_name = GetSegmentResourceName(std::string(segment));
        !resource_name.empty())
      return resource_name;
  }
  return {};
}

const json::key_value_pair* FindIdField(const json::value& record, std::string_view resource_name) {
  const json::key_value_pair* best = nullptr;
  if (GetFields(record).contains("jsonrpc")) return best;
  for (const auto& field : GetFields(record)) {
    if (!field.value().is_string() && !field.value().is_number()) continue;
    const std::string name = NormalizeFieldName(field.key());
    if (name == "id") return &field;
    const bool is_resource_id =
        name.ends_with("id") && GetResourceName(name.substr(0, name.size() - 2)) == resource_name;
    if (best == nullptr && (is_resource_id || IsOneOf(name, {"uuid", "guid", "gid", "sid", "ts"})))
      best = &field;
  }
  return best;
}

std::string GetRecordId(const json::value& record, std::string_view resource_name) {
  const auto* field = FindIdField(record, resource_name);
  return field == nullptr ? "" : FormatJsonAsText(field->value());
}

json::value& UnwrapRecord(json::value& body, std::string_view resource_name) {
  json::value* record = FindNestedRecord(body, resource_name, 0);
  return record == nullptr ? body : *record;
}

json::array* FindRecordList(json::value& body, std::string_view resource_name) {
  return FindNestedList(body, resource_name, 0);
}

json::object GetRequestFields(const Request& request) {
  const json::value* fields = &request.GetDocument();
  if (!GetValueAt(*fields, "jsonrpc").is_null()) fields = &GetValueAt(*fields, "params");
  if (!GetValueAt(*fields, "query").is_null() && GetValueAt(*fields, "variables").is_object()) {
    fields = &GetValueAt(*fields, "variables");
  }
  const json::object& outer = GetFields(*fields);
  const bool is_wrapper = outer.size() == 1 && outer.begin()->value().is_object() &&
                          !IsOneOf(outer.begin()->key(), {"fields", "properties", "metadata"});
  return is_wrapper ? outer.begin()->value().get_object() : outer;
}

bool IsClientSuppliedId(const Request& request, const std::string& id) {
  return std::ranges::contains(Split(request.path, '/'), id) ||
         std::ranges::any_of(GetRequestFields(request), [&](const auto& field) {
           return ToLower(field.key()).ends_with("id") && FormatJsonAsText(field.value()) == id;
         });
}

void EchoRequestFields(const json::object& request_fields, json::value& record) {
  for (const auto& field : request_fields) {
    json::value* existing =
        record.is_object() ? record.get_object().if_contains(field.key()) : nullptr;
    if (existing == nullptr ||
        (existing->is_structured() && existing->kind() != field.value().kind()))
      continue;
    ApplyMergePatch(*existing, ConvertToTypeOf(*existing, field.value()));
  }
}

json::value ConvertToTypeOf(const json::value& example, const json::value& value) {
  if (!value.is_string() || !(example.is_number() || example.is_bool())) return value;
  json::value typed = ParseJsonOrNull(value.get_string());
  return typed.is_number() || typed.is_bool() ? typed : value;
}

}  // namespace retrial::dialects
