#include "mock/mock.h"

#include <algorithm>

#include "base/text.h"
#include "mock/dialects/generic/generic.h"
#include "mock/dialects/registry.h"
#include "mock/store/fifo_cache.h"

namespace retrial {
namespace {

/// Returns `setting` from the first matching route that defines it, or null.
template <typename Value>
const Value* FindRouteSetting(const ApiSettings& settings, const Request& request,
                              const Classification& classification,
                              std::optional<Value> RouteSetting::* setting) {
  for (const RouteSetting& route : settings.routes) {
    const std::optional<Value>& value = route.*setting;
    if (value && route.match.MatchesRequest(request, classification.operation)) return &*value;
  }
  return nullptr;
}

std::string GetDeclaredKey(const Request& request, const Deduplication& deduplication) {
  switch (deduplication.source) {
    case Deduplication::Source::kHeader:
      return std::string(dialects::StripQuotes(request.GetHeader(deduplication.name)));
    case Deduplication::Source::kField:
      if (GetValueAt(request.GetDocument(), deduplication.name).is_null()) break;
      return request.GetFieldText(deduplication.name);
    case Deduplication::Source::kNone:
      break;
  }
  return {};
}

void ApplyApiSettings(const ApiSettings& settings, const Request& request,
                      Classification& classification) {
  const auto find_setting = [&](auto setting) {
    return FindRouteSetting(settings, request, classification, setting);
  };
  const auto matches_request = [&](const RequestMatcher& match) {
    return match.MatchesRequest(request, classification.operation);
  };
  std::optional<CallKind> declared_kind;
  if (const CallKind* kind = find_setting(&RouteSetting::kind)) declared_kind = *kind;
  if (std::ranges::any_of(settings.dead_letter_routes, matches_request))
    declared_kind = CallKind::kDeadLetter;
  if (std::ranges::any_of(settings.alerts, matches_request)) declared_kind = CallKind::kAlert;
  if (declared_kind) {
    classification.kind = *declared_kind;
    classification.kind_source = KindSource::kDeclared;
    classification.has_side_effects = false;
    classification.is_declared_alert =
        declared_kind == CallKind::kAlert || declared_kind == CallKind::kDeadLetter;
    classification.is_alert = classification.is_declared_alert;
    classification.is_optional = declared_kind == CallKind::kTelemetry;
  }
  if (const bool* is_optional = find_setting(&RouteSetting::is_optional))
    classification.is_optional = *is_optional;
  if (const bool* is_idempotent = find_setting(&RouteSetting::is_idempotent)) {
    classification.is_patch_non_idempotent = !*is_idempotent;
  }
  if (const Deduplication* deduplication = find_setting(&RouteSetting::deduplication)) {
    classification.idempotency_key = GetDeclaredKey(request, *deduplication);
    classification.is_key_assumed = false;
    classification.is_deduplicated_by_dialect = false;
  }
}

/// Whether the HTTP method alone supports `kind`.
bool IsImpliedByMethod(const Request& request, CallKind kind) {
  if (!dialects::IsSafeMethod(request)) return kind == CallKind::kWrite;
  return kind == CallKind::kRead || kind == CallKind::kProbe || kind == CallKind::kProtocol ||
         kind == CallKind::kTelemetry;
}

void ApplyFixedResponse(const FixedResponse& fixed, BackendResult& result) {
  Response& response = result.response;
  if (fixed.body) {
    const int status = response.status < 300 && response.status != 204 ? response.status : 200;
    const bool is_json = !ParseJsonOrNull(*fixed.body).is_null();
    response = is_json ? dialects::MakeRawJsonResponse(status, *fixed.body)
                       : dialects::MakeTextResponse(status, *fixed.body);
    result.is_empty = false;
    result.is_guessed = false;
  }
  if (fixed.status != 0) response.status = fixed.status;
  if (fixed.body || fixed.status != 0) result.response_class = ClassifyStatus(response.status);
  std::erase_if(response.headers, [&](const auto& header) {
    return std::ranges::any_of(fixed.headers, [&](const auto& replacement) {
      return EqualsIgnoringCase(header.first, replacement.first);
    });
  });
  response.headers.insert(response.headers.end(), fixed.headers.begin(), fixed.headers.end());
}

}  // namespace

bool Classification::IsSafeToRepeat() const {
  if (kind_source == KindSource::kHeuristic || has_side_effects) return false;
  if (kind_source == KindSource::kMethod) return kind != CallKind::kWrite;
  return kind == CallKind::kRead || kind == CallKind::kInference || kind == CallKind::kProbe;
}

class Mock::State {
 public:
  State(const ApiSettings& settings, const MockOptions& options)
      : context_{settings, options, dialects::RecordStore(settings.seeds, options.is_bounded)},
        keyed_writes_(options.is_bounded) {
    for (dialects::DialectFactory* make_dialect : dialects::kDialectFactories) {
      if (auto dialect = make_dialect(context_)) dialects_.push_back(std::move(dialect));
    }
  }

  const ApiSettings& settings() const { return context_.settings; }

