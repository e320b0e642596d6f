#include <re2/re2.h>

#include <algorithm>
#include <format>

#include "base/text.h"
#include "calls/heuristics/operation_name.h"
#include "mock/dialects/registry.h"
#include "mock/store/collections.h"

namespace retrial::dialects {
namespace {

/// Merges the query with the form or JSON body. A form encodes structured arguments as JSON
/// strings.
json::value ParseSlackArguments(const Request& request) {
  json::object arguments = GetFields(request.GetDocument());
  for (const auto& [name, value] : request.query)
    arguments[EscapeInvalidUtf8(name)] = EscapeInvalidUtf8(value);
  for (const char* name : {"blocks", "attachments", "metadata"}) {
    const json::value parsed = ParseJsonOrNull(GetStringAt(arguments, name));
    if (parsed.is_structured()) arguments[name] = parsed;
  }
  arguments.erase("token");
  return arguments;
}

/// A message may be posted to `#orders`, but other methods need the channel id from the response.
std::string GetChannelId(std::string_view channel) {
  if (channel.starts_with('#')) channel.remove_prefix(1);
  const std::string upper = ToUpper(channel);
  return upper == channel ? upper : 'C' + upper;
}

bool IsPostMessageMethod(std::string_view method) {
  return IsOneOf(
      method, {"chat.postMessage", "chat.postEphemeral", "chat.scheduleMessage", "chat.meMessage"});
}

bool IsDocumentedSlackRead(std::string_view method) {
  return IsOneOf(method, {"api.test",
                          "auth.test",
                          "bookmarks.list",
                          "chat.getPermalink",
                          "conversations.history",
                          "conversations.info",
                          "conversations.list",
                          "conversations.members",
                          "conversations.replies",
                          "files.info",
                          "files.list",
                          "pins.list",
                          "reactions.get",
                          "reactions.list",
                          "search.all",
                          "search.files",
                          "search.messages",
                          "team.info",
                          "usergroups.list",
                          "users.conversations",
                          "users.getPresence",
                          "users.identity",
                          "users.info",
                          "users.list",
                          "users.lookupByEmail",
                          "users.profile.get"});
}

/// Other APIs have methods such as `users.list` too.
bool HasSlackHostOrToken(const Request& request) {
  return IsInDomain(request.host, "slack.com") ||
         request.GetHeader("authorization").starts_with("Bearer xox") ||
         GetStringAt(request.GetDocument(), "token").starts_with("xox");
}

CallKind ClassifySlackMethod(const std::string& method) {
  if (method.starts_with("oauth.")) return CallKind::kToken;
  // `conversations.open` returns the existing conversation when it is repeated.
  const bool is_read = IsDocumentedSlackRead(method) || method == "conversations.open" ||
                       IsReadOperationName(method);
  return is_read ? CallKind::kRead : CallKind::kWrite;
}

Response MakeSlackSuccess(json::object fields) {
  fields["ok"] = true;
  return MakeJsonResponse(200, fields);
}

/// The Web API, where most failures are a 200 with `ok: false`.
class SlackWebApi : public Dialect {
 public:
  using Dialect::Dialect;

  std::optional<Classification> ClassifyRequest(const Request& request) const override {
    static const RE2 kMethods(
        R"((api|auth|bookmarks|chat|conversations|files|oauth|pins|reactions|search|usergroups)"
        R"(|users|views)(\.\w+)+)");
    if (!GetLastSegment(request.path).contains(".")) return std::nullopt;
    const std::string method(GetLastSegment(request.path));
    const bool is_file = IsOneOf(method.substr(method.rfind('.')),
                                 {".json", ".csv", ".xml", ".txt", ".html", ".php", ".yaml"});
    if (!IsInDomain(request.host, "slack.com") && (is_file || !RE2::FullMatch(method, kMethods))) {
      return std::nullopt;
    }
    Classification classification{.dialect_name = "slack", .kind = ClassifySlackMethod(method)};
    classification.kind_source =
        GetKindSource(IsDocumentedSlackRead(method) && HasSlackHostOrToken(request));
    if (IsPostMessageMethod(method)) {
      // The channel is part of the route, so a post to #alerts is a failure signal even if the job
      // normally posts to #orders. Direct messages share one route.
      const std::string channel =
          FormatJsonAsText(GetValueAt(ParseSlackArguments(request), "channel"));
      if (channel.find_first_of("UDW@") != 0) classification.operation = channel;
      classification.is_alert = true;
    }
    return classification;
  }

