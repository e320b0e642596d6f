#pragma once

#include "mock/replay/response_template.h"
#include "mock/store/fifo_cache.h"

namespace retrial::dialects {

/// Applies the record store to response templates. A write inserts a record in the real API's
/// format, and a read returns this trial's writes instead of the recorded run's.
class ReplayState {
 public:
  ReplayState(RecordStore& record_store, const ApiDescriptionIndex& descriptions, bool is_bounded)
      : record_store_(record_store),
        descriptions_(descriptions),
        is_bounded_(is_bounded),
        changes_(is_bounded) {}

  BackendResult ExecuteWrite(const Request& request, ResponseTemplate response_template,
                             bool commit);
  BackendResult ExecuteRead(const Request& request, ResponseTemplate response_template);

  /// Makes records that another dialect has inserted at `resource` visible to `ExecuteRead`.
  void RegisterCollection(const ResourceKey& resource);

 private:
  /// The trial's accumulated changes to one record.
  struct RecordChange {
    json::object request_fields;
    json::value response_body;  ///< Includes any wrapper object.
    std::optional<size_t> exchange_index;
    bool is_deleted = false;
  };

  static std::string MakeChangeKey(const std::string& resource_name, const std::string& id);
  static BackendResult MakeResult(ResponseTemplate& response_template);

  BackendResult CreateRecords(const Request& request, ResponseTemplate& response_template,
                              bool commit);
  BackendResult UpdateRecord(const Request& request, ResponseTemplate& response_template,
                             bool commit);
  std::string InsertRecord(const Request& request, json::object request_fields, json::value& record,
                           ResponseTemplate& response_template, bool commit);

  /// Applies this trial's changes to `record`. Returns whether the record exists in this trial.
  bool ApplyChanges(json::value& record, const std::string& resource_name,
                    const ResponseTemplate& response_template);
  bool ApplyChangesToList(const Request& request, const std::string& resource_name,
                          ResponseTemplate& response_template, json::array& list);
  /// Returns the stored records that `request` may refer to.
  std::vector<const Record*> FindMatchingRecords(const Request& request,
                                                 const std::string& resource_name);
  const std::set<std::string>& GetIdsCreatedInRecording(const std::string& resource_name);

  RecordStore& record_store_;
  const ApiDescriptionIndex& descriptions_;
  bool is_bounded_;
  FifoCache<RecordChange> changes_;  ///< Keyed by `MakeChangeKey`.
  /// The host and path of each collection, keyed by resource name.
  std::map<std::string, std::set<std::pair<std::string, std::string>>> collections_;
  std::map<std::string, std::set<std::string>> ids_created_in_recording_;
};

}  // namespace retrial::dialects
