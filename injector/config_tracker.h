#pragma once

#include <set>
#include <tuple>

#include "injector/pipeline/request_context.h"
#include "journal/audit_record.h"
#include "journal/redactor.h"
#include "net/event_loop.h"

namespace retrial {

/// The entries of `settings` and the rules of `user_scenarios`, under the ids that ConfigTracker
/// records.
std::vector<ConfigEntry> ListConfigEntries(const ApiSettings& settings,
                                           std::span<const Scenario> user_scenarios,
                                           const Redactor& redactor);

/// Records a ConfigMatch when an entry first applies to a route, so that the checks can identify
/// the entries that applied to no request.
class ConfigTracker {
 public:
  /// `user_scenario` may be null. It, `loop` and `redactor` must outlive the tracker.
  ConfigTracker(ApiSettings settings, const Scenario* user_scenario, const EventLoop& loop,
                const Redactor& redactor, EventSink sink);
  ConfigTracker(const ConfigTracker&) = delete;
  ConfigTracker& operator=(const ConfigTracker&) = delete;

  /// The settings to construct the Injector with. They report scripted tool calls to the tracker.
  const ApiSettings& GetApiSettings() const { return settings_; }

  void OnArrival(const RequestContext& context);
  /// Clears the recorded routes and turns, so that a new journal records them again.
  void Reset();

 private:
  struct TrackedMatch {
    std::string entry_id;
    const RequestMatcher* match;
    std::set<std::string> recorded_routes;
  };

  void OnScriptedCall(size_t turn_index, const std::vector<std::string>& offered_tools);

  ApiSettings settings_;
  const EventLoop& loop_;
  const Redactor& redactor_;
  EventSink sink_;
  std::vector<TrackedMatch> tracked_matches_;
  /// Turn index, whether the tool was missing, and whether the request had no tools.
  std::set<std::tuple<size_t, bool, bool>> recorded_turns_;
};

}  // namespace retrial
