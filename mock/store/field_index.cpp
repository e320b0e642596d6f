#include "mock/store/field_index.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace retrial::dialects {
namespace {

/// Whether `predicate` accepts any scalar that a filter on `field` can match.
template <typename Predicate>
bool AnyScalarMatches(const json::value& field, const Predicate& predicate) {
  if (field.is_array()) {
    return std::ranges::any_of(field.get_array(), [&](const json::value& item) {
      return AnyScalarMatches(item, predicate);
    });
  }
  if (!field.is_object()) return predicate(field);
  // A filter refers to a label, user or parent record by its name or id.
  return std::ranges::any_of(std::array{"id", "name", "login"}, [&](const char* name) {
    return AnyScalarMatches(GetValueAt(field, name), predicate);
  });
}

/// Equal for all strings that `MatchesFilterValue` treats as the same value.
size_t HashNormalizedValue(const std::string& text) {
  const json::value number = ParseJsonOrNull(text);
  if (number.is_number()) return std::hash<double>()(number.to_number<double>());
  return std::hash<std::string>()(ToLower(text));
}

std::vector<size_t> HashFieldValues(const json::value* field) {
  std::vector<size_t> hashes;
  const json::value absent;
  AnyScalarMatches(field == nullptr ? absent : *field, [&](const json::value& value) {
    hashes.push_back(HashNormalizedValue(FormatJsonAsText(value)));
    return false;
  });
  return hashes;
}

}  // namespace

bool MatchesFilterValue(const json::value& field, const std::string& expected) {
  return AnyScalarMatches(field, [&](const json::value& value) {
    if (value.is_bool())
      return EqualsIgnoringCase(FormatJsonAsText(value), expected);  // Python sends `True`.
    if (FormatJsonAsText(value) == expected) return true;
    if (!value.is_number()) return false;
    const json::value number = ParseJsonOrNull(expected);
    return number.is_double() && number.get_double() == value.to_number<double>();
  });
}

void FieldIndex::AddRecord(int64_t position, const json::value* field) {
  field_count_ += field != nullptr;
  for (const size_t hash : HashFieldValues(field)) entries_.emplace(hash, position);
}

void FieldIndex::RemoveRecord(int64_t position, const json::value* field) {
  field_count_ -= field != nullptr;
  for (const size_t hash : HashFieldValues(field)) entries_.erase({hash, position});
}

std::set<int64_t> FieldIndex::FindCandidates(const std::vector<std::string>& values) const {
  std::set<int64_t> positions;
  for (const std::string& value : values) {
    const size_t hash = HashNormalizedValue(value);
    auto entry = entries_.lower_bound({hash, INT64_MIN});
    for (; entry != entries_.end() && entry->first == hash; ++entry)
      positions.insert(entry->second);
  }
  return positions;
}

}  // namespace retrial::dialects
