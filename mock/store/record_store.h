#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "mock/store/field_index.h"

namespace retrial::dialects {

struct Record {
  std::string id;
  std::string text;  ///< What a read returns: JSON, unless `media_type` is set.
  std::string media_type;
  int64_t revision = 0;
  bool is_deleted = false;

  json::value ParseJson() const;
};

/// Identifies a collection or one of its records.
struct ResourceKey {
  std::string host;
  std::string path;  ///< Without a trailing slash.

  static ResourceKey FromPath(std::string_view host, std::string_view path);
  /// For a record, this is its id.
  std::string GetLastSegment() const;
  ResourceKey GetParent() const;
};

class Collection {
 public:
  std::map<int64_t, Record> records;  ///< In order of arrival, deleted ones included.
  std::unordered_map<std::string, int64_t> newest_position_by_id;
  /// A record was inserted or seeded here, so a missing id is not assumed to exist upstream.
  bool is_authoritative = false;
  bool is_seeded = false;
  int64_t revision = 0;

  /// Deleted records are found too.
  const Record* FindRecord(const std::string& id) const;
  /// Returns the live records that match all `filters`. A field that no record has is ignored, and
  /// a repeated field matches any of its values.
  std::vector<const Record*> SelectRecords(const KeyValueList& filters) const;

  /// Adds a record, or overwrites the one that is there.
  void PutRecord(int64_t position, Record record);
  void EraseRecord(int64_t position);

 private:
  const FieldIndex& GetFieldIndex(const std::string& field) const;
  void RemoveFromIndexes(int64_t position);

  mutable std::map<std::string, FieldIndex> indexes_;  ///< Built on first use, per field.
};

/// The records that the job has written, across all dialects.
class RecordStore {
 public:
  /// `seeds` must outlive it.
  RecordStore(const std::vector<Seed>& seeds, bool is_bounded)
      : seeds_(seeds), is_bounded_(is_bounded) {}

  /// Returns an empty collection if `resource` is unused. The next write invalidates the reference.
  const Collection& GetCollection(const ResourceKey& resource);

  /// The number that the next record created will have, from 1.
  int64_t next_record_number() const { return inserted_count_ + 1; }
  /// The revision that the next write will have.
  int64_t next_revision() const { return revision_ + 1; }

  /// Always adds a record, even if one has the same id.
  void InsertRecord(const ResourceKey& resource, Record record);
  /// Overwrites the record with the same id. A missing record is assumed to have existed upstream.
  void UpdateRecord(const ResourceKey& resource, Record record);

 private:
  Collection* FindOrSeedCollection(const ResourceKey& resource);
  void AppendRecord(const ResourceKey& resource, Record record, bool is_authoritative);
  void EvictOldestRecord();

  struct EvictionEntry {
    std::string collection;
    int64_t position = 0;
    size_t byte_count = 0;
  };

  const std::vector<Seed>& seeds_;
  bool is_bounded_;
  std::unordered_map<std::string, Collection> collections_;
  std::deque<EvictionEntry> eviction_queue_;  ///< Only if bounded.
  size_t byte_count_ = 0;
  int64_t inserted_count_ = 0;
  int64_t revision_ = 0;
};

/// A JSON array of the records.
std::string SerializeRecords(const std::vector<const Record*>& records);

}  // namespace retrial::dialects
