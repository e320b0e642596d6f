#include "recordings/openapi.h"

#include <re2/re2.h>

#include <algorithm>
#include <boost/url/pct_string_view.hpp>
#include <format>
#include <map>
#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "calls/request.h"
#include "recordings/document.h"

namespace retrial {
namespace {

constexpr size_t kMaxDescriptionBytes = 256 << 20;
constexpr size_t kMaxReferenceWarnings = 3;
/// The member of the main document that stores the referenced files.
constexpr std::string_view kBundledFilesKey = "x-retrial-files";

json::value LoadDescriptionFile(const Path& file) {
  return ParseJsonOrYamlDocument(ReadUserFile(file, kMaxDescriptionBytes), file);
}

void RequireDescription(const json::value& document, const Path& file) {
  if (GetValueAt(document, "log.entries").is_array()) {
    throw ConfigError({.file = file}, "this is a HAR file, not an OpenAPI file",
                      "pass it to --har");
  }
  if (GetValueAt(document, "openapi").is_null() && GetValueAt(document, "swagger").is_null()) {
    throw ConfigError({.file = file},
                      "this is not an OpenAPI file: it has no 'openapi' or 'swagger' version",
                      "give the API's main description, in Swagger 2.0 or OpenAPI 3");
  }
}

/// Inlines the files that an OpenAPI document references.
class Bundler {
 public:
  explicit Bundler(const Path& main) : files_{main} { file_indexes_[GetCanonicalPath(main)] = 0; }

  json::value BundleFiles(std::vector<std::string>& warnings) {
    json::value document = LoadDescriptionFile(files_.front());
    RequireDescription(document, files_.front());
    RewriteReferences(document, 0);
    json::array referenced_documents(1);
    for (size_t file_index = 1; file_index < files_.size(); ++file_index) {
      referenced_documents.push_back(LoadDescriptionFile(files_[file_index]));
      RewriteReferences(referenced_documents.back(), file_index);
    }
    document.as_object()[kBundledFilesKey] = std::move(referenced_documents);
    for (const auto& [pointer, origin] : references_) {
      boost::system::error_code error;
      if (document.find_pointer(std::string_view(pointer).substr(1), error) != nullptr) continue;
      if (warnings.size() == kMaxReferenceWarnings) break;
      warnings.push_back(
          std::format("{}: warning: the reference '{}' {}", files_[origin.second].string(),
                      TruncateUtf8(EscapeInvalidUtf8(origin.first), 200),
                      origin.first.contains("://") ? "is not fetched" : "cannot be resolved"));
    }
    return document;
  }

 private:
  static Path GetCanonicalPath(const Path& file) {
    std::error_code ignored;
    return std::filesystem::weakly_canonical(file, ignored);
  }

  void RewriteReferences(json::value& value, size_t file_index) {
    if (json::array* items = value.if_array()) {
      for (json::value& item : *items) RewriteReferences(item, file_index);
    }
    if (!value.is_object()) return;
    for (auto& field : value.get_object()) {
      if (field.key() == "$ref" && field.value().is_string()) {
        const std::string reference(field.value().get_string());
        const std::string pointer = MakePointer(reference, file_index);
        references_.try_emplace(pointer, reference, file_index);
        if (pointer != reference) field.value() = pointer;
      } else if (field.key() != "example") {
        RewriteReferences(field.value(), file_index);
      }
    }
  }

  std::string MakePointer(std::string reference, size_t file_index) {
    if (const auto encoded = boost::urls::make_pct_string_view(reference))
      reference = encoded->decode();
    const size_t hash_index = std::min(reference.find('#'), reference.size());
    if (hash_index > 0) {
      const Path file = files_[file_index].parent_path() / reference.substr(0, hash_index);
      std::error_code ignored;
      if (!std::filesystem::is_regular_file(file, ignored)) return "#/absent/" + reference;
      const auto [entry, is_new] = file_indexes_.try_emplace(GetCanonicalPath(file), files_.size());
      if (is_new) files_.push_back(file);
      file_index = entry->second;
    }
    const std::string fragment = reference.substr(std::min(hash_index + 1, reference.size()));
    return file_index == 0 ? "#" + fragment
                           : std::format("#/{}/{}{}", kBundledFilesKey, file_index, fragment);
  }

