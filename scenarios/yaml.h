#pragma once

#include <boost/json/value.hpp>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/errors.h"
#include "base/files.h"
#include "journal/attempt.h"

namespace retrial {

/// A key or an enumerated value that is not valid at its location.
class UnknownNameError : public ConfigError {
 public:
  UnknownNameError(SourceLocation location, const std::string& cause, std::string hint,
                   std::span<const std::string_view> valid_names)
      : ConfigError(std::move(location), cause, std::move(hint)),
        valid_names_(valid_names.begin(), valid_names.end()) {}

  const std::vector<std::string>& valid_names() const { return valid_names_; }

 private:
  std::vector<std::string> valid_names_;
};

/// A value in a YAML file, with anchors and merge keys resolved. For an invalid value, every
/// accessor throws a ConfigError with the location, the cause and a hint.
class Yaml {
 public:
  static constexpr size_t kMaxFileBytes = 16 << 20;

  static Yaml Load(const Path& path);
  static Yaml Parse(const std::string& text, const std::string& file_name);

  /// False for a key that is absent or has no value.
  explicit operator bool() const;
  bool IsMap() const;
  bool IsList() const;

  /// Requires a map that has only `known_keys`, so that a misspelled key is not silently ignored.
  const Yaml& RequireKnownKeys(const std::vector<std::string_view>& known_keys) const;
  /// Requires a value for each key but `description`. A key with no value reads as absent.
  const Yaml& RequireValues() const;
  Yaml operator[](std::string_view key) const;
  Yaml GetRequired(std::string_view key) const;
  /// Returns the entries in file order, or none if the value is absent.
  std::vector<std::pair<std::string, Yaml>> GetEntries() const;
  /// A single value counts as a list of one, and an absent one as empty.
  std::vector<Yaml> GetItems() const;
  /// Like GetItems(), but an empty list or an empty item is an error.
  std::vector<Yaml> GetNonEmptyItems() const;

  std::string GetText() const;
  /// Like GetText(), but text that is empty or only whitespace is an error.
  std::string GetNonEmptyText() const;
  std::vector<std::string> GetTextList() const;
  bool GetBool() const;
  int64_t GetInteger(int64_t min_value, int64_t max_value) const;
  double GetNumber(double min_value, double max_value) const;
  /// `0.25` or `25%`.
  double GetFraction() const;
  Duration GetDuration() const;
  /// Unquoted numbers, booleans and nulls keep their types.
  boost::json::value ToJsonValue() const;

  /// Returns the index of the value in `names`. Ignores case, and treats `_` and space as `-`.
  size_t GetChoiceIndex(const std::vector<std::string>& names) const;
  template <WireEnum Enum>
  Enum GetEnum() const {
    return static_cast<Enum>(GetChoiceIndex(ListWireNames<Enum>()));
  }

  SourceLocation location() const;
  [[noreturn]] void ThrowError(const std::string& cause, const std::string& hint) const;

  struct Node;

 private:
  Yaml(std::shared_ptr<const Node> node, std::shared_ptr<const std::string> file, std::string key);
  [[noreturn]] void ThrowTypeError(std::string_view expected, const std::string& hint) const;

  std::shared_ptr<const Node> node_;
  std::shared_ptr<const std::string> file_;
  std::string key_;  ///< The value's name in error messages.
};

}  // namespace retrial
