#pragma once

#include <list>
#include <map>
#include <unordered_map>

#include "calls/request_fingerprint.h"

namespace retrial {

/// One request of a control run, with the properties that trial planning needs.
struct ObservedRequest {
  Attempt attempt;
  RequestFingerprint fingerprint;
  bool is_optional = false;
  bool is_patch_non_idempotent = false;
  bool has_dialect_wait_hint = false;
  bool has_quota = false;
  bool offers_tools = false;
  bool response_has_body = false;
  bool is_response_guessed = false;  ///< No dialect or API description matched the request.
};
template <>
struct WireFormat<ObservedRequest>
    : WireFields<ObservedRequest, WireField<"attempt", &ObservedRequest::attempt>,
                 WireField<"shape", &ObservedRequest::fingerprint>,
                 WireField<"optional", &ObservedRequest::is_optional>,
                 WireField<"patch_repeats_harm", &ObservedRequest::is_patch_non_idempotent>,
                 WireField<"has_own_wait_hint", &ObservedRequest::has_dialect_wait_hint>,
                 WireField<"has_quota", &ObservedRequest::has_quota>,
                 WireField<"offers_tools", &ObservedRequest::offers_tools>,
                 WireField<"reply_has_body", &ObservedRequest::response_has_body>,
                 WireField<"guessed", &ObservedRequest::is_response_guessed>> {};

/// The job's calls, derived by comparing two control runs. Empty if there were no control runs.
class CallCatalog {
 public:
  struct Call {
    ObservedRequest observation;  ///< Its route includes the learned wildcards.
    std::string route;
    CallId group = 0;             ///< The first call that is identical to this one.
    bool is_always_made = false;  ///< It succeeded in both control runs.
  };

  struct RouteEntry {
    VolatileFieldSet volatile_fields;
    std::vector<CallId> calls;
    std::unordered_map<uint64_t, std::vector<CallId>> groups;  ///< Identical calls, by signature.
    bool has_alert = false;
  };

  CallCatalog() = default;
  /// Each argument has the requests of one control run, in order of arrival.
  CallCatalog(std::vector<ObservedRequest> first_run, std::vector<ObservedRequest> second_run);

  const std::vector<Call>& calls() const { return calls_; }
  const std::map<std::string, RouteEntry>& routes() const { return routes_; }

  /// Applies the wildcards learned from the control runs, which cover ids that look like words.
  RouteKey GeneralizeRoute(RouteKey route) const;

 private:
  struct CallMatch {
    std::list<CallId>::const_iterator call;
    std::vector<uint64_t> differences;
  };

  CallMatch FindClosestCall(const RequestFingerprint& fingerprint,
                            const std::list<CallId>& candidates) const;
  void LearnWildcards(const std::vector<ObservedRequest>& first_run,
                      const std::vector<ObservedRequest>& second_run);
  void PairControlRuns(std::vector<ObservedRequest> second_run);
  void GroupIdenticalCalls();

  std::vector<Call> calls_;
  std::map<std::string, RouteEntry> routes_;
  std::vector<RouteKey> patterns_;
};

}  // namespace retrial
