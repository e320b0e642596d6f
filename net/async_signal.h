#pragma once

#include <boost/asio/deferred.hpp>
#include <functional>
#include <utility>

#include "net/awaitable.h"

namespace retrial {

/// A condition variable for one coroutine. Unlike a cancelled timer, it costs no system call.
class AsyncSignal {
 public:
  /// Use as `while (!condition) co_await signal.Wait();`.
  auto Wait() {
    return asio::async_initiate<const asio::deferred_t&, void()>(
        [this](auto handler) { waiter_ = std::move(handler); }, asio::deferred);
  }

  /// Resumes the waiter, if any, before it returns. The waiter may destroy this object.
  void Notify() {
    if (waiter_) std::exchange(waiter_, nullptr)();
  }

  bool HasWaiter() const { return static_cast<bool>(waiter_); }

 private:
  std::move_only_function<void()> waiter_;
};

}  // namespace retrial
