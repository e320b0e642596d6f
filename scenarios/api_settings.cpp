#include "scenarios/api_settings.h"

#include "base/text.h"

namespace retrial {
namespace {

Deduplication ReadDeduplication(const Yaml& yaml) {
  if (!yaml.IsMap() && ToLower(yaml.GetText()) == "none") {
    return {.source = Deduplication::Source::kNone};
  }
  if (!yaml.IsMap() || yaml.RequireKnownKeys({"header", "field"}).GetEntries().size() != 1) {
    yaml.ThrowError("'dedupe' must name one header or one field, or be 'none'",
                    "write {header: X-Request-Id}, {field: order_id} or none");
  }
  if (yaml["field"]) return {Deduplication::Source::kField, yaml["field"].GetNonEmptyText()};
  return {Deduplication::Source::kHeader, ToLower(yaml["header"].GetNonEmptyText())};
}

RouteSetting ReadRouteSetting(const Yaml& yaml) {
  yaml.RequireKnownKeys({"match", "kind", "optional", "idempotent", "dedupe", "reply"});
  RouteSetting route{.match = ReadBasicRequestMatcher(yaml.GetRequired("match"))};
  yaml.RequireValues();
  if (yaml["kind"]) route.kind = yaml["kind"].GetEnum<CallKind>();
  if (yaml["optional"]) route.is_optional = yaml["optional"].GetBool();
  if (yaml["idempotent"]) route.is_idempotent = yaml["idempotent"].GetBool();
  if (yaml["dedupe"]) route.deduplication = ReadDeduplication(yaml["dedupe"]);
  if (const Yaml response = yaml["reply"]) {
    route.response = ReadFixedResponse(response.RequireKnownKeys({"status", "headers", "body"}));
  }
  return route;
}

Seed ReadSeed(const std::string& location, const Yaml& records) {
  std::string_view remaining = location;
  if (remaining.contains("://")) remaining.remove_prefix(remaining.find("://") + 3);
  const size_t slash = remaining.find('/');
  if (slash == std::string_view::npos) {
    records.ThrowError("'" + location + "' is not a collection's path", "write it like /orders");
  }
  Seed seed{.host = ToLower(remaining.substr(0, slash)),
            .path = std::string(remaining.substr(slash))};
  for (const Yaml& record : records.GetItems()) {
    if (!record.IsMap()) {
      record.ThrowError("a record must be a map", "write it like {id: 1, state: new}");
    }
    seed.records.push_back(record.ToJsonValue());
  }
  return seed;
}

QueueSetting ReadQueueSetting(const std::string& name, const Yaml& yaml) {
  yaml.RequireKnownKeys({"messages", "visibility_timeout", "max_deliveries"});
  QueueSetting queue{.name = name};
  if (const Yaml messages = yaml["messages"]) {
    queue.messages.emplace();
    for (const Yaml& message : messages.GetItems()) {
      queue.messages->push_back(message.ToJsonValue());
    }
  }
  if (yaml["visibility_timeout"]) {
    queue.visibility_timeout = yaml["visibility_timeout"].GetDuration();
  }
  if (yaml["max_deliveries"]) queue.max_deliveries = yaml["max_deliveries"].GetInteger(1, 1000);
  return queue;
}

McpTool ReadMcpTool(const std::string& name, const Yaml& yaml) {
  yaml.RequireKnownKeys({"input_schema", "read_only", "idempotent", "result"});
  McpTool tool{.name = name};
  if (const Yaml schema = yaml["input_schema"]) {
    if (!schema.IsMap()) {
      schema.ThrowError("'input_schema' must be a JSON Schema",
                        "write it like {properties: {title: {type: string}}, required: [title]}");
    }
    tool.input_schema = schema.ToJsonValue().as_object();
  }
  if (yaml["read_only"]) tool.is_read_only = yaml["read_only"].GetBool();
  if (yaml["idempotent"]) tool.is_idempotent = yaml["idempotent"].GetBool();
  if (yaml["result"]) tool.result = yaml["result"].ToJsonValue();
  return tool;
}

std::vector<Path> ReadRelativePaths(const Yaml& yaml) {
  std::vector<Path> files;
  for (const std::string& name : yaml.GetTextList()) {
    files.push_back(Path(yaml.location().file).parent_path() / name);
  }
  return files;
}

}  // namespace

std::vector<std::string_view> GetApiSettingKeys() {
  return {"routes", "seed",      "alerts", "dead_letters", "model",
          "queues", "mcp_tools", "har",    "openapi"};
}

ApiSettings ReadApiSettings(const Yaml& config) {
  ApiSettings settings;
  for (const Yaml& route : config["routes"].GetItems()) {
    settings.routes.push_back(ReadRouteSetting(route));
  }
  for (const auto& [location, records] : config["seed"].GetEntries()) {
    settings.seeds.push_back(ReadSeed(location, records));
  }
  for (const Yaml& alert : config["alerts"].GetItems()) {
    settings.alerts.push_back(ReadBasicRequestMatcher(alert));
  }
  for (const Yaml& destination : config["dead_letters"].GetItems()) {
    if (destination.IsMap() && destination.RequireValues()["file"]) {
      settings.dead_letter_paths.push_back(
          destination.RequireKnownKeys({"file"})["file"].GetNonEmptyText());
    } else {
      settings.dead_letter_routes.push_back(ReadBasicRequestMatcher(destination));
    }
  }
  settings.model = ReadModelScript(config["model"]);
  for (const auto& [name, queue] : config["queues"].GetEntries()) {
    settings.queues.push_back(ReadQueueSetting(name, queue));
  }
  for (const auto& [name, tool] : config["mcp_tools"].GetEntries()) {
    settings.mcp_tools.push_back(ReadMcpTool(name, tool));
  }
  settings.har_files = ReadRelativePaths(config["har"]);
  settings.openapi_files = ReadRelativePaths(config["openapi"]);
  return settings;
}

}  // namespace retrial
