#pragma once

#include "injector/pipeline/server_stream.h"

namespace retrial {

/// The part of a real upstream's response that has not been received yet.
class ResponseReader {
 public:
  virtual ~ResponseReader() = default;

  /// Of the whole body, if the upstream announced it.
  virtual std::optional<uint64_t> GetBodyLength() const = 0;
  virtual bool IsComplete() const = 0;
  /// If the upstream fails, this ends the client's stream in the same way, and returns an error.
  virtual Awaitable<IoResult<std::string>> ReadBodyPart() = 0;
  virtual const KeyValueList& GetTrailers() const = 0;
};

struct OutgoingResponse {
  Response response;
  ResponseReader* reader = nullptr;  ///< If set, `response.body` may be only the body's start.
};

/// All that a fault action can use. Nothing here is specific to a protocol or a backend.
class FaultContext {
 public:
  virtual ~FaultContext() = default;

  virtual ServerStream& GetStream() = 0;
  /// The `Build` functions may each be called once, and not after `Sleep`.
  virtual OutgoingResponse BuildResponse() = 0;
  virtual std::string BuildErrorEvent() = 0;
  virtual std::string BuildHeartbeatEvent() = 0;

  /// The step's `lasting`.
  virtual std::optional<Duration> GetStepDuration() const = 0;
  virtual Duration GetSilenceDuration() const = 0;
  virtual Duration Now() const = 0;
  /// Fails if the client closes. Returns immediately once the fault is cancelled.
  virtual Awaitable<IoResult<>> Sleep(Duration duration) = 0;
  virtual bool IsCancelled() const = 0;
  virtual void KillAgent() = 0;
};

enum class Delivery : uint8_t { kComplete, kIncomplete };
/// An error means that the stream ended before the action did.
using FaultResult = IoResult<Delivery>;

struct FaultAction {
  enum class ResponseUse { kNone, kTruncated, kComplete };

  Awaitable<FaultResult> (*apply)(FaultContext&);
  ResponseUse response_use;  ///< How much of the backend's response the client receives.
};

FaultAction GetFaultAction(Fault fault);

}  // namespace retrial
