#pragma once

#include "injector/pipeline/call_identifier.h"
#include "injector/pipeline/injector_host.h"
#include "injector/pipeline/server_stream.h"
#include "journal/redactor.h"
#include "net/event_loop.h"

namespace retrial {

/// Turns requests into redacted journal events.
class AttemptRecorder {
 public:
  /// All the references must outlive it.
  AttemptRecorder(const EventLoop& loop, const InjectorConfig& config, Redactor& redactor,
                  CallIdentifier& identifier, InjectorHost& host)
      : loop_(loop), config_(config), redactor_(redactor), identifier_(identifier), host_(host) {}

  /// Assigns the attempt's id. `RecordAttempt` ignores a request that has none.
  void BeginAttempt(RequestContext& context, const ServerStream& stream);
  /// The client gets no complete response.
  void MarkResponseLost(RequestContext& context, bool client_aborted) const;
  /// Moves the request's headers and the start of its body into the attempt, and frees the rest.
  void ReleaseRequest(RequestContext& context);
  /// Releases the request. Does nothing the second time.
  void RecordAttempt(RequestContext& context);
  /// Records the attempt as aborted by the client, and leaves the request intact.
  void RecordAbortedAttempt(RequestContext& context);

  void RecordRefusedConnection(int run, std::optional<CallId> expected_call);
  void RecordLateCommit(AttemptId attempt, CallId call, const BackendResult& result);
  /// Records only the first hundred since the last `ResetRejectionCount`.
  void RecordRejectedRequest(std::string_view reason);
  void ResetRejectionCount() { rejection_count_ = 0; }

 private:
  void RedactRequest(RequestContext& context);
  void ReportControlRequest(RequestContext& context, Attempt attempt);

  const EventLoop& loop_;
  const InjectorConfig& config_;
  Redactor& redactor_;
  CallIdentifier& identifier_;
  InjectorHost& host_;
  AttemptId last_attempt_id_ = 0;
  int64_t rejection_count_ = 0;
};

}  // namespace retrial
