#include "recordings/starter_config.h"

#include <re2/re2.h>

#include <algorithm>
#include <format>
#include <set>

#include "base/text.h"
#include "calls/json_fields.h"
#include "journal/redactor.h"

namespace retrial {
namespace {

/// Quotes `text` if necessary. A JSON string is valid YAML.
std::string FormatYamlString(std::string_view text) {
  static const RE2 kPlain(R"([A-Za-z/.][\w/.*=-]*( [\w/.*=-]+)*)");
  const bool is_plain = RE2::FullMatch(std::string(text), kPlain) && ToLower(text) != "null";
  return is_plain ? std::string(text) : SerializeJson(json::value(EscapeInvalidUtf8(text)));
}

std::string FormatYamlList(const Argv& values) {
  Argv items;
  for (const std::string& word : values) items.push_back(FormatYamlString(word));
  return "[" + Join(items, ", ") + "]";
}

bool IsMasked(std::string_view text) { return text.contains("[secret:"); }

std::string FormatSingleLine(std::string_view text) {
  std::string line = EscapeInvalidUtf8(text);
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' '; }, ' ');
  return line;
}

/// Converts a route label to a `match` value. Omits the model, so that changing models still
/// matches.
std::string FormatMatch(const std::string& route, CallKind kind) {
  static const RE2 kMask(R"(\[secret:\w+\])");
  std::vector<std::string_view> words = Split(route, ' ');
  if (words.size() > 3 || kind == CallKind::kInference) words.resize(2);
  std::string match = Join(Argv(words.begin(), words.end()), " ");
  RE2::GlobalReplace(&match, kMask, "*");
  return FormatYamlString(match);
}

std::string FormatCommandSection(const Job& job, const AuditRecord& record) {
  std::string text;
  if (std::ranges::any_of(record.command, IsMasked)) {
    text += "# The command contained a secret. Pass it in a variable, then uncomment this.\n# ";
  }
  text += std::format("command: {}\n", FormatYamlList(record.command));
  Redactor redactor;
  redactor.RegisterJobSecrets(job.command, job.environment);
  text +=
      "\n# The job's variables. {url} is the mock's address, and {alert_url} receives alerts.\n";
  text += job.environment.empty() ? "# env:\n#   API_URL: \"{url}\"\n" : "env:\n";
  for (const auto& [name, value] : job.environment) {
    const bool is_secret = IsSecretVariable(name, value) || redactor.Redact(value) != value;
    text += std::format("  {}: {}\n", FormatYamlString(name),
                        is_secret ? "dummy  # Placeholder for a secret." : FormatYamlString(value));
  }
  if (!job.allowed_targets.empty())
    text += std::format("\nallow: {}\n", FormatYamlList(redactor.Redact(job.allowed_targets)));
  if (!job.reset.empty())
    text += std::format("\nreset: {}\n", FormatYamlList(redactor.Redact(job.reset)));
  for (const auto& [key, files] : {std::pair("har", &job.api_settings.har_files),
                                   {"openapi", &job.api_settings.openapi_files}}) {
    const Argv names(files->begin(), files->end());
    if (!names.empty()) text += std::format("\n{}: {}\n", key, FormatYamlList(names));
  }
  return text;
}

std::string FormatExpectSection(const AuditRecord& record, std::span<const Attempt> attempts) {
  std::vector<ControlCall> calls = record.baseline.calls;
  if (calls.empty()) {
    for (const Attempt& attempt : attempts) {
      calls.push_back({.route = attempt.route,
                       .kind = attempt.kind,
                       .dialect = attempt.dialect,
                       .is_always_made = attempt.response_class == ResponseClass::kOk});
    }
  }
  if (calls.empty()) return "";
  std::vector<const ControlCall*> first_calls;
  std::map<std::string, size_t> call_counts;
  for (const ControlCall& call : calls) {
    if (call_counts[call.route]++ == 0) first_calls.push_back(&call);
  }
  std::string text =
      "\n# The calls that the job made. If a later run omits one, the audit is "
      "inconclusive.\nexpect:\n";
  for (const ControlCall* call : first_calls) {
    text += std::format("  {}- {}  # {}, {}, {} API\n",
                        IsWork(call->kind) && call->is_always_made ? "" : "# ",
                        FormatMatch(call->route, call->kind), GetWireName(call->kind),
                        FormatCount(call_counts[call->route], "call"), call->dialect);
  }
  return text;
}

std::string FormatSeedSection(std::span<const Attempt> attempts) {
  std::set<std::string> routes;
  std::string lines;
  for (const Attempt& attempt : attempts) {
    if (!routes.insert(attempt.route).second || !attempt.is_empty_result || attempt.method != "GET")
      continue;
    lines += std::format("#   {}: [{{id: 1}}]\n",
                         FormatYamlString(attempt.target.substr(0, attempt.target.find('?'))));
  }
  if (lines.empty()) return "";
  return "\n# These reads returned no records. Seed any that the job gets its input from.\n# "
         "seed:\n" +
         lines;
}

std::string FormatRoutesSection(std::span<const Attempt> attempts) {
  std::set<std::string> routes;
  std::string lines;
  for (const Attempt& attempt : attempts) {
    if (!IsWork(attempt.kind) || !IsOneOf(attempt.dialect, {"generic", "graphql"}) ||
        !routes.insert(attempt.route).second) {
      continue;
    }
    lines += std::format("#   - match: {}\n", FormatMatch(attempt.route, attempt.kind));
    lines += "#     reply: {body: {ok: true}}  # the real API's response\n";
    if (attempt.kind != CallKind::kWrite) continue;
    lines += "#     kind: write                # or read, if it changes nothing\n";
    lines +=
        attempt.idempotency_key.empty()
            ? "#     dedupe: none               # or {header: NAME}, or {field: NAME}\n"
            : "#     dedupe: {header: Idempotency-Key}  # assumed; none if the API ignores it\n";
  }
  if (lines.empty()) return "";
  return "\n# The mock guessed the responses of these routes. Correct them here, name an OpenAPI "
         "file\n"
         "# under 'openapi' or a HAR file under 'har', or run 'retrial record'.\n# routes:\n" +
         lines;
}

}  // namespace

std::string GenerateStarterConfig(const Job& job, const AuditRecord& record,
                                  std::span<const Attempt> attempts) {
  std::string text =
      "# Written by 'retrial init'. 'retrial audit' reads it from the current directory.\n\n";
  if (record.fatal_diagnostic) {
    text += std::format("# {}\n# To do: {}.\n\n", FormatSingleLine(record.fatal_diagnostic->text),
                        FormatSingleLine(record.fatal_diagnostic->hint));
  }
  text += FormatCommandSection(job, record) + FormatExpectSection(record, attempts) +
          FormatSeedSection(attempts) + FormatRoutesSection(attempts);
  return text +
         "\n# Where the job reports a failure, if Retrial does not recognise the destination.\n"
         "# alerts: [POST /incidents]\n# dead_letters: [{file: failed/}]\n"
         "\n# For a job that never exits, in place of 'command'.\n"
         "# service:\n#   start: " +
         FormatYamlList(record.command) +
         "\n#   ready: http://127.0.0.1:8080/health\n#   trigger: POST "
         "http://127.0.0.1:8080/jobs\n";
}

}  // namespace retrial
