#include <re2/re2.h>

#include <algorithm>
#include <format>

#include "base/text.h"
#include "mock/dialects/registry.h"
#include "mock/store/collections.h"

namespace retrial::dialects {
namespace {

/// New issues are numbered from this value, so they cannot collide with existing ones.
constexpr int64_t kFirstNewNumber = 100'000;

bool IsGitHub(const Request& request) {
  if (request.host == std::string_view("api.github.com")) return true;
  static const RE2 kRepositoryPath(
      "(/api/v3)?/repos/[^/]+/[^/]+/(issues|pulls|releases|contents|commits|actions|git)(/.*)?");
  return request.GetHeader("accept").contains("vnd.github") ||
         !request.GetHeader("x-github-api-version").empty() ||
         request.GetHeader("user-agent").starts_with("PyGithub") ||
         (request.path.contains("/repos/") && RE2::FullMatch(request.path, kRepositoryPath));
}

bool IsNumber(std::string_view text) { return ParseJsonOrNull(text).is_int64(); }

/// Requests give labels and users as strings, and responses give them as objects.
void ExpandNamesToObjects(json::object& fields, const char* list, const char* name) {
  if (!fields[list].is_array()) fields[list].emplace_array();
  for (json::value& item : fields[list].get_array()) {
    if (item.is_string()) item = json::object{{name, item}};
  }
}

json::object MakeGitHubObject(const Request& request, const ResourceKey& collection, int64_t number,
                              json::object fields) {
  const std::string path = EscapeInvalidUtf8(std::format("{}/{}", collection.path, number));
  fields["id"] = number;
  fields["url"] = GetOrigin(request) + path;
  fields["html_url"] = "https://github.com" + ReplaceAll(path, "/repos/", "/");
  fields["user"] = json::object{{"login", "retrial"}};
  fields.emplace("body", "");
  if (IsOneOf(collection.GetLastSegment(), {"issues", "pulls"})) {
    fields["number"] = number;
    fields.emplace("title", "Example");
    fields.emplace("state", "open");
    ExpandNamesToObjects(fields, "labels", "name");
    ExpandNamesToObjects(fields, "assignees", "login");
  }
  return fields;
}

/// The REST API, which has no idempotency keys.
class GitHub : public Dialect {
 public:
  using Dialect::Dialect;

  std::optional<Classification> ClassifyRequest(const Request& request) const override {
    if (!IsGitHub(request) || GetLastSegment(request.path) == "graphql") return std::nullopt;
    Classification classification{.dialect_name = "github", .kind = ClassifyByMethod(request)};
    classification.kind_source = KindSource::kDialect;
    classification.has_dialect_wait_hint = true;
    if (request.method != "POST") return classification;
    if (GetLastSegment(request.path) == "access_tokens") classification.kind = CallKind::kToken;
    classification.is_alert = GetLastSegment(request.path) == "issues";
    return classification;
  }

  BackendResult ExecuteRequest(const Request& request, const Classification& classification,
                               bool commit) override {
    if (classification.kind == CallKind::kToken) {
      const std::string token =
          std::format("ghs_retrial{}", commit ? ++token_count_ : token_count_ + 1);
      return {.response = MakeJsonResponse(
                  201, {{"token", token}, {"expires_at", "2099-01-01T00:00:00Z"}})};
    }
    if (request.method == "POST") return ExecutePost(request, commit);
    if (IsSafeMethod(request)) return ExecuteGet(request);
    StoreAssumedObject(request, commit);
    return ConvertError(request, ExecuteCollectionRequest(context().record_store, request, commit));
  }

  /// GitHub throttles with status 403. Only the headers and message distinguish it from a
  /// permission error.
  ErrorResponse BuildErrorResponse(const Request& /*request*/,
                                   const ErrorSpec& error_spec) const override {
    const bool is_rate_limited = GetErrorStatus(error_spec) == 429;
    const int status = is_rate_limited && error_spec.status == 0 ? 403 : GetErrorStatus(error_spec);
    std::string_view message = DescribeError(error_spec).message;
    if (status == 401) message = "Bad credentials";
    if (status == 404) message = "Not Found";
    if (is_rate_limited) message = "You have exceeded a secondary rate limit.";

    ErrorResponse error_response;
    KeyValueList rate_limit_headers = {{"x-ratelimit-limit", "5000"},
                                       {"x-ratelimit-remaining", "4999"}};
    if (error_spec.dialect_wait_hint || error_spec.kind == ErrorKind::kQuota) {
      const WallTime now = context().options.get_time();
      const auto reset =
          std::chrono::ceil<std::chrono::seconds>(now + error_spec.dialect_wait_hint.value_or(1h));
      message = "API rate limit exceeded.";
      rate_limit_headers.back().second = "0";
      rate_limit_headers.emplace_back("x-ratelimit-reset",
                                      std::to_string(reset.time_since_epoch().count()));
      error_response.retry_after = reset - now;
      error_response.retry_after_text = "x-ratelimit-reset: " + rate_limit_headers.back().second;
    }
    error_response.response =
        MakeJsonResponse(status, {{"message", message},
                                  {"documentation_url", "https://docs.github.com/rest"},
                                  {"status", std::to_string(status)}});
    error_response.response.headers.insert(error_response.response.headers.end(),
                                           rate_limit_headers.begin(), rate_limit_headers.end());
    return error_response;
  }

