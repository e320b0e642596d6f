#pragma once

#include <boost/asio/deferred.hpp>
#include <boost/asio/post.hpp>
#include <functional>
#include <vector>

#include "net/awaitable.h"

namespace retrial {

/// Takes the requests that are ready together through each stage together: parsing, deciding,
/// writing and recording. That keeps each stage's code in the CPU's caches, and wakes a client once
/// for many responses. Unlike with `asio::post`, no socket is read until the batch has ended, so a
/// retry cannot be read between a response and its record.
class BatchQueue final : public asio::execution_context::service {
 public:
  static inline asio::execution_context::id id;

  /// Use `asio::use_service`.
  explicit BatchQueue(asio::io_context& context)
      : asio::execution_context::service(context), context_(context) {}

  /// Resumes the caller after the other coroutines of the batch have had their turn.
  auto Yield() {
    return asio::async_initiate<const asio::deferred_t&, void()>(
        [this](auto handler) {
          waiters_.emplace_back(std::move(handler));
          if (!std::exchange(is_scheduled_, true)) asio::post(context_, [this] { RunBatch(); });
        },
        asio::deferred);
  }

 private:
  void RunBatch() {
    // Each waiter may append itself again, for its next stage.
    for (size_t index = 0; index < waiters_.size(); ++index) {  // NOLINT(modernize-loop-convert)
      std::exchange(waiters_[index], nullptr)();
    }
    waiters_.clear();
    is_scheduled_ = false;
  }

  void shutdown() override { waiters_.clear(); }

  asio::io_context& context_;
  std::vector<std::move_only_function<void()>> waiters_;
  bool is_scheduled_ = false;
};

}  // namespace retrial
