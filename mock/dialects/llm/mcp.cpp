#include <algorithm>

#include "base/text.h"
#include "calls/heuristics/operation_name.h"
#include "calls/heuristics/write_statement.h"
#include "mock/dialects/digest.h"
#include "mock/dialects/payload.h"
#include "mock/dialects/registry.h"
#include "mock/store/collections.h"

namespace retrial::dialects {
namespace {

constexpr std::string_view kStatelessRevision = "2026-07-28";
constexpr std::string_view kHandshakeRevision = "2025-11-25";

std::vector<McpTool> GetOfferedTools(const ApiSettings& settings) {
  if (!settings.mcp_tools.empty()) return settings.mcp_tools;
  const json::object name = {{"name", json::object{{"type", "string"}}}};
  const json::object schema = {{"properties", name}, {"required", json::array(1, "name")}};
  return {{.name = "list_records", .input_schema = schema, .is_read_only = true},
          {.name = "create_record", .input_schema = schema}};
}

json::object DescribeTool(const McpTool& tool) {
  json::object schema = tool.input_schema;
  schema["type"] = "object";
  schema.emplace("properties", json::object());
  return {{"name", tool.name},
          {"description", ReplaceAll(tool.name, "_", " ")},
          {"inputSchema", schema},
          {"annotations",
           {{"readOnlyHint", tool.is_read_only}, {"idempotentHint", tool.is_idempotent}}}};
}

Response MakeRpcResponse(int status, const Request& request, const char* member_name,
                         const json::object& content) {
  return MakeJsonResponse(status, {{"jsonrpc", "2.0"},
                                   {"id", GetValueAt(request.GetDocument(), "id")},
                                   {member_name, content}});
}

/// The methods that the specification defines, and that change no data.
bool IsMcpReadMethod(std::string_view method) {
  return IsOneOf(method, {"initialize", "server/discover", "tools/list", "prompts/list",
                          "prompts/get", "resources/list", "resources/templates/list",
                          "resources/read", "resources/subscribe", "resources/unsubscribe",
                          "completion/complete", "tasks/get", "tasks/list", "tasks/result"});
}

/// An MCP server over Streamable HTTP, for `kHandshakeRevision` and `kStatelessRevision`. It has no
/// sessions and responds with JSON, which both revisions allow.
class Mcp : public Dialect {
 public:
  explicit Mcp(MockContext& context)
      : Dialect(context), tools_(GetOfferedTools(context.settings)) {}

  std::optional<Classification> ClassifyRequest(const Request& request) const override {
    const bool has_version_header = !request.GetHeader("mcp-protocol-version").empty();
    const bool accepts_sse = request.GetHeader("accept").contains("text/event-stream");
    const bool is_default_path = GetLastSegment(request.path) == "mcp";
    if (!has_version_header && !accepts_sse && !is_default_path) return std::nullopt;
    Classification classification{
        .dialect_name = "mcp", .kind = CallKind::kProtocol, .kind_source = KindSource::kDialect};
    if (request.method != "POST") {
      const bool is_mcp = has_version_header || (is_default_path && accepts_sse);
      return is_mcp ? std::optional(classification) : std::nullopt;
    }
    if (!request.HasField("jsonrpc")) return std::nullopt;
    classification.operation = request.GetFieldText("method");
    if (!request.HasField("id") ||
        IsOneOf(classification.operation,
                {"", "ping", "logging/setLevel", "subscriptions/listen"})) {
      return classification;
    }
    classification.kind = CallKind::kRead;
    if (IsMcpReadMethod(classification.operation)) return classification;
    classification.kind_source = KindSource::kHeuristic;
    if (classification.operation != "tools/call") {
      if (GuessEffect(request, classification.operation) != StatementEffect::kNone)
        classification.kind = CallKind::kWrite;
      return classification;
    }

    const McpTool tool = ResolveTool(request);
    classification.operation = tool.name;
    if (std::ranges::contains(context().settings.mcp_tools, tool.name, &McpTool::name)) {
      classification.kind_source = KindSource::kDeclared;
    }
    if (!tool.is_read_only) classification.kind = CallKind::kWrite;
    if (tool.is_idempotent)
      classification.idempotency_key = ComputeMd5(CanonicalizeJson(GetArguments(request)));
    return classification;
  }

  BackendResult ExecuteRequest(const Request& request, const Classification& classification,
                               bool commit) override {
    if (request.method != "POST")
      return {.response = {.status = 405, .headers = {{"Allow", "POST"}}}};
    if (!request.HasField("id") || !request.HasField("method")) {
      return {.response = {.status = 202}};
    }
    const std::string method = request.GetFieldText("method");
    BackendResult result;
    std::optional<json::object> rpc_result = method == "tools/call"
                                                 ? CallTool(request, classification, commit, result)
                                                 : MakeMethodResult(request, method);
    const bool is_stateless = request.GetHeader("mcp-protocol-version") >= kStatelessRevision;
    if (!rpc_result) {
      return {.response = MakeRpcResponse(is_stateless ? 404 : 200, request, "error",
                                          {{"code", -32601}, {"message", "Method not found"}}),
              .response_class = ResponseClass::kPermanent};
    }
    if (is_stateless || method == "server/discover") {
      (*rpc_result)["resultType"] = "complete";
      if (IsOneOf(GetLastSegment(method), {"list", "read", "discover"})) {
        rpc_result->insert({{"ttlMs", 0}, {"cacheScope", "private"}});
      }
    }
    result.response = MakeRpcResponse(200, request, "result", *rpc_result);
    return result;
  }

