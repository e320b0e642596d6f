#include "runner/planning/call_names.h"

#include <algorithm>
#include <format>
#include <map>
#include <set>

#include "base/text.h"

namespace retrial {
namespace {

/// Returns names for the route of `call`, from the shortest to the most specific.
std::vector<std::string> ListCandidateNames(const ControlCall& call) {
  const std::string_view route_without_method =
      std::string_view(call.route).substr(call.route.find(' ') + 1);
  const std::string_view location = route_without_method.substr(0, route_without_method.find(' '));
  const std::string operation(route_without_method.substr(location.size()));
  std::string resource;
  for (const std::string_view segment : Split(location.substr(location.find('/') + 1), '/')) {
    // A redaction mask differs between audits, and trial names must be stable.
    if (!MakeSlug(segment).empty() && !segment.contains("[secret:")) resource = segment;
  }
  if (resource.empty()) resource = operation.empty() ? "root" : operation;
  return {MakeSlug(resource),
          MakeSlug(operation.empty() ? call.method + " " + resource : operation),
          MakeSlug(call.method + " " + resource + operation), MakeSlug(call.route)};
}

}  // namespace

std::string MakeSlug(std::string_view text) {
  constexpr size_t kMaxSlugLength = 60;
  std::string slug;
  for (const char character : ToLower(text)) {
    if (slug.size() == kMaxSlugLength) break;
    if ((character >= 'a' && character <= 'z') || (character >= '0' && character <= '9')) {
      slug += character;
    } else if (!slug.empty() && slug.back() != '-') {
      slug += '-';
    }
  }
  if (slug.ends_with('-')) slug.pop_back();
  return slug;
}

void AssignCallNames(std::vector<ControlCall>& calls) {
  std::map<std::string, std::vector<std::string>> candidates;
  std::map<std::string, int> call_count_by_route;
  std::map<std::string, int> route_count_by_name;
  for (const ControlCall& call : calls) {
    if (call_count_by_route[call.route]++ > 0) continue;
    const std::vector<std::string>& names = candidates[call.route] = ListCandidateNames(call);
    for (const std::string& name : std::set(names.begin(), names.end()))
      ++route_count_by_name[name];
  }

  std::map<std::string, int> named_count_by_route;
  std::set<std::string> used_names;
  for (ControlCall& call : calls) {
    const std::vector<std::string>& names = candidates[call.route];
    const auto unique = std::ranges::find_if(names, [&](const std::string& name) {
      return !name.empty() && route_count_by_name[name] == 1;
    });
    std::string name = unique == names.end() ? names.back() : *unique;
    if (call_count_by_route[call.route] > 1)
      name += std::format("-{}", ++named_count_by_route[call.route]);
    call.name = name;
    for (int suffix = 2; !used_names.insert(call.name).second; ++suffix) {
      call.name = std::format("{}-{}", name, suffix);
    }
  }
}

}  // namespace retrial
