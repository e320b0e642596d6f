#include "mock/replay/replay_state.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "mock/replay/recording_selector.h"
#include "mock/replay/response_layout.h"
#include "mock/replay/substitution.h"
#include "mock/store/collections.h"

namespace retrial::dialects {
namespace {

/// Returns a unique id in the format of `example_id`.
json::value GenerateUniqueId(const json::value& example_id, int64_t number) {
  constexpr int64_t kFirstGeneratedId = 900'000;
  if (example_id.is_number()) return kFirstGeneratedId + number;
  const std::string digits = std::to_string(kFirstGeneratedId + number);
  const std::string id = FormatJsonAsText(example_id);
  return json::value(
      EscapeInvalidUtf8(id.substr(0, id.size() - std::min(id.size(), digits.size()))) + digits);
}

}  // namespace

std::string ReplayState::MakeChangeKey(const std::string& resource_name, const std::string& id) {
  return resource_name + '/' + id;
}

/// An unmodified body is not serialized again, so it stays byte-identical.
BackendResult ReplayState::MakeResult(ResponseTemplate& response_template) {
  if (!response_template.body.is_null() &&
      response_template.body != ParseJsonOrNull(response_template.response.body)) {
    response_template.response.body = SerializeJson(response_template.body);
  }
  return {.response = response_template.response,
          .response_class = ClassifyStatus(response_template.response.status)};
}

void ReplayState::RegisterCollection(const ResourceKey& resource) {
  const std::string resource_name = GetResourceName(resource.path);
  if (is_bounded_ && (collections_.size() > kMaxRetainedEntries ||
                      collections_[resource_name].size() > kMaxRetainedEntries)) {
    collections_.clear();
  }
  collections_[resource_name].emplace(resource.host, resource.path);
}

BackendResult ReplayState::ExecuteWrite(const Request& request, ResponseTemplate response_template,
                                        bool commit) {
  if (response_template.response.status >= 400) return MakeResult(response_template);
  return IsOneOf(request.method, {"PUT", "PATCH", "DELETE"})
             ? UpdateRecord(request, response_template, commit)
             : CreateRecords(request, response_template, commit);
}

BackendResult ReplayState::CreateRecords(const Request& request,
                                         ResponseTemplate& response_template, bool commit) {
  const std::string resource_name = GetResourceName(GetSubjectPath(request));
  json::value request_fields = request.GetDocument();
  json::array* request_batch = FindRecordList(request_fields, resource_name);
  json::array* batch =
      request_batch == nullptr ? nullptr : FindRecordList(response_template.body, resource_name);
  std::string id;
  if (batch != nullptr && !batch->empty() && !request_batch->empty() &&
      FindIdField(batch->front(), resource_name) != nullptr) {
    batch->resize(request_batch->size(), json::value(batch->front()));
    for (size_t index = 0; index < batch->size(); ++index) {
      const std::string created = InsertRecord(request, GetFields((*request_batch)[index]),
                                               (*batch)[index], response_template, commit);
      if (index == 0) id = created;
    }
  } else {
    id = InsertRecord(request, GetRequestFields(request),
                      UnwrapRecord(response_template.body, resource_name), response_template,
                      commit);
  }
  BackendResult result = MakeResult(response_template);
  result.effect = Effect::kCreated;
  result.record_id = id;
  return result;
}

/// The first record keeps the recorded id, because later recorded reads request that id.
std::string ReplayState::InsertRecord(const Request& request, json::object request_fields,
                                      json::value& record, ResponseTemplate& response_template,
                                      bool commit) {
  const ResourceKey resource = ResourceKey::FromPath(request.host, GetSubjectPath(request));
  std::string resource_name = GetResourceName(resource.path);
  if (!response_template.exchange_index) EchoRequestFields(request_fields, record);
  std::string id = GetRecordId(record, resource_name);
  const bool acts_on_parent = !id.empty() && resource.GetParent().GetLastSegment() == id;
  if (acts_on_parent) resource_name = GetResourceName(resource.GetParent().path);
  if (id.empty()) {
    id = std::format("r{}", record_store_.next_record_number());
  } else if (!IsClientSuppliedId(request, id) &&
             (!response_template.exchange_index ||
              changes_.Find(MakeChangeKey(resource_name, id)) != nullptr)) {
    const json::value generated_id = GenerateUniqueId(FindIdField(record, resource_name)->value(),
                                                      record_store_.next_record_number());
    ApplySubstitutions({{"", id, generated_id}}, record, response_template.response.headers);
    if (GetRecordId(record, resource_name) == id)
      record.at(FindIdField(record, resource_name)->key()) = generated_id;
    id = FormatJsonAsText(generated_id);
  }
  if (!commit) return id;

  json::object stored = GetFields(record);
  for (const auto& field : request_fields) stored.emplace(field.key(), field.value());
  record_store_.InsertRecord(resource, {.id = id, .text = SerializeJson(stored)});
  RegisterCollection(resource);
  changes_.Put(
      MakeChangeKey(resource_name, id),
      {std::move(request_fields), response_template.body, response_template.exchange_index},
      response_template.response.body.size());
  return id;
}

BackendResult ReplayState::UpdateRecord(const Request& request, ResponseTemplate& response_template,
                                        bool commit) {
  const ResourceKey resource = ResourceKey::FromPath(request.host, request.path);
  const std::string id = resource.GetLastSegment();
  const std::string resource_name = GetResourceName(resource.GetParent().path);
  const Record* stored = record_store_.GetCollection(resource.GetParent()).FindRecord(id);
  const bool is_put = request.method == "PUT";
  if (stored != nullptr && stored->is_deleted && !is_put) return MakeGenericRejection(404);

  const RecordChange* previous = changes_.Find(MakeChangeKey(resource_name, id));
  json::value request_fields = previous == nullptr ? json::object() : previous->request_fields;
  ApplyMergePatch(request_fields, GetRequestFields(request));
  json::value& record = UnwrapRecord(response_template.body, resource_name);
  if (!response_template.exchange_index) EchoRequestFields(request_fields.get_object(), record);
  BackendResult result = MakeResult(response_template);
  result.record_id = id;
  result.effect = request.method == "DELETE"                ? Effect::kDeleted
                  : !is_put                                 ? Effect::kPatched
                  : stored == nullptr || stored->is_deleted ? Effect::kCreated
                                                            : Effect::kReplaced;
  if (!commit) return result;

  json::value fields = stored == nullptr || stored->is_deleted ? json::value(GetFields(record))
                                                               : stored->ParseJson();
  ApplyMergePatch(fields, request_fields);
  if (FindIdField(fields, resource_name) == nullptr)
    fields.as_object()["id"] = EscapeInvalidUtf8(id);
  const bool is_deleted = result.effect == Effect::kDeleted;
  record_store_.UpdateRecord(resource.GetParent(),
                             {.id = id, .text = SerializeJson(fields), .is_deleted = is_deleted});
  if (is_put) RegisterCollection(resource.GetParent());
  changes_.Put(MakeChangeKey(resource_name, id),
               {request_fields.get_object(),
                response_template.body.is_null() ? fields : response_template.body,
                response_template.exchange_index, is_deleted},
               request.body.size());
  return result;
}

}  // namespace retrial::dialects
