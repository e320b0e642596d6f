#include "calls/heuristics/write_statement.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "calls/heuristics/operation_name.h"
#include "calls/heuristics/statement_tokens.h"

namespace retrial {
namespace {

// The patterns match one statement from TokenizeStatement(). In them, NAME is a qualified
// identifier, ALIAS an optional alias, and END the end of a statement.

constexpr std::string_view kStatementStart =
    R"(^(?:begin (?:\w+ )?(?:batch )?|explain analy[sz]e (?:verbose )?|profile )?)"
    R"((?:prefix (?:\w+ )?: _ |base _ )*)";

constexpr std::string_view kSqlDataChange =
    R"((?:insert|replace|upsert) (?:or \w+ |ignore |all )?(?:into|overwrite) (?:table )?NAME)"
    R"((?:as \w+ )?(?:[({] |END|(?:values?|select|set|default|with|format|partition|output) ))"
    R"(|insert NAME(?:\( [^)]*\) )?(?:values \(|select ))"
    R"(|update (?:or \w+ |only |ignore )?NAMEALIAS(?:(?:,|join|inner|left|using|with) .*)?)"
    R"(set (?:NAME(?:[+-] )?= |\( ))"
    R"(|delete from (?:only )?NAME(?:END|\) |(?:where|returning|order by|limit|output) ))"
    R"(|delete (?:\w+ )?(?:from )?NAMEALIAS(?:where|using|join|inner|left) .*)"
    R"((?:[=<>] |in \( |is (?:not )?null |like _ ))"
    R"(|merge (?:into )?NAMEALIASusing .* when (?:not )?matched )";

// NOLINTBEGIN(bugprone-suspicious-missing-comma): long patterns span several literals.
constexpr std::string_view kOtherWrites[] = {
    // SQL that changes a schema, or loads data.
    R"((?:create|drop|alter) (?:or replace |temp |temporary |unique |materialized |virtual )*)"
    R"((?:table|index|view|schema|database|sequence|function|trigger|constraint) )"
    R"((?:if (?:not )?exists |NAME(?:END|[(,] |(?:as|on|cascade|add|drop|rename|alter|set) )))",
    R"(truncate (?:table NAME(?:END|, |cascade |restart )|NAME(?:; |cascade |restart )))",
    R"(copy (?:into )?NAME(?:\( [^)]*\) )?from (?:_|stdin) )",
    R"(select .* into (?:temp |table )*NAMEfrom )",
    R"(do _ END)",
    // A stored procedure. Cypher's read-only procedures are in namespaces, as in `db.labels()`.
    R"((?:call|exec|execute) \w+ \( )",
    // Cypher.
    R"((?:create|merge) (?:\w+ = )?\( )",
    R"((?:(?:optional )?match (?:\w+ = )?\(|(?:unwind|with) .*as|load csv|call [{(]) )"
    R"((?:.*[^.:] )?(?:(?:create|merge) (?:\w+ = )?\( |set \w+ (?:\. \w+ |\+ )?[=:] )"
    R"(|detach delete |delete \w+ (?:END|[,})] |return |with )|remove \w+ [.:] ))",
    // SPARQL.
    R"((?:with NAME)?(?:insert|delete) (?:data |where )?\{ )",
    R"((?:clear|drop|create|load (?:silent )?_ into) (?:silent )?graph _ )",
    // Gremlin, and the MongoDB shell.
    R"(g (?:.* )?\. (?:add[ve]|merge[ve]|drop|property) \( )",
    R"(db (?:.* )?\. (?:(?:insert|update|delete|replace|findoneand)\w*|bulkwrite|drop) \( )",
    // GraphQL.
    R"((?:fragment .*\} )?mutation (?:\w+ )?(?:\{ |\( _))",
};
// NOLINTEND(bugprone-suspicious-missing-comma)

std::string BuildWritePattern() {
  // A data-modifying statement may follow, or be inside, a common table expression.
  std::string pattern =
      Concat(kStatementStart, R"((?:(?:with .*as .*[()] )?(?:)", kSqlDataChange, ")");
  for (const std::string_view alternative : kOtherWrites) Append(pattern, "|", alternative);
  pattern += ")";
  pattern = ReplaceAll(pattern, "ALIAS", R"((?:(?:as )?\w+ )?)");
  pattern = ReplaceAll(pattern, "NAME", "(?:PART(?:[.:-] PART)*)");
  pattern = ReplaceAll(pattern, "PART", R"((?:\w+ |\[ [^\]]*\] ))");
  return ReplaceAll(pattern, "END", "(?:$|; )");
}

bool MatchesWriteSyntax(const std::string& statement) {
  static const RE2 kWrite(BuildWritePattern(), RE2::Latin1);
  return RE2::PartialMatch(statement, kWrite);
}

bool StartsWithWriteVerb(const std::string& statement) {
  static const RE2 kWriteVerb(
      Concat(kStatementStart,
             "(?:insert|update|delete|merge|upsert|replace|create|drop|alter|truncate|grant|revoke"
             "|exec|execute|load|clear) "),
      RE2::Latin1);
  return RE2::PartialMatch(statement, kWriteVerb);
}

bool IsIdempotentWrite(const std::string& statement) {
  // Arithmetic in an assignment, a generated key, a row limit, or a node created unconditionally.
  static const RE2 kCumulative(R"(\bset .*[\w)] [-+*/|] |(?:uuid\w*|random|newid|nextval) \( )"
                               R"(|\blimit |\bcreate (?:\w+ = )?\( )");
  static const RE2 kConflictClause(
      R"(\bon (?:conflict|duplicate key) |\binsert (?:or )?(?:ignore|replace) |\bnot exists )");
  static const RE2 kIdempotentVerb(
      R"(^(?:update|delete|merge|upsert|replace|drop|truncate|match) |\b(?:insert|delete) data \{ )"
      R"(|\bmerge \( )");
  return !RE2::PartialMatch(statement, kCumulative) &&
         (RE2::PartialMatch(statement, kConflictClause) ||
          RE2::PartialMatch(statement, kIdempotentVerb));
}

/// `is_statement`: the text is known not to be prose, so its verb is enough.
StatementEffect ClassifyText(std::string_view text, bool is_statement) {
  const std::string tokens = TokenizeStatement(text);
  StatementEffect effect = StatementEffect::kNone;
  for (size_t start = 0; start < tokens.size();) {
    const size_t length = std::min(tokens.find(';', start), tokens.size()) - start + 2;
    const std::string statement = tokens.substr(start, length);
    start += length;
    if (!MatchesWriteSyntax(statement) && !(is_statement && StartsWithWriteVerb(statement))) {
      continue;
    }
    if (!IsIdempotentWrite(statement)) return StatementEffect::kWrite;
    effect = StatementEffect::kIdempotentWrite;
  }
  return effect;
}

/// `field_name` is empty for a whole body, or for an element of a top-level array.
StatementEffect ClassifyField(std::string_view field_name, std::string_view text,
                              bool is_text_search) {
  std::string name = ToLower(field_name);
  std::erase(name, '_');
  const bool is_statement = name.starts_with("sql") || name.ends_with("sql") ||
                            IsOneOf(name, {"stmt", "cypher", "sparql", "gremlin", "cql"});
  const bool may_be_statement =
      !is_text_search &&
      IsOneOf(name, {"", "q", "query", "queries", "querystring", "querytext", "statement",
                     "statements", "command", "commands", "batch", "script", "update"});
  return is_statement || may_be_statement ? ClassifyText(text, is_statement)
                                          : StatementEffect::kNone;
}

StatementEffect ClassifyValue(std::string_view field_name, const boost::json::value& value,
                              bool is_text_search) {
  if (const auto* text = value.if_string()) return ClassifyField(field_name, *text, is_text_search);
  StatementEffect effect = StatementEffect::kNone;
  if (const auto* elements = value.if_array()) {
    for (const boost::json::value& element : *elements) {
      effect = std::max(effect, ClassifyValue(field_name, element, is_text_search));
    }
  } else if (const auto* fields = value.if_object()) {
    for (const auto& [name, field] : *fields) {
      // These hold values to compare with, which may be any text.
      if (IsOneOf(name, {"parameters", "variables", "filter", "where", "match", "term"})) continue;
      effect = std::max(effect, ClassifyValue(name, field, is_text_search));
    }
  }
  return effect;
}

}  // namespace

StatementEffect ClassifyStatements(std::string_view text) {
  return ClassifyText(text, /*is_statement=*/false);
}

StatementEffect ClassifyRequestStatements(const Request& request, std::string_view operation_name) {
  const bool is_text_search = IsTextSearchName(operation_name);
  StatementEffect effect = ClassifyValue("", request.GetDocument(), is_text_search);
  for (const auto& [name, value] : request.query) {
    effect = std::max(effect, ClassifyField(name, value, is_text_search));
  }
  // curl labels a raw statement as a form, so the Content-Type is not consulted.
  const bool is_json = IsOneOf(Trim(request.body).substr(0, 1), {"{", "["});
  return is_json ? effect : std::max(effect, ClassifyField("", request.body, is_text_search));
}

}  // namespace retrial