  BackendResult ExecuteRequest(const Request& request, const Classification& classification,
                               bool commit) override {
    const std::string method(GetLastSegment(request.path));
    const json::value arguments = ParseSlackArguments(request);
    if (IsPostMessageMethod(method)) return PostMessage(arguments, commit);
    if (classification.kind == CallKind::kRead) return ExecuteRead(method, arguments);
    if (classification.kind == CallKind::kToken) {
      const int64_t number = commit ? ++token_count_ : token_count_ + 1;
      return {.response =
                  MakeSlackSuccess({{"access_token", std::format("xoxb-retrial-{}", number)}})};
    }
    // These methods create a record. All other writes set state, and are idempotent.
    if (method.ends_with(".create") || ContainsAny(method, {"upload", "Upload"})) {
      BackendResult result =
          CreateRecord(context().record_store, {"slack", method}, GetFields(arguments), commit);
      const json::value created = ParseJsonOrNull(result.response.body);
      result.response =
          MakeSlackSuccess({{"channel", created}, {"files", json::array(1, created)}});
      result.is_guessed = true;
      return result;
    }
    const std::string timestamp(GetStringAt(arguments, "ts"));
    const std::string channel = GetChannelId(GetStringAt(arguments, "channel"));
    const Record* stored =
        context().record_store.GetCollection(GetChannelKey(channel)).FindRecord(timestamp);
    if (commit && stored != nullptr && method.starts_with("chat.")) {
      json::value message = stored->ParseJson();
      ApplyMergePatch(message, arguments);
      context().record_store.UpdateRecord(
          GetChannelKey(channel),
          {.id = timestamp, .text = SerializeJson(message), .is_deleted = method == "chat.delete"});
    }
    return {.response = MakeSlackSuccess({{"channel", channel}, {"ts", timestamp}}),
            .effect = method.ends_with(".delete") ? Effect::kDeleted : Effect::kReplaced,
            .record_id = timestamp};
  }

  ErrorResponse BuildErrorResponse(const Request& /*request*/,
                                   const ErrorSpec& error_spec) const override {
    const int status = GetErrorStatus(error_spec);
    const char* error = status >= 500 ? "internal_error" : "invalid_arguments";
    if (status == 401) error = "invalid_auth";
    if (status == 403) error = "missing_scope";
    if (status == 429) error = "ratelimited";
    const bool uses_status_200 = error_spec.status == 0 && (status == 401 || status == 403);
    return {.response = MakeJsonResponse(uses_status_200 ? 200 : status,
                                         {{"ok", false}, {"error", error}})};
  }

  RecordingFallback GetRecordingFallback() const override { return RecordingFallback::kWhenNoData; }

 private:
  static ResourceKey GetChannelKey(const std::string& channel) { return {"slack", '/' + channel}; }

  BackendResult PostMessage(const json::value& arguments, bool commit) {
    const std::string channel = GetChannelId(GetStringAt(arguments, "channel"));
    const std::string timestamp = std::format("{}.{:06}", context().GetUnixSeconds(),
                                              context().record_store.next_record_number());
    json::object message = GetFields(arguments);
    message["type"] = "message";
    message["ts"] = timestamp;
    message["user"] = "U0RETRIAL";
    message["bot_id"] = "B0RETRIAL";
    if (commit)
      context().record_store.InsertRecord(GetChannelKey(channel),
                                          {.id = timestamp, .text = SerializeJson(message)});
    return {.response =
                MakeSlackSuccess({{"channel", channel}, {"ts", timestamp}, {"message", message}}),
            .effect = Effect::kCreated,
            .record_id = timestamp};
  }

