#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>
#include <cstdint>
#include <expected>

namespace retrial {

namespace asio = boost::asio;

/// A concrete executor avoids the type erasure of `any_io_executor` in every operation.
using Executor = asio::io_context::executor_type;

template <typename T = void>
using Awaitable = asio::awaitable<T, Executor>;

enum class IoError : uint8_t {
  kEndOfStream,    ///< The peer closed its sending side, and may still be reading.
  kReset,          ///< The peer reset the connection, or the transport failed.
  kClosedLocally,  ///< Retrial closed the connection.
};

template <typename T = void>
using IoResult = std::expected<T, IoError>;

}  // namespace retrial
