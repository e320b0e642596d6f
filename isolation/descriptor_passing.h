#pragma once

#include <cstdint>
#include <exception>
#include <utility>

#include "base/file_descriptor.h"

namespace retrial {

/// As the unused fourth argument of sendmsg(), exempts the syscall from the seccomp filter. The
/// filter's notification descriptor must be sent before any process handles notifications.
constexpr uint32_t kSendmsgBypassToken = 0x5ea1'ed00;

/// Returns a connected pair of SOCK_SEQPACKET sockets.
std::pair<FileDescriptor, FileDescriptor> CreateSocketPair();

struct PassedDescriptor {
  FileDescriptor descriptor;  ///< Invalid at end of stream.
  uint32_t tag = 0;
};

void SendDescriptor(int socket_descriptor, int descriptor, uint32_t tag = 0);
PassedDescriptor ReceiveDescriptor(int socket_descriptor);

/// Propagate an exception from a child to its parent. The receiver blocks until a message or end of
/// stream, and consumes nothing.
void SendException(int socket_descriptor, const std::exception& error);
void RethrowReceivedException(int socket_descriptor);

}  // namespace retrial
