#include <re2/re2.h>

#include "base/text.h"
#include "calls/heuristics/operation_name.h"
#include "mock/dialects/generic/generic.h"
#include "mock/dialects/registry.h"
#include "mock/store/collections.h"

namespace retrial::dialects {
namespace {

struct GraphqlOperation {
  bool is_mutation = false;
  std::string name;
  std::string first_field;     ///< Its alias, if it has one.
  bool is_type_known = false;  ///< The document states the type, so `is_mutation` is reliable.
};

/// For each definition in `document`, returns the text before its braces and its first field.
KeyValueList ParseDefinitions(std::string document) {
  static const RE2 kStringsAndComments(R"re("""(?s:.*?)"""|"(\\.|[^"\\])*"|#[^\r\n]*)re");
  static const RE2 kArguments(R"(\([^()]*\))");
  static const RE2 kFirstWord(R"(\w+)");
  RE2::GlobalReplace(&document, kStringsAndComments, " ");
  RE2::GlobalReplace(&document, kArguments, " ");
  KeyValueList definitions;
  std::string head;
  int depth = 0;
  for (size_t index = 0; index < document.size(); ++index) {
    const char character = document[index];
    if (character == '{' && depth++ == 0) {
      re2::StringPiece word;
      kFirstWord.Match(document, index, document.size(), RE2::UNANCHORED, &word, 1);
      definitions.emplace_back(std::exchange(head, ""), std::string(word));
    } else if (character == '}') {
      --depth;
    } else if (depth == 0) {
      head += character;
    }
  }
  return definitions;
}

GraphqlOperation ParseOperation(const json::value& call) {
  static const RE2 kHead(R"(^[\s,\x{FEFF}]*(\w*)\s*(\w*))");
  const std::string requested_name(GetStringAt(call, "operationName"));
  std::optional<GraphqlOperation> selected;
  for (const auto& [head, first_field] :
       ParseDefinitions(std::string(GetStringAt(call, "query")))) {
    std::string keyword;
    std::string name;
    RE2::PartialMatch(head, kHead, &keyword, &name);
    if (keyword == "fragment" || (!requested_name.empty() && name != requested_name)) continue;
    const bool is_mutation = keyword == "mutation";
    // If several operations match, the server may execute any of them.
    if (selected && !is_mutation) continue;
    selected = {is_mutation, name.empty() ? first_field : name, first_field,
                is_mutation || keyword == "query" || Trim(head).empty()};
    if (is_mutation) break;
  }
  if (selected) return *selected;
  // A persisted operation has only a name. By convention, its suffix states the type.
  const bool is_read =
      ToLower(requested_name).ends_with("query") ||
      (IsReadOperationName(requested_name) && !requested_name.ends_with("Mutation"));
  return {!is_read, requested_name, requested_name};
}

/// A batch is a write if any of its operations is.
GraphqlOperation ParseRequestOperation(const Request& request) {
  if (!request.GetDocument().is_array()) return ParseOperation(request.GetDocument());
  GraphqlOperation operation;
  bool are_types_known = true;
  for (const json::value& call : request.GetDocument().get_array()) {
    if (!operation.is_mutation) operation = ParseOperation(call);
    are_types_known = are_types_known && operation.is_type_known;
  }
  operation.is_type_known = operation.is_type_known && are_types_known;
  return operation;
}

bool IsGraphql(const Request& request) {
  return IsOneOf(GetLastSegment(request.path), {"graphql", "graphql.json", "gql"}) &&
         request.method == "POST";
}

/// Without a schema, a mutation stores its variables and a query lists what was stored.
class Graphql : public GenericDialectBase {
 public:
  using GenericDialectBase::GenericDialectBase;

  std::optional<Classification> ClassifyRequest(const Request& request) const override {
    if (!IsGraphql(request)) return std::nullopt;
    const GraphqlOperation operation = ParseRequestOperation(request);
    Classification classification = MakeClassification(
        request, "graphql", operation.is_mutation ? CallKind::kWrite : CallKind::kRead);
    classification.kind_source = GetKindSource(operation.is_type_known);
    classification.operation = operation.name;
    return classification;
  }

  BackendResult ExecuteRequest(const Request& request, const Classification& classification,
                               bool commit) override {
    const ResourceKey resource = ResourceKey::FromPath(request.host, request.path);
    const json::value& variables = GetValueAt(request.GetDocument(), "variables");
    const json::value& input = GetValueAt(variables, "input");
    const json::value& fields = input.is_object() ? input : variables;
    BackendResult result =
        classification.kind == CallKind::kRead
            ? ListRecords(context().record_store, resource, ExtractFilters(fields))
            : CreateRecord(context().record_store, resource, GetFields(fields), commit);
    json::object data;
    data[ParseRequestOperation(request).first_field] = ParseJsonOrNull(result.response.body);
    result.response = MakeJsonResponse(200, json::object{{"data", data}});
    result.is_guessed = true;
    return result;
  }
};

}  // namespace

std::optional<CallKind> ClassifyGraphqlRequest(const Request& request) {
  if (!IsGraphql(request)) return std::nullopt;
  return ParseRequestOperation(request).is_mutation ? CallKind::kWrite : CallKind::kRead;
}

std::unique_ptr<Dialect> MakeGraphql(MockContext& context) {
  return std::make_unique<Graphql>(context);
}

}  // namespace retrial::dialects
