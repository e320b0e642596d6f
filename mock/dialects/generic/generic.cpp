#include "mock/dialects/generic/generic.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "calls/credential.h"
#include "calls/heuristics/operation_name.h"
#include "calls/heuristics/write_statement.h"
#include "mock/dialects/payload.h"
#include "mock/dialects/registry.h"
#include "mock/store/collections.h"
#include "mock/store/fifo_cache.h"

namespace retrial::dialects {
namespace {

std::string_view GetPathAction(std::string_view path) {
  const std::string_view method = GetCustomMethod(path);
  return method.empty() ? GetLastSegment(path) : method;
}

/// `POST /reports/generate` is a write, so `action` alone is not enough: the request must also name
/// a model.
bool IsInference(const Request& request, std::string_view action) {
  if (IsOneOf(action, {"invoke", "converse"})) return request.path.starts_with("/model/");
  if (action == "predict") return request.path.contains("/models/");
  return IsOneOf(action, {"chat", "generate", "embed", "rerank", "infer", "inference"}) &&
         request.HasField("model");
}

/// PostgREST requests an upsert with the Prefer header.
bool IsUpsert(const Request& request) {
  return request.method == "POST" && (GetPathAction(request.path) == "upsert" ||
                                      request.GetHeader("prefer").contains("resolution="));
}

std::string ConcatenateIds(const json::value& value) {
  if (const json::value* id = GetFields(value).if_contains("id")) return SerializeJson(*id);
  std::string ids;
  for (const auto& field : GetFields(value)) ids += ConcatenateIds(field.value());
  if (!value.is_array()) return ids;
  for (const json::value& item : value.get_array()) ids += ConcatenateIds(item);
  return ids;
}

bool IsProbe(std::string_view path) {
  return IsOneOf(path, {"/health", "/healthz", "/ready", "/readyz"});
}

bool IsSignIn(const Request& request, std::string_view action) {
  if (IsOneOf(action, {"token", "access_token", "login", "signin", "sign_in", "authenticate"}))
    return true;
  if (action == "refresh") return ContainsAny(request.path, {"auth", "token"});
  if (!IsOneOf(action, {"auth", "session", "sessions", "tokens"})) return false;
  return request.GetHeader("authorization").empty() &&
         std::ranges::any_of(GetFields(request.GetDocument()),
                             [](const auto& field) { return IsCredentialName(field.key()); });
}

/// JSON-RPC names its action in the body.
std::string_view GetRpcMethod(const Request& request) {
  if (!request.body.contains("jsonrpc") || !request.HasField("jsonrpc")) return {};
  return GetStringAt(request.GetCompactDocument(), "method");
}

/// The effect of the statements in a request whose name suggests a read; nullopt for other names.
std::optional<StatementEffect> ClassifyQuery(const Request& request) {
  const std::string_view action = GetPathAction(request.path);
  const std::string_view rpc_method = GetRpcMethod(request);
  if (!IsQueryEndpointName(action) && !IsReadEndpointName(action) &&
      !IsReadOperationName(rpc_method)) {
    return std::nullopt;
  }
  return ClassifyRequestStatements(request, rpc_method.empty() ? action : rpc_method);
}

CallKind GuessRestCallKind(const Request& request) {
  if (IsSafeMethod(request)) return IsProbe(request.path) ? CallKind::kProbe : CallKind::kRead;
  if (request.method != std::string_view("POST")) return CallKind::kWrite;
  const std::string_view action = GetPathAction(request.path);
  if (IsSignIn(request, action)) return CallKind::kToken;
  if (const std::optional<StatementEffect> effect = ClassifyQuery(request)) {
    return effect == StatementEffect::kNone ? CallKind::kRead : CallKind::kWrite;
  }
  return IsInference(request, action) ? CallKind::kInference : CallKind::kWrite;
}

/// The fallback dialect, which treats every path as a REST collection.
class Generic : public GenericDialectBase {
 public:
  using GenericDialectBase::GenericDialectBase;

  std::optional<Classification> ClassifyRequest(const Request& request) const override {
    Classification classification =
        MakeClassification(request, "generic", GuessRestCallKind(request));
    classification.operation = GetRpcMethod(request);
    return classification;
  }

  BackendResult ExecuteRequest(const Request& request, const Classification& classification,
                               bool commit) override {
    if (classification.kind == CallKind::kToken) return IssueToken(request, commit);
    if (classification.kind == CallKind::kProbe)
      return {.response = MakeJsonResponse(200, {{"status", "ok"}})};
    BackendResult result = ExecuteRecordRequest(request, classification.kind, commit);
    result.is_guessed = true;
    return result;
  }