  BackendResult ExecuteRead(std::string_view method, const json::value& arguments) {
    const std::string id = GetChannelId(GetStringAt(arguments, "channel"));
    if (IsOneOf(method, {"conversations.history", "conversations.replies"})) {
      std::vector<const Record*> messages =
          context().record_store.GetCollection(GetChannelKey(id)).SelectRecords({});
      if (method == "conversations.history") std::ranges::reverse(messages);
      return {.response = MakeSlackSuccess(
                  {{"messages", ParseJsonOrNull(SerializeRecords(messages))}, {"has_more", false}}),
              .is_empty = messages.empty()};
    }
    const json::object channel = {{"id", id.empty() ? "CGENERAL" : id}, {"name", "general"}};
    const json::object user = {{"id", "U0EXAMPLE"}, {"name", "example"}};
    if (method == "auth.test") {
      return {.response = MakeSlackSuccess({{"team_id", "T0RETRIAL"},
                                            {"user", "retrial"},
                                            {"user_id", "U0RETRIAL"},
                                            {"bot_id", "B0RETRIAL"}})};
    }
    // One response serves all other methods: the client reads only the field that it expects.
    return {.response = MakeSlackSuccess({{"channel", channel},
                                          {"channels", json::array(1, channel)},
                                          {"user", user},
                                          {"members", json::array(1, user)}}),
            .is_guessed = true};
  }

  int64_t token_count_ = 0;
};

/// An incoming webhook, `/services/TEAM/HOOK/SECRET`, which responds in plain text.
class SlackWebhook : public Dialect {
 public:
  using Dialect::Dialect;

  std::optional<Classification> ClassifyRequest(const Request& request) const override {
    static const RE2 kWebhookPath(R"(/services/T\w+/(B\w+)/[^/]+)");
    if (request.host != std::string_view("hooks.slack.com") &&
        !request.path.starts_with("/services/T")) {
      return std::nullopt;
    }
    Classification classification{
        .dialect_name = "slack-webhook", .kind = CallKind::kWrite, .is_alert = true};
    if (!RE2::FullMatch(request.path, kWebhookPath, &classification.operation) &&
        request.host.empty()) {
      return std::nullopt;
    }
    return classification;
  }

  BackendResult ExecuteRequest(const Request& request, const Classification& classification,
                               bool commit) override {
    BackendResult result = CreateRecord(context().record_store, {"slack", classification.operation},
                                        GetFields(request.GetDocument()), commit);
    result.response = MakeTextResponse(200, "ok");
    return result;
  }

  ErrorResponse BuildErrorResponse(const Request& /*request*/,
                                   const ErrorSpec& error_spec) const override {
    const int status = error_spec.status == 0 && GetErrorStatus(error_spec) == 401
                           ? 403
                           : GetErrorStatus(error_spec);
    const char* error = status >= 500 ? "rollup_error" : "invalid_payload";
    if (status == 401 || status == 403) {
      error = error_spec.kind == ErrorKind::kPermission ? "action_prohibited" : "invalid_token";
    }
    if (status == 404) error = "channel_not_found";
    if (status == 429) error = "rate_limited";
    return {.response = MakeTextResponse(status, error)};
  }
};

}  // namespace

std::unique_ptr<Dialect> MakeSlackWebApi(MockContext& context) {
  return std::make_unique<SlackWebApi>(context);
}
std::unique_ptr<Dialect> MakeSlackWebhook(MockContext& context) {
  return std::make_unique<SlackWebhook>(context);
}

}  // namespace retrial::dialects
