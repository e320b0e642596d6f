#include "scenarios/yaml.h"

#include <boost/json/parse.hpp>
#include <charconv>
#include <cmath>
#include <format>

#include "base/text.h"
#include "scenarios/yaml_tree.h"

namespace retrial {
namespace {

using Type = Yaml::Node::Type;

std::optional<double> ParseNumber(std::string_view text) {
  text = Trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || !std::isfinite(number)) return std::nullopt;
  return number;
}

boost::json::value ConvertScalarToJson(const Yaml::Node& node) {
  if (!node.is_quoted) {
    if (IsOneOf(node.text, {"true", "True", "TRUE"})) return true;
    if (IsOneOf(node.text, {"false", "False", "FALSE"})) return false;
    boost::system::error_code error;
    boost::json::value number = boost::json::parse(node.text, error);
    if (number.is_number()) return number;
  }
  return boost::json::string(node.text);
}

boost::json::value ConvertNodeToJson(const Yaml::Node& node) {
  if (node.type == Type::kAbsent) return nullptr;
  if (node.type == Type::kScalar) return ConvertScalarToJson(node);
  if (node.type == Type::kList) {
    boost::json::array array;
    for (const auto& item : node.items) array.push_back(ConvertNodeToJson(*item));
    return array;
  }
  boost::json::object object;
  for (const auto& [key, value] : node.entries) object[key->text] = ConvertNodeToJson(*value);
  return object;
}

}  // namespace

Yaml::Yaml(std::shared_ptr<const Node> node, std::shared_ptr<const std::string> file,
           std::string key)
    : node_(std::move(node)), file_(std::move(file)), key_(std::move(key)) {}

Yaml Yaml::Load(const Path& path) { return Parse(ReadUserFile(path, kMaxFileBytes), path); }

Yaml Yaml::Parse(const std::string& text, const std::string& file_name) {
  return {ParseYamlTree(text, file_name), std::make_shared<std::string>(file_name), ""};
}

Yaml::operator bool() const { return node_->type != Type::kAbsent; }
bool Yaml::IsMap() const { return node_->type == Type::kMap; }
bool Yaml::IsList() const { return node_->type == Type::kList; }

SourceLocation Yaml::location() const { return {*file_, node_->line, node_->column}; }

void Yaml::ThrowError(const std::string& cause, const std::string& hint) const {
  throw ConfigError(location(), cause, hint);
}

void Yaml::ThrowTypeError(std::string_view expected, const std::string& hint) const {
  std::string actual = std::format("'{}'", TruncateUtf8(node_->text, 60));
  if (node_->type != Type::kScalar) actual = IsMap() ? "a map" : IsList() ? "a list" : "empty";
  const std::string name = key_.empty() ? "the file" : std::format("'{}'", key_);
  ThrowError(std::format("{} must be {}, not {}", name, expected, actual), hint);
}

const Yaml& Yaml::RequireKnownKeys(const std::vector<std::string_view>& known_keys) const {
  if (*this && !IsMap()) ThrowTypeError("a map", FormatChoiceList(known_keys));
  for (const auto& entry : node_->entries) {
    const std::string& key = entry.key->text;
    if (std::ranges::find(known_keys, key) != known_keys.end()) continue;
    const std::string hint =
        key.contains(":") ? "put a space after the colon" : FormatSpellingHint(key, known_keys);
    throw UnknownNameError(Yaml(entry.key, file_, key).location(),
                           std::format("unknown key '{}'", TruncateUtf8(key, 60)), hint,
                           known_keys);
  }
  return *this;
}

const Yaml& Yaml::RequireValues() const {
  for (const auto& [key, value] : GetEntries()) {
    if (value || key == "description") continue;
    (*this)[key].ThrowError(std::format("'{}' has no value", key), "give it one, or remove it");
  }
  return *this;
}

Yaml Yaml::operator[](std::string_view key) const {
  // An empty value has the location of its key, and a missing key has that of its map.
  const Node* location_node = node_.get();
  for (const auto& entry : node_->entries) {
    if (entry.key->text != key) continue;
    if (entry.value->type != Type::kAbsent) return {entry.value, file_, std::string(key)};
    location_node = entry.key.get();
  }
  return {
      std::make_shared<Node>(Node{.line = location_node->line, .column = location_node->column}),
      file_, std::string(key)};
}

Yaml Yaml::GetRequired(std::string_view key) const {
  Yaml value = (*this)[key];
  if (!value) {
    value.ThrowError(std::format("'{}' is missing", key), std::format("add '{}: ...'", key));
  }
  return value;
}

