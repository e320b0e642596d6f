#include "mock/dialects/llm/openai.h"

#include "base/text.h"
#include "journal/base64.h"
#include "mock/dialects/registry.h"

namespace retrial::dialects {
namespace {

constexpr size_t kMaxInputCount = 2048;

/// `input` is a string, an array of tokens, or an array of either.
std::vector<std::string> GetInputs(const Request& request) {
  const json::array& items = GetItemsAt(request.GetDocument(), "input");
  if (items.empty() || items[0].is_number()) return {request.GetFieldText("input")};
  std::vector<std::string> inputs;
  for (const json::value& input : items) inputs.push_back(FormatJsonAsText(input));
  return inputs;
}

json::object MakeEmbeddings(const Request& request, const std::string& model) {
  const int64_t default_dimensions = model.ends_with("3-large") ? 3072 : 1536;
  const int64_t dimensions =
      GetIntegerAt(request.GetDocument(), "dimensions", default_dimensions, 1, 4096);
  json::array data;
  for (const std::string& input : GetInputs(request)) {
    const std::vector<float> vector = ComputeEmbedding(input, dimensions);
    json::object item = {{"object", "embedding"}, {"index", data.size()}};
    if (request.GetFieldText("encoding_format") == "base64") {
      item["embedding"] = EncodeBase64(
          {reinterpret_cast<const char*>(vector.data()), vector.size() * sizeof(float)});
    } else {
      item["embedding"] = json::array(vector.begin(), vector.end());
    }
    data.push_back(std::move(item));
  }
  const int64_t token_count = EstimateTokenCount(request.body);
  return {{"object", "list"},
          {"data", std::move(data)},
          {"model", model},
          {"usage", {{"prompt_tokens", token_count}, {"total_tokens", token_count}}}};
}

json::object MakeModerations(const Request& request, const std::string& model) {
  const json::object unflagged = {
      {"flagged", false}, {"categories", json::object()}, {"category_scores", json::object()}};
  return {{"id", "modr-retrial"},
          {"model", model},
          {"results", json::array(GetInputs(request).size(), unflagged)}};
}

json::object DescribeModels(const Request& request) {
  const std::string_view last = GetLastSegment(request.path);
  json::object model = {{"id", last == "models" ? "gpt-4o-mini" : EscapeInvalidUtf8(last)},
                        {"object", "model"},
                        {"created", 0},
                        {"owned_by", "retrial"}};
  if (last != "models") return model;
  return {{"object", "list"}, {"data", json::array(1, model)}};
}

/// The embeddings, moderations and models endpoints.
class OpenAiUtilities : public OpenAiDialect {
 public:
  using OpenAiDialect::OpenAiDialect;

  std::optional<Classification> ClassifyRequest(const Request& request) const override {
    if (IsSafeMethod(request)) {
      if (!request.path.contains("/v1/models")) return std::nullopt;
      const bool is_from_sdk = request.GetHeader("user-agent").contains("OpenAI");
      if (!is_from_sdk && !request.path.ends_with("/v1/models")) return std::nullopt;
      return Classification{.dialect_name = "openai", .has_quota = true};
    }
    const std::string_view endpoint = GetLastSegment(request.path);
    if (!IsOneOf(endpoint, {"embeddings", "moderations"}) || !request.HasField("input")) {
      return std::nullopt;
    }
    return ClassifyInference(request);
  }

  BackendResult ExecuteRequest(const Request& request, const Classification& classification,
                               bool /*commit*/) override {
    if (IsSafeMethod(request)) return {.response = MakeJsonResponse(200, DescribeModels(request))};
    if (GetItemsAt(request.GetDocument(), "input").size() > kMaxInputCount &&
        GetInputs(request).size() > kMaxInputCount) {
      return RejectRequest(request, 400);
    }
    const auto make_body =
        GetLastSegment(request.path) == "embeddings" ? MakeEmbeddings : MakeModerations;
    return {.response = MakeJsonResponse(200, make_body(request, classification.operation))};
  }
};

}  // namespace

ErrorResponse OpenAiDialect::BuildErrorResponse(const Request& /*request*/,
                                                const ErrorSpec& error_spec) const {
  const int status = GetErrorStatus(error_spec);
  std::string_view message = DescribeError(error_spec).message;
  std::string_view type = status >= 500 ? "server_error" : "invalid_request_error";
  std::string_view code = "null";
  if (error_spec.kind == ErrorKind::kQuota) {
    message = "You exceeded your current quota, please check your plan and billing details.";
    type = "insufficient_quota";
    code = R"("insufficient_quota")";
  } else if (status == 429) {
    message = "Rate limit reached for requests.";
    type = "requests";
    code = R"("rate_limit_exceeded")";
  } else if (status == 401) {
    message = "Incorrect API key provided.";
    code = R"("invalid_api_key")";
  }
  return {.response = MakeRawJsonResponse(
              status, Concat(R"({"error":{"message":")", message, R"(","type":")", type,
                             R"(","param":null,"code":)", code, "}}"))};
}

std::string OpenAiDialect::GetModelName(const Request& request) {
  const std::string_view deployment = GetSegmentAfter(request.path, "deployments");
  return EscapeInvalidUtf8(deployment.empty() ? GetStringAt(request.GetCompactDocument(), "model")
                                              : deployment);
}

Classification OpenAiDialect::ClassifyInference(const Request& request) {
  Classification classification =
      ModelDialect::ClassifyInference(request, "openai", GetModelName(request));
  // Another API may have `/responses` or `/embeddings`, and store what is posted there.
  const bool is_openai_api = request.path.ends_with("/chat/completions") ||
                             request.path.ends_with(Concat("/v1/", GetLastSegment(request.path))) ||
                             request.GetHeader("user-agent").contains("OpenAI");
  if (!is_openai_api) classification.kind_source = KindSource::kHeuristic;
  return classification;
}

void OpenAiDialect::ParseToolsAndFormat(const json::value& body, const json::value& format,
                                        CompletionRequest& completion_request) {
  const auto unwrap = [](const json::value& wrapper, std::string_view name) {
    return GetValueAt(wrapper, name).is_object() ? &GetValueAt(wrapper, name) : &wrapper;
  };
  completion_request.is_json_requested = GetStringAt(format, "type").starts_with("json");
  completion_request.output_schema = FindField(*unwrap(format, "json_schema"), "schema");

  const json::value& choice = GetValueAt(body, "tool_choice");
  if (choice == "none") return;
  completion_request.forced_tool = GetStringAt(*unwrap(choice, "function"), "name");
  for (const json::value& tool : GetItemsAt(body, "tools")) {
    if (GetStringAt(tool, "type") != "function") continue;  // The provider runs other types.
    const json::value& function = *unwrap(tool, "function");
    completion_request.tools.push_back(
        {std::string(GetStringAt(function, "name")), &GetValueAt(function, "parameters")});
  }
}

std::unique_ptr<Dialect> MakeOpenAiUtilities(MockContext& context) {
  return std::make_unique<OpenAiUtilities>(context);
}

}  // namespace retrial::dialects
