#pragma once

// Wire names: how stored files and YAML spell enumerators and members. Each type has a table beside
// its definition, so renaming a C++ identifier changes no file. An incomplete table does not
// compile.

#include <algorithm>
#include <array>
#include <optional>
#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace retrial {

/// GCC and Clang print a value that has no enumerator as a cast: `Value = (Fault)13`.
template <auto Value>
consteval bool IsEnumerator() {
  return !std::string_view(std::source_location::current().function_name()).contains("Value = (");
}

/// The result of `GetWireNames(Enum)`: names indexed by value. Values must count from 0.
template <typename Enum, size_t Size>
consteval auto MakeWireNames(const std::pair<std::string_view, Enum> (&entries)[Size]) {
  static_assert(!IsEnumerator<static_cast<Enum>(Size)>(), "an enumerator has no wire name");
  std::array<std::string_view, Size> names;
  for (const auto& [name, value] : entries) {
    std::string_view& slot = names.at(static_cast<size_t>(value));
    if (!slot.empty() || std::ranges::contains(names, name)) {
      throw std::logic_error("duplicate enumerator or wire name");
    }
    slot = name;
  }
  return names;
}

template <typename Enum>
concept WireEnum = requires { GetWireNames(Enum()); };

template <WireEnum Enum>
constexpr auto kWireNames = GetWireNames(Enum());

/// The wire names of `Enum`, indexed by value.
template <WireEnum Enum>
const std::vector<std::string>& ListWireNames() {
  static const std::vector<std::string> kNames(kWireNames<Enum>.begin(), kWireNames<Enum>.end());
  return kNames;
}

template <WireEnum Enum>
const std::string& GetWireName(Enum value) {
  return ListWireNames<Enum>()[static_cast<size_t>(value)];
}

template <WireEnum Enum>
std::optional<Enum> ParseWireName(std::string_view name) {
  const auto found = std::ranges::find(kWireNames<Enum>, name);
  if (found == kWireNames<Enum>.end()) return std::nullopt;
  return static_cast<Enum>(found - kWireNames<Enum>.begin());
}

/// A string literal as a template argument.
template <size_t Size>
struct WireLiteral {
  consteval WireLiteral(const char (&literal)[Size]) { std::copy_n(literal, Size, text); }
  char text[Size] = {};
};

template <WireLiteral Name, auto Pointer>
struct WireField {
  static constexpr std::string_view kName{Name.text, sizeof(Name.text) - 1};
  static constexpr auto kPointer = Pointer;
};

/// A member that is deliberately not serialized.
template <auto Pointer>
struct TransientField {
  static constexpr auto kPointer = Pointer;
};

/// Whether the aggregate `Struct` is initialized by `Members`, with no member left over.
template <typename Struct, typename... Members>
concept HasExactMembers = requires { Struct{std::declval<Members>()...}; } &&
                          !requires { Struct{std::declval<Members>()..., {}}; };

/// The base of a `WireFormat` specialization: one field per member, in declaration order.
template <typename Struct, typename... Fields>
struct WireFields {
  static_assert(HasExactMembers<Struct, decltype(std::declval<Struct>().*Fields::kPointer)...>,
                "a member has no wire name, or the fields are not in declaration order");

  static constexpr size_t kFieldCount = sizeof...(Fields);
  static void VisitFields(auto& visit) { (VisitField<Fields>(visit), ...); }

 private:
  template <typename Field>
  static void VisitField(auto& visit) {
    if constexpr (requires { Field::kName; }) visit(Field());
  }
};

template <typename Struct>
struct WireFormat {};

template <typename Struct>
concept WireStruct = requires { WireFormat<Struct>::kFieldCount; };

/// Calls `visit` with each `WireField` of `Struct`.
template <WireStruct Struct>
void ForEachMember(auto visit) {
  WireFormat<Struct>::VisitFields(visit);
}

}  // namespace retrial
