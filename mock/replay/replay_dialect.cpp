#include <re2/re2.h>

#include <algorithm>
#include <format>

#include "base/text.h"
#include "calls/heuristics/operation_name.h"
#include "calls/heuristics/write_statement.h"
#include "journal/redactor.h"
#include "mock/dialects/generic/generic.h"
#include "mock/dialects/registry.h"
#include "mock/replay/recording_selector.h"
#include "mock/replay/replay_state.h"
#include "mock/replay/response_layout.h"
#include "mock/store/collections.h"

namespace retrial::dialects {
namespace {

/// Returns the request's value of the header or field that OpenAPI describes as an idempotency key.
std::string GetDescribedIdempotencyKey(const ApiDescriptionIndex::DescribedOperation& described,
                                       const Request& request) {
  for (const json::value* parameter : described.api->GetParameters(*described.operation)) {
    const std::string name = ToLower(GetStringAt(*parameter, "name"));
    if (GetStringAt(*parameter, "in") != "header") continue;
    if (name.contains("idempoten") ||
        ToLower(GetStringAt(*parameter, "description")).contains("idempoten")) {
      if (!request.GetHeader(name).empty())
        return std::string(StripQuotes(request.GetHeader(name)));
    }
  }
  for (const auto& body :
       GetFields(GetValueAt(described.api->ResolveReference(
                                GetValueAt(*described.operation->definition, "requestBody")),
                            "content"))) {
    const json::value& schema = described.api->ResolveReference(GetValueAt(body.value(), "schema"));
    for (const auto& property : GetFields(GetValueAt(schema, "properties"))) {
      if (ToLower(property.key()).contains("idempoten"))
        return request.GetFieldText(property.key());
    }
  }
  return {};
}

/// Each sign-in must return a new credential. Otherwise a retry after a refresh would appear to
/// reuse the old one.
void RenewTokens(json::value& body, int64_t number) {
  if (!body.is_object()) return;
  for (auto& field : body.get_object()) {
    const json::string* text = field.value().if_string();
    if (text != nullptr && (IsSecretName(field.key()) || text->starts_with("[secret:"))) {
      field.value() = std::format("retrial-{}-{}", ToLower(field.key()), number);
    }
    RenewTokens(field.value(), number);
  }
}

/// Serves the routes in the user's recordings and OpenAPI files. Other routes fall back to the
/// GraphQL or generic dialect.
class ReplayDialect : public GenericDialectBase {
 public:
  explicit ReplayDialect(MockContext& context)
      : GenericDialectBase(context),
        descriptions_(*context.settings.descriptions),
        graphql_(MakeGraphql(context)),
        generic_(MakeGeneric(context)),
        selector_(descriptions_, context.options.is_bounded),
        state_(context.record_store, descriptions_, context.options.is_bounded) {}

  std::optional<Classification> ClassifyRequest(const Request& request) const override {
    Classification classification = *GetFallbackDialect(request).ClassifyRequest(request);
    const std::optional<ApiDescriptionIndex::DescribedOperation> described =
        descriptions_.FindOperation(request);
    if (described) {
      classification.dialect_name = "openapi";
      const std::string_view name = GetStringAt(*described->operation->definition, "operationId");
      if (request.method == "POST" && classification.kind == CallKind::kWrite &&
          IsReadEndpointName(name) &&
          ClassifyRequestStatements(request, name) == StatementEffect::kNone) {
        classification.kind = CallKind::kRead;
        classification.kind_source = KindSource::kHeuristic;
      }
      if (std::string key = GetDescribedIdempotencyKey(*described, request); !key.empty()) {
        classification.idempotency_key = std::move(key);
        classification.is_key_assumed = false;
      }
    }
    if (!descriptions_.FindRecordedExchanges(request).exchanges.empty())
      classification.dialect_name = "recorded";
    return classification;
  }

  BackendResult ExecuteRequest(const Request& request, const Classification& classification,
                               bool commit) override {
    const bool is_write = classification.kind == CallKind::kWrite;
    std::optional<ResponseTemplate> response_template =
        selector_.SelectTemplate(request, is_write, commit);
    if (!response_template) response_template = FindOpenApiTemplate(request, is_write);
    if (!response_template) return ExecuteFallback(request, classification, commit);
    if (is_write) return state_.ExecuteWrite(request, *std::move(response_template), commit);
    if (classification.kind == CallKind::kRead)
      return state_.ExecuteRead(request, *std::move(response_template));
    if (classification.kind == CallKind::kToken) {
      if (!response_template->body.is_object())
        return ExecuteFallback(request, classification, commit);
      RenewTokens(response_template->body, commit ? ++token_count_ : token_count_ + 1);
      for (auto& [name, value] : response_template->response.headers) {
        if (IsSecretName(name))
          value = ReplaceAll(value, "[secret:", std::format("[secret:{}-", token_count_));
      }
    }
    if (!response_template->body.is_null())
      response_template->response.body = SerializeJson(response_template->body);
    return {.response = response_template->response,
            .response_class = ClassifyStatus(response_template->response.status)};
  }

