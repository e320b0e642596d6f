#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace retrial {

namespace json = boost::json;

// Accessors for untrusted JSON. They take a dotted `path` and accept a value of any type.

/// Returns a JSON null if `path` is absent.
const json::value& GetValueAt(const json::value& parent, std::string_view path);
/// Returns an empty string unless the value is a string.
std::string_view GetStringAt(const json::value& parent, std::string_view path);
/// Returns an empty array unless the value is an array.
const json::array& GetItemsAt(const json::value& parent, std::string_view path);
/// Deleted because the result would dangle, as when `parent` is implicitly converted from an
/// object.
const json::array& GetItemsAt(json::value&& parent, std::string_view path) = delete;
/// Returns an empty object unless `value` is an object.
const json::object& GetFields(const json::value& value);
bool IsTrueAt(const json::value& parent, std::string_view path);
/// Accepts a finite number, or a string that contains one.
std::optional<double> GetNumberAt(const json::value& parent, std::string_view path);
/// Truncates the result of GetNumberAt(), and clamps it to [`min_value`, `max_value`].
int64_t GetIntegerAt(const json::value& parent, std::string_view path, int64_t default_value,
                     int64_t min_value, int64_t max_value);

/// Returns a JSON null if `text` is not valid JSON.
json::value ParseJsonOrNull(std::string_view text);
/// Unlike Boost.JSON, writes 19.99 as 19.99 and not as 1.999E1.
std::string SerializeJson(const json::value& value);

}  // namespace retrial
