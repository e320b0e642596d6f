#pragma once

#include <list>
#include <set>
#include <unordered_map>

#include "calls/request_fingerprint.h"
#include "journal/redactor.h"
#include "recordings/exchange.h"
#include "recordings/openapi.h"
#include "scenarios/api_settings.h"

namespace retrial {

/// The file that `retrial record` writes and that an audit replays by default.
constexpr std::string_view kDefaultRecordingFile = "retrial.har";

/// The user's recordings and OpenAPI files, indexed by route. It is immutable, so all trials of an
/// audit share one instance.
class ApiDescriptionIndex {
 public:
  /// The indexes of the exchanges on a request's route that match it best, oldest first.
  struct MatchCandidates {
    std::vector<size_t> exchanges;
    bool is_exact = false;
  };

  struct DescribedOperation {
    const OpenApi* api = nullptr;
    const OpenApi::Operation* operation = nullptr;
  };

  /// Throws a ConfigError.
  ApiDescriptionIndex(const std::vector<Path>& har_files, const std::vector<Path>& openapi_files);

  const std::vector<RecordedExchange>& exchanges() const { return exchanges_; }
  const std::list<OpenApi>& descriptions() const { return descriptions_; }
  /// A browser's HAR file contains secrets, which must not reach the agent or its output.
  const Redactor& redactor() const { return redactor_; }

  // A request to the mock's own address may be for any host, and may lack the API's base path.

  MatchCandidates FindRecordedExchanges(const Request& request) const;
  std::optional<DescribedOperation> FindOperation(const Request& request) const;

 private:
  struct RecordedRoute {
    RouteKey route;
    std::vector<size_t> exchanges;
    /// Built on first use, since a job calls few of a large file's routes.
    mutable std::vector<RequestFingerprint> fingerprints;
    mutable std::unordered_map<uint64_t, std::vector<size_t>> exchanges_by_signature;
  };

  void IndexExchange(size_t exchange_index);
  const RecordedRoute* FindRoute(const RouteKey& route) const;

  std::vector<RecordedExchange> exchanges_;
  std::unordered_map<std::string, RecordedRoute> routes_;
  /// By method and last segment.
  std::unordered_map<std::string, std::vector<const RecordedRoute*>> routes_by_suffix_;
  std::set<std::string> hosts_;
  std::list<OpenApi> descriptions_;
  Redactor redactor_;
};

/// Loads the HAR and OpenAPI files into `settings.descriptions`, and returns any warnings.
std::vector<std::string> LoadApiDescriptions(ApiSettings& settings);

/// Returns the action that distinguishes calls on one path, such as a GraphQL field or a JSON-RPC
/// method. Empty for plain REST.
std::string GetActionName(const Request& request);

}  // namespace retrial
