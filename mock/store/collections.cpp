#include "mock/store/collections.h"

#include <re2/re2.h>

#include <algorithm>
#include <format>

#include "base/text.h"
#include "calls/route_key.h"

namespace retrial::dialects {
namespace {

std::string FormatEntityTag(int64_t revision) { return std::format("\"v{}\"", revision); }

bool ContainsEntityTag(std::string_view header, const std::string& tag) {
  return std::ranges::any_of(Split(header, ','), [&](std::string_view listed) {
    listed = Trim(listed);
    if (listed.starts_with("W/")) listed.remove_prefix(2);
    return listed == "*" || listed == tag || std::format("\"{}\"", listed) == tag;
  });
}

Response MakeRecordResponse(int status, const Record& record, int64_t revision) {
  Response response = MakeRawJsonResponse(status, record.text);
  if (!record.media_type.empty()) response.headers = {{"Content-Type", record.media_type}};
  response.headers.emplace_back("ETag", FormatEntityTag(revision));
  return response;
}

Record MakeRecord(json::object fields, const std::string& id) {
  if (fields["id"].is_null()) fields["id"] = EscapeInvalidUtf8(id);
  return {.id = FormatJsonAsText(fields["id"]), .text = SerializeJson(fields)};
}

/// A JSON object is stored as its original text, so that numbers are returned without reformatting.
Record MakeRecord(const Request& request, const std::string& id) {
  const json::value& document = request.GetDocument();
  if (!document.is_object()) {
    if (!document.is_null()) return MakeRecord({{"value", document}}, id);
    if (request.body.empty()) return MakeRecord(json::object(), id);
    return MakeRecord({{"value", EscapeInvalidUtf8(request.body)}}, id);
  }
  const json::object& fields = document.get_object();
  const std::string_view body = Trim(request.body);
  const json::value* supplied_id = fields.if_contains("id");
  if (!body.starts_with('{') || !ParseJsonOrNull(body).is_object() || fields.empty() ||
      (supplied_id != nullptr && supplied_id->is_null())) {
    return MakeRecord(fields, id);
  }
  if (supplied_id != nullptr)
    return {.id = FormatJsonAsText(*supplied_id), .text = std::string(body)};
  return {.id = id,
          .text = std::format("{{\"id\":{},{}", SerializeJson(json::string(EscapeInvalidUtf8(id))),
                              body.substr(1))};
}

std::string MakeNextId(const RecordStore& record_store, size_t offset = 0) {
  return std::format("r{}", record_store.next_record_number() + offset);
}

BackendResult InsertRecord(RecordStore& record_store, const ResourceKey& resource, Record record,
                           bool commit) {
  BackendResult result{.response = MakeRecordResponse(201, record, record_store.next_revision()),
                       .effect = Effect::kCreated,
                       .record_id = record.id};
  if (commit) record_store.InsertRecord(resource, std::move(record));
  return result;
}

BackendResult InsertBatch(RecordStore& record_store, const ResourceKey& resource,
                          const json::array& items, bool commit) {
  std::vector<Record> records;
  std::vector<std::string> texts;
  for (const json::value& item : items) {
    records.push_back(MakeRecord(item.get_object(), MakeNextId(record_store, records.size())));
    texts.push_back(records.back().text);
  }
  BackendResult result{.response = MakeRawJsonResponse(201, '[' + Join(texts, ",") + ']'),
                       .effect = Effect::kCreated,
                       .record_id = records.front().id};
  if (!commit) return result;
  for (Record& record : records) record_store.InsertRecord(resource, std::move(record));
  return result;
}

BackendResult ExecutePost(RecordStore& record_store, const Request& request,
                          const ResourceKey& resource, bool commit) {
  const json::array* batch = request.GetDocument().if_array();
  if (batch != nullptr && !batch->empty() &&
      std::ranges::all_of(*batch, [](const json::value& item) { return item.is_object(); })) {
    return InsertBatch(record_store, resource, *batch, commit);
  }
  return InsertRecord(record_store, resource, MakeRecord(request, MakeNextId(record_store)),
                      commit);
}

/// `/orders/r9` is a missing record, but `/orders/pending` is another collection, unless the ids in
/// `parent` are also plain words.
bool IsMissingRecordId(const Collection& parent, const std::string& id) {
  if (!parent.is_authoritative) return false;
  return LooksLikeId(id) ||
         (!parent.records.empty() && !LooksLikeId(parent.records.rbegin()->second.id));
}

BackendResult ExecuteGet(RecordStore& record_store, const Request& request,
                         const ResourceKey& resource) {
  const Collection& parent = record_store.GetCollection(resource.GetParent());
  const Record* record = parent.FindRecord(resource.GetLastSegment());
  BackendResult result;
  if (record != nullptr && !record->is_deleted) {
    result.response = MakeRecordResponse(200, *record, record->revision);
  } else if (record_store.GetCollection(resource).records.empty() &&
             !record_store.GetCollection(resource).is_authoritative &&
             (record != nullptr || IsMissingRecordId(parent, resource.GetLastSegment()))) {
    return MakeGenericRejection(404);
  } else {
    result = ListRecords(record_store, resource, ExtractFilters(request.query));
    result.response.headers.emplace_back(
        "ETag", FormatEntityTag(record_store.GetCollection(resource).revision));
  }
  const std::string tag(FindValue(result.response.headers, "ETag"));
  if (ContainsEntityTag(request.GetHeader("if-none-match"), tag)) {
    result.response = {.status = 304, .headers = {{"ETag", tag}}};
  }
  return result;
}

/// A record that is only assumed to exist upstream matches any If-Match value.
bool ArePreconditionsMet(const Request& request, const Record* record, bool is_assumed_to_exist) {
  const std::string_view match = request.GetHeader("if-match");
  if (record == nullptr) return match.empty() || is_assumed_to_exist || match == FormatEntityTag(0);
  const std::string tag = FormatEntityTag(record->revision);
  return (match.empty() || ContainsEntityTag(match, tag)) &&
         !ContainsEntityTag(request.GetHeader("if-none-match"), tag);
}

Record MakeReplacementRecord(const Request& request, const std::string& id) {
  if (request.GetDocument().is_object() || request.body.empty()) {
    Record record = MakeRecord(request, id);
    record.id = id;
    return record;
  }
  const std::string_view type = request.GetHeader("content-type");
  return {.id = id,
          .text = request.body,
          .media_type = std::string(type.empty() ? "application/octet-stream" : type)};
}

Record MakePatchedRecord(const Request& request, const Record* record, const std::string& id) {
  json::value fields = record == nullptr ? json::object() : record->ParseJson();
  if (request.GetDocument().is_object()) ApplyMergePatch(fields, request.GetDocument());
  Record patched = MakeRecord(GetFields(fields), id);
  patched.id = id;
  return patched;
}

BackendResult ExecuteModification(RecordStore& record_store, const Request& request,
                                  const ResourceKey& resource, bool commit) {
  const std::string id = resource.GetLastSegment();
  const ResourceKey parent = resource.GetParent();
  const Collection& collection = record_store.GetCollection(parent);
  const Record* stored = collection.FindRecord(id);
  const Record* live = stored != nullptr && !stored->is_deleted ? stored : nullptr;
  const bool is_assumed_to_exist = stored == nullptr && !IsMissingRecordId(collection, id);
  const bool is_put = request.method == "PUT";
  if (live == nullptr && !is_assumed_to_exist && !is_put) return MakeGenericRejection(404);
  if (!ArePreconditionsMet(request, live, is_assumed_to_exist)) return MakeGenericRejection(412);
  if (is_put && live == nullptr)
    return InsertRecord(record_store, parent, MakeReplacementRecord(request, id), commit);

  BackendResult result{.record_id = id};
  Record changed{.id = id, .is_deleted = true};
  if (request.method == "DELETE") {
    result.response.status = 204;
    result.effect = Effect::kDeleted;
  } else {
    changed = is_put ? MakeReplacementRecord(request, id) : MakePatchedRecord(request, live, id);
    result.response = MakeRecordResponse(200, changed, record_store.next_revision());
    result.effect = is_put ? Effect::kReplaced : Effect::kPatched;
  }
  if (commit) record_store.UpdateRecord(parent, std::move(changed));
  return result;
}

}  // namespace

BackendResult ExecuteCollectionRequest(RecordStore& record_store, const Request& request,
                                       bool commit) {
  const ResourceKey resource = ResourceKey::FromPath(request.host, request.path);
  if (IsSafeMethod(request)) return ExecuteGet(record_store, request, resource);
  if (IsOneOf(request.method, {"PUT", "PATCH", "DELETE"})) {
    return ExecuteModification(record_store, request, resource, commit);
  }
  return ExecutePost(record_store, request, resource, commit);
}

BackendResult CreateRecord(RecordStore& record_store, const ResourceKey& resource,
                           json::object fields, bool commit) {
  return InsertRecord(record_store, resource,
                      MakeRecord(std::move(fields), MakeNextId(record_store)), commit);
}

BackendResult ListRecords(RecordStore& record_store, const ResourceKey& resource,
                          const KeyValueList& filters) {
  const std::vector<const Record*> records =
      record_store.GetCollection(resource).SelectRecords(filters);
  return {.response = MakeRawJsonResponse(200, SerializeRecords(records)),
          .is_empty = records.empty()};
}

KeyValueList ExtractFilters(const KeyValueList& parameters) {
  static const RE2 kNonFilterNames(
      R"((?i)[_$]?(limit|offset|skip|top|page|per.?page|page.?(size|token)|max.?results|cursor)"
      R"(|before|after|since|until|sort|sort.?by|order.?by|direction|fields|select|expand|include)"
      R"(|api.?key|access.?token|api.?version))");
  KeyValueList filters;
  for (const auto& [name, value] : parameters) {
    // `order` can be an order number or a sort direction.
    const bool is_sort_direction = name == "order" && IsOneOf(ToLower(value), {"asc", "desc"});
    if (is_sort_direction || RE2::FullMatch(name, kNonFilterNames)) continue;
    std::string path = ReplaceAll(ReplaceAll(ReplaceAll(name, "[]", ""), "[", "."), "]", "");
    if (path.starts_with("filter.")) path.erase(0, path.find('.') + 1);
    filters.emplace_back(std::move(path), value);
  }
  return filters;
}

KeyValueList ExtractFilters(const json::value& fields) {
  KeyValueList parameters;
  for (const auto& field : GetFields(fields)) {
    if (field.value().is_primitive())
      parameters.emplace_back(field.key(), FormatJsonAsText(field.value()));
  }
  return ExtractFilters(parameters);
}

bool IsDate(const std::string& text) {
  static const RE2 kDate(R"(\d{4}-\d\d-\d\d|^1\d{9}(\d{3}|\.\d+)?$)");
  return RE2::PartialMatch(text, kDate);
}

void ApplyMergePatch(json::value& target, const json::value& patch) {
  if (!patch.is_object()) {
    target = patch;
    return;
  }
  if (!target.is_object()) target.emplace_object();
  for (const auto& field : patch.get_object()) {
    if (field.value().is_null()) {
      target.get_object().erase(field.key());
    } else {
      ApplyMergePatch(target.get_object()[field.key()], field.value());
    }
  }
}

}  // namespace retrial::dialects
