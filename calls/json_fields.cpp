#include "calls/json_fields.h"

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <charconv>
#include <cmath>

#include "calls/request.h"

namespace retrial {
namespace {

void AppendJson(std::string& text, const json::value& value) {
  std::string_view separator;
  if (value.is_object()) {
    text += '{';
    for (const auto& field : value.get_object()) {
      text.append(std::exchange(separator, ",")).append(json::serialize(field.key())).append(":");
      AppendJson(text, field.value());
    }
    text += '}';
  } else if (value.is_array()) {
    text += '[';
    for (const json::value& item : value.get_array()) {
      text += std::exchange(separator, ",");
      AppendJson(text, item);
    }
    text += ']';
  } else if (value.is_double()) {
    text += std::isfinite(value.get_double()) ? FormatJsonAsText(value) : "null";
  } else {
    text += json::serialize(value);
  }
}

}  // namespace

const json::value& GetValueAt(const json::value& parent, std::string_view path) {
  static const json::value kNull;
  const json::value* found = FindField(parent, path);
  return found == nullptr ? kNull : *found;
}

std::string_view GetStringAt(const json::value& parent, std::string_view path) {
  const json::string* text = GetValueAt(parent, path).if_string();
  return text == nullptr ? std::string_view() : std::string_view(*text);
}

const json::array& GetItemsAt(const json::value& parent, std::string_view path) {
  static const json::array kEmpty;
  const json::array* items = GetValueAt(parent, path).if_array();
  return items == nullptr ? kEmpty : *items;
}

const json::object& GetFields(const json::value& value) {
  static const json::object kEmpty;
  return value.is_object() ? value.get_object() : kEmpty;
}

bool IsTrueAt(const json::value& parent, std::string_view path) {
  const bool* flag = GetValueAt(parent, path).if_bool();
  return flag != nullptr && *flag;
}

std::optional<double> GetNumberAt(const json::value& parent, std::string_view path) {
  double number = 0;
  if (const json::value& value = GetValueAt(parent, path); value.is_number()) {
    number = value.to_number<double>();
  } else {
    const std::string_view text = GetStringAt(parent, path);
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error != std::errc() || end != text.end()) return std::nullopt;
  }
  return std::isfinite(number) ? std::optional(number) : std::nullopt;
}

int64_t GetIntegerAt(const json::value& parent, std::string_view path, int64_t default_value,
                     int64_t min_value, int64_t max_value) {
  const std::optional<double> number = GetNumberAt(parent, path);
  return number ? static_cast<int64_t>(std::clamp<double>(*number, min_value, max_value))
                : default_value;
}

json::value ParseJsonOrNull(std::string_view text) {
  boost::system::error_code error;
  return json::parse(text, error);
}

std::string SerializeJson(const json::value& value) {
  std::string text;
  AppendJson(text, value);
  return text;
}

}  // namespace retrial
