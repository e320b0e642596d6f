#pragma once

#include "calls/request.h"

namespace retrial {

/// Ordered by the harm of a repeat.
enum class StatementEffect {
  kNone,
  kIdempotentWrite,  ///< A repeat changes nothing more: an upsert, a delete, an absolute update.
  kWrite,
};

/// The greatest effect of the statements in `text`, in SQL, Cypher, SPARQL, Gremlin, GraphQL or the
/// MongoDB shell. A verb alone is not a write: the statement's syntax has to follow it.
StatementEffect ClassifyStatements(std::string_view text);

/// The same for the statements in a request's query string, its raw body, and fields such as `sql`
/// or `query` at any depth. If `operation_name` suggests text search, only the fields that are
/// named after a query language are examined.
StatementEffect ClassifyRequestStatements(const Request& request, std::string_view operation_name);

}  // namespace retrial