std::vector<std::pair<std::string, Yaml>> Yaml::GetEntries() const {
  if (*this && !IsMap()) ThrowTypeError("a map", "write it as {name: value}");
  std::vector<std::pair<std::string, Yaml>> entries;
  entries.reserve(node_->entries.size());
  for (const auto& [key, value] : node_->entries) {
    entries.emplace_back(key->text, Yaml(value, file_, key->text));
  }
  return entries;
}

std::vector<Yaml> Yaml::GetItems() const {
  if (!*this) return {};
  if (!IsList()) return {*this};
  std::vector<Yaml> items;
  items.reserve(node_->items.size());
  for (const auto& item : node_->items) items.push_back({item, file_, key_});
  return items;
}

std::vector<Yaml> Yaml::GetNonEmptyItems() const {
  std::vector<Yaml> items = GetItems();
  if (*this && items.empty()) ThrowError("this list is empty", "add to it, or remove the key");
  for (const Yaml& item : items) {
    if (!item) item.ThrowError("this item is empty", "fill it in, or remove it");
  }
  return items;
}

std::string Yaml::GetNonEmptyText() const {
  std::string text = GetText();
  if (Trim(text).empty()) {
    ThrowError(std::format("'{}' is empty", key_), "give it a value, or remove it");
  }
  return text;
}

std::string Yaml::GetText() const {
  if (node_->type != Type::kScalar) {
    ThrowTypeError("text", "put quotes around text that is empty or starts with { or [");
  }
  return node_->text;
}

std::vector<std::string> Yaml::GetTextList() const {
  std::vector<std::string> texts;
  for (const Yaml& item : GetItems()) texts.push_back(item.GetText());
  return texts;
}

bool Yaml::GetBool() const {
  const std::string text = ToLower(Trim(node_->text));
  if (IsOneOf(text, {"true", "yes", "on"})) return true;
  if (IsOneOf(text, {"false", "no", "off"})) return false;
  ThrowTypeError("true or false", "write true or false");
}

int64_t Yaml::GetInteger(int64_t min_value, int64_t max_value) const {
  const auto number = ParseNumber(node_->text);
  if (!number || *number != std::floor(*number) || *number < static_cast<double>(min_value) ||
      *number > static_cast<double>(max_value)) {
    ThrowTypeError(std::format("an integer from {} to {}", min_value, max_value),
                   "write it in digits only");
  }
  return static_cast<int64_t>(*number);
}

double Yaml::GetNumber(double min_value, double max_value) const {
  const auto number = ParseNumber(node_->text);
  if (!number || *number < min_value || *number > max_value) {
    ThrowTypeError(std::format("a number from {:g} to {:g}", min_value, max_value),
                   "write it like 1.5");
  }
  return *number;
}

double Yaml::GetFraction() const {
  std::string_view text = Trim(node_->text);
  const bool is_percentage = text.ends_with('%');
  if (is_percentage) text.remove_suffix(1);
  const double fraction = ParseNumber(text).value_or(-1) / (is_percentage ? 100 : 1);
  if (fraction < 0 || fraction > 1) {
    ThrowTypeError("from 0 to 1, or a percentage", "write 0.25 or 25%");
  }
  return fraction;
}

Duration Yaml::GetDuration() const {
  if (const auto duration = ParseDuration(node_->text)) return *duration;
  const auto unitless_number = ParseNumber(node_->text);
  if (unitless_number == 0.0) return 0s;
  ThrowTypeError("a duration of up to a year, with its unit",
                 unitless_number > 0.0 ? std::format("write {0}s or {0}ms", Trim(node_->text))
                                       : "write it like 250ms, 7s or 1m30s");
}

boost::json::value Yaml::ToJsonValue() const { return ConvertNodeToJson(*node_); }

size_t Yaml::GetChoiceIndex(const std::vector<std::string>& names) const {
  const std::string text = ReplaceAll(ReplaceAll(ToLower(Trim(GetText())), "_", "-"), " ", "-");
  const auto found = std::ranges::find(names, text);
  if (found != names.end()) return found - names.begin();
  const std::vector<std::string_view> choices(names.begin(), names.end());
  throw UnknownNameError(location(),
                         std::format("unknown {} '{}'", key_, TruncateUtf8(GetText(), 60)),
                         FormatSpellingHint(text, choices), choices);
}

}  // namespace retrial
