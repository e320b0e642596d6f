#include "calls/request.h"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/url/pct_string_view.hpp>
#include <charconv>

#include "base/text.h"
#include "calls/hash_long_strings.h"

namespace retrial {
namespace {

/// Returns `text` unchanged if it has an invalid `%` escape, as servers commonly do.
std::string DecodePercentEscapes(std::string_view text, bool is_plus_a_space) {
  if (!text.contains("%") && !(is_plus_a_space && text.contains("+"))) return std::string(text);
  const auto encoded = boost::urls::make_pct_string_view(text);
  if (!encoded) return std::string(text);
  boost::urls::encoding_opts options;
  options.space_as_plus = is_plus_a_space;
  return encoded->decode(options);
}

const boost::json::value* FindChild(const boost::json::value& parent, std::string_view name) {
  if (const auto* object = parent.if_object()) return object->if_contains(name);
  size_t index = 0;
  const auto [end, error] = std::from_chars(name.begin(), name.end(), index);
  if (!parent.is_array() || error != std::errc() || end != name.end()) return nullptr;
  return parent.get_array().if_contains(index);
}

/// Returns a JSON null if `text` is not valid JSON.
boost::json::value ParseBody(std::string_view text, boost::json::storage_ptr storage = {}) {
  boost::system::error_code error;
  boost::json::parse_options options;
  options.max_depth = 128;
  return boost::json::parse(text, error, std::move(storage), options);
}

}  // namespace

boost::json::value ParseDocument(const Request& request, boost::json::storage_ptr storage) {
  boost::json::value document = ParseBody(request.body, std::move(storage));
  if (!document.is_null()) return document;
  if (!ToLower(request.GetHeader("content-type")).contains("x-www-form-urlencoded")) return nullptr;
  boost::json::object form;
  for (const auto& [name, value] : ParseForm(request.body)) {
    const auto [field, is_new] = form.emplace(EscapeInvalidUtf8(name), EscapeInvalidUtf8(value));
    if (is_new) continue;
    if (!field->value().is_array()) field->value() = boost::json::array{field->value()};
    field->value().get_array().emplace_back(EscapeInvalidUtf8(value));
  }
  return form;
}

KeyValueList ParseForm(std::string_view encoded) {
  KeyValueList fields;
  for (const std::string_view field : Split(encoded, '&')) {
    const size_t equals = std::min(field.find('='), field.size());
    fields.emplace_back(
        DecodePercentEscapes(field.substr(0, equals), true),
        DecodePercentEscapes(field.substr(std::min(equals + 1, field.size())), true));
  }
  return fields;
}

const boost::json::value* FindField(const boost::json::value& document,
                                    std::string_view dotted_path) {
  if (const auto* direct_child = FindChild(document, dotted_path)) return direct_child;
  const size_t dot = dotted_path.find('.');
  if (dot == std::string_view::npos) return nullptr;
  const auto* child = FindChild(document, dotted_path.substr(0, dot));
  return child == nullptr ? nullptr : FindField(*child, dotted_path.substr(dot + 1));
}

std::string FormatJsonAsText(const boost::json::value& value) {
  if (value.is_string()) return std::string(value.get_string());
  if (!value.is_double()) return boost::json::serialize(value);
  char digits[32];  // Boost.JSON would write 1.5 as 1.5E0.
  return {digits, std::to_chars(std::begin(digits), std::end(digits), value.get_double()).ptr};
}

void Request::SetTarget(std::string_view path_and_query) {
  target = path_and_query;
  const size_t query_offset = path_and_query.find('?');
  path = DecodePercentEscapes(path_and_query.substr(0, query_offset), false);
  query.clear();
  if (query_offset != std::string_view::npos) {
    query = ParseForm(path_and_query.substr(query_offset + 1));
  }
}

std::string_view Request::GetQueryValue(std::string_view name) const {
  return FindValue(query, name);
}

const boost::json::value& Request::GetDocument() const {
  if (!parsed_document) parsed_document = ParseDocument(*this);
  return *parsed_document;
}

const boost::json::value& Request::GetHashedDocument() const {
  if (hashed_document) return *hashed_document;
  const bool may_be_json = IsOneOf(Trim(body).substr(0, 1), {"{", "["});
  const std::optional<std::string> hashed_body = may_be_json ? HashLongStrings(body) : std::nullopt;
  return hashed_document.emplace(hashed_body ? ParseBody(*hashed_body) : nullptr);
}

const boost::json::value& Request::GetCompactDocument() const {
  return GetHashedDocument().is_null() ? GetDocument() : GetHashedDocument();
}

bool Request::HasField(std::string_view dotted_path) const {
  return retrial::FindField(GetCompactDocument(), dotted_path) != nullptr;
}

void Request::ReleaseParsedDocument() {
  parsed_document.reset();
  hashed_document.reset();
}

const boost::json::value* Request::FindField(std::string_view dotted_path) const {
  return retrial::FindField(GetDocument(), dotted_path);
}

std::string Request::GetFieldText(std::string_view dotted_path) const {
  const auto* field = FindField(dotted_path);
  return field == nullptr ? "" : FormatJsonAsText(*field);
}

}  // namespace retrial
