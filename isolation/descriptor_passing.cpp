#include "isolation/descriptor_passing.h"

#include <sys/socket.h>
#include <sys/syscall.h>

#include <array>
#include <cstring>

#include "base/errors.h"

namespace retrial {
namespace {

constexpr std::string_view kExceptionPrefix = "failed: ";

/// A message with one tag and control space for one descriptor.
struct DescriptorMessage {
  uint32_t tag = 0;
  iovec body{.iov_base = &tag, .iov_len = sizeof tag};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{.msg_iov = &body,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
};

}  // namespace

std::pair<FileDescriptor, FileDescriptor> CreateSocketPair() {
  std::array<int, 2> descriptors{};
  CheckSyscall(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, descriptors.data()),
               "creating a socket pair");
  return {FileDescriptor(descriptors[0]), FileDescriptor(descriptors[1])};
}

void SendDescriptor(int socket_descriptor, int descriptor, uint32_t tag) {
  DescriptorMessage packet{.tag = tag};
  cmsghdr* header = CMSG_FIRSTHDR(&packet.message);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  header->cmsg_len = CMSG_LEN(sizeof descriptor);
  std::memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
  const uint64_t bypass_token = kSendmsgBypassToken;
  CheckSyscall(TEMP_FAILURE_RETRY(syscall(SYS_sendmsg, socket_descriptor, &packet.message,
                                          MSG_NOSIGNAL, bypass_token)),
               "passing a descriptor");
}

PassedDescriptor ReceiveDescriptor(int socket_descriptor) {
  DescriptorMessage packet;
  if (TEMP_FAILURE_RETRY(recvmsg(socket_descriptor, &packet.message, MSG_CMSG_CLOEXEC)) <= 0) {
    return {};
  }
  const cmsghdr* header = CMSG_FIRSTHDR(&packet.message);
  if (header == nullptr) return {};
  int descriptor = -1;
  std::memcpy(&descriptor, CMSG_DATA(header), sizeof descriptor);
  return {.descriptor = FileDescriptor(descriptor), .tag = packet.tag};
}

void SendException(int socket_descriptor, const std::exception& error) {
  const std::string message = std::string(kExceptionPrefix) + error.what();
  send(socket_descriptor, message.data(), message.size(), MSG_NOSIGNAL);
}

void RethrowReceivedException(int socket_descriptor) {
  std::array<char, 1024> buffer;
  const ssize_t size =
      TEMP_FAILURE_RETRY(recv(socket_descriptor, buffer.data(), buffer.size(), MSG_PEEK));
  const std::string message(buffer.data(), CheckSyscall(size, "receiving from a child process"));
  if (message.starts_with(kExceptionPrefix)) {
    throw std::runtime_error(message.substr(kExceptionPrefix.size()));
  }
}

}  // namespace retrial
