#pragma once

#include <set>
#include <string>
#include <vector>

#include "mock/dialects/responses.h"

namespace retrial::dialects {

/// Whether `field` matches the query parameter value `expected`.
bool MatchesFilterValue(const json::value& field, const std::string& expected);

/// Indexes records by one field, so that a lookup before each write does not parse every record.
class FieldIndex {
 public:
  /// `field` is null for a record that lacks it.
  void AddRecord(int64_t position, const json::value* field);
  void RemoveRecord(int64_t position, const json::value* field);

  bool HasAnyRecordWithField() const { return field_count_ > 0; }
  /// Returns the positions of the records that match one of `values`. May have false positives.
  std::set<int64_t> FindCandidates(const std::vector<std::string>& values) const;

 private:
  std::set<std::pair<size_t, int64_t>> entries_;  ///< A value's hash, and a position.
  int64_t field_count_ = 0;
};

}  // namespace retrial::dialects
