#pragma once

#include "mock/dialects/dialect.h"

namespace retrial::dialects {

/// Executes `request` as the generic API: its path is a collection or one of its records.
BackendResult ExecuteCollectionRequest(RecordStore& record_store, const Request& request,
                                       bool commit);

/// Inserts a record, with an id such as `r1` unless `fields` has one. Responds 201 with the record.
BackendResult CreateRecord(RecordStore& record_store, const ResourceKey& resource,
                           json::object fields, bool commit);

/// Responds with a JSON array of the records that match `filters`.
BackendResult ListRecords(RecordStore& record_store, const ResourceKey& resource,
                          const KeyValueList& filters);

/// Returns the filters in `parameters`, keyed by dotted path. Omits pagination, sorting and
/// credential parameters.
KeyValueList ExtractFilters(const KeyValueList& parameters);
/// Like the above, for the scalar members of an object.
KeyValueList ExtractFilters(const json::value& fields);

/// Whether `text` contains a date or is a Unix time. Such values differ between runs of a job.
bool IsDate(const std::string& text);

/// Applies a JSON merge patch (RFC 7386).
void ApplyMergePatch(json::value& target, const json::value& patch);

}  // namespace retrial::dialects
