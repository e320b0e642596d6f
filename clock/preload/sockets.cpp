// Wrappers that record new connections, and that apply SO_RCVTIMEO and SO_SNDTIMEO in virtual time.

#include <sys/socket.h>
#include <sys/uio.h>

#include "clock/preload/timed_wait.h"

// NOLINTBEGIN(bugprone-reserved-identifier): what _FORTIFY_SOURCE turns reads into.
WRAPPER ssize_t __read_chk(int fd, void* buffer, size_t size, size_t capacity);
WRAPPER ssize_t __recv_chk(int fd, void* buffer, size_t size, size_t capacity, int flags);
WRAPPER ssize_t __recvfrom_chk(int fd, void* buffer, size_t size, size_t capacity, int flags,
                               sockaddr* sender, socklen_t* sender_size);
// NOLINTEND(bugprone-reserved-identifier)

namespace retrial::preload {
namespace {

/// Returns 0 if `option` is not set or `fd` is not a socket.
Nanoseconds GetSocketTimeout(int fd, int option) {
  if (GetSharedClock() == nullptr || !GetSharedClock()->has_socket_timeouts) return 0;
  timeval timeout{};
  socklen_t size = sizeof timeout;
  InvokeSyscall(SYS_getsockopt, fd, SOL_SOCKET, option, &timeout, &size);
  return ToNanoseconds(timeout);
}

/// The kernel never restarts a call on a socket that has a timeout, even with SA_RESTART, so
/// kWakeSignal always interrupts it.
template <typename Call>
auto RunWithSocketTimeout(int fd, int option, Call call) -> decltype(call()) {
  const Nanoseconds timeout = GetSocketTimeout(fd, option);
  if (timeout == 0) return call();
  TimedWait wait(GetDeadlineAfter(timeout));
  const auto result = call();
  const bool has_timed_out =
      wait.Finish() == TimedWait::Outcome::kWoken && GetErrorNumber(result) == EINTR;
  return has_timed_out ? ReturnWithErrno(EAGAIN) : result;
}

}  // namespace

WRAPPER int setsockopt(int fd, int level, int option, const void* value, socklen_t size) noexcept {
  const bool is_timeout = level == SOL_SOCKET && (option == SO_RCVTIMEO || option == SO_SNDTIMEO);
  if (is_timeout && GetSharedClock() != nullptr) GetSharedClock()->has_socket_timeouts = true;
  return NEXT(setsockopt)(fd, level, option, value, size);
}

WRAPPER int connect(int fd, const sockaddr* peer, socklen_t size) {
  const int result = NEXT(connect)(fd, peer, size);
  RecordDescriptorChange();
  return result;
}

WRAPPER int accept(int fd, sockaddr* peer, socklen_t* size) {
  const int result =
      RunWithSocketTimeout(fd, SO_RCVTIMEO, [&] { return NEXT(accept)(fd, peer, size); });
  if (result >= 0) RecordDescriptorChange();
  return result;
}

WRAPPER int accept4(int fd, sockaddr* peer, socklen_t* size, int flags) {
  const int result =
      RunWithSocketTimeout(fd, SO_RCVTIMEO, [&] { return NEXT(accept4)(fd, peer, size, flags); });
  if (result >= 0) RecordDescriptorChange();
  return result;
}

WRAPPER ssize_t read(int fd, void* buffer, size_t size) {
  return RunWithSocketTimeout(fd, SO_RCVTIMEO, [&] { return NEXT(read)(fd, buffer, size); });
}

WRAPPER ssize_t __read_chk(int fd, void* buffer, size_t size, size_t capacity) {
  return RunWithSocketTimeout(fd, SO_RCVTIMEO,
                              [&] { return NEXT(__read_chk)(fd, buffer, size, capacity); });
}

WRAPPER ssize_t readv(int fd, const iovec* buffers, int count) {
  return RunWithSocketTimeout(fd, SO_RCVTIMEO, [&] { return NEXT(readv)(fd, buffers, count); });
}

WRAPPER ssize_t recv(int fd, void* buffer, size_t size, int flags) {
  return RunWithSocketTimeout(fd, SO_RCVTIMEO, [&] { return NEXT(recv)(fd, buffer, size, flags); });
}

WRAPPER ssize_t __recv_chk(int fd, void* buffer, size_t size, size_t capacity, int flags) {
  return RunWithSocketTimeout(fd, SO_RCVTIMEO,
                              [&] { return NEXT(__recv_chk)(fd, buffer, size, capacity, flags); });
}

WRAPPER ssize_t recvfrom(int fd, void* buffer, size_t size, int flags, sockaddr* sender,
                         socklen_t* sender_size) {
  return RunWithSocketTimeout(fd, SO_RCVTIMEO, [&] {
    return NEXT(recvfrom)(fd, buffer, size, flags, sender, sender_size);
  });
}

WRAPPER ssize_t __recvfrom_chk(int fd, void* buffer, size_t size, size_t capacity, int flags,
                               sockaddr* sender, socklen_t* sender_size) {
  return RunWithSocketTimeout(fd, SO_RCVTIMEO, [&] {
    return NEXT(__recvfrom_chk)(fd, buffer, size, capacity, flags, sender, sender_size);
  });
}

WRAPPER ssize_t recvmsg(int fd, msghdr* message, int flags) {
  return RunWithSocketTimeout(fd, SO_RCVTIMEO, [&] { return NEXT(recvmsg)(fd, message, flags); });
}

WRAPPER ssize_t write(int fd, const void* buffer, size_t size) {
  return RunWithSocketTimeout(fd, SO_SNDTIMEO, [&] { return NEXT(write)(fd, buffer, size); });
}

WRAPPER ssize_t writev(int fd, const iovec* buffers, int count) {
  return RunWithSocketTimeout(fd, SO_SNDTIMEO, [&] { return NEXT(writev)(fd, buffers, count); });
}

WRAPPER ssize_t send(int fd, const void* buffer, size_t size, int flags) {
  return RunWithSocketTimeout(fd, SO_SNDTIMEO, [&] { return NEXT(send)(fd, buffer, size, flags); });
}

WRAPPER ssize_t sendto(int fd, const void* buffer, size_t size, int flags, const sockaddr* peer,
                       socklen_t peer_size) {
  return RunWithSocketTimeout(
      fd, SO_SNDTIMEO, [&] { return NEXT(sendto)(fd, buffer, size, flags, peer, peer_size); });
}

WRAPPER ssize_t sendmsg(int fd, const msghdr* message, int flags) {
  return RunWithSocketTimeout(fd, SO_SNDTIMEO, [&] { return NEXT(sendmsg)(fd, message, flags); });
}

}  // namespace retrial::preload
