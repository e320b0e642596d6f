#pragma once

#include "net/upstream_address.h"
#include "recordings/exchange.h"
#include "scenarios/job.h"

namespace retrial {

/// The result of one run of a job against the real services.
struct JobRecording {
  int exit_status = 0;                      ///< 128 plus the signal number if the job was killed.
  std::vector<RecordedExchange> exchanges;  ///< Redacted.
  /// Exchanges that the mock needs no recording of: model calls, alerts and telemetry.
  size_t omitted_exchange_count = 0;
};

/// Runs `job` once, without isolation and with its real credentials, behind a proxy that injects no
/// faults. Requests to `{url}` are forwarded to `upstream`. SIGINT, SIGTERM and SIGHUP are
/// forwarded to the job, and a second signal kills it.
JobRecording RecordJob(const Job& job, const std::optional<UpstreamAddress>& upstream);

}  // namespace retrial