  Classification ClassifyRequest(const Request& request) const {
    for (const std::unique_ptr<Dialect>& dialect : dialects_) {
      if (std::optional<Classification> classification = dialect->ClassifyRequest(request)) {
        classification->dialect = dialect.get();
        return *std::move(classification);
      }
    }
    throw std::logic_error("no dialect classified the request");
  }

  BackendResult ExecuteRequest(const Request& request, const Classification& classification,
                               bool commit) {
    BackendResult result = ExecuteWithDeduplication(request, classification, commit);
    if (!context_.settings.descriptions) return result;
    for (const std::unique_ptr<Dialect>& dialect : dialects_)
      dialect->AmendResult(request, classification, commit, result);
    return result;
  }

 private:
  /// Executes `request`, or replays the stored result if its idempotency key is a repeat.
  BackendResult ExecuteWithDeduplication(const Request& request,
                                         const Classification& classification, bool commit) {
    Dialect& dialect = *classification.dialect;
    if (classification.idempotency_key.empty() || classification.is_deduplicated_by_dialect) {
      return dialect.ExecuteRequest(request, classification, commit);
    }
    const std::string key =
        dialect.GetKeyScope(request, classification) + '\n' + classification.idempotency_key;
    // Only the Idempotency-Key header is specified to require equal payloads.
    const bool compares_payload = classification.idempotency_key ==
                                  dialects::StripQuotes(request.GetHeader("idempotency-key"));
    const size_t payload_hash =
        compares_payload ? std::hash<std::string>()(dialect.CanonicalizePayload(request)) : 0;
    if (const KeyedWrite* previous = keyed_writes_.Find(key)) {
      if (previous->payload_hash != payload_hash)
        return dialects::MakeRejection(dialect.BuildKeyReuseResponse());
      BackendResult replayed = previous->result;
      replayed.effect = Effect::kReplayed;
      replayed.response = dialect.BuildReplayResponse(request, previous->result.response);
      return replayed;
    }
    BackendResult result = dialect.ExecuteRequest(request, classification, commit);
    if (commit && result.effect != Effect::kNone) {
      keyed_writes_.Put(key, {payload_hash, result}, result.response.body.size());
    }
    return result;
  }

  struct KeyedWrite {
    size_t payload_hash = 0;
    BackendResult result;
  };

  dialects::MockContext context_;
  std::vector<std::unique_ptr<Dialect>> dialects_;
  dialects::FifoCache<KeyedWrite> keyed_writes_;
};

Mock::Mock(const ApiSettings& settings, MockOptions options) {
  if (!options.get_time) options.get_time = GetWallTime;
  state_ = std::make_unique<State>(settings, options);
}

Mock::~Mock() = default;

Classification Mock::ClassifyRequest(const Request& request) {
  Classification classification = state_->ClassifyRequest(request);
  if (IsImpliedByMethod(request, classification.kind))
    classification.kind_source = KindSource::kMethod;
  ApplyApiSettings(state_->settings(), request, classification);
  if (IsWork(classification.kind) && classification.kind != CallKind::kWrite) {
    classification.idempotency_key.clear();
    classification.is_key_assumed = false;
  }
  return classification;
}

BackendResult Mock::ExecuteRequest(const Request& request, const Classification& classification,
                                   bool commit) {
  const FixedResponse* fixed =
      FindRouteSetting(state_->settings(), request, classification, &RouteSetting::response);
  BackendResult result =
      fixed != nullptr && fixed->status >= 400
          ? dialects::MakeRejection(
                BuildErrorResponse(request, classification, {.status = fixed->status}).response)
          : state_->ExecuteRequest(request, classification, commit);
  // A fixed response represents success, so it must not replace the rejection of a write.
  const bool has_write_failed = classification.kind == CallKind::kWrite &&
                                result.response_class != ResponseClass::kOk &&
                                result.response.status != 404;
  if (fixed != nullptr && (fixed->status >= 400 || !has_write_failed))
    ApplyFixedResponse(*fixed, result);
  if (!commit) {
    result.effect = Effect::kNone;
    result.record_id.clear();
    result.messages.clear();
  }
  return result;
}

ErrorResponse Mock::BuildErrorResponse(const Request& request, const Classification& classification,
                                       const ErrorSpec& error_spec) {
  ErrorResponse error_response = classification.dialect->BuildErrorResponse(request, error_spec);
  Response& response = error_response.response;
  if (response.status == 401 && FindValue(response.headers, "WWW-Authenticate").empty()) {
    const bool is_basic_auth = request.GetHeader("authorization").starts_with("Basic ");
    response.headers.emplace_back("WWW-Authenticate",
                                  is_basic_auth ? R"(Basic realm="api")" : R"(Bearer realm="api")");
  }
  return error_response;
}

std::string Mock::BuildErrorEvent(const Request& request, const Classification& classification) {
  return classification.dialect->BuildErrorEvent(request);
}

std::string Mock::BuildHeartbeatEvent(const Classification& classification) {
  return classification.dialect->BuildHeartbeatEvent();
}

}  // namespace retrial