  ErrorResponse BuildErrorResponse(const Request& request,
                                   const ErrorSpec& error_spec) const override {
    const int status = GetErrorStatus(error_spec);
    return {.response = MakeRpcResponse(status, request, "error",
                                        {{"code", status >= 500 ? -32603 : -32000},
                                         {"message", DescribeError(error_spec).message}})};
  }

  /// A retry has a new JSON-RPC id, which the response must echo.
  Response BuildReplayResponse(const Request& request, const Response& previous) const override {
    return MakeRpcResponse(200, request, "result",
                           GetFields(GetValueAt(ParseJsonOrNull(previous.body), "result")));
  }

 private:
  static const json::value& GetArguments(const Request& request) {
    return GetValueAt(request.GetDocument(), "params.arguments");
  }

  static StatementEffect GuessEffect(const Request& request, std::string_view name) {
    return IsReadOperationName(name) ? ClassifyRequestStatements(request, name)
                                     : StatementEffect::kWrite;
  }

  /// A client may call any tool. An undeclared tool is classified by its name and arguments.
  McpTool ResolveTool(const Request& request) const {
    const std::string name = request.GetFieldText("params.name");
    const auto declared = std::ranges::find(tools_, name, &McpTool::name);
    if (declared != tools_.end()) return *declared;
    const StatementEffect effect = GuessEffect(request, name);
    return {.name = name,
            .is_read_only = effect == StatementEffect::kNone,
            .is_idempotent = effect == StatementEffect::kIdempotentWrite};
  }

  /// All tools share one collection, so any read tool can return the records of any write tool.
  json::object CallTool(const Request& request, const Classification& classification, bool commit,
                        BackendResult& result) {
    const ResourceKey resource = ResourceKey::FromPath(request.host, request.path);
    const json::value& arguments = GetArguments(request);
    result = classification.kind == CallKind::kRead
                 ? ListRecords(context().record_store, resource, ExtractFilters(arguments))
                 : CreateRecord(context().record_store, resource, GetFields(arguments), commit);
    json::value tool_output = ResolveTool(request).result;
    result.is_guessed = tool_output.is_null();
    result.is_empty &= result.is_guessed;
    if (result.is_guessed) tool_output = ParseJsonOrNull(result.response.body);
    const json::object text = {{"type", "text"},
                               {"text", tool_output.is_string() ? FormatJsonAsText(tool_output)
                                                                : SerializeJson(tool_output)}};
    json::object rpc_result = {{"content", json::array(1, text)}, {"isError", false}};
    if (tool_output.is_object()) rpc_result["structuredContent"] = tool_output;
    return rpc_result;
  }

  std::optional<json::object> MakeMethodResult(const Request& request,
                                               std::string_view method) const {
    const json::object server = {{"name", "retrial"}, {"version", "1"}};
    const json::object capabilities = {{"tools", json::object()}};
    if (method == "initialize") {
      const std::string_view requested =
          GetStringAt(request.GetDocument(), "params.protocolVersion");
      return json::object{
          {"protocolVersion",
           requested.empty() ? kHandshakeRevision : std::min(requested, kHandshakeRevision)},
          {"capabilities", capabilities},
          {"serverInfo", server}};
    }
    if (method == "server/discover") {
      return json::object{
          {"supportedVersions", json::array{kStatelessRevision, kHandshakeRevision}},
          {"capabilities", capabilities},
          {"_meta", json::object{{"io.modelcontextprotocol/serverInfo", server}}}};
    }
    if (method == "tools/list") {
      json::array tools;
      for (const McpTool& tool : tools_) tools.push_back(DescribeTool(tool));
      return json::object{{"tools", tools}};
    }
    if (method == "prompts/list") return json::object{{"prompts", json::array()}};
    if (method == "resources/list") return json::object{{"resources", json::array()}};
    if (method == "resources/templates/list") {
      return json::object{{"resourceTemplates", json::array()}};
    }
    if (method == "resources/read") {
      const json::object content = {{"uri", request.GetFieldText("params.uri")},
                                    {"text", "example"}};
      return json::object{{"contents", json::array(1, content)}};
    }
    if (IsOneOf(method, {"ping", "logging/setLevel"})) return json::object();
    return std::nullopt;
  }

  std::vector<McpTool> tools_;
};

}  // namespace

std::unique_ptr<Dialect> MakeMcp(MockContext& context) { return std::make_unique<Mcp>(context); }

}  // namespace retrial::dialects
