#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "calls/heuristics/operation_name.h"
#include "mock/dialects/registry.h"
#include "mock/store/collections.h"

namespace retrial::dialects {
namespace {

std::string_view GetAwsAction(const Request& request) {
  const std::string_view target = request.GetHeader("x-amz-target");
  return target.substr(target.rfind('.') + 1);
}

/// `target` is the value of X-Amz-Target: the service, then the action.
bool IsDocumentedAwsRead(std::string_view target, std::string_view action) {
  if (target.starts_with("DynamoDB_")) {
    return IsOneOf(action, {"GetItem", "BatchGetItem", "TransactGetItems", "Query", "Scan",
                            "DescribeTable", "ListTables"});
  }
  return IsOneOf(target, {"secretsmanager.GetSecretValue", "TrentService.Decrypt",
                          "AmazonSSM.GetParameter", "AmazonSSM.GetParameters"});
}

Response MakeAwsJsonResponse(int status, const json::object& body) {
  return {.status = status,
          .headers = {{"Content-Type", "application/x-amz-json-1.0"}},
          .body = SerializeJson(body)};
}

/// Resolves a placeholder such as `#s` through `ExpressionAttributeNames`.
std::string ResolveAttributeName(const json::value& body, const std::string& name) {
  const json::value* resolved_name =
      GetFields(GetValueAt(body, "ExpressionAttributeNames")).if_contains(name);
  return resolved_name == nullptr ? name : FormatJsonAsText(*resolved_name);
}

/// Returns each `name = :value` pair in `expression`, with its placeholders resolved.
json::object ParseEqualities(const json::value& body, std::string_view expression) {
  static const RE2 kEquality(R"(([#\w]+)\s*=\s*(:\w+))");
  re2::StringPiece remaining(expression.data(), expression.size());
  json::object equalities;
  std::string name;
  std::string value;
  while (RE2::FindAndConsume(&remaining, kEquality, &name, &value)) {
    equalities[ResolveAttributeName(body, name)] =
        GetValueAt(GetValueAt(body, "ExpressionAttributeValues"), value);
  }
  return equalities;
}

bool HasAttributes(const json::value& item, const json::object& expected) {
  return std::ranges::all_of(
      expected, [&](const auto& field) { return GetValueAt(item, field.key()) == field.value(); });
}

/// Evaluates `ConditionExpression` as a disjunction of equalities and existence tests. A `<` or `>`
/// comparison is false if the expression has an OR, where it usually tests lease expiry, and true
/// otherwise.
bool EvaluateCondition(const json::value& body, const json::value& item) {
  static const RE2 kOr(R"((?i)\bOR\b)");
  static const RE2 kExistence(R"(attribute_(not_)?exists\s*\(\s*([#\w]+))");
  std::string condition(GetStringAt(body, "ConditionExpression"));
  const bool has_alternatives = RE2::GlobalReplace(&condition, kOr, "|") > 0;
  const auto is_satisfied = [&](std::string_view alternative) {
    if (has_alternatives && ContainsAny(alternative, {"<", ">"})) return false;
    re2::StringPiece remaining(alternative.data(), alternative.size());
    std::string negated;
    std::string name;
    while (RE2::FindAndConsume(&remaining, kExistence, &negated, &name)) {
      if (GetFields(item).contains(ResolveAttributeName(body, name)) != negated.empty())
        return false;
    }
    return HasAttributes(item, ParseEqualities(body, alternative));
  };
  return condition.empty() || std::ranges::any_of(Split(condition, '|'), is_satisfied);
}

/// The AWS JSON protocol: every request is a POST, and X-Amz-Target names the action. Single
/// DynamoDB items are stored. Actions of other services are only classified as reads or writes.
class AwsJson : public Dialect {
 public:
  using Dialect::Dialect;

  std::optional<Classification> ClassifyRequest(const Request& request) const override {
    if (request.GetHeader("x-amz-target").empty() || request.method != "POST") return std::nullopt;
    const std::string action = EscapeInvalidUtf8(GetAwsAction(request));
    const bool is_documented = IsDocumentedAwsRead(request.GetHeader("x-amz-target"), action);
    Classification classification{
        .dialect_name = "aws",
        .kind = is_documented || IsReadOperationName(action) ? CallKind::kRead : CallKind::kWrite,
        .kind_source = GetKindSource(is_documented),
        .operation = std::string(Trim(action + ' ' + request.GetFieldText("TableName")))};
    classification.idempotency_key =
        request.GetFieldText("ClientRequestToken") + request.GetFieldText("ClientToken");
    return classification;
  }