  /// A provider's dialect implements the API's behaviour, but only a recording has the account's
  /// data.
  void AmendResult(const Request& request, const Classification& classification, bool commit,
                   BackendResult& result) override {
    const RecordingFallback fallback = classification.dialect->GetRecordingFallback();
    if (fallback == RecordingFallback::kNever) return;
    if (classification.kind == CallKind::kWrite && commit) {
      selector_.SelectTemplate(request, /*is_write=*/true, /*commit=*/true);
      written_resource_names_.insert(GetResourceName(request.path));
    }
    if (classification.kind != CallKind::kRead ||
        !descriptions_.FindRecordedExchanges(request).is_exact)
      return;
    const std::string resource_name = GetResourceName(request.path);
    const bool has_no_data = result.is_empty || result.is_guessed;
    if (!has_no_data && (fallback == RecordingFallback::kWhenNoData ||
                         written_resource_names_.contains(resource_name)))
      return;
    ResponseTemplate response_template =
        *selector_.SelectTemplate(request, /*is_write=*/false, commit);
    if (has_no_data || FindRecordList(response_template.body, resource_name) == nullptr)
      result = state_.ExecuteRead(request, std::move(response_template));
  }

 private:
  Dialect& GetFallbackDialect(const Request& request) const {
    return graphql_->ClassifyRequest(request) ? *graphql_ : *generic_;
  }

  /// Every record is assumed to exist, except in a seeded collection or where a PUT would create
  /// it.
  std::optional<ResponseTemplate> FindOpenApiTemplate(const Request& request, bool is_write) {
    const std::optional<ApiDescriptionIndex::DescribedOperation> described =
        descriptions_.FindOperation(request);
    if (!described) return std::nullopt;
    ResponseTemplate response_template = MakeOpenApiTemplate(*described, request, is_write);
    if (is_write || !TargetsSingleRecord(*described->operation)) {
      return response_template;
    }
    const ResourceKey resource = ResourceKey::FromPath(request.host, request.path);
    const Collection& parent = context().record_store.GetCollection(resource.GetParent());
    const Record* stored = parent.FindRecord(resource.GetLastSegment());
    const bool does_put_create =
        !GetValueAt(*described->operation->path, "put.responses.201").is_null();
    if (stored == nullptr ? parent.is_seeded || does_put_create : stored->is_deleted) {
      return ResponseTemplate{.response = MakeGenericError({.status = 404})};
    }
    if (stored != nullptr && parent.is_seeded) {
      ApplyMergePatch(UnwrapRecord(response_template.body, GetResourceName(request.path)),
                      stored->ParseJson());
    }
    return response_template;
  }

  BackendResult ExecuteFallback(const Request& request, const Classification& classification,
                                bool commit) {
    BackendResult result =
        GetFallbackDialect(request).ExecuteRequest(request, classification, commit);
    if (commit && request.method == "POST" && result.effect == Effect::kCreated) {
      state_.RegisterCollection(ResourceKey::FromPath(request.host, request.path));
    }
    if (classification.kind == CallKind::kRead && result.response.body.starts_with('[')) {
      WrapLikeRecordedLists(request, result.response);
    }
    return result;
  }

  /// Wraps a bare array like the recorded lists. A lookup that the job makes only after a failure
  /// is not in the recording.
  void WrapLikeRecordedLists(const Request& request, Response& response) const {
    for (const RecordedExchange& exchange : descriptions_.exchanges()) {
      const Request& recorded = exchange.request;
      if (recorded.method != "GET" || exchange.status != 200 ||
          LooksLikeId(GetLastSegment(recorded.path)) ||
          (!request.host.empty() && request.host != recorded.host)) {
        continue;
      }
      json::value body = ParseJsonOrNull(exchange.body);
      const json::array* list = FindRecordList(body, GetResourceName(recorded.path));
      if (list == nullptr) continue;
      for (const auto& field : GetFields(body)) {
        if (field.value().if_array() != list) continue;
        const bool is_named_after_path = field.key() == GetLastSegment(recorded.path);
        const std::string name = EscapeInvalidUtf8(
            is_named_after_path ? GetLastSegment(request.path) : std::string_view(field.key()));
        response.body = SerializeJson(json::object{{name, ParseJsonOrNull(response.body)}});
      }
      return;
    }
  }

  const ApiDescriptionIndex& descriptions_;
  std::unique_ptr<Dialect> graphql_;
  std::unique_ptr<Dialect> generic_;
  RecordingSelector selector_;
  ReplayState state_;
  std::set<std::string> written_resource_names_;
  int64_t token_count_ = 0;
};

}  // namespace

std::unique_ptr<Dialect> MakeReplay(MockContext& context) {
  return context.settings.descriptions ? std::make_unique<ReplayDialect>(context) : nullptr;
}

}  // namespace retrial::dialects