  std::vector<Path> files_;
  std::map<Path, size_t> file_indexes_;
  /// Maps each JSON pointer to its original `$ref` text and the index of its file.
  std::map<std::string, std::pair<std::string, size_t>> references_;
};

std::vector<std::string> SplitPathTemplate(std::string path) {
  static const RE2 kParameter(R"(\{[^}]*\}|\B:\w+)");
  path.resize(std::min(path.find_first_of("?#"), path.size()));
  RE2::GlobalReplace(&path, kParameter, "*");
  const std::vector<std::string_view> segments = Split(path, '/');
  return {segments.begin(), segments.end()};
}

/// Prefers JSON.
std::string SelectMediaType(const std::vector<std::string>& offered) {
  const auto rank = [](const std::string& type) {
    return type.starts_with("application/json") ? 0 : type.contains("json") ? 1 : 2;
  };
  return offered.empty() ? "" : *std::ranges::min_element(offered, {}, rank);
}

const json::value* GetPointerUnlessNull(const json::value& value) {
  return value.is_null() ? nullptr : &value;
}

}  // namespace

OpenApi::OpenApi(const Path& file) : document_(Bundler(file).BundleFiles(warnings_)) {
  ParseOperations();
  if (!operations_.empty()) return;
  throw ConfigError(
      {.file = file},
      "the file describes no operations" + (warnings_.empty() ? "" : ": " + warnings_.front()),
      "check that 'paths' contains the API's paths, each with its methods");
}

const json::value& OpenApi::ResolveReference(const json::value& value) const {
  constexpr int kMaxHopCount = 16;
  const json::value* current = &value;
  for (int hop = 0; hop < kMaxHopCount; ++hop) {
    const std::string_view reference = GetStringAt(*current, "$ref");
    if (reference.empty()) break;
    boost::system::error_code error;
    const json::value* target = document_.find_pointer(reference.substr(1), error);
    if (target == nullptr) break;
    current = target;
  }
  return *current;
}

/// Returns the base paths of the `servers` of `owner`, and adds their hosts to `hosts_`.
std::vector<std::string> OpenApi::ParseServers(const json::value& owner) {
  static const RE2 kServer(R"((?:[^/]*//([^/:]*)[^/]*)?(.*))");
  std::set<std::string> paths;
  for (const json::value& server : GetItemsAt(owner, "servers")) {
    std::string url(GetStringAt(server, "url"));
    for (const auto& variable : GetFields(GetValueAt(server, "variables"))) {
      url = ReplaceAll(url, std::format("{{{}}}", std::string_view(variable.key())),
                       FormatJsonAsText(GetValueAt(variable.value(), "default")));
    }
    std::string host;
    std::string path;
    RE2::FullMatch(url, kServer, &host, &path);
    if (!std::ranges::contains(hosts_, ToLower(host))) hosts_.push_back(ToLower(host));
    paths.insert(path);
  }
  return {paths.begin(), paths.end()};
}

void OpenApi::ParseOperations() {
  const std::string_view swagger_host = GetStringAt(document_, "host");
  hosts_.push_back(ToLower(swagger_host.substr(0, swagger_host.find(':'))));
  std::vector<std::string> default_bases = ParseServers(document_);
  if (default_bases.empty()) default_bases.emplace_back(GetStringAt(document_, "basePath"));

  for (const auto& entry : GetFields(ResolveReference(GetValueAt(document_, "paths")))) {
    const json::value& path = ResolveReference(entry.value());
    for (const auto& field : GetFields(path)) {
      const std::string method = ToUpper(field.key());
      if (!IsOneOf(method, {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"})) continue;
      const json::value& definition = ResolveReference(field.value());
      std::vector<std::string> bases = ParseServers(definition);
      if (bases.empty()) bases = ParseServers(path);
      for (const std::string& base : bases.empty() ? default_bases : bases) {
        operations_.push_back({method, SplitPathTemplate(base + "/" + std::string(entry.key())),
                               SplitPathTemplate(base).size(), &path, &definition});
      }
    }
  }
}

std::vector<const json::value*> OpenApi::GetParameters(const Operation& operation) const {
  std::vector<const json::value*> parameters;
  for (const json::value* owner : {operation.definition, operation.path}) {
    for (const json::value& parameter : GetItemsAt(*owner, "parameters")) {
      parameters.push_back(&ResolveReference(parameter));
    }
  }
  return parameters;
}

OpenApi::SuccessResponse OpenApi::GetSuccessResponse(const Operation& operation) const {
  const json::object& responses = GetFields(GetValueAt(*operation.definition, "responses"));
  // Digits sort before the X of 2XX, and both before `default`.
  std::string code = "default";
  for (const auto& entry : responses) {
    if (entry.key().starts_with('2')) code = std::min(code, std::string(entry.key()));
  }
  SuccessResponse success;
  if (const json::value number = ParseJsonOrNull(code); number.is_int64() && code.size() == 3) {
    success.status = static_cast<int>(number.get_int64());
  }
  if (!responses.contains(code)) return success;
  const json::value& response = ResolveReference(responses.at(code));
  for (const auto& header : GetFields(GetValueAt(response, "headers")))
    success.headers.emplace_back(header.key());
  if (success.status == 204) return success;

  const bool is_swagger = !GetValueAt(document_, "swagger").is_null();
  const json::value& bodies = GetValueAt(response, is_swagger ? "examples" : "content");
  std::vector<std::string> offered;
  for (const auto& body : GetFields(bodies)) offered.emplace_back(body.key());
  if (is_swagger && !GetValueAt(response, "schema").is_null())
    offered.emplace_back("application/json");
  success.media_type = SelectMediaType(offered);

  const json::value& body = GetValueAt(bodies, success.media_type);
  success.schema = GetPointerUnlessNull(GetValueAt(is_swagger ? response : body, "schema"));
  success.example = GetPointerUnlessNull(is_swagger ? body : GetValueAt(body, "example"));
  if (const json::object& named_examples = GetFields(GetValueAt(body, "examples"));
      !is_swagger && !named_examples.empty()) {
    success.example = GetPointerUnlessNull(
        GetValueAt(ResolveReference(named_examples.begin()->value()), "value"));
  }
  if (success.media_type.contains("*")) success.media_type = "application/json";
  return success;
}

}  // namespace retrial
