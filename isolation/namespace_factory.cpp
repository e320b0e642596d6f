#include "isolation/namespace_factory.h"

#include <arpa/inet.h>
#include <linux/capability.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <array>
#include <csignal>
#include <cstring>
#include <format>

#include "base/errors.h"
#include "base/files.h"
#include "isolation/helper_process.h"
#include "isolation/network/endpoint.h"

namespace retrial {
namespace {

bool HasNamespaceCapabilities() {
  constexpr uint32_t kRequiredCapabilities =
      1U << CAP_SYS_ADMIN | 1U << CAP_NET_ADMIN | 1U << CAP_SYS_CHROOT | 1U << CAP_SYS_PTRACE;
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> capabilities{};
  syscall(SYS_capget, &header, capabilities.data());
  return geteuid() == 0 &&
         (capabilities[0].effective & kRequiredCapabilities) == kRequiredCapabilities;
}

bool IsInInitialUserNamespace() {
  constexpr ino_t kInitialUserNamespaceInode = 0xEFFFFFFD;  // Fixed by the kernel.
  struct stat status{};
  return stat("/proc/self/ns/user", &status) < 0 || status.st_ino == kInitialUserNamespaceInode;
}

void BringUpLoopback() {
  const FileDescriptor control_socket(
      CheckSyscall(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "creating a socket"));
  ifreq loopback{};
  std::strcpy(loopback.ifr_name, "lo");
  loopback.ifr_flags = IFF_UP;
  CheckSyscall(ioctl(control_socket.get(), SIOCSIFFLAGS, &loopback),
               "bringing up the loopback interface");

  // If 127.0.0.1 is the only address, AI_ADDRCONFIG makes getaddrinfo() omit IPv4 results.
  ifreq alias{};
  std::strcpy(alias.ifr_name, "lo:1");
  const SocketAddress address = Endpoint{*IpAddress::Parse("198.19.0.1")}.ToSocketAddress(AF_INET);
  std::memcpy(&alias.ifr_addr, &address.storage, address.size);
  CheckSyscall(ioctl(control_socket.get(), SIOCSIFADDR, &alias),
               "adding an address to the loopback interface");
}

}  // namespace

NamespaceFactory::NamespaceFactory()
    : user_id_(geteuid()),
      group_id_(getegid()),
      needs_user_namespace_(!HasNamespaceCapabilities()),
      is_host_root_(!needs_user_namespace_ && IsInInitialUserNamespace()) {}

pid_t NamespaceFactory::Fork() const {
  const unsigned long flags = CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWPID | CLONE_NEWIPC | SIGCHLD;
  if (!needs_user_namespace_) return CheckSyscall(ForkWithCloneFlags(flags), "creating namespaces");
  return CheckSyscall(ForkWithCloneFlags(flags | CLONE_NEWUSER), "creating a user namespace");
}

void NamespaceFactory::InitializeNamespaces() const {
  if (needs_user_namespace_) {
    try {
      WriteFile("/proc/self/setgroups", "deny");
      WriteFile("/proc/self/uid_map", std::format("{0} {0} 1", user_id_));
      WriteFile("/proc/self/gid_map", std::format("{0} {0} 1", group_id_));
    } catch (const std::system_error& error) {
      throw std::system_error(error.code(), "mapping ids in a user namespace");
    }
  }
  BringUpLoopback();
}

}  // namespace retrial