  BackendResult ExecuteRequest(const Request& request, const Classification& classification,
                               bool commit) override {
    const std::string_view action = GetAwsAction(request);
    const json::value& body = request.GetDocument();
    const ResourceKey table{"dynamodb", "/" + request.GetFieldText("TableName")};
    if (IsOneOf(action, {"GetItem", "PutItem", "UpdateItem", "DeleteItem"}))
      return ExecuteItemAction(table, action, body, commit);
    if (IsOneOf(action, {"Query", "Scan"}) && request.HasField("TableName"))
      return SelectItems(table, body);
    if (action == "GetSecretValue")
      return {.response = MakeAwsJsonResponse(200, {{"SecretString", "retrial-dummy-key"}}),
              .is_guessed = true};
    BackendResult result;
    if (classification.kind == CallKind::kWrite) {
      result =
          CreateRecord(context().record_store, {"aws", "/" + classification.operation}, {}, commit);
      if (action == "BatchWriteItem" || action.starts_with("Update") ||
          action.starts_with("Delete")) {
        result.effect = Effect::kReplaced;
      }
    }
    result.response = MakeAwsJsonResponse(
        200, action == "BatchWriteItem" ? json::object{{"UnprocessedItems", json::object()}}
                                        : json::object());
    result.is_guessed = true;
    return result;
  }

  ErrorResponse BuildErrorResponse(const Request& /*request*/,
                                   const ErrorSpec& error_spec) const override {
    const int status = GetErrorStatus(error_spec);
    const char* code = status >= 500 ? "InternalServerError" : "ValidationException";
    if (status == 401) code = "UnrecognizedClientException";
    if (status == 403) code = "AccessDeniedException";
    if (status == 429) code = "ThrottlingException";
    return {.response = MakeAwsJsonResponse(
                error_spec.status == 0 && error_spec.kind ? 400 : status,
                {{"__type", code}, {"message", DescribeError(error_spec).message}})};
  }

 private:
  /// Requests do not include the key schema. Uses the attributes of the table's last `Key`, or else
  /// `id`, `pk` and `sk`, or else the item's first attribute.
  json::object InferItemKey(const ResourceKey& table, const json::value& body) {
    const json::object& item = GetFields(GetValueAt(body, "Item"));
    if (item.empty()) return last_key_by_table_[table.path] = GetFields(GetValueAt(body, "Key"));
    json::object key;
    for (const auto& field : item) {
      const bool is_key = last_key_by_table_.contains(table.path)
                              ? last_key_by_table_[table.path].contains(field.key())
                              : IsOneOf(ToLower(field.key()), {"id", "pk", "sk"});
      if (is_key) key[field.key()] = field.value();
    }
    if (key.empty()) key[item.begin()->key()] = item.begin()->value();
    return key;
  }

  BackendResult ExecuteItemAction(const ResourceKey& table, std::string_view action,
                                  const json::value& body, bool commit) {
    const json::object key = InferItemKey(table, body);
    const std::vector<const Record*> records =
        context().record_store.GetCollection(table).SelectRecords({});
    const auto stored = std::ranges::find_if(
        records, [&](const Record* record) { return HasAttributes(record->ParseJson(), key); });
    const bool exists = stored != records.end();
    json::value item = exists ? (*stored)->ParseJson() : json::object();
    if (action == "GetItem") {
      return {.response =
                  MakeAwsJsonResponse(200, exists ? json::object{{"Item", item}} : json::object()),
              .is_empty = !exists};
    }
    // An item that the job updates or deletes without creating it is assumed to exist upstream.
    if ((exists || action == "PutItem") && !EvaluateCondition(body, item)) {
      return {
          .response = MakeAwsJsonResponse(
              400, {{"__type", "com.amazonaws.dynamodb.v20120810#ConditionalCheckFailedException"},
                    {"message", "The conditional request failed"}}),
          .response_class = ResponseClass::kConflict};
    }
    if (action == "PutItem") item = GetFields(GetValueAt(body, "Item"));
    for (const json::object& fields :
         {key, ParseEqualities(body, GetStringAt(body, "UpdateExpression"))}) {
      for (const auto& field : fields) item.as_object()[field.key()] = field.value();
    }
    BackendResult result{
        .response = MakeAwsJsonResponse(
            200, action == "UpdateItem" ? json::object{{"Attributes", item}} : json::object()),
        .effect = action == "DeleteItem"   ? Effect::kDeleted
                  : action == "UpdateItem" ? Effect::kPatched
                  : exists                 ? Effect::kReplaced
                                           : Effect::kCreated,
        .record_id = exists ? (*stored)->id : SerializeJson(key)};
    if (commit) {
      context().record_store.UpdateRecord(table, {.id = result.record_id,
                                                  .text = SerializeJson(item),
                                                  .is_deleted = action == "DeleteItem"});
    }
    return result;
  }

  BackendResult SelectItems(const ResourceKey& table, const json::value& body) {
    json::array items;
    for (const Record* record : context().record_store.GetCollection(table).SelectRecords({})) {
      const json::value item = record->ParseJson();
      if (HasAttributes(item, ParseEqualities(body, GetStringAt(body, "KeyConditionExpression"))) &&
          HasAttributes(item, ParseEqualities(body, GetStringAt(body, "FilterExpression")))) {
        items.push_back(item);
      }
    }
    return {.response = MakeAwsJsonResponse(200, {{"Items", items}, {"Count", items.size()}}),
            .is_empty = items.empty(),
            .is_guessed = true};
  }

  std::map<std::string, json::object> last_key_by_table_;
};

}  // namespace

std::unique_ptr<Dialect> MakeAwsJson(MockContext& context) {
  return std::make_unique<AwsJson>(context);
}

}  // namespace retrial::dialects
