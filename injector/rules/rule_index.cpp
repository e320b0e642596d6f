#include "injector/rules/rule_index.h"

#include <re2/set.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "calls/request_fingerprint.h"

namespace retrial {
namespace {

enum class RequestPart { kPath, kHost, kOperation, kHeader, kQuery, kBody };

/// A part of a request and, for a header, query parameter or body field, its name.
using RequestField = std::pair<RequestPart, std::string>;

/// A field and a prefix. The rule can match only if the field's value starts with the prefix.
using PrefixCondition = std::pair<RequestField, std::string>;

std::vector<PrefixCondition> ListPrefixConditions(const RequestMatcher& match) {
  std::vector<PrefixCondition> conditions;
  const auto add_condition = [&](RequestPart part, const std::string& name,
                                 const std::string& glob) {
    const std::string prefix = glob.substr(0, glob.find_first_of("*?"));
    if (!prefix.empty()) conditions.emplace_back(RequestField(part, name), prefix);
  };
  add_condition(RequestPart::kPath, "", match.path);
  add_condition(RequestPart::kHost, "", match.host);
  add_condition(RequestPart::kOperation, "", match.operation);
  for (const auto& [name, glob] : match.headers) add_condition(RequestPart::kHeader, name, glob);
  for (const auto& [name, glob] : match.query) add_condition(RequestPart::kQuery, name, glob);
  for (const auto& [name, glob] : match.body) add_condition(RequestPart::kBody, name, glob);
  return conditions;
}

/// The indexes of the rules that have a prefix condition on one RequestField.
struct PrefixIndex {
  void AppendMatches(std::string_view value, std::vector<int>& candidates) const {
    for (const size_t length : prefix_lengths) {
      if (length > value.size()) break;
      const auto entry = rules.find(HashCombine(0, value.substr(0, length)));
      if (entry != rules.end()) {
        candidates.insert(candidates.end(), entry->second.begin(), entry->second.end());
      }
    }
  }

  std::set<size_t> prefix_lengths;
  std::unordered_map<uint64_t, std::vector<int>> rules;  ///< Keyed by the hash of the prefix.
};

}  // namespace

class RuleIndex::State {
 public:
  void AppendPrefixMatches(const Request& request, std::string_view operation) {
    for (const auto& [request_field, prefix_index] : prefix_indexes) {
      const auto& [part, name] = request_field;
      if (part == RequestPart::kPath) prefix_index.AppendMatches(request.path, candidates);
      if (part == RequestPart::kOperation) prefix_index.AppendMatches(operation, candidates);
      if (part == RequestPart::kBody) {
        prefix_index.AppendMatches(request.GetFieldText(name), candidates);
      }
      if (part == RequestPart::kHost) {
        prefix_index.AppendMatches(request.host.empty() ? "127.0.0.1" : request.host, candidates);
      }
      if (part != RequestPart::kHeader && part != RequestPart::kQuery) continue;
      for (const auto& field : part == RequestPart::kHeader ? request.headers : request.query) {
        if (field.first == name) prefix_index.AppendMatches(field.second, candidates);
      }
    }
  }

  void AppendRegexMatches(const Request& request) {
    if (pattern_rules.empty()) return;
    RE2::Set::ErrorInfo error{};
    patterns.Match(request.path, &matched_patterns, &error);
    for (const int pattern : matched_patterns) candidates.push_back(pattern_rules[pattern]);
    // RE2 ran out of memory, so every rule with a pattern is a candidate.
    if (error.kind != RE2::Set::kNoError) {
      candidates.insert(candidates.end(), pattern_rules.begin(), pattern_rules.end());
    }
  }

  std::vector<int> unindexed_rules;
  std::map<RequestField, PrefixIndex> prefix_indexes;
  RE2::Set patterns{RE2::Quiet, RE2::UNANCHORED};
  std::vector<int> pattern_rules;
  std::vector<int> matched_patterns;
  std::vector<int> candidates;
};

RuleIndex::RuleIndex(const std::vector<Rule>& rules) : state_(std::make_unique<State>()) {
  std::map<PrefixCondition, int> rule_counts;
  for (const Rule& rule : rules) {
    for (const PrefixCondition& condition : ListPrefixConditions(rule.match)) {
      ++rule_counts[condition];
    }
  }
  for (int index = 0; index < std::ssize(rules); ++index) {
    const Rule& rule = rules[index];
    const std::vector<PrefixCondition> conditions = ListPrefixConditions(rule.match);
    const auto rarest = std::ranges::min_element(
        conditions, {}, [&](const PrefixCondition& condition) { return rule_counts[condition]; });
    // A step with `until` is ended by requests that its rule does not match.
    const bool needs_every_request = std::ranges::any_of(
        rule.script, [](const Step& step) { return step.repeat_until.has_value(); });
    const bool has_unique_condition = rarest != conditions.end() && rule_counts[*rarest] == 1;
    if (!needs_every_request && rule.match.path_regex && !has_unique_condition) {
      state_->patterns.Add(rule.match.path_regex->pattern(), nullptr);
      state_->pattern_rules.push_back(index);
    } else if (!needs_every_request && rarest != conditions.end()) {
      PrefixIndex& prefix_index = state_->prefix_indexes[rarest->first];
      prefix_index.prefix_lengths.insert(rarest->second.size());
      prefix_index.rules[HashCombine(0, rarest->second)].push_back(index);
    } else {
      state_->unindexed_rules.push_back(index);
    }
  }
  if (state_->pattern_rules.empty() || state_->patterns.Compile()) return;
  for (const int index : std::exchange(state_->pattern_rules, {})) {
    state_->unindexed_rules.push_back(index);
  }
}

RuleIndex::RuleIndex(RuleIndex&&) noexcept = default;
RuleIndex& RuleIndex::operator=(RuleIndex&&) noexcept = default;
RuleIndex::~RuleIndex() = default;

const std::vector<int>& RuleIndex::FindCandidates(const Request& request,
                                                  std::string_view operation) {
  std::vector<int>& candidates = state_->candidates = state_->unindexed_rules;
  state_->AppendPrefixMatches(request, operation);
  state_->AppendRegexMatches(request);
  if (candidates.size() < 2) return candidates;
  std::ranges::sort(candidates);
  candidates.erase(std::unique(candidates.begin(), candidates.end()), candidates.end());
  return candidates;
}

}  // namespace retrial
