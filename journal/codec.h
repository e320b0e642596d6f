#pragma once

// JSON serialization for any struct with a WireFormat. Members that are false, empty or absent are
// omitted. Times are integer microseconds.

#include <boost/json/parse.hpp>
#include <boost/json/value.hpp>
#include <concepts>
#include <stdexcept>

#include "journal/attempt.h"
#include "journal/json_writer.h"

namespace retrial {

template <typename T>
void WriteJson(JsonWriter& writer, const T& value);

template <typename T>
bool IsOmittedValue(const T& value) {
  if constexpr (requires { value.empty(); }) {
    return value.empty();
  } else if constexpr (std::same_as<T, bool> || requires { value.has_value(); }) {
    return !value;
  } else {
    return false;
  }
}

/// Writes a comma after each member. WriteClosingBracket() removes the last one.
template <WireStruct T>
void WriteJsonMembers(JsonWriter& writer, const T& value) {
  ForEachMember<T>([&](auto member) {
    if (IsOmittedValue(value.*member.kPointer)) return;
    writer.WriteRaw("\"", member.kName, "\":");
    WriteJson(writer, value.*member.kPointer);
    writer.WriteRaw(",");
  });
}

template <typename T>
void WriteJson(JsonWriter& writer, const T& value) {
  if constexpr (std::same_as<T, bool>) {
    writer.WriteRaw(value ? "true" : "false");
  } else if constexpr (std::integral<T>) {
    writer.WriteInteger(value);
  } else if constexpr (std::same_as<T, Duration>) {
    writer.WriteInteger(value.count());
  } else if constexpr (std::same_as<T, WallTime>) {
    writer.WriteInteger(value.time_since_epoch().count());
  } else if constexpr (std::same_as<T, std::string>) {
    writer.WriteString(value);
  } else if constexpr (WireEnum<T>) {
    writer.WriteRaw("\"", kWireNames<T>[static_cast<size_t>(value)], "\"");
  } else if constexpr (WireStruct<T>) {
    writer.WriteRaw("{");
    WriteJsonMembers(writer, value);
    writer.WriteClosingBracket("}");
  } else if constexpr (requires { value.has_value(); }) {
    WriteJson(writer, value.value());
  } else if constexpr (requires { value.second; }) {
    writer.WriteRaw("[");
    WriteJson(writer, value.first);
    writer.WriteRaw(",");
    WriteJson(writer, value.second);
    writer.WriteRaw("]");
  } else {
    writer.WriteRaw("[");
    for (const auto& element : value) {
      WriteJson(writer, element);
      writer.WriteRaw(",");
    }
    writer.WriteClosingBracket("]");
  }
}

template <typename T>
void AppendJson(std::string& output, const T& value) {
  JsonWriter writer(output);
  WriteJson(writer, value);
}

/// Throws a std::exception if `json` does not match the type `T`. Ignores unknown members.
template <typename T>
void ReadJson(const boost::json::value& json, T& value) {
  if constexpr (std::same_as<T, bool>) {
    value = json.as_bool();
  } else if constexpr (std::integral<T>) {
    value = json.to_number<T>();
  } else if constexpr (std::same_as<T, Duration>) {
    value = Duration(json.as_int64());
  } else if constexpr (std::same_as<T, WallTime>) {
    value = WallTime(Duration(json.as_int64()));
  } else if constexpr (std::same_as<T, std::string>) {
    value.assign(json.as_string().data(), json.as_string().size());
  } else if constexpr (WireEnum<T>) {
    const auto enumerator = ParseWireName<T>(json.as_string());
    if (!enumerator) throw std::invalid_argument("unknown name " + std::string(json.as_string()));
    value = *enumerator;
  } else if constexpr (WireStruct<T>) {
    const boost::json::object& object = json.as_object();
    ForEachMember<T>([&](auto member) {
      if (const auto* found = object.if_contains(member.kName)) {
        ReadJson(*found, value.*member.kPointer);
      } else {
        value.*member.kPointer = {};
      }
    });
  } else if constexpr (requires { value.has_value(); }) {
    ReadJson(json, value.emplace());
  } else if constexpr (requires { value.second; }) {
    ReadJson(json.as_array().at(0), value.first);
    ReadJson(json.as_array().at(1), value.second);
  } else {
    value.clear();
    value.reserve(json.as_array().size());
    for (const auto& element : json.as_array()) ReadJson(element, value.emplace_back());
  }
}

template <typename T>
std::string ToJson(const T& value) {
  std::string output;
  AppendJson(output, value);
  return output;
}

template <typename T>
T FromJson(std::string_view text) {
  T value;
  ReadJson(boost::json::parse(text), value);
  return value;
}

}  // namespace retrial
