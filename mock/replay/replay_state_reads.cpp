#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "calls/route_key.h"
#include "mock/replay/pagination.h"
#include "mock/replay/recording_selector.h"
#include "mock/replay/replay_state.h"
#include "mock/replay/response_layout.h"
#include "mock/store/collections.h"

namespace retrial::dialects {
namespace {

/// Returns the tokens of `text` that look like ids.
std::set<std::string> ExtractIds(const std::string& text) {
  static const RE2 kWord(R"(([\w@-]+(?:\.[\w@-]+)*))");
  std::set<std::string> ids;
  re2::StringPiece remaining(text);
  for (std::string word; RE2::FindAndConsume(&remaining, kWord, &word);) {
    if (LooksLikeId(word)) ids.insert(word);
  }
  return ids;
}

/// True for paths such as `/issues/1/comments` and `/issues/2/comments`.
bool AreSiblings(std::string_view first, std::string_view second) {
  return first != second && GetLastSegment(first) == GetLastSegment(second) &&
         std::ranges::count(first, '/') == std::ranges::count(second, '/');
}

KeyValueList GetRequestFilters(const Request& request) {
  KeyValueList filters = ExtractFilters(request.query);
  const json::value fields = GetRequestFields(request);
  for (const json::value* part :
       {&fields, &GetValueAt(fields, "filter"), &GetValueAt(fields, "where")}) {
    std::ranges::move(ExtractFilters(*part), std::back_inserter(filters));
  }
  return filters;
}

/// Returns the only member of `data` if it is null, which is how GraphQL reports no match.
json::value* FindNullGraphqlResult(json::value& body) {
  json::value* data = body.is_object() ? body.get_object().if_contains("data") : nullptr;
  if (data == nullptr || GetFields(*data).size() != 1) return nullptr;
  json::value& field = data->get_object().begin()->value();
  return field.is_null() ? &field : nullptr;
}

}  // namespace

BackendResult ReplayState::ExecuteRead(const Request& request, ResponseTemplate response_template) {
  const std::string resource_name = GetResourceName(GetSubjectPath(request));
  json::value* null_result = FindNullGraphqlResult(response_template.body);
  if (response_template.response.status == 404 || null_result != nullptr) {
    const std::vector<const Record*> found = FindMatchingRecords(request, resource_name);
    if (found.empty()) return MakeResult(response_template);
    const RecordChange* change = changes_.Find(MakeChangeKey(resource_name, found.front()->id));
    if (null_result == nullptr) {
      return {.response =
                  MakeJsonResponse(200, change != nullptr && change->response_body.is_object()
                                            ? change->response_body
                                            : found.front()->ParseJson())};
    }
    *null_result = found.front()->ParseJson();
    return MakeResult(response_template);
  }

  json::array* list =
      LooksLikeId(GetLastSegment(request.path)) && !response_template.body.is_array()
          ? nullptr
          : FindRecordList(response_template.body, resource_name);
  if (list == nullptr) {
    return ApplyChanges(UnwrapRecord(response_template.body, resource_name), resource_name,
                        response_template)
               ? MakeResult(response_template)
               : MakeGenericRejection(404);
  }
  const bool is_empty = ApplyChangesToList(request, resource_name, response_template, *list);
  BackendResult result = MakeResult(response_template);
  result.is_empty = is_empty;
  return result;
}

bool ReplayState::ApplyChanges(json::value& record, const std::string& resource_name,
                               const ResponseTemplate& response_template) {
  const std::string id = GetRecordId(record, resource_name);
  const RecordChange* change = changes_.Find(MakeChangeKey(resource_name, id));
  if (change == nullptr)
    return !response_template.exchange_index ||
           !GetIdsCreatedInRecording(resource_name).contains(id);
  // Only a template recorded before the write is stale. A later one may have newer state than the
  // write's response, such as a completed status.
  if (response_template.exchange_index &&
      response_template.exchange_index < change->exchange_index) {
    json::value response_body = change->response_body;
    if (const json::value& newer = UnwrapRecord(response_body, resource_name);
        GetRecordId(newer, resource_name) == id)
      EchoRequestFields(GetFields(newer), record);
  }
  EchoRequestFields(change->request_fields, record);
  return !change->is_deleted;
}

/// Returns whether the resulting list is empty.
bool ReplayState::ApplyChangesToList(const Request& request, const std::string& resource_name,
                                     ResponseTemplate& response_template, json::array& list) {
  const int64_t original_size = std::ssize(list);
  const KeyValueList filters = GetRequestFilters(request);
  const Collection& collection =
      record_store_.GetCollection(ResourceKey::FromPath(request.host, request.path));
  if (!response_template.exchange_index && collection.is_seeded) list.clear();
  std::set<std::string> listed_ids;
  json::array retained;
  for (json::value& item : list) {
    json::value& record = UnwrapRecord(item, resource_name);
    const json::value original = record;
    if (!ApplyChanges(record, resource_name, response_template)) continue;
    const auto no_longer_matches = [&](const auto& filter) {
      return MatchesFilterValue(GetValueAt(original, filter.first), filter.second) &&
             !MatchesFilterValue(GetValueAt(record, filter.first), filter.second);
    };
    if (std::ranges::any_of(filters, no_longer_matches)) continue;
    listed_ids.insert(GetRecordId(record, resource_name));
    retained.push_back(std::move(item));
  }
  if (GetRequestedPage(request).empty()) {
    const bool has_edges = response_template.response.body.contains("\"edges\"");
    for (const Record* record : FindMatchingRecords(request, resource_name)) {
      if (listed_ids.contains(record->id)) continue;
      retained.push_back(has_edges ? json::object{{"node", record->ParseJson()}}
                                   : record->ParseJson());
    }
  }
  list = std::move(retained);
  AdjustTotals(response_template.body, std::ssize(list) - original_size);
  return list.empty();
}

/// A filter without a field, such as `q=ref:A-1001`, still has ids that the record must contain.
std::vector<const Record*> ReplayState::FindMatchingRecords(const Request& request,
                                                            const std::string& resource_name) {
  const ResourceKey requested = ResourceKey::FromPath(request.host, request.path);
  const KeyValueList filters = GetRequestFilters(request);
  std::set<std::string> ids = ExtractIds(requested.path);
  for (const auto& [name, value] : filters) {
    if (!IsDate(value) && !value.contains("{")) ids.merge(ExtractIds(value));
  }
  auto collection_keys = collections_[resource_name];
  collection_keys.emplace(requested.host, requested.path);
  std::vector<const Record*> found;
  for (const auto& [host, path] : collection_keys) {
    if ((host != requested.host && !host.empty() && !requested.host.empty()) ||
        AreSiblings(path, requested.path))
      continue;
    const Collection& collection = record_store_.GetCollection({host, path});
    if (collection.FindRecord(requested.GetLastSegment()) != nullptr &&
        !collection.FindRecord(requested.GetLastSegment())->is_deleted) {
      return {collection.FindRecord(requested.GetLastSegment())};
    }
    const std::set<std::string> path_ids = ExtractIds(path);
    for (const Record* record : collection.SelectRecords(filters)) {
      const auto contains_id = [&](const std::string& id) {
        return path_ids.contains(id) ||
               (record->text.contains(id) && ExtractIds(record->text).contains(id));
      };
      if (std::ranges::all_of(ids, contains_id)) found.push_back(record);
    }
  }
  return found;
}

const std::set<std::string>& ReplayState::GetIdsCreatedInRecording(
    const std::string& resource_name) {
  const auto [entry, is_new] = ids_created_in_recording_.try_emplace(resource_name);
  if (!is_new) return entry->second;
  for (const RecordedExchange& exchange : descriptions_.exchanges()) {
    const Request& request = exchange.request;
    if (request.method != "POST" || GetResourceName(GetSubjectPath(request)) != resource_name ||
        !IsRecordedWrite(exchange))
      continue;
    json::value body = ParseJsonOrNull(exchange.body);
    json::array* batch = FindRecordList(body, resource_name);
    for (json::value& created : batch == nullptr ? json::array(1, body) : *batch) {
      const std::string id = GetRecordId(UnwrapRecord(created, resource_name), resource_name);
      // An id in the path, or in a mutation's variables, belongs to a record that already existed.
      const bool already_existed = IsClientSuppliedId(request, id) && exchange.status != 201;
      if (!id.empty() && !already_existed) entry->second.insert(id);
    }
  }
  return entry->second;
}

}  // namespace retrial::dialects
