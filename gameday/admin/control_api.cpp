#include "gameday/admin/control_api.h"

#include <boost/json/serialize.hpp>

#include <format>

#include "base/embedded.h"
#include "base/text.h"
#include "gameday/admin/journal_page.h"
#include "gameday/admin/live_state.h"
#include "gameday/admin/prometheus_metrics.h"
#include "injector/pipeline/response_builder.h"
#include "reports/formats/json_report.h"
#include "scenarios/built_in.h"

namespace retrial {

std::span<const EmbeddedFile> GetLivePageFiles();

namespace {

constexpr size_t kMaxNoteBytes = 2000;

Response MakeContentResponse(std::string_view type, std::string body) {
  return {.status = 200, .headers = {{"Content-Type", std::string(type)}}, .body = std::move(body)};
}

Response MakeJsonResponse(const boost::json::object& object) {
  return MakeContentResponse("application/json", boost::json::serialize(object) + "\n");
}

Response MakeApiError(int status, std::string_view type, std::string_view message) {
  Response response = BuildInternalErrorResponse(status, type, Trim(message));
  response.body += '\n';  // Like every other response of the API, for terminals.
  return response;
}

/// JSON is a subset of YAML, so a body gets the same diagnostics as a file.
Yaml ParseRequestBody(const Request& request) { return Yaml::Parse(request.body, "request"); }

void HandlePutScenario(Session& session, const Request& request) {
  const Yaml body = ParseRequestBody(request);
  if (body.IsMap() || !body) return session.LoadScenario(ReadScenario(body));
  const std::vector<Scenario> built_in = GetBuiltInScenarios(session.options().policy);
  std::vector<std::string> names;
  names.reserve(built_in.size());
  for (const Scenario& scenario : built_in) names.push_back(scenario.name);
  session.LoadScenario(built_in[body.GetChoiceIndex(names)]);
}

void HandleFire(Session& session, const Request& request) {
  const Yaml body = ParseRequestBody(request);
  if (!body.IsMap() || !body["button"]) return session.FireFault(ReadButton(body));
  const std::string name = body.RequireKnownKeys({"button"})["button"].GetText();
  std::vector<std::string_view> names;
  for (const Phase& button : session.GetButtons()) {
    if (button.name == name) return session.FireFault(button);
    names.push_back(button.name);
  }
  body["button"].ThrowError(std::format("there is no button '{}'", name),
                            FormatSpellingHint(name, names));
}

void HandleNote(Session& session, const Request& request) {
  const std::string text(Trim(request.GetFieldText("text")));
  if (text.empty() || text.size() > kMaxNoteBytes) {
    throw ConfigError("'text' must be 1 to 2000 bytes long", R"(send {"text": "what happened"})");
  }
  if (session.finalized_at())
    throw InvalidStateError("cannot add a note: the report has been written");
  session.EmitEvent(TimelineEventKind::kNote, text);
}

/// An abort succeeds even if the request body is malformed.
void HandleAbort(Session& session, const Request& request) {
  const std::string reason = TruncateUtf8(Trim(request.GetFieldText("reason")), kMaxNoteBytes);
  session.Abort(reason.empty() ? "by hand" : "by hand: " + reason);
}

Response HandleGetJournal(Session& session, const Request& request) {
  session.FlushJournal();
  JournalPage page =
      ReadJournalPage(session.options().output_directory, request.GetQueryValue("from"));
  Response response = MakeContentResponse("application/x-ndjson", std::move(page.lines));
  response.headers.emplace_back("Retrial-Next", page.next_cursor);
  return response;
}

Response HandleGetState(Session& session, const Request& /*request*/) {
  return MakeJsonResponse(BuildLiveState(session));
}

Response HandleGetVerdicts(Session& session, const Request& /*request*/) {
  return MakeContentResponse("application/json", RenderJsonReport(session.BuildReport()));
}

struct ControlRoute {
  std::string_view method;
  std::string_view path;
  /// Exactly one is set. The response to a command is the state after it.
  void (*run_command)(Session&, const Request&) = nullptr;
  Response (*run_query)(Session&, const Request&) = nullptr;
};

constexpr ControlRoute kControlRoutes[] = {
    {.method = "GET", .path = "/api/state", .run_query = HandleGetState},
    {.method = "GET", .path = "/api/verdicts", .run_query = HandleGetVerdicts},
    {.method = "GET", .path = "/api/journal", .run_query = HandleGetJournal},
    {"PUT", "/api/scenario", HandlePutScenario},
    {"DELETE", "/api/scenario", [](Session& session, const Request&) { session.LoadScenario({}); }},
    {"POST", "/api/reset", [](Session& session, const Request&) { session.Reset(); }},
    {"POST", "/api/pause",
     [](Session& session, const Request&) { session.plan_executor().Pause(); }},
    {"POST", "/api/resume",
     [](Session& session, const Request&) { session.plan_executor().Resume(); }},
    {"POST", "/api/skip",
     [](Session& session, const Request&) { session.plan_executor().SkipPhase(); }},
    {"POST", "/api/fire", HandleFire},
    {"POST", "/api/note", HandleNote},
    {"POST", "/api/abort", HandleAbort},
    {"POST", "/api/stop", [](Session& session, const Request&) { session.Stop("by hand"); }},
};

Response DispatchApiRequest(Session& session, const Request& request) {
  std::vector<std::string> methods;
  std::vector<std::string_view> paths;
  for (const ControlRoute& route : kControlRoutes) {
    if (paths.empty() || paths.back() != route.path) paths.push_back(route.path);
    if (route.path != request.path) continue;
    methods.emplace_back(route.method);
    if (route.method != request.method) continue;
    if (route.run_query != nullptr) return route.run_query(session, request);
    route.run_command(session, request);
    return HandleGetState(session, request);
  }
  if (methods.empty())
    return MakeApiError(404, "not_found", FormatSpellingHint(request.path, paths));
  Response response = MakeApiError(405, "wrong_method", "use " + Join(methods, " or "));
  response.headers.emplace_back("Allow", Join(methods, ", "));
  return response;
}

/// Handles the routes that need no token: they are read-only and expose no request content.
std::optional<Response> HandlePublicRequest(Session& session, const Request& request) {
  if (request.method != "GET" && request.method != "HEAD") return std::nullopt;
  if (request.path == "/healthz") return MakeContentResponse("text/plain", "ok\n");
  if (request.path == "/metrics") {
    return MakeContentResponse("text/plain; version=0.0.4; charset=utf-8",
                               FormatPrometheusMetrics(session));
  }
  const std::string requested_path = request.path == "/" ? "/live.html" : request.path;
  for (const auto& [name, content] : GetLivePageFiles()) {
    if (requested_path != "/" + std::string(name)) continue;
    const std::string extension(name.substr(name.rfind('.') + 1));
    return MakeContentResponse(
        std::format("text/{}; charset=utf-8", extension == "js" ? "javascript" : extension),
        std::string(content));
  }
  return std::nullopt;
}

Response AuthorizeAndDispatch(Session& session, const ControlAccess& access,
                              const Request& request) {
  if (!access.AllowsOrigin(request)) {
    return MakeApiError(403, "foreign_origin",
                        "the control port rejects this Origin or Host header");
  }
  if (std::optional<Response> response = HandlePublicRequest(session, request))
    return std::move(*response);
  if (!access.HasValidToken(request)) {
    Response response =
        MakeApiError(401, "no_token", "send the header 'Authorization: Bearer TOKEN'");
    response.headers.emplace_back("WWW-Authenticate", "Bearer");
    return response;
  }
  try {
    return DispatchApiRequest(session, request);
  } catch (const ConfigError& error) {
    return MakeApiError(400, "bad_request", error.FormatDiagnostic());
  } catch (const InvalidStateError& error) {
    return MakeApiError(409, "out_of_turn", error.what());
  } catch (const std::system_error& error) {
    return MakeApiError(500, "internal", error.what());
  }
}

}  // namespace

Response HandleControlRequest(Session& session, const ControlAccess& access,
                              const Request& request) {
  Response response = AuthorizeAndDispatch(session, access, request);
  response.headers.insert(
      response.headers.end(),
      {{"Cache-Control", "no-store"},
       {"X-Content-Type-Options", "nosniff"},
       {"Cross-Origin-Resource-Policy", "same-origin"},
       {"Content-Security-Policy",
        "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"}});
  return response;
}

}  // namespace retrial
