// The input has three lines: a matcher in YAML, a request target and a request body.

#include "scenarios/request_matcher.h"

#include "base/text.h"
#include "calls/route_key.h"
#include "fuzz/target.h"

namespace retrial {

void Fuzz(std::string_view input) {
  const std::vector<std::string_view> lines = Split(input, '\n');
  if (lines.size() != 3) return;
  Request request = {.method = "POST", .body = std::string(lines[2])};
  request.SetTarget(lines[1]);
  MakeRouteKey(request, "").FormatLabel();
  Require(MatchesGlob("**", request.path, '/'), "** matches anything");
  Require(RequestMatcher().MatchesRequest(request, ""), "an empty matcher matches every request");
  const RequestMatcher match = ReadRequestMatcher(Yaml::Parse(std::string(lines[0]), "input.yaml"));
  match.MatchesRequest(request, lines[2]);
  match.FormatLabel();
}

}  // namespace retrial
