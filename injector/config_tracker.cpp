#include "injector/config_tracker.h"

#include <algorithm>
#include <format>

namespace retrial {
namespace {

constexpr size_t kMaxRoutesPerEntry = 256;

struct MatcherEntry {
  ConfigEntry entry;
  const RequestMatcher* match;
};

std::vector<ConfigSetting> ListSettings(const RouteSetting& route) {
  using enum ConfigSetting;
  std::vector<ConfigSetting> settings;
  if (route.deduplication) settings.push_back(kDedupe);
  if (route.is_idempotent) settings.push_back(*route.is_idempotent ? kIdempotent : kNotIdempotent);
  if (route.kind) settings.push_back(route.kind == CallKind::kWrite ? kWriteKind : kOtherKind);
  if (route.response) settings.push_back(kResponse);
  return settings;
}

std::vector<MatcherEntry> ListMatcherEntries(const ApiSettings& settings,
                                             std::span<const Scenario> user_scenarios) {
  std::vector<MatcherEntry> entries;
  const auto add_entry = [&](std::string id, const RequestMatcher& match,
                             std::vector<ConfigSetting> declared, std::string scenario = "") {
    entries.push_back({{std::move(id), match.FormatLabel(), std::move(declared), match.methods,
                        std::move(scenario)},
                       &match});
  };
  for (size_t number = 0; const RouteSetting& route : settings.routes) {
    add_entry(std::format("'routes' entry {}", ++number), route.match, ListSettings(route));
  }
  for (size_t number = 0; const RequestMatcher& match : settings.alerts) {
    add_entry(std::format("'alerts' entry {}", ++number), match, {ConfigSetting::kAlert});
  }
  for (size_t number = 0; const RequestMatcher& match : settings.dead_letter_routes) {
    add_entry(std::format("'dead_letters' route {}", ++number), match, {ConfigSetting::kAlert});
  }
  for (const Scenario& scenario : user_scenarios) {
    for (size_t number = 0; const Rule& rule : scenario.rules) {
      add_entry(std::format("scenario '{}', rule {}", scenario.name, ++number), rule.match,
                {ConfigSetting::kRule}, scenario.name);
    }
  }
  return entries;
}

std::string FormatModelTurnId(size_t turn_index) {
  return std::format("'model' turn {}", turn_index + 1);
}

}  // namespace

std::vector<ConfigEntry> ListConfigEntries(const ApiSettings& settings,
                                           std::span<const Scenario> user_scenarios,
                                           const Redactor& redactor) {
  std::vector<ConfigEntry> entries;
  for (MatcherEntry& matcher : ListMatcherEntries(settings, user_scenarios)) {
    entries.push_back(std::move(matcher.entry));
  }
  for (size_t index = 0; index < settings.model.size(); ++index) {
    const std::string& tool = settings.model[index].tool;
    if (!tool.empty()) {
      entries.push_back({FormatModelTurnId(index), tool, {ConfigSetting::kToolCall}});
    }
  }
  for (ConfigEntry& entry : entries) {
    entry.label = redactor.GetExcerpt(entry.label, Attempt::kMaxTextBytes);
  }
  return entries;
}

ConfigTracker::ConfigTracker(ApiSettings settings, const Scenario* user_scenario,
                             const EventLoop& loop, const Redactor& redactor, EventSink sink)
    : settings_(std::move(settings)), loop_(loop), redactor_(redactor), sink_(std::move(sink)) {
  settings_.on_scripted_call = std::bind_front(&ConfigTracker::OnScriptedCall, this);
  const std::span<const Scenario> scenarios(user_scenario, user_scenario == nullptr ? 0 : 1);
  for (MatcherEntry& matcher : ListMatcherEntries(settings_, scenarios)) {
    tracked_matches_.push_back({std::move(matcher.entry.id), matcher.match});
  }
}

void ConfigTracker::OnArrival(const RequestContext& context) {
  const Attempt& attempt = context.attempt;
  for (auto& [entry_id, match, recorded_routes] : tracked_matches_) {
    if (recorded_routes.size() >= kMaxRoutesPerEntry) continue;
    if (recorded_routes.contains(attempt.route)) continue;
    if (!match->kinds.empty() && !std::ranges::contains(match->kinds, attempt.kind)) continue;
    if (!match->MatchesRequest(context.request, context.classification.operation)) continue;
    recorded_routes.insert(attempt.route);
    sink_(ConfigMatch{.at = loop_.Now(),
                      .entry = entry_id,
                      .route = redactor_.GetExcerpt(attempt.route, Attempt::kMaxTextBytes)});
  }
}

void ConfigTracker::OnScriptedCall(size_t turn_index,
                                   const std::vector<std::string>& offered_tools) {
  const bool is_tool_missing =
      !std::ranges::contains(offered_tools, settings_.model[turn_index].tool);
  // A request with no tools, such as one for a title, must not hide the tools of a later request.
  if (!recorded_turns_.emplace(turn_index, is_tool_missing, offered_tools.empty()).second) return;
  ConfigMatch event{.at = loop_.Now(),
                    .entry = FormatModelTurnId(turn_index),
                    .is_tool_missing = is_tool_missing};
  if (is_tool_missing) {
    for (const std::string& tool : offered_tools) {
      event.offered_tools.push_back(redactor_.GetExcerpt(tool, Attempt::kMaxTextBytes));
    }
  }
  sink_(event);
}

void ConfigTracker::Reset() {
  for (TrackedMatch& tracked : tracked_matches_) tracked.recorded_routes.clear();
  recorded_turns_.clear();
}

}  // namespace retrial
