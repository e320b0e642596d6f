#pragma once

#include <list>

#include "injector/pipeline/server_stream.h"

namespace retrial {

/// Tracks the streams that a delay, a dribble or a stall is holding, so that all can be released.
class DelayRegistry {
 public:
  /// Identifies the requests that arrived between two calls of `CancelAllDelays`.
  using Generation = uint64_t;

  Generation GetGeneration() const { return generation_; }
  bool IsCancelled(Generation generation) const { return generation != generation_; }
  size_t GetDelayedCount() const { return sleeping_streams_.size(); }

  /// Returns immediately if `generation` is cancelled.
  Awaitable<IoResult<>> Sleep(ServerStream& stream, Generation generation, Duration duration) {
    if (IsCancelled(generation)) co_return IoResult<>();
    const auto entry = sleeping_streams_.insert(sleeping_streams_.end(), &stream);
    const auto unregister = [&](ServerStream*) { sleeping_streams_.erase(entry); };
    const std::unique_ptr<ServerStream, decltype(unregister)> registration(&stream, unregister);
    co_return co_await stream.Sleep(duration);
  }

  /// Ends the current and future delays of every request that has arrived.
  void CancelAllDelays() {
    ++generation_;
    for (ServerStream* stream : sleeping_streams_) stream->CancelSleep();
  }

 private:
  std::list<ServerStream*> sleeping_streams_;
  Generation generation_ = 0;
};

}  // namespace retrial
