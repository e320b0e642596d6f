#include "recordings/har.h"

#include <algorithm>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <format>

#include "base/errors.h"
#include "base/text.h"
#include "journal/base64.h"
#include "recordings/document.h"

namespace retrial {
namespace {

constexpr size_t kMaxHarBytes = size_t{1} << 30;

/// Browsers record `_resourceType`. For other tools, the media type is the only evidence.
bool IsPageAsset(const json::value& entry) {
  const std::string_view resource_type = GetStringAt(entry, "_resourceType");
  if (!resource_type.empty()) {
    return IsOneOf(resource_type, {"script", "stylesheet", "image", "font", "media", "preflight"});
  }
  return ContainsAny(GetStringAt(entry, "response.content.mimeType"),
                     {"javascript", "text/css", "font"});
}

/// Decodes a request's `postData` or a response's `content`.
std::string ReadBody(const json::value& content, const Path& file) {
  // Playwright can keep each body in a file beside the archive.
  if (const Path body_file = GetStringAt(content, "_file"); !body_file.empty()) {
    return ReadUserFile(file.parent_path() / body_file.filename(), kMaxHarBytes);
  }
  std::string text(GetStringAt(content, "text"));
  if (EqualsIgnoringCase(GetStringAt(content, "encoding"), "base64")) {
    std::erase_if(text, [](char c) { return c == '\n' || c == '\r'; });
    return DecodeBase64(text);
  }
  if (!text.empty()) return text;
  std::vector<std::string> fields;
  for (const json::value& field : GetItemsAt(content, "params")) {
    const auto encode = [&](std::string_view key) {
      return boost::urls::encode(GetStringAt(field, key), boost::urls::unreserved_chars);
    };
    fields.push_back(encode("name") + "=" + encode("value"));
  }
  return Join(fields, "&");
}

std::optional<RecordedExchange> ReadEntry(const json::value& entry, const Path& file) {
  RecordedExchange exchange;
  Request& request = exchange.request;
  request.method = ToUpper(GetStringAt(entry, "request.method"));
  exchange.status = static_cast<int>(GetIntegerAt(entry, "response.status", 0, 0, 599));
  if (!IsReplayableStatus(exchange.status) || IsOneOf(request.method, {"OPTIONS", "CONNECT"}) ||
      IsPageAsset(entry) || !exchange.SetUrl(Trim(GetStringAt(entry, "request.url")))) {
    return std::nullopt;
  }
  request.body = ReadBody(GetValueAt(entry, "request.postData"), file);
  request.headers.emplace_back("content-type", GetStringAt(entry, "request.postData.mimeType"));
  exchange.body = ReadBody(GetValueAt(entry, "response.content"), file);
  for (const json::value& header : GetItemsAt(entry, "response.headers")) {
    exchange.AddHeader(GetStringAt(header, "name"), GetStringAt(header, "value"));
  }
  if (exchange.GetMediaType().empty() && !exchange.body.empty()) {
    exchange.AddHeader("Content-Type", GetStringAt(entry, "response.content.mimeType"));
  }
  return exchange;
}

json::array MakeNameValueList(const KeyValueList& pairs) {
  json::array list;
  for (const auto& [name, value] : pairs) {
    list.push_back(
        json::object{{"name", EscapeInvalidUtf8(name)}, {"value", EscapeInvalidUtf8(value)}});
  }
  return list;
}

json::object MakeHarContent(const std::string& bytes, std::string_view media_type) {
  json::object content = {{"size", bytes.size()}, {"mimeType", EscapeInvalidUtf8(media_type)}};
  const bool is_text = EscapeInvalidUtf8(bytes) == bytes;
  content["text"] = is_text ? bytes : EncodeBase64(bytes);
  if (!is_text) content["encoding"] = "base64";
  return content;
}

json::object MakeHarEntry(const RecordedExchange& exchange) {
  const Request& recorded_request = exchange.request;
  json::object request = {{"method", EscapeInvalidUtf8(recorded_request.method)},
                          {"url", EscapeInvalidUtf8(exchange.origin + recorded_request.target)},
                          {"headers", MakeNameValueList(recorded_request.headers)},
                          {"queryString", MakeNameValueList(recorded_request.query)},
                          {"bodySize", recorded_request.body.size()}};
  if (!recorded_request.body.empty())
    request["postData"] =
        MakeHarContent(recorded_request.body, recorded_request.GetHeader("content-type"));
  json::object response = {{"status", exchange.status},
                           {"statusText", ""},
                           {"headers", MakeNameValueList(exchange.headers)},
                           {"content", MakeHarContent(exchange.body, exchange.GetMediaType())},
                           {"redirectURL", ""},
                           {"bodySize", exchange.body.size()}};
  for (json::object* message : {&request, &response}) {
    message->insert({{"httpVersion", "HTTP/1.1"}, {"cookies", json::array()}, {"headersSize", -1}});
  }
  return {{"startedDateTime",
           std::format("{:%FT%T}Z",
                       std::chrono::floor<std::chrono::milliseconds>(exchange.started_at))},
          {"time", 0},
          {"request", request},
          {"response", response},
          {"cache", json::object()},
          {"timings", json::object{{"send", 0}, {"wait", 0}, {"receive", 0}}}};
}

}  // namespace

bool IsReplayableStatus(int status) {
  const ResponseClass response_class = ClassifyStatus(status);
  // A 304 or 206 depends on the browser's cache, which the job may not have.
  return status >= 200 && status != 304 && status != 206 &&
         response_class != ResponseClass::kAuth && response_class != ResponseClass::kThrottled &&
         response_class != ResponseClass::kTransient;
}

std::vector<RecordedExchange> LoadHar(const Path& file) {
  std::string text = ReadUserFile(file, kMaxHarBytes);
  if (text.starts_with("PK\x03\x04") || text.starts_with("\x1f\x8b")) {
    throw ConfigError({.file = file}, "the file is compressed",
                      "decompress it, and pass the .har file");
  }
  const json::value document = ParseJsonDocument(std::move(text), file);
  if (!GetValueAt(document, "log.entries").is_array()) {
    throw ConfigError({.file = file}, "this is not a HAR file: it has no list at 'log.entries'",
                      GetValueAt(document, "paths").is_object()
                          ? "it looks like an OpenAPI file, which --openapi takes"
                          : "save one from a browser's network panel, or run 'retrial record'");
  }
  std::vector<const json::value*> entries;
  for (const json::value& entry : GetItemsAt(document, "log.entries")) {
    entries.push_back(&entry);
    if (GetStringAt(entry, "request.url").empty() || GetStringAt(entry, "request.method").empty()) {
      throw ConfigError(
          {.file = file},
          std::format("entry {} has no request with a method and a URL", entries.size()),
          "remove that entry, or save the file again");
    }
  }
  std::ranges::stable_sort(entries, {},
                           [](auto* entry) { return GetStringAt(*entry, "startedDateTime"); });

  std::vector<RecordedExchange> exchanges;
  size_t missing_body_count = 0;
  for (const json::value* entry : entries) {
    std::optional<RecordedExchange> exchange = ReadEntry(*entry, file);
    if (!exchange) continue;
    if (exchange->body.empty() && GetNumberAt(*entry, "response.content.size") > 0) {
      ++missing_body_count;
    } else {
      exchanges.push_back(*std::move(exchange));
    }
  }
  if (!exchanges.empty()) return exchanges;
  if (missing_body_count > 0) {
    throw ConfigError({.file = file}, "the file was saved without response bodies",
                      "save it again with content, and before leaving the page");
  }
  throw ConfigError({.file = file}, "the file contains no replayable API response",
                    "open the network panel before making the requests, then save the file");
}

std::string SerializeHar(std::span<const RecordedExchange> exchanges,
                         std::string_view retrial_version) {
  std::vector<std::string> entries;
  for (const RecordedExchange& exchange : exchanges)
    entries.push_back(SerializeJson(MakeHarEntry(exchange)));
  const json::object creator = {{"name", "Retrial"}, {"version", retrial_version}};
  return std::format("{{\"log\":{{\"version\":\"1.2\",\"creator\":{},\"entries\":[\n{}\n]}}}}\n",
                     SerializeJson(creator), Join(entries, ",\n"));
}

}  // namespace retrial
