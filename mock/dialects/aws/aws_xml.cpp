#include <format>

#include "base/text.h"
#include "mock/dialects/digest.h"
#include "mock/dialects/registry.h"
#include "mock/store/collections.h"

namespace retrial::dialects {
namespace {

bool IsSignedFor(const Request& request, std::string_view scope) {
  const std::string_view authorization = request.GetHeader("authorization");
  return authorization.starts_with("AWS4-") && authorization.contains(scope);
}

Response MakeXmlResponse(int status, std::string body) {
  return {.status = status, .headers = {{"Content-Type", "text/xml"}}, .body = std::move(body)};
}

std::string FormatXmlError(std::string_view code, std::string_view message) {
  return std::format("<Error><Code>{}</Code><Message>{}</Message></Error>", code, message);
}

/// The `Publish` action of Amazon SNS.
class Sns : public Dialect {
 public:
  using Dialect::Dialect;

  std::optional<Classification> ClassifyRequest(const Request& request) const override {
    if (!IsSignedFor(request, "/sns/aws4_request") || request.GetFieldText("Action") != "Publish")
      return std::nullopt;
    const std::string topic = request.GetFieldText("TopicArn");
    // Publishing to a topic that the control runs do not use is a failure signal.
    return Classification{
        .dialect_name = "sns",
        .kind = CallKind::kWrite,
        .operation = std::string(Trim("Publish " + topic.substr(topic.rfind(':') + 1))),
        .idempotency_key = request.GetFieldText("MessageDeduplicationId"),
        .is_alert = true};
  }

  BackendResult ExecuteRequest(const Request& /*request*/, const Classification& classification,
                               bool commit) override {
    BackendResult result =
        CreateRecord(context().record_store, {"sns", "/" + classification.operation}, {}, commit);
    result.response =
        MakeXmlResponse(200, std::format("<PublishResponse><PublishResult><MessageId>{}</MessageId>"
                                         "</PublishResult></PublishResponse>",
                                         result.record_id));
    return result;
  }

  ErrorResponse BuildErrorResponse(const Request& /*request*/,
                                   const ErrorSpec& error_spec) const override {
    int status = GetErrorStatus(error_spec);
    const char* code = status >= 500 ? "InternalError" : "InvalidParameter";
    if (status == 401) code = "InvalidClientTokenId";
    if (status == 403) code = "AuthorizationError";
    if (status == 429) code = "Throttling";
    if (error_spec.status == 0 && error_spec.kind) status = status == 429 ? 400 : 403;
    return {.response = MakeXmlResponse(
                status, "<ErrorResponse>" +
                            FormatXmlError(code, DescribeError(error_spec).message) +
                            "</ErrorResponse>")};
  }
};

/// PutObject, GetObject and DeleteObject of Amazon S3.
class S3 : public Dialect {
 public:
  using Dialect::Dialect;

  std::optional<Classification> ClassifyRequest(const Request& request) const override {
    if (!IsSignedFor(request, "/s3/aws4_request") || request.method == "POST") return std::nullopt;
    if (request.query.size() > (request.GetQueryValue("x-id").empty() ? 0 : 1)) return std::nullopt;
    return Classification{.dialect_name = "s3", .kind = ClassifyByMethod(request)};
  }

  BackendResult ExecuteRequest(const Request& request, const Classification& /*classification*/,
                               bool commit) override {
    const ResourceKey resource = ResourceKey::FromPath(request.host, request.path);
    const Record* stored = context()
                               .record_store.GetCollection(resource.GetParent())
                               .FindRecord(resource.GetLastSegment());
    const bool exists = stored != nullptr && !stored->is_deleted;
    if (IsSafeMethod(request)) {
      if (exists)
        return {.response = {200,
                             {{"Content-Type", stored->media_type}, MakeEtagHeader(stored->text)},
                             stored->text}};
      BackendResult missing = RejectRequest(request, 404);
      missing.is_guessed = true;
      return missing;
    }
    if (exists && request.GetHeader("if-none-match") == "*") return RejectRequest(request, 412);
    const bool is_delete = request.method == "DELETE";
    if (commit) {
      const std::string_view type = request.GetHeader("content-type");
      context().record_store.UpdateRecord(
          resource.GetParent(),
          {.id = resource.GetLastSegment(),
           .text = request.body,
           .media_type = std::string(type.empty() ? "binary/octet-stream" : type),
           .is_deleted = is_delete});
    }
    return {.response = {is_delete ? 204 : 200, {MakeEtagHeader(request.body)}},
            .effect = is_delete ? Effect::kDeleted
                      : exists  ? Effect::kReplaced
                                : Effect::kCreated,
            .record_id = resource.GetLastSegment()};
  }

  ErrorResponse BuildErrorResponse(const Request& /*request*/,
                                   const ErrorSpec& error_spec) const override {
    int status = GetErrorStatus(error_spec);
    const char* code = status >= 500 ? "InternalError" : "InvalidRequest";
    if (status == 401) code = "InvalidAccessKeyId";
    if (status == 403) code = "AccessDenied";
    if (status == 404) code = "NoSuchKey";
    if (status == 412) code = "PreconditionFailed";
    if (status == 429 || status == 503) code = "SlowDown";
    if (error_spec.status == 0 && error_spec.kind) status = status == 429 ? 503 : 403;
    return {.response =
                MakeXmlResponse(status, FormatXmlError(code, DescribeError(error_spec).message))};
  }

 private:
  static KeyValueList::value_type MakeEtagHeader(std::string_view bytes) {
    return {"ETag", '"' + ComputeMd5(bytes) + '"'};
  }
};

}  // namespace

std::unique_ptr<Dialect> MakeSns(MockContext& context) { return std::make_unique<Sns>(context); }
std::unique_ptr<Dialect> MakeS3(MockContext& context) { return std::make_unique<S3>(context); }

}  // namespace retrial::dialects
