#include "scenarios/request_matcher.h"

#include <re2/re2.h>

#include <algorithm>
#include <format>

#include "base/text.h"

namespace retrial {
namespace {

bool MatchesAllFields(const KeyValueList& actual, const KeyValueList& expected) {
  return std::ranges::all_of(expected, [&](const auto& expected_field) {
    return std::ranges::any_of(actual, [&](const auto& actual_field) {
      return actual_field.first == expected_field.first &&
             MatchesGlob(expected_field.second, actual_field.second);
    });
  });
}

std::string ReadMethod(const Yaml& yaml, std::string_view text) {
  static const std::vector<std::string_view> kMethods = {
      "GET",   "HEAD",     "POST",  "PUT",    "PATCH", "DELETE", "OPTIONS",
      "QUERY", "PROPFIND", "MKCOL", "REPORT", "COPY",  "MOVE",   "PURGE"};
  std::string method = ToUpper(Trim(text));
  if (std::ranges::find(kMethods, method) == kMethods.end()) {
    yaml.ThrowError(std::format("unknown method '{}'", text), FormatSpellingHint(method, kMethods));
  }
  return method;
}

std::string ParseHost(std::string_view text) {
  if (text.contains("://")) text.remove_prefix(text.find("://") + 3);
  return ToLower(Trim(text.substr(0, text.find_first_of(":/"))));
}

/// Parses a path or a complete URL, including its query, into `matcher`.
void ParseLocation(std::string_view text, RequestMatcher& matcher) {
  text = Trim(text);
  const std::string_view first_segment = text.substr(0, text.find('/'));
  if (text.contains("://") || (first_segment.contains(".") && first_segment.size() < text.size())) {
    matcher.host = ParseHost(text);
    if (text.contains("://")) text.remove_prefix(text.find("://") + 3);
    text.remove_prefix(std::min(text.find('/'), text.size()));
  }
  const size_t query_offset = text.find('?');
  if (query_offset != std::string_view::npos && text.substr(query_offset).contains("=")) {
    matcher.query = ParseForm(text.substr(query_offset + 1));
    text = text.substr(0, query_offset);
  }
  // `{id}` and `:id`, as API references write them, are wildcards.
  for (const std::string_view segment : Split(text, '/')) {
    const bool is_placeholder = segment.starts_with(':') || MatchesGlob("{*}", segment);
    matcher.path.append("/").append(is_placeholder ? "*" : segment);
  }
  if (text == "*") matcher.path = "/**";
  if (text == "/") matcher.path = "/";
}

void ReadNonEmptyLocation(const Yaml& yaml, std::string_view text, RequestMatcher& matcher) {
  ParseLocation(text, matcher);
  if (matcher.host.empty() && matcher.path.empty() && matcher.query.empty()) {
    yaml.ThrowError(std::format("'{}' has no host or path", text),
                    "write it like /orders, or * for any path");
  }
}

/// The entries of `query`, `headers` or `body`. An empty string is a valid glob for a field.
std::vector<std::pair<std::string, Yaml>> ReadFieldEntries(const Yaml& yaml) {
  auto entries = yaml.GetEntries();
  if (yaml && entries.empty()) {
    yaml.ThrowError("this map is empty", "add a field, or remove the key");
  }
  for (const auto& [name, value] : entries) {
    if (value) continue;
    yaml[name].ThrowError(
        std::format("'{}' has no value", name),
        "write '*' for any value, '' for an empty one, or 'null' for a JSON null");
  }
  return entries;
}

RequestMatcher ReadShorthandMatcher(const Yaml& yaml) {
  const std::string text = yaml.GetText();
  std::vector<std::string_view> words = Split(text, ' ');
  RequestMatcher matcher;
  if (words.size() > 1 && !words[0].contains("/")) {
    if (words[0] != "*") matcher.methods = {ReadMethod(yaml, words[0])};
    words.erase(words.begin());
  }
  if (words.empty() || words.size() > 2 || !(words[0].contains("/") || words[0] == "*")) {
    yaml.ThrowError(std::format("'{}' is not a route", text), "write it like 'POST /orders'");
  }
  ReadNonEmptyLocation(yaml, words[0], matcher);
  if (words.size() == 2) matcher.operation = words[1];
  return matcher;
}

std::shared_ptr<const RE2> ReadRegex(const Yaml& yaml) {
  auto regex = std::make_shared<const RE2>(yaml.GetNonEmptyText(), RE2::Quiet);
  if (!regex->ok()) {
    yaml.ThrowError("this is not a regular expression: " + regex->error(),
                    "the syntax is RE2's, which has no look-around or back-references");
  }
  return regex;
}

void AppendBodyFields(const Yaml& yaml, const std::string& prefix, KeyValueList& fields) {
  for (const auto& [name, value] : ReadFieldEntries(yaml)) {
    if (value.IsMap()) {
      AppendBodyFields(value, prefix + name + ".", fields);
    } else {
      fields.emplace_back(prefix + name, FormatJsonAsText(value.ToJsonValue()));
    }
  }
}

}  // namespace

bool RequestMatcher::MatchesRequest(const Request& request,
                                    std::string_view request_operation) const {
  if (!methods.empty() && std::ranges::find(methods, request.method) == methods.end()) return false;
  std::string_view bare_path = request.path;
  if (bare_path.size() > 1 && bare_path.ends_with('/')) bare_path.remove_suffix(1);
  if (!path.empty() && !MatchesGlob(path, bare_path, '/')) return false;
  if (!host.empty() && !MatchesGlob(host, request.host.empty() ? "127.0.0.1" : request.host)) {
    return false;
  }
  if (path_regex && !RE2::PartialMatch(request.path, *path_regex)) return false;
  if (!operation.empty() && !MatchesGlob(operation, request_operation)) return false;
  if (!MatchesAllFields(request.query, query) || !MatchesAllFields(request.headers, headers)) {
    return false;
  }
  return std::ranges::all_of(body, [&](const auto& expected) {
    const auto* field = request.FindField(expected.first);
    return field != nullptr && MatchesGlob(expected.second, FormatJsonAsText(*field));
  });
}

std::string RequestMatcher::FormatLabel() const {
  std::vector<std::string> words;
  if (!methods.empty()) words.push_back(Join(methods, "|"));
  const std::string location = host + (path_regex ? path_regex->pattern() : path);
  words.push_back(location.empty() ? "(any path)" : location);
  if (!operation.empty()) words.push_back(operation);
  return Join(words, " ");
}

RequestMatcher ReadRequestMatcher(const Yaml& yaml) {
  if (!yaml || (yaml.IsMap() && yaml.GetEntries().empty())) {
    yaml.ThrowError("this matcher is empty",
                    "write a route like 'POST /orders', or '*' for every request");
  }
  if (!yaml.IsMap() && !yaml.IsList()) return ReadShorthandMatcher(yaml);
  yaml.RequireKnownKeys({"method", "host", "path", "path_regex", "query", "headers", "body",
                         "operation", "kind", "call"});
  yaml.RequireValues();
  RequestMatcher matcher;
  for (const Yaml& method : yaml["method"].GetNonEmptyItems()) {
    if (method.GetText() != "*") matcher.methods.push_back(ReadMethod(method, method.GetText()));
  }
  if (yaml["path"]) ReadNonEmptyLocation(yaml["path"], yaml["path"].GetNonEmptyText(), matcher);
  if (const Yaml host = yaml["host"]) {
    matcher.host = ParseHost(host.GetText());
    if (matcher.host.empty()) {
      host.ThrowError("'host' has no host name", "write it like api.example.com");
    }
  }
  if (yaml["path_regex"]) matcher.path_regex = ReadRegex(yaml["path_regex"]);
  for (const auto& [name, value] : ReadFieldEntries(yaml["query"])) {
    matcher.query.emplace_back(name, value.GetText());
  }
  matcher.headers = ReadHeaderGlobs(yaml["headers"]);
  AppendBodyFields(yaml["body"], "", matcher.body);
  if (yaml["operation"]) matcher.operation = yaml["operation"].GetNonEmptyText();
  for (const Yaml& kind : yaml["kind"].GetNonEmptyItems()) {
    matcher.kinds.push_back(kind.GetEnum<CallKind>());
  }
  matcher.matches_only_target = yaml["call"] && yaml["call"].GetChoiceIndex({"any", "target"}) == 1;
  return matcher;
}

RequestMatcher ReadBasicRequestMatcher(const Yaml& yaml) {
  RequestMatcher matcher = ReadRequestMatcher(yaml);
  for (const std::string_view key : {"kind", "call"}) {
    if (!yaml[key]) continue;
    yaml[key].ThrowError(std::format("this matcher cannot use '{}'", key),
                         "match by method, host, path, query, headers, body or operation");
  }
  return matcher;
}

KeyValueList ReadHeaderGlobs(const Yaml& yaml) {
  KeyValueList headers;
  for (const auto& [name, value] : ReadFieldEntries(yaml)) {
    headers.emplace_back(ToLower(name), value.GetText());
  }
  return headers;
}

RequestMatcher ReadRuleMatcher(const Yaml& rule) {
  const auto is_match_key = [](const auto& entry) { return entry.first == "match"; };
  return std::ranges::any_of(rule.GetEntries(), is_match_key) ? ReadRequestMatcher(rule["match"])
                                                              : RequestMatcher();
}

}  // namespace retrial
