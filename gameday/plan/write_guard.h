#pragma once

#include "injector/rules/rule_engine.h"
#include "scenarios/plan.h"

namespace retrial {

/// Restricts the faults that can make a real upstream write twice to the `duplicates_ok` routes.
/// With the mock, it allows every fault.
class WriteGuard {
 public:
  WriteGuard(bool has_real_upstream, std::vector<RequestMatcher> duplicates_ok)
      : has_real_upstream_(has_real_upstream), duplicates_ok_(std::move(duplicates_ok)) {}

  /// Throws a `ConfigError` if a rule has such a fault, can match a write within `blast_radii`, and
  /// overlaps no allowed route. `remedy` names the setting that allows routes.
  void ValidateRules(const std::vector<Rule>& rules,
                     std::initializer_list<const BlastRadius*> blast_radii,
                     const SourceLocation& location, std::string_view remedy) const;

  /// Whether `step` must be skipped: the request is neither safe to repeat nor on an allowed route.
  bool MustSkipFault(const MatchInput& input, const Step& step) const;
  /// A diagnostic for a skipped fault on a request that appears to be a read. Nothing for a write.
  static std::optional<std::string> DescribeSkippedFault(const MatchInput& input);

 private:
  bool has_real_upstream_;
  std::vector<RequestMatcher> duplicates_ok_;
};

}  // namespace retrial
