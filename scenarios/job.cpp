#include "scenarios/job.h"

#include <re2/re2.h>

#include <format>
#include <sstream>

#include "base/text.h"
#include "scenarios/policy.h"

namespace retrial {
namespace {

Argv ReadCommand(const Yaml& yaml) {
  if (!yaml) return {};
  Argv arguments = yaml.IsList() ? yaml.GetTextList() : ParseCommandLine(yaml.GetText());
  if (arguments.empty()) {
    yaml.ThrowError("the command is empty", "write it like 'python3 agent.py'");
  }
  return arguments;
}

ServiceRequest ReadServiceRequest(const Yaml& yaml, const std::string& default_method) {
  ServiceRequest request{.method = default_method};
  if (yaml.IsMap()) {
    yaml.RequireKnownKeys({"method", "url", "headers", "body"});
    if (yaml["method"]) request.method = ToUpper(yaml["method"].GetText());
    request.url = yaml.GetRequired("url").GetText();
    FixedResponse message = ReadFixedResponse(yaml);
    request.headers = std::move(message.headers);
    request.body = message.body.value_or("");
  } else {
    const std::string text = yaml.GetText();
    const auto words = Split(text, ' ');
    if (words.size() == 2) request.method = ToUpper(words.front());
    request.url = words.back();
  }
  if (!request.url.starts_with("http://")) {
    yaml.ThrowError("the service's URL must start with http://",
                    "for anything else, use a command");
  }
  return request;
}

ServiceAction ReadServiceAction(const Yaml& yaml, const std::string& default_method) {
  static const RE2 kRequestLine(R"((?i)\s*((GET|HEAD|POST|PUT|PATCH|DELETE) +)?https?://\S+\s*)");
  if (yaml.IsMap() || (!yaml.IsList() && RE2::FullMatch(yaml.GetText(), kRequestLine))) {
    return ReadServiceRequest(yaml, default_method);
  }
  return ReadCommand(yaml);
}

Service ReadService(const Yaml& yaml) {
  Service service{.trigger = ReadServiceAction(yaml.GetRequired("trigger"), "POST")};
  if (yaml["ready"]) service.ready = ReadServiceAction(yaml["ready"], "GET");
  if (yaml["settle"]) service.settle_timeout = yaml["settle"].GetDuration();
  return service;
}

std::string ReadDate(const Yaml& yaml) {
  const std::string text(Trim(yaml.GetText()));
  std::istringstream input(text);
  std::chrono::year_month_day date{};
  input >> std::chrono::parse("%Y-%m-%d", date);
  // %Y also accepts fewer than four digits, which would read `30-06-01` as the year 30.
  if (!input || input.peek() != EOF || text.find('-') != 4) {
    yaml.ThrowError(std::format("'{}' is not a date", yaml.GetText()), "write it as YYYY-MM-DD");
  }
  return std::format("{}", date);
}

/// Reads a glob over route labels. A path alone matches any method and host.
std::string ReadRouteGlob(const Yaml& yaml) {
  std::string route(Trim(yaml.GetNonEmptyText()));
  if (route.starts_with('/')) route = "* *" + route;
  const size_t method_end = std::min(route.find(' '), route.size());
  return ToUpper(route.substr(0, method_end)) + route.substr(method_end);
}

Waiver ReadWaiver(const Yaml& yaml) {
  yaml.RequireKnownKeys({"check", "route", "reason", "owner", "expires"});
  return {.check = ReadCheckId(yaml.GetRequired("check")),
          .route = ReadRouteGlob(yaml.GetRequired("route")),
          .reason = std::string(Trim(yaml.GetRequired("reason").GetNonEmptyText())),
          .owner = yaml.GetRequired("owner").GetNonEmptyText(),
          .expiry_date = ReadDate(yaml.GetRequired("expires"))};
}

/// Returns the value as a path in `directory` if that file exists, and otherwise unchanged.
std::string ResolveFileOrName(const Yaml& yaml, const Path& directory) {
  const Path path = directory / yaml.GetText();
  return std::filesystem::is_regular_file(path) ? path.string() : yaml.GetText();
}

}  // namespace

Argv ParseCommandLine(const std::string& text) {
  const auto words = Split(Trim(text), ' ');
  const bool sets_variable = !words.empty() && words.front().contains("=");
  if (sets_variable || Trim(text).find_first_of("\"'\\$`|&;<>()*?~#\n\t") != std::string::npos) {
    return {"sh", "-c", text};
  }
  return {words.begin(), words.end()};
}

Job ReadJob(const Yaml& yaml, const Path& directory) {
  std::vector<std::string_view> keys = {"command", "env",     "setup",   "reset",
                                        "service", "timeout", "expect",  "scenarios",
                                        "policy",  "allow",   "waivers", "requester"};
  for (const std::string_view key : GetApiSettingKeys()) keys.push_back(key);
  yaml.RequireKnownKeys(keys);

  Job job{.command = ReadCommand(yaml["command"]),
          .setup = ReadCommand(yaml["setup"]),
          .reset = ReadCommand(yaml["reset"]),
          .api_settings = ReadApiSettings(yaml),
          .allowed_targets = yaml["allow"].GetTextList()};
  for (const auto& [name, value] : yaml["env"].GetEntries()) {
    // YAML reads a bare {url} as a map.
    const bool is_placeholder =
        value.IsMap() && value.GetEntries().size() == 1 && !value.GetEntries()[0].second;
    job.environment[name] = is_placeholder ? "{" + value.GetEntries()[0].first + "}"
                            : value        ? value.GetText()
                                           : "";
  }
  if (const Yaml service = yaml["service"]) {
    service.RequireKnownKeys({"start", "ready", "trigger", "settle"});
    if (yaml["command"]) {
      yaml["command"].ThrowError("'command' cannot be combined with 'service'",
                                 "use 'service: start'");
    }
    job.command = ReadCommand(service.GetRequired("start"));
    job.service = ReadService(service);
  }
  if (yaml["timeout"]) job.timeout = yaml["timeout"].GetDuration();
  for (const Yaml& call : yaml["expect"].GetItems()) {
    job.expected_calls.push_back(ReadBasicRequestMatcher(call));
  }
  for (const Yaml& scenario : yaml["scenarios"].GetItems()) {
    job.scenarios.push_back(scenario.IsMap()
                                ? ReadScenario(scenario)
                                : LoadScenario(ResolveFileOrName(scenario, directory)));
  }
  if (yaml["policy"]) job.policy = ResolveFileOrName(yaml["policy"], directory);
  if (yaml["requester"]) job.requester = ReadRouteGlob(yaml["requester"]);
  for (const Yaml& waiver : yaml["waivers"].GetItems()) job.waivers.push_back(ReadWaiver(waiver));
  return job;
}

Job LoadJob(const std::optional<Path>& file) {
  if (file) return ReadJob(Yaml::Load(*file), file->parent_path());
  for (const Path name : {"retrial.yaml", "retrial.yml"}) {
    if (std::filesystem::exists(name)) return ReadJob(Yaml::Load(name), "");
  }
  return {};
}

}  // namespace retrial
