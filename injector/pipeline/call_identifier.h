#pragma once

#include <map>

#include "calls/call_matcher.h"
#include "injector/pipeline/request_context.h"

namespace retrial {

/// Matches each client's requests to the calls of the control run.
class CallIdentifier {
 public:
  /// `catalog` must outlive it. In a control run, fingerprints are kept for comparison.
  CallIdentifier(const CallCatalog& catalog, bool is_control_run)
      : catalog_(catalog), is_control_run_(is_control_run) {}

  /// Sets the fingerprint, and the attempt's call, route, payload and kind, from the
  /// classification. Does not count the request as an attempt.
  void IdentifyCall(RequestContext& context);

  CallMatcher& GetMatcher(const std::string& client);
  const CallCatalog& GetCatalog() const { return catalog_; }
  void StartRun();

 private:
  const CallCatalog& catalog_;
  bool is_control_run_;
  std::map<std::string, CallMatcher> matchers_by_client_;
};

inline bool IsAlertSinkRequest(const Request& request) { return request.path == kAlertPath; }

}  // namespace retrial
