#include "gameday/plan/write_guard.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "calls/http_method.h"
#include "gameday/plan/blast_radius.h"

namespace retrial {
namespace {

bool IsReadOrInference(CallKind kind) {
  return kind == CallKind::kRead || kind == CallKind::kInference;
}

/// Includes delays, since a delayed response can arrive after the client's timeout.
bool CanCauseDuplicate(const Step& step) {
  return step.commit != CommitMode::kNever &&
         (AltersResponse(step) || step.fault == Fault::kDribble || step.delay > 0s);
}

/// A match by kind also accepts guessed reads, which `MustSkipFault` excludes per request.
bool ExcludesWrites(const RequestMatcher& match) {
  return (!match.methods.empty() && std::ranges::all_of(match.methods, IsSafeMethod)) ||
         (!match.kinds.empty() && std::ranges::all_of(match.kinds, IsReadOrInference));
}

bool RadiusExcludesWrites(const BlastRadius* radius) {
  return !radius->routes.empty() && std::ranges::all_of(radius->routes, ExcludesWrites);
}

bool MayOverlap(const RequestMatcher& left, const RequestMatcher& right) {
  const bool methods_overlap =
      left.methods.empty() || right.methods.empty() ||
      std::ranges::find_first_of(left.methods, right.methods) != left.methods.end();
  const bool paths_overlap = left.path.empty() || right.path.empty() ||
                             MatchesGlob(left.path, right.path, '/') ||
                             MatchesGlob(right.path, left.path, '/');
  return methods_overlap && paths_overlap;
}

}  // namespace

void WriteGuard::ValidateRules(const std::vector<Rule>& rules,
                               std::initializer_list<const BlastRadius*> blast_radii,
                               const SourceLocation& location, std::string_view remedy) const {
  if (!has_real_upstream_ || std::ranges::any_of(blast_radii, RadiusExcludesWrites)) return;
  for (const Rule& rule : rules) {
    if (ExcludesWrites(rule.match) || std::ranges::none_of(rule.script, CanCauseDuplicate))
      continue;
    const auto overlaps = [&](const RequestMatcher& allowed) {
      return MayOverlap(allowed, rule.match);
    };
    if (std::ranges::any_of(duplicates_ok_, overlaps)) continue;
    throw ConfigError(
        location,
        std::format("'{}' can make the real upstream write twice",
                    Phase{.rules = {rule}}.FormatLabel()),
        std::format(
            "name the routes where that is acceptable {}, or restrict the fault with "
            "'match: {{kind: [read, inference]}}'; a POST to an unknown API is then faulted "
            "only if its route has 'kind: read' in retrial.yaml",
            remedy));
  }
}

bool WriteGuard::MustSkipFault(const MatchInput& input, const Step& step) const {
  return has_real_upstream_ && CanCauseDuplicate(step) && !input.is_safe_to_repeat &&
         !MatchesAnyRoute(duplicates_ok_, input);
}

std::optional<std::string> WriteGuard::DescribeSkippedFault(const MatchInput& input) {
  if (!IsReadOrInference(input.attempt.kind)) return std::nullopt;
  return std::format(
      "{} is not faulted, because it is not known to be safe to repeat; if it is, give its route "
      "'kind: {}' in retrial.yaml",
      input.attempt.route, GetWireName(input.attempt.kind));
}

}  // namespace retrial
