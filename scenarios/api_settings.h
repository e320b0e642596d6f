#pragma once

#include "scenarios/model_script.h"
#include "scenarios/scenario.h"

namespace retrial {

/// How an API identifies a repeated write.
struct Deduplication {
  enum class Source { kHeader, kField, kNone };
  Source source = Source::kHeader;
  std::string name;  ///< A header in lower case, or a body field's dotted path.
};

/// An entry of `routes`. If several entries match a request, the first value of each setting
/// applies.
struct RouteSetting {
  RequestMatcher match;
  std::optional<CallKind> kind;
  std::optional<bool> is_optional;
  std::optional<bool> is_idempotent;  ///< If false, a repeated PATCH counts as a duplicate.
  std::optional<Deduplication> deduplication;
  std::optional<FixedResponse> response;  ///< A write is still stored in the record store.
};

/// The records that a collection contains before the job starts.
struct Seed {
  std::string host;  ///< Empty for every host.
  std::string path;
  boost::json::array records;
};

/// A queue that the job reads.
struct QueueSetting {
  std::string name;
  /// Strings are sent unchanged, other values as JSON.
  std::optional<boost::json::array> messages;
  std::optional<Duration> visibility_timeout;
  std::optional<int64_t> max_deliveries;
};

/// A tool that the mock's MCP server offers.
struct McpTool {
  std::string name;
  boost::json::object input_schema;
  bool is_read_only = false;
  bool is_idempotent = false;
  boost::json::value result;  ///< If null, the tool returns the created or the matching records.
};

class ApiDescriptionIndex;

/// The part of retrial.yaml that describes the APIs which the job calls.
struct ApiSettings {
  std::vector<RouteSetting> routes;
  std::vector<Seed> seeds;
  std::vector<RequestMatcher> alerts;
  std::vector<RequestMatcher> dead_letter_routes;
  std::vector<std::string> dead_letter_paths;  ///< Files or directories.
  ModelScript model;
  ScriptedCallObserver on_scripted_call;  ///< Optional; not read from the file.
  std::vector<QueueSetting> queues;
  std::vector<McpTool> mcp_tools;
  std::vector<Path> har_files;
  std::vector<Path> openapi_files;
  /// The index of `har_files` and `openapi_files`. Null until they have been loaded.
  std::shared_ptr<const ApiDescriptionIndex> descriptions;
};

/// The top-level keys of retrial.yaml that ReadApiSettings() reads.
std::vector<std::string_view> GetApiSettingKeys();
ApiSettings ReadApiSettings(const Yaml& config);

}  // namespace retrial
