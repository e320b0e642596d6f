#pragma once

#include "mock/dialects/dialect.h"

namespace retrial::dialects {

/// Base class for unrecognised APIs. Assumes that they honour Idempotency-Key as the IETF draft
/// specifies.
class GenericDialectBase : public Dialect {
 public:
  using Dialect::Dialect;
  std::string CanonicalizePayload(const Request& request) const override;

 protected:
  static Classification MakeClassification(const Request& request, std::string_view name,
                                           CallKind kind);
};

/// Classifies a request to an unrecognised API by heuristics.
CallKind GuessCallKind(const Request& request);
/// Returns nullopt unless `request` is a GraphQL request.
std::optional<CallKind> ClassifyGraphqlRequest(const Request& request);

/// Removes the double quotes around a header value, if it has them.
std::string_view StripQuotes(std::string_view value);

}  // namespace retrial::dialects
