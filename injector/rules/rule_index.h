#pragma once

#include <memory>

#include "scenarios/scenario.h"

namespace retrial {

/// Finds the rules that may match a request, without testing every rule. Each rule is indexed by
/// its most selective condition: the literal prefix of a path or a value, or a regular expression.
class RuleIndex {
 public:
  explicit RuleIndex(const std::vector<Rule>& rules);
  RuleIndex(RuleIndex&&) noexcept;
  RuleIndex& operator=(RuleIndex&&) noexcept;
  ~RuleIndex();

  /// Returns the sorted indexes of a superset of the matching rules. Valid until the next call.
  const std::vector<int>& FindCandidates(const Request& request, std::string_view operation);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace retrial