  RecordingFallback GetRecordingFallback() const override {
    return RecordingFallback::kUntilWritten;
  }

 private:
  BackendResult ConvertError(const Request& request, BackendResult result) const {
    if (result.response_class == ResponseClass::kOk) return result;
    return RejectRequest(request, result.response.status);
  }

  /// Stores the issue that `request` is about to modify, if it is assumed to exist upstream.
  void StoreAssumedObject(const Request& request, bool commit) {
    const ResourceKey resource = ResourceKey::FromPath(request.host, request.path);
    if (!commit || !IsAssumedToExist(resource)) return;
    context().record_store.UpdateRecord(
        resource.GetParent(), {.id = resource.GetLastSegment(),
                               .text = SerializeJson(MakeAssumedObject(request, resource))});
  }

  bool IsAssumedToExist(const ResourceKey& resource) const {
    return IsNumber(resource.GetLastSegment()) &&
           context()
                   .record_store.GetCollection(resource.GetParent())
                   .FindRecord(resource.GetLastSegment()) == nullptr;
  }

  static json::object MakeAssumedObject(const Request& request, const ResourceKey& resource) {
    return MakeGitHubObject(request, resource.GetParent(),
                            ParseJsonOrNull(resource.GetLastSegment()).as_int64(), {});
  }

  BackendResult ExecutePost(const Request& request, bool commit) {
    const ResourceKey resource = ResourceKey::FromPath(request.host, request.path);
    // Adding a label, assignee, reviewer or reaction is idempotent.
    if (IsNumber(resource.GetParent().GetLastSegment()) &&
        IsOneOf(resource.GetLastSegment(),
                {"labels", "assignees", "requested_reviewers", "reactions"})) {
      json::object fields = GetFields(request.GetDocument());
      if (request.GetDocument().is_array()) fields["labels"] = request.GetDocument();
      ExpandNamesToObjects(fields, "labels", "name");
      return {.response = MakeJsonResponse(
                  200, resource.GetLastSegment() == "labels" ? fields["labels"] : fields),
              .effect = Effect::kReplaced,
              .record_id = resource.GetParent().GetLastSegment()};
    }
    const int64_t number = kFirstNewNumber + context().record_store.next_record_number();
    return CreateRecord(
        context().record_store, resource,
        MakeGitHubObject(request, resource, number, GetFields(request.GetDocument())), commit);
  }

  BackendResult ExecuteGet(const Request& request) {
    const ResourceKey resource = ResourceKey::FromPath(request.host, request.path);
    if (resource.path.ends_with("/search/issues")) return SearchIssues(request, resource);
    if (IsAssumedToExist(resource))
      return {.response = MakeJsonResponse(200, MakeAssumedObject(request, resource))};
    if (resource.GetLastSegment() == "user")
      return {.response = MakeJsonResponse(200, {{"login", "retrial"}, {"id", 1}})};
    if (resource.GetParent().GetParent().GetLastSegment() == "repos") {
      const json::object repository = {
          {"id", 1},
          {"name", EscapeInvalidUtf8(resource.GetLastSegment())},
          {"full_name", EscapeInvalidUtf8(resource.GetParent().GetLastSegment() + '/' +
                                          resource.GetLastSegment())},
          {"url", GetOrigin(request) + EscapeInvalidUtf8(resource.path)},
          {"default_branch", "main"}};
      return {.response = MakeJsonResponse(200, repository)};
    }
    Request listing{.method = request.method, .host = request.host, .path = request.path};
    for (const auto& [name, value] : request.query) {
      if (name == "state" && value == "all") continue;
      listing.query.emplace_back(name, name == "labels" ? value.substr(0, value.find(',')) : value);
    }
    BackendResult result =
        ConvertError(request, ExecuteCollectionRequest(context().record_store, listing, false));
    result.is_guessed = !IsOneOf(resource.GetLastSegment(), {"issues", "pulls", "comments"});
    return result;
  }

  /// Ignores every qualifier except `repo:`. Each plain search term must occur in the issue.
  BackendResult SearchIssues(const Request& request, const ResourceKey& resource) {
    const std::string query = ReplaceAll(std::string(request.GetQueryValue("q")), "\"", " ");
    ResourceKey issues = resource.GetParent().GetParent();
    std::vector<std::string> words;
    for (const std::string_view term : Split(query, ' ')) {
      if (term.starts_with("repo:")) issues.path += std::format("/repos/{}/issues", term.substr(5));
      if (!term.contains(":")) words.push_back(ToLower(term));
    }
    std::vector<const Record*> found =
        context().record_store.GetCollection(issues).SelectRecords({});
    std::erase_if(found, [&](const Record* issue) {
      const std::string text = ToLower(issue->text);
      return !std::ranges::all_of(words, [&](const auto& word) { return text.contains(word); });
    });
    return {
        .response = MakeJsonResponse(200, {{"total_count", found.size()},
                                           {"incomplete_results", false},
                                           {"items", ParseJsonOrNull(SerializeRecords(found))}}),
        .is_empty = found.empty()};
  }

  int64_t token_count_ = 0;
};

}  // namespace

std::unique_ptr<Dialect> MakeGitHub(MockContext& context) {
  return std::make_unique<GitHub>(context);
}

}  // namespace retrial::dialects
