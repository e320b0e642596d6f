#include "recordings/api_description_index.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "recordings/har.h"

namespace retrial {
namespace {

/// Limits the search for the closest exchange if none matches a request exactly.
constexpr size_t kMaxComparedExchanges = 2000;

std::string MakeSuffixKey(const RouteKey& route) {
  return route.method + ' ' + (route.segments.empty() ? "" : route.segments.back());
}

/// Ignores headers, which differ between a browser and a job.
RequestFingerprint ComputeComparableFingerprint(Request request) {
  request.headers = {{"content-type", std::string(request.GetHeader("content-type"))}};
  return ComputeFingerprint(request, "");
}

/// Scores the operation's path against `segments`; higher is better, and nullopt is no match.
std::optional<int> ScorePathMatch(const OpenApi::Operation& operation,
                                  const std::vector<std::string_view>& segments) {
  const size_t path_segment_count = operation.segments.size() - operation.base_segment_count;
  if (segments.size() < path_segment_count ||
      (path_segment_count == 0 && segments.size() > operation.base_segment_count)) {
    return std::nullopt;
  }
  int literal_score = 0;
  bool is_same_base = segments.size() == operation.segments.size();
  for (size_t offset_from_end = 1;
       offset_from_end <= std::min(segments.size(), operation.segments.size()); ++offset_from_end) {
    const std::string& pattern = operation.segments[operation.segments.size() - offset_from_end];
    const bool is_match = MatchesGlob(pattern, segments[segments.size() - offset_from_end]);
    if (!is_match && offset_from_end <= path_segment_count) return std::nullopt;
    is_same_base &= is_match;
    if (offset_from_end <= path_segment_count)
      literal_score += pattern == "*" ? 0 : pattern.contains("*") ? 1 : 2;
  }
  if (is_same_base || segments.size() == path_segment_count) return 1000 + literal_score;
  // An undeclared base path, such as /api/v2, has no id. A prefix with an id is a parent resource.
  const bool is_unknown_base =
      literal_score > 0 &&
      std::none_of(segments.begin(), segments.end() - path_segment_count, LooksLikeId);
  return is_unknown_base ? std::optional(literal_score) : std::nullopt;
}

}  // namespace

ApiDescriptionIndex::ApiDescriptionIndex(const std::vector<Path>& har_files,
                                         const std::vector<Path>& openapi_files) {
  for (const Path& file : har_files)
    std::ranges::move(LoadHar(file), std::back_inserter(exchanges_));
  for (size_t exchange = 0; exchange < exchanges_.size(); ++exchange) IndexExchange(exchange);
  for (const Path& file : openapi_files) descriptions_.emplace_back(file);
}

void ApiDescriptionIndex::IndexExchange(size_t exchange_index) {
  const Request& request = exchanges_[exchange_index].request;
  const RouteKey route = MakeRouteKey(request, GetActionName(request));
  const auto [entry, is_new] = routes_.try_emplace(route.FormatLabel(), RecordedRoute{route});
  entry->second.exchanges.push_back(exchange_index);
  if (is_new) routes_by_suffix_[MakeSuffixKey(route)].push_back(&entry->second);
  hosts_.insert(request.host);
}

const ApiDescriptionIndex::RecordedRoute* ApiDescriptionIndex::FindRoute(
    const RouteKey& route) const {
  const auto same_suffix = routes_by_suffix_.find(MakeSuffixKey(route));
  if (same_suffix == routes_by_suffix_.end()) return nullptr;
  const RecordedRoute* best = nullptr;
  for (const RecordedRoute* candidate : same_suffix->second) {
    const std::vector<std::string>& segments = candidate->route.segments;
    if (candidate->route.operation != route.operation || segments.size() < route.segments.size() ||
        (hosts_.contains(route.host) && candidate->route.host != route.host) ||
        !std::equal(route.segments.rbegin(), route.segments.rend(), segments.rbegin())) {
      continue;
    }
    if (segments.size() > route.segments.size() && !route.host.empty()) continue;
    if (best == nullptr || segments.size() < best->route.segments.size()) best = candidate;
  }
  return best;
}

ApiDescriptionIndex::MatchCandidates ApiDescriptionIndex::FindRecordedExchanges(
    const Request& request) const {
  if (exchanges_.empty()) return {};
  const RecordedRoute* route = FindRoute(MakeRouteKey(request, GetActionName(request)));
  if (route == nullptr) return {};
  // The segments that the request lacks are filled in from the recording.
  const size_t segment_count = route->route.segments.size();
  Request full_request = request;
  const auto recorded = Split(exchanges_[route->exchanges.front()].request.path, '/');
  for (size_t missing_count = segment_count - Split(request.path, '/').size(); missing_count > 0;
       --missing_count) {
    full_request.path.insert(0, "/" + std::string(recorded[missing_count - 1]));
  }
  if (route->fingerprints.empty()) {
    for (const size_t exchange : route->exchanges) {
      route->fingerprints.push_back(ComputeComparableFingerprint(exchanges_[exchange].request));
      route->exchanges_by_signature[ComputeSignature(route->fingerprints.back(), {})].push_back(
          exchange);
    }
  }
  const RequestFingerprint fingerprint = ComputeComparableFingerprint(std::move(full_request));
  const auto exact_match = route->exchanges_by_signature.find(ComputeSignature(fingerprint, {}));
  if (exact_match != route->exchanges_by_signature.end()) return {exact_match->second, true};

  MatchCandidates candidates;
  size_t min_difference_count = SIZE_MAX;
  for (size_t index = 0; index < std::min(route->fingerprints.size(), kMaxComparedExchanges);
       ++index) {
    const size_t difference_count =
        FindDifferingFields(fingerprint, route->fingerprints[index], {}).size();
    if (difference_count < min_difference_count) candidates.exchanges.clear();
    if (difference_count <= min_difference_count)
      candidates.exchanges.push_back(route->exchanges[index]);
    min_difference_count = std::min(min_difference_count, difference_count);
  }
  return candidates;
}

std::optional<ApiDescriptionIndex::DescribedOperation> ApiDescriptionIndex::FindOperation(
    const Request& request) const {
  const std::vector<std::string_view> segments = Split(request.path, '/');
  std::optional<DescribedOperation> best;
  std::pair<bool, int> best_rank;
  for (const OpenApi& api : descriptions_) {
    const bool matches_host =
        !request.host.empty() && std::ranges::contains(api.hosts(), request.host);
    for (const OpenApi::Operation& operation : api.operations()) {
      if (operation.method != request.method) continue;
      const std::optional<int> score = ScorePathMatch(operation, segments);
      if (!score || (best && std::pair(matches_host, *score) <= best_rank)) continue;
      best = {&api, &operation};
      best_rank = {matches_host, *score};
    }
  }
  return best;
}

std::vector<std::string> LoadApiDescriptions(ApiSettings& settings) {
  if (settings.har_files.empty() && settings.openapi_files.empty()) return {};
  settings.descriptions =
      std::make_shared<ApiDescriptionIndex>(settings.har_files, settings.openapi_files);
  std::vector<std::string> warnings;
  for (const OpenApi& api : settings.descriptions->descriptions()) {
    warnings.insert(warnings.end(), api.warnings().begin(), api.warnings().end());
  }
  return warnings;
}

std::string GetActionName(const Request& request) {
  static const RE2 kFirstField(R"((?:^\s*|\b(?:query|mutation)\b[^{]*)\{\s*(\w+))");
  if (request.method != "POST") return std::string(request.GetQueryValue("Action"));
  const json::value& body = request.GetDocument();
  if (!GetValueAt(body, "jsonrpc").is_null()) return std::string(GetStringAt(body, "method"));
  if (!request.path.contains("graphql") && !request.path.ends_with("/gql")) {
    return std::string(GetStringAt(body, "Action"));
  }
  std::string field;
  RE2::PartialMatch(std::string(GetStringAt(body, "query")), kFirstField, &field);
  return field.empty() ? std::string(GetStringAt(body, "operationName")) : field;
}

}  // namespace retrial
