#include <algorithm>

#include "base/text.h"
#include "calls/route_key.h"
#include "mock/replay/pagination.h"
#include "mock/replay/response_layout.h"
#include "mock/replay/response_template.h"
#include "mock/schema/schema_instance.h"
#include "mock/store/collections.h"

namespace retrial::dialects {
namespace {

/// Example items give the job work to process. If the job may be checking for its own write, it
/// would mistake an example for that write.
bool MayBeWriteLookup(const OpenApi::Operation& operation, const KeyValueList& filters) {
  const bool accepts_post =
      GetFields(*operation.path).contains("post") && operation.method != "POST";
  if (accepts_post && operation.segments.size() > 1 && operation.segments.end()[-2] == "*" &&
      filters.empty()) {
    return true;
  }
  return std::ranges::any_of(filters, [](const auto& filter) {
    const bool is_id = LooksLikeId(filter.second) && !IsDate(filter.second);
    return is_id || IsOneOf(ToLower(filter.first), {"q", "query", "search", "name", "title"});
  });
}

void AdaptExampleList(const OpenApi::Operation& operation, const Request& request,
                      json::array& list) {
  KeyValueList filters = ExtractFilters(request.query);
  std::ranges::move(ExtractFilters(json::value(GetRequestFields(request))),
                    std::back_inserter(filters));
  if (!GetRequestedPage(request).empty() || MayBeWriteLookup(operation, filters)) list.clear();
  for (json::value& item : list) {
    for (const auto& [name, value] : filters) {
      json::value* field = item.is_object() ? item.get_object().if_contains(name) : nullptr;
      if (field != nullptr && field->is_primitive())
        *field = ConvertToTypeOf(*field, json::value(EscapeInvalidUtf8(value)));
    }
  }
}

}  // namespace

bool TargetsSingleRecord(const OpenApi::Operation& operation) {
  return !operation.segments.empty() && operation.segments.back().contains("*");
}

ResponseTemplate MakeOpenApiTemplate(const ApiDescriptionIndex::DescribedOperation& described,
                                     const Request& request, bool is_write) {
  const OpenApi::Operation& operation = *described.operation;
  const OpenApi::SuccessResponse success = described.api->GetSuccessResponse(operation);
  const bool is_single_record = is_write || TargetsSingleRecord(operation);
  ResponseTemplate response_template{.response = {.status = success.status}};
  if (success.media_type.empty()) return response_template;
  response_template.response.headers.emplace_back(
      "Content-Type", ReplaceAll(ReplaceAll(success.media_type, "\r", ""), "\n", ""));
  if (success.example != nullptr) {
    response_template.body = *success.example;
  } else {
    const json::value any_object = json::object{{"type", "object"}};
    response_template.body =
        GenerateResponseInstance(success.schema == nullptr ? any_object : *success.schema,
                                 described.api->document(), /*is_finished=*/is_single_record);
  }
  if (!success.media_type.contains("json")) {
    response_template.response.body =
        FormatJsonAsText(std::exchange(response_template.body, nullptr));
    return response_template;
  }
  // An example is often written as JSON inside a string.
  if (json::value inner = ParseJsonOrNull(FormatJsonAsText(response_template.body));
      response_template.body.is_string() && inner.is_structured()) {
    response_template.body = std::move(inner);
  }

  const std::string resource_name = GetResourceName(request.path);
  json::array* list =
      is_single_record ? nullptr : FindRecordList(response_template.body, resource_name);
  if (list != nullptr) {
    AdaptExampleList(operation, request, *list);
    MarkLastPage(response_template.body);
    AdjustTotals(response_template.body, INT32_MIN);
    AdjustTotals(response_template.body, std::ssize(*list));
  }
  json::value& record = UnwrapRecord(response_template.body, resource_name);
  if (const auto* id = FindIdField(record, resource_name);
      id != nullptr && TargetsSingleRecord(operation)) {
    const std::string requested = EscapeInvalidUtf8(GetLastSegment(request.path));
    record.at(id->key()) = ConvertToTypeOf(id->value(), json::value(requested));
  }
  response_template.response.body = SerializeJson(response_template.body);
  return response_template;
}

}  // namespace retrial::dialects
