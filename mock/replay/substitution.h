#pragma once

#include "mock/dialects/responses.h"

namespace retrial::dialects {

/// A request value that a recorded response echoes, and its replacement for the current request.
struct Substitution {
  std::string field;  ///< Empty for an id, which may be in any field or link.
  std::string from;
  json::value to;
};
/// Returns the path segments and body values that differ between `recorded` and `current`.
std::vector<Substitution> ComputeSubstitutions(const Request& recorded, const Request& current);
void ApplySubstitutions(const std::vector<Substitution>& substitutions, json::value& body,
                        KeyValueList& headers);

}  // namespace retrial::dialects