 private:
  BackendResult IssueToken(const Request& request, bool commit) {
    json::object token = {{"access_token", std::format("retrial-token-{}", token_count_ + 1)},
                          {"token_type", "Bearer"},
                          {"expires_in", 3600}};
    const bool is_oauth = GetPathAction(request.path).ends_with("token");
    if (!is_oauth) token["token"] = json::value(token["access_token"]);
    if (commit) ++token_count_;
    return {.response = MakeJsonResponse(200, token), .is_guessed = !is_oauth};
  }

  /// `kind` can contradict the method, because retrial.yaml may declare a POST a read or a GET a
  /// write.
  BackendResult ExecuteRecordRequest(const Request& request, CallKind kind, bool commit) {
    RecordStore& record_store = context().record_store;
    if (kind == CallKind::kInference) return {.response = MakeJsonResponse(200, json::object())};
    if (kind == CallKind::kRead && !IsSafeMethod(request)) return SearchRecords(request);
    if (kind == CallKind::kWrite && IsUpsert(request)) {
      const std::string ids = ConcatenateIds(request.GetDocument());
      return UpsertRecords(
          request, request.path + (ids.empty() ? CanonicalizePayload(request) : ids), commit);
    }
    if (kind == CallKind::kWrite && request.method == "POST" &&
        ClassifyQuery(request) == StatementEffect::kIdempotentWrite) {
      // Any parameter may be the row's key, so only an identical request is a repeat.
      return UpsertRecords(request, request.target + request.body, commit);
    }
    if (kind != CallKind::kWrite || !IsSafeMethod(request)) {
      return ExecuteCollectionRequest(record_store, request, commit);
    }
    json::object fields;
    for (const auto& [name, value] : request.query)
      fields[EscapeInvalidUtf8(name)] = EscapeInvalidUtf8(value);
    BackendResult result = CreateRecord(
        record_store, ResourceKey::FromPath(request.host, request.path), fields, commit);
    result.response.status = 200;
    return result;
  }

  /// `payload` identifies the records: repeating it replaces them.
  BackendResult UpsertRecords(const Request& request, const std::string& payload, bool commit) {
    if (const BackendResult* previous = upserts_.Find(payload)) {
      BackendResult repeated = *previous;
      repeated.effect = Effect::kReplaced;
      return repeated;
    }
    BackendResult result = ExecuteCollectionRequest(context().record_store, request, commit);
    if (commit) upserts_.Put(payload, result, result.response.body.size());
    return result;
  }

  /// `/orders/search` searches `/orders`, unless it is a seeded collection itself.
  BackendResult SearchRecords(const Request& request) {
    ResourceKey resource = ResourceKey::FromPath(request.host, request.path);
    const std::string_view action = GetPathAction(request.path);
    if (IsQueryEndpointName(action) &&
        !context().record_store.GetCollection(resource).is_authoritative) {
      resource.path.resize(resource.path.size() -
                           std::min(resource.path.size(), action.size() + 1));
    }
    KeyValueList filters = ExtractFilters(request.query);
    const json::value& body = request.GetDocument();
    for (const json::value* fields : {&body, &GetValueAt(body, "filter"),
                                      &GetValueAt(body, "where"), &GetValueAt(body, "query")}) {
      std::ranges::move(ExtractFilters(*fields), std::back_inserter(filters));
    }
    return ListRecords(context().record_store, resource, filters);
  }

  int64_t token_count_ = 0;
  FifoCache<BackendResult> upserts_{context().options.is_bounded};
};

}  // namespace

CallKind GuessCallKind(const Request& request) {
  return ClassifyGraphqlRequest(request).value_or(GuessRestCallKind(request));
}

std::string_view StripQuotes(std::string_view value) {
  const bool is_quoted = value.size() >= 2 && value.starts_with('"') && value.ends_with('"');
  return is_quoted ? value.substr(1, value.size() - 2) : value;
}

std::string GenericDialectBase::CanonicalizePayload(const Request& request) const {
  return CanonicalizeStablePayload(request);
}

Classification GenericDialectBase::MakeClassification(const Request& request, std::string_view name,
                                                      CallKind kind) {
  Classification classification{.dialect_name = name, .kind = kind};
  classification.idempotency_key = StripQuotes(request.GetHeader("idempotency-key"));
  classification.is_key_assumed = !classification.idempotency_key.empty();
  return classification;
}

std::unique_ptr<Dialect> MakeGeneric(MockContext& context) {
  return std::make_unique<Generic>(context);
}

}  // namespace retrial::dialects
