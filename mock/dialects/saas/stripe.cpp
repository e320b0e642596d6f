#include <re2/re2.h>

#include <algorithm>
#include <format>

#include "base/text.h"
#include "mock/dialects/generic/generic.h"
#include "mock/dialects/payload.h"
#include "mock/dialects/registry.h"
#include "mock/dialects/saas/stripe_objects.h"
#include "mock/store/collections.h"

namespace retrial::dialects {
namespace {

/// A path alternates between collections and ids, and may end in an action.
struct StripePath {
  ResourceKey collection;
  std::string id;
  std::string action;  ///< `confirm`, `search`, or a singleton such as `balance`.
  std::string type;    ///< `payment_intent`, `checkout.session`.
};

StripePath ParseStripePath(const Request& request) {
  std::vector<std::string_view> segments = Split(request.path, '/');
  segments.erase(segments.begin());
  const bool has_product = segments.size() > 1 && !segments[0].ends_with('s');
  const bool ends_in_id = (segments.size() - (has_product ? 1 : 0)) % 2 == 0;

  StripePath path{.collection = ResourceKey::FromPath(request.host, request.path)};
  const auto take_last = [&] {
    std::string last = EscapeInvalidUtf8(path.collection.GetLastSegment());
    path.collection = path.collection.GetParent();
    return last;
  };
  const std::string last = path.collection.GetLastSegment();
  if (IsOneOf(last, {"search", "upcoming", "create_preview"})) {
    path.action = take_last();
  } else if (ends_in_id) {
    path.id = take_last();
  } else if (!last.ends_with('s') && segments.size() > 2) {
    path.action = take_last();
    path.id = take_last();
  } else if (!last.ends_with('s')) {
    path.action = EscapeInvalidUtf8(last);
  }
  path.type = path.collection.GetLastSegment();
  if (path.type.ends_with('s')) path.type.pop_back();
  if (has_product) path.type.insert(0, std::string(segments[0]) + '.');
  path.type = EscapeInvalidUtf8(path.type);
  return path;
}

/// Parses the equalities of a query such as `metadata['order']:'A-1' AND amount:500`.
KeyValueList ParseStripeSearchTerms(std::string_view query) {
  static const RE2 kTerm(
      R"re((?:^|\s)(\w[\w.]*)(?:\[['"]([^'"]+)['"]\])?:(?:"([^"]*)"|'([^']*)'|(\S+)))re");
  re2::StringPiece remaining(query.data(), query.size());
  KeyValueList terms;
  std::array<std::string, 5> parts;
  auto& [field, key, double_quoted, quoted, bare] = parts;
  while (RE2::FindAndConsume(&remaining, kTerm, &field, &key, &double_quoted, &quoted, &bare)) {
    terms.emplace_back(key.empty() ? field : std::format("{}.{}", field, key),
                       std::format("{}{}{}", double_quoted, quoted, bare));
  }
  return terms;
}

class Stripe : public Dialect {
 public:
  using Dialect::Dialect;

  std::optional<Classification> ClassifyRequest(const Request& request) const override {
    if (!request.path.starts_with("/v1/") && !request.path.starts_with("/v2/")) return std::nullopt;
    const bool is_stripe =
        request.host == std::string_view("api.stripe.com") ||
        request.GetHeader("user-agent").starts_with("Stripe/") ||
        !request.GetHeader("stripe-version").empty() ||
        (request.host.empty() && request.GetHeader("content-type").contains("form-urlencoded") &&
         ContainsAny(request.GetHeader("authorization"), {" sk_test_", " sk_live_"}));
    if (!is_stripe || Split(request.path, '/').size() < 2) return std::nullopt;
    Classification classification{.dialect_name = "stripe", .kind = ClassifyByMethod(request)};
    classification.kind_source = KindSource::kDialect;
    if (request.path.ends_with("/create_preview")) classification.kind = CallKind::kRead;
    if (request.method == "POST")
      classification.idempotency_key = StripQuotes(request.GetHeader("idempotency-key"));
    return classification;
  }

  BackendResult ExecuteRequest(const Request& request, const Classification& classification,
                               bool commit) override {
    const StripePath path = ParseStripePath(request);
    const bool is_read = IsSafeMethod(request) || classification.kind == CallKind::kRead;
    if (!path.id.empty()) return ExecuteObjectRequest(request, path, is_read, commit);
    if (!is_read) return CreateObject(request, path, commit);
    if (path.action.empty() || path.action == "search") return ListObjects(request, path);
    return {.response = MakeJsonResponse(200, MakeStripeObject(path.type, path.action, {}, 0))};
  }

  ErrorResponse BuildErrorResponse(const Request& /*request*/,
                                   const ErrorSpec& error_spec) const override {
    const int status = GetErrorStatus(error_spec);
    json::object error = {{"type", status >= 500 ? "api_error" : "invalid_request_error"},
                          {"message", DescribeError(error_spec).message}};
    if (status == 402) error = {{"type", "card_error"}, {"message", "Your card was declined."}};
    if (status == 402) error["code"] = "card_declined";
    if (status == 404) error["code"] = "resource_missing";
    if (status == 429) error["code"] = "rate_limit";
    return {.response = MakeJsonResponse(status, json::object{{"error", error}})};
  }

  /// Stripe scopes a key to the account, and requires every parameter of a retry to be equal.
  std::string GetKeyScope(const Request& /*request*/,
                          const Classification& /*classification*/) const override {
    return "stripe";
  }
  std::string CanonicalizePayload(const Request& request) const override {
    return CanonicalizeExactPayload(request);
  }
  Response BuildKeyReuseResponse() const override {
    return MakeGenericError(
        400, {"idempotency_error", "This key was first used with other parameters."});
  }

  RecordingFallback GetRecordingFallback() const override {
    return RecordingFallback::kUntilWritten;
  }

 private:
  BackendResult CreateObject(const Request& request, const StripePath& path, bool commit) {
    const std::string id = MakeStripeId(path.type, context().record_store.next_record_number());
    BackendResult result = CreateRecord(
        context().record_store, path.collection,
        MakeStripeObject(path.type, id, ParseStripeParameters(request), context().GetUnixSeconds()),
        commit);
    result.response = MakeRawJsonResponse(200, std::move(result.response.body));
    return result;
  }

  BackendResult ListObjects(const Request& request, const StripePath& path) {
    const bool is_search = path.action == "search";
    std::vector<const Record*> records =
        context()
            .record_store.GetCollection(path.collection)
            .SelectRecords(is_search ? ParseStripeSearchTerms(request.GetQueryValue("query"))
                                     : ExtractFilters(request.query));
    std::ranges::reverse(records);
    const json::object list = {{"object", is_search ? "search_result" : "list"},
                               {"url", EscapeInvalidUtf8(request.path)},
                               {"has_more", false},
                               {"data", ParseJsonOrNull(SerializeRecords(records))}};
    return {.response = MakeJsonResponse(200, list), .is_empty = records.empty()};
  }

  /// An id that the mock did not generate is assumed to name an existing object.
  BackendResult ExecuteObjectRequest(const Request& request, const StripePath& path, bool is_read,
                                     bool commit) {
    const Record* stored =
        context().record_store.GetCollection(path.collection).FindRecord(path.id);
    if (stored != nullptr && stored->is_deleted) {
      return RejectRequest(request, 404);
    }
    json::value object =
        stored != nullptr ? stored->ParseJson() : MakeStripeObject(path.type, path.id, {}, 0);
    if (is_read) return {.response = MakeJsonResponse(200, object)};

    const bool is_delete = request.method == "DELETE";
    if (is_delete) {
      object = {{"id", path.id}, {"object", path.type}, {"deleted", true}};
    } else {
      ApplyMergePatch(object, ParseStripeParameters(request));
      ApplyStripeAction(object.as_object(), path.action);
    }
    if (commit) {
      context().record_store.UpdateRecord(
          path.collection, {.id = path.id, .text = SerializeJson(object), .is_deleted = is_delete});
    }
    return {.response = MakeJsonResponse(200, object),
            .effect = is_delete ? Effect::kDeleted : Effect::kPatched,
            .record_id = path.id};
  }
};

}  // namespace

std::unique_ptr<Dialect> MakeStripe(MockContext& context) {
  return std::make_unique<Stripe>(context);
}

}  // namespace retrial::dialects
