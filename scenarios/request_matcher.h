#pragma once

#include <memory>

#include "calls/request.h"
#include "scenarios/yaml.h"

namespace re2 {
class RE2;
}

namespace retrial {

/// Selects requests. A request must satisfy every member that is set. Values are globs.
struct RequestMatcher {
  std::vector<std::string> methods;
  std::string host;
  std::string path;
  std::shared_ptr<const re2::RE2> path_regex;
  KeyValueList query;
  KeyValueList headers;
  KeyValueList body;  ///< By dotted path.
  std::string operation;
  std::vector<CallKind> kinds;
  bool matches_only_target = false;  ///< `call: target`: only the call that the trial targets.

  /// Ignores `kinds` and `matches_only_target`, which need the request's classification.
  bool MatchesRequest(const Request& request, std::string_view request_operation) const;
  /// For messages: `POST /orders`.
  std::string FormatLabel() const;
};

/// Reads a map, or the short form `POST /orders`. An empty matcher or value is a ConfigError,
/// because it would match every request.
RequestMatcher ReadRequestMatcher(const Yaml& yaml);
/// ReadRequestMatcher() for callers that use only MatchesRequest(). It rejects `kind` and `call`.
RequestMatcher ReadBasicRequestMatcher(const Yaml& yaml);
/// Reads the `headers` map of a matcher. Names are returned in lower case.
KeyValueList ReadHeaderGlobs(const Yaml& yaml);
/// Reads the `match` key of a rule. Without that key, the rule matches every request.
RequestMatcher ReadRuleMatcher(const Yaml& rule);

}  // namespace retrial
