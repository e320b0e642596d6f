// The input is a statement, a request's body and an operation's name.

#include "base/text.h"
#include "calls/heuristics/operation_name.h"
#include "calls/heuristics/statement_tokens.h"
#include "calls/heuristics/write_statement.h"
#include "fuzz/target.h"

namespace retrial {

void Fuzz(std::string_view input) {
  Require(IsAscii(TokenizeStatement(input)), "tokens are ASCII");
  Require(ClassifyStatements(Concat("DELETE FROM t; ", input)) != StatementEffect::kNone,
          "later text cannot hide a write");
  ClassifyRequestStatements({.method = "POST", .body = std::string(input)}, "query");
  Require(!IsReadEndpointName(input) || IsReadOperationName(input),
          "an endpoint's name is classified at least as strictly as an operation's");
}

}  // namespace retrial
