#include "calls/call_catalog.h"

#include <algorithm>
#include <list>
#include <set>

#include "base/text.h"
#include "calls/heuristics/path_segment.h"

namespace retrial {
namespace {

/// This many routes that differ in one segment are treated as one route that a loop calls.
constexpr size_t kMinLoopSiblingCount = 12;
/// The threshold for a top-level segment, which usually names a collection and not an id.
constexpr size_t kMinTopLevelLoopSiblingCount = 100;

/// Whether only a prefix such as `/api/v1` precedes the segment at `index`.
bool IsTopLevelSegment(const RouteKey& route, size_t index) {
  return std::all_of(route.segments.begin(), route.segments.begin() + index, IsApiPrefixSegment);
}

/// The maximum number of unpaired calls that a request of the second control run is compared with.
constexpr size_t kPairingWindow = 256;

bool MatchesRoutePattern(const RouteKey& pattern, const RouteKey& route) {
  const auto matches_segment = [](const std::string& expected, const std::string& actual) {
    return expected == "*" || expected == actual;
  };
  return pattern.method == route.method && pattern.host == route.host &&
         pattern.operation == route.operation &&
         std::ranges::equal(pattern.segments, route.segments, matches_segment);
}

bool HasSucceeded(const ObservedRequest& observation) {
  return observation.attempt.response_class == ResponseClass::kOk;
}

/// The routes that become `pattern` when one segment is a wildcard.
struct SiblingRoutes {
  RouteKey pattern;
  size_t count = 0;
  bool is_top_level = false;
  bool has_first_run_only_route = false;
  bool has_second_run_only_route = false;
};

}  // namespace

CallCatalog::CallCatalog(std::vector<ObservedRequest> first_run,
                         std::vector<ObservedRequest> second_run) {
  LearnWildcards(first_run, second_run);
  for (auto* run : {&first_run, &second_run}) {
    for (ObservedRequest& observation : *run) {
      observation.fingerprint.route = GeneralizeRoute(observation.fingerprint.route);
    }
  }
  for (ObservedRequest& observation : first_run) {
    std::string route = observation.fingerprint.route.FormatLabel();
    routes_[route].calls.push_back(std::ssize(calls_));
    calls_.push_back({std::move(observation), std::move(route)});
  }
  PairControlRuns(std::move(second_run));
  GroupIdenticalCalls();
}

void CallCatalog::LearnWildcards(const std::vector<ObservedRequest>& first_run,
                                 const std::vector<ObservedRequest>& second_run) {
  std::map<std::string, RouteKey> routes_by_label;
  std::set<std::string> first_run_labels;
  std::set<std::string> second_run_labels;
  for (const auto& [run, labels] :
       {std::pair(&first_run, &first_run_labels), std::pair(&second_run, &second_run_labels)}) {
    for (const ObservedRequest& observation : *run) {
      routes_by_label[*labels->insert(observation.fingerprint.route.FormatLabel()).first] =
          observation.fingerprint.route;
    }
  }

  std::map<std::string, SiblingRoutes> siblings_by_pattern;
  for (const auto& [label, route] : routes_by_label) {
    for (size_t index = 0; index < route.segments.size(); ++index) {
      RouteKey pattern = route;
      pattern.segments[index] = "*";
      SiblingRoutes& siblings = siblings_by_pattern[pattern.FormatLabel() + std::to_string(index)];
      siblings.pattern = pattern;
      siblings.is_top_level = IsTopLevelSegment(route, index);
      ++siblings.count;
      siblings.has_first_run_only_route |= !second_run_labels.contains(label);
      siblings.has_second_run_only_route |= !first_run_labels.contains(label);
    }
  }
  for (const auto& [key, siblings] : siblings_by_pattern) {
    const bool is_random = siblings.has_first_run_only_route && siblings.has_second_run_only_route;
    const size_t min_loop_count =
        siblings.is_top_level ? kMinTopLevelLoopSiblingCount : kMinLoopSiblingCount;
    if (is_random || siblings.count >= min_loop_count) patterns_.push_back(siblings.pattern);
  }
}

void CallCatalog::PairControlRuns(std::vector<ObservedRequest> second_run) {
  std::map<std::string, std::list<CallId>> unpaired;
  for (const auto& [label, route] : routes_) {
    unpaired[label].assign(route.calls.begin(), route.calls.end());
  }
  // Exact matches are paired first, so that a call which only one run made cannot take their place.
  std::vector<bool> is_paired(second_run.size());
  for (const bool requires_exact_match : {true, false}) {
    for (size_t index = 0; index < second_run.size(); ++index) {
      if (is_paired[index]) continue;
      const ObservedRequest& observation = second_run[index];
      const std::string label = observation.fingerprint.route.FormatLabel();
      std::list<CallId>& candidates = unpaired[label];
      const auto [match, differences] = FindClosestCall(observation.fingerprint, candidates);
      if (match == candidates.end() || (requires_exact_match && !differences.empty())) continue;
      Call& call = calls_[*match];
      call.is_always_made = HasSucceeded(call.observation) && HasSucceeded(observation);
      VolatileFieldSet& volatile_fields = routes_[label].volatile_fields;
      volatile_fields.insert(volatile_fields.end(), differences.begin(), differences.end());
      candidates.erase(match);
      is_paired[index] = true;
    }
  }
  for (size_t index = 0; index < second_run.size(); ++index) {
    if (is_paired[index]) continue;
    std::string label = second_run[index].fingerprint.route.FormatLabel();
    routes_[label].calls.push_back(std::ssize(calls_));
    calls_.push_back({std::move(second_run[index]), std::move(label)});
  }
}

CallCatalog::CallMatch CallCatalog::FindClosestCall(const RequestFingerprint& fingerprint,
                                                    const std::list<CallId>& candidates) const {
  CallMatch best{candidates.end(), {}};
  size_t examined_count = 0;
  for (auto candidate = candidates.begin();
       candidate != candidates.end() && examined_count++ < kPairingWindow; ++candidate) {
    std::vector<uint64_t> differences =
        FindDifferingFields(fingerprint, calls_[*candidate].observation.fingerprint, {});
    if (best.call == candidates.end() || differences.size() < best.differences.size()) {
      best = {candidate, std::move(differences)};
    }
    if (best.differences.empty()) break;
  }
  return best;
}

void CallCatalog::GroupIdenticalCalls() {
  for (auto& [label, route] : routes_) {
    VolatileFieldSet& volatile_fields = route.volatile_fields;
    std::ranges::sort(volatile_fields);
    volatile_fields.erase(std::unique(volatile_fields.begin(), volatile_fields.end()),
                          volatile_fields.end());
    for (const CallId id : route.calls) {
      Call& call = calls_[id];
      std::vector<CallId>& group =
          route.groups[ComputeSignature(call.observation.fingerprint, volatile_fields)];
      group.push_back(id);
      call.group = group.front();
      route.has_alert |= call.observation.attempt.is_alert;
    }
    // A random id that contained a digit in both control runs may contain none in a trial.
    const RouteKey& pattern = calls_[route.calls.front()].observation.fingerprint.route;
    for (size_t index = 0; index < pattern.segments.size(); ++index) {
      if (std::ranges::binary_search(volatile_fields, HashSegmentName(index))) {
        patterns_.push_back(pattern);
      }
    }
  }
}

RouteKey CallCatalog::GeneralizeRoute(RouteKey route) const {
  if (patterns_.empty() || routes_.contains(route.FormatLabel())) return route;
  const auto matching_pattern = std::ranges::find_if(
      patterns_, [&](const RouteKey& pattern) { return MatchesRoutePattern(pattern, route); });
  return matching_pattern == patterns_.end() ? route : *matching_pattern;
}

}  // namespace retrial
