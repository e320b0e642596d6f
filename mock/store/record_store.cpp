#include "mock/store/record_store.h"

#include <algorithm>
#include <boost/json/parse.hpp>

#include "mock/store/fifo_cache.h"

namespace retrial::dialects {
namespace {

std::string FormatKey(const ResourceKey& resource) { return resource.host + resource.path; }

}  // namespace

json::value Record::ParseJson() const {
  if (!media_type.empty()) return json::object{{"id", id}};
  boost::system::error_code error;
  json::parse_options options;
  options.max_depth = 256;  // Deeper than any request's document.
  return json::parse(text, error, {}, options);
}

ResourceKey ResourceKey::FromPath(std::string_view host, std::string_view path) {
  while (path.ends_with('/')) path.remove_suffix(1);
  return {std::string(host), std::string(path)};
}

std::string ResourceKey::GetLastSegment() const { return path.substr(path.rfind('/') + 1); }

ResourceKey ResourceKey::GetParent() const {
  return FromPath(host, path.substr(0, path.rfind('/') + 1));
}

const Record* Collection::FindRecord(const std::string& id) const {
  const auto found = newest_position_by_id.find(id);
  return found == newest_position_by_id.end() ? nullptr : &records.at(found->second);
}

const FieldIndex& Collection::GetFieldIndex(const std::string& field) const {
  constexpr size_t kMaxIndexCount = 16;
  if (const auto found = indexes_.find(field); found != indexes_.end()) return found->second;
  if (indexes_.size() == kMaxIndexCount) indexes_.clear();
  FieldIndex& index = indexes_[field];
  for (const auto& [position, record] : records) {
    if (!record.is_deleted) index.AddRecord(position, FindField(record.ParseJson(), field));
  }
  return index;
}

std::vector<const Record*> Collection::SelectRecords(const KeyValueList& filters) const {
  std::vector<const Record*> selected;
  if (records.empty()) return selected;
  std::map<std::string, std::vector<std::string>> values_by_field;
  for (const auto& [name, value] : filters) values_by_field[name].push_back(value);
  std::erase_if(values_by_field, [&](const auto& filter) {
    return !GetFieldIndex(filter.first).HasAnyRecordWithField();
  });
  if (values_by_field.empty()) {
    for (const auto& [position, record] : records) {
      if (!record.is_deleted) selected.push_back(&record);
    }
    return selected;
  }

  std::optional<std::set<int64_t>> smallest_candidate_set;
  for (const auto& [name, values] : values_by_field) {
    std::set<int64_t> candidates = GetFieldIndex(name).FindCandidates(values);
    if (!smallest_candidate_set || candidates.size() < smallest_candidate_set->size())
      smallest_candidate_set = std::move(candidates);
  }
  for (const int64_t position : *smallest_candidate_set) {
    const Record& record = records.at(position);
    const json::value fields = record.ParseJson();
    const auto matches_filter = [&](const auto& filter) {
      return std::ranges::any_of(filter.second, [&](const std::string& value) {
        return MatchesFilterValue(GetValueAt(fields, filter.first), value);
      });
    };
    if (std::ranges::all_of(values_by_field, matches_filter)) selected.push_back(&record);
  }
  return selected;
}

void Collection::RemoveFromIndexes(int64_t position) {
  const auto found = indexes_.empty() ? records.end() : records.find(position);
  if (found == records.end() || found->second.is_deleted) return;
  const json::value fields = found->second.ParseJson();
  for (auto& [field, index] : indexes_) index.RemoveRecord(position, FindField(fields, field));
}

void Collection::PutRecord(int64_t position, Record record) {
  RemoveFromIndexes(position);
  if (!indexes_.empty() && !record.is_deleted) {
    const json::value fields = record.ParseJson();
    for (auto& [field, index] : indexes_) index.AddRecord(position, FindField(fields, field));
  }
  newest_position_by_id[record.id] = position;
  records[position] = std::move(record);
}

void Collection::EraseRecord(int64_t position) {
  RemoveFromIndexes(position);
  const auto newest = newest_position_by_id.find(records.at(position).id);
  if (newest->second == position) newest_position_by_id.erase(newest);
  records.erase(position);
}

const Collection& RecordStore::GetCollection(const ResourceKey& resource) {
  static const Collection kEmpty;
  const Collection* collection = FindOrSeedCollection(resource);
  return collection == nullptr ? kEmpty : *collection;
}

void RecordStore::InsertRecord(const ResourceKey& resource, Record record) {
  ++inserted_count_;
  AppendRecord(resource, std::move(record), /*is_authoritative=*/true);
}

void RecordStore::UpdateRecord(const ResourceKey& resource, Record record) {
  Collection* collection = FindOrSeedCollection(resource);
  if (collection == nullptr || collection->FindRecord(record.id) == nullptr) {
    AppendRecord(resource, std::move(record), /*is_authoritative=*/false);
    return;
  }
  collection->revision = record.revision = ++revision_;
  const int64_t position = collection->newest_position_by_id.at(record.id);
  collection->PutRecord(position, std::move(record));
}

/// A seed may apply to every host, so a collection is seeded on first use.
Collection* RecordStore::FindOrSeedCollection(const ResourceKey& resource) {
  const auto found = collections_.find(FormatKey(resource));
  if (found != collections_.end()) return &found->second;
  Collection* collection = nullptr;
  for (const Seed& seed : seeds_) {
    if (!seed.host.empty() && seed.host != resource.host) continue;
    if (ResourceKey::FromPath(seed.host, seed.path).path != resource.path) continue;
    collection = &collections_[FormatKey(resource)];
    collection->is_authoritative = collection->is_seeded = true;
    for (json::value fields : seed.records) {
      const auto count = static_cast<int64_t>(collection->records.size());
      fields.as_object().emplace("id", "s" + std::to_string(count + 1));
      const int64_t position = INT64_MIN + count;  // Sorts before all inserted records.
      collection->PutRecord(
          position, {.id = FormatJsonAsText(fields.at("id")), .text = SerializeJson(fields)});
    }
  }
  return collection;
}

void RecordStore::AppendRecord(const ResourceKey& resource, Record record, bool is_authoritative) {
  FindOrSeedCollection(resource);
  Collection& collection = collections_[FormatKey(resource)];
  collection.is_authoritative |= is_authoritative;
  collection.revision = record.revision = ++revision_;
  const size_t byte_count = resource.path.size() + record.text.size();
  collection.PutRecord(revision_, std::move(record));
  if (!is_bounded_) return;
  eviction_queue_.push_back({FormatKey(resource), revision_, byte_count});
  byte_count_ += byte_count;
  while (eviction_queue_.size() > kMaxRetainedEntries ||
         (byte_count_ > kMaxRetainedBytes && eviction_queue_.size() > 1)) {
    EvictOldestRecord();
  }
}

void RecordStore::EvictOldestRecord() {
  const EvictionEntry& oldest = eviction_queue_.front();
  Collection& collection = collections_.at(oldest.collection);
  collection.EraseRecord(oldest.position);
  if (collection.records.empty()) collections_.erase(oldest.collection);
  byte_count_ -= oldest.byte_count;
  eviction_queue_.pop_front();
}

std::string SerializeRecords(const std::vector<const Record*>& records) {
  std::string text = "[";
  for (const Record* record : records) {
    if (text.size() > 1) text += ',';
    text += record->media_type.empty() ? record->text : SerializeJson(record->ParseJson());
  }
  return text + ']';
}

}  // namespace retrial::dialects
