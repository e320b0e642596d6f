#include "isolation/syscalls/syscall_filter.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/fsverity.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <array>
#include <format>
#include <memory>

#include "base/errors.h"
#include "isolation/descriptor_passing.h"
#include "isolation/files/landlock.h"
#include "isolation/syscalls/ipc_syscall_handler.h"
#include "isolation/syscalls/path_syscalls.h"
#include "isolation/syscalls/process_syscalls.h"

namespace retrial {
namespace {

class FilterRules {
 public:
  FilterRules() {
    if (!context_) throw std::bad_alloc();
    CheckResult(seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)));
  }

  void TrapSyscall(long number, std::initializer_list<scmp_arg_cmp> conditions = {}) {
    AddRule(SCMP_ACT_NOTIFY, number, conditions);
  }
  void DenySyscall(long number, int error, std::initializer_list<scmp_arg_cmp> conditions = {}) {
    AddRule(SCMP_ACT_ERRNO(error), number, conditions);
  }

  std::string CompileProgram() const {
    const FileDescriptor memory_file(
        CheckSyscall(memfd_create("filter", MFD_CLOEXEC), "creating a memfd"));
    CheckResult(seccomp_export_bpf(context_.get(), memory_file.get()));
    return ReadFile(std::format("/proc/self/fd/{}", memory_file.get()));
  }

 private:
  static void CheckResult(int result) {
    if (result < 0) {
      throw std::system_error(-result, std::generic_category(), "building the seccomp filter");
    }
  }

  void AddRule(uint32_t action, long number, std::initializer_list<scmp_arg_cmp> conditions) {
    CheckResult(seccomp_rule_add_array(context_.get(), action, static_cast<int>(number),
                                       conditions.size(), conditions.begin()));
  }

  std::unique_ptr<void, decltype(&seccomp_release)> context_{seccomp_init(SCMP_ACT_ALLOW),
                                                             seccomp_release};
};

scmp_arg_cmp MakeMaskedComparison(unsigned argument_index, uint64_t mask, uint64_t value) {
  return {argument_index, SCMP_CMP_MASKED_EQ, mask, value};
}

void AddNetworkRules(FilterRules& rules) {
  rules.TrapSyscall(SYS_connect);
  rules.TrapSyscall(SYS_bind);
  rules.TrapSyscall(SYS_sendto, {{4, SCMP_CMP_NE, 0}});  // send() passes no address.
  rules.TrapSyscall(SYS_sendmsg, {{3, SCMP_CMP_NE, kSendmsgBypassToken}});
  rules.TrapSyscall(SYS_sendmmsg);
  // io_uring operations bypass seccomp. Runtimes fall back to ordinary syscalls.
  rules.DenySyscall(SYS_io_uring_setup, ENOSYS);
  // Other families need an address to send, and NetworkSyscallHandler denies that address.
  rules.DenySyscall(SYS_socket, EAFNOSUPPORT, {MakeMaskedComparison(0, UINT32_MAX, AF_PACKET)});
}

/// Replaces the IPC and pid namespaces at the `seccomp` level.
void AddIpcAndProcessRules(FilterRules& rules) {
  if (!HasLandlockSignalScope()) {
    rules.TrapSyscall(SYS_kill, {{1, SCMP_CMP_NE, 0}});  // Signal 0 only tests for existence.
  }
  for (const IpcSyscall& call : GetIpcSyscalls()) rules.TrapSyscall(call.number);
  for (const ProcessSyscall& call : GetProcessSyscalls()) {
    if (call.process_selector) {
      rules.TrapSyscall(call.number);
    } else if (call.number == SYS_prlimit64) {
      // Argument 2 is `new_limit`.
      rules.TrapSyscall(call.number, {{0, SCMP_CMP_NE, 0}, {2, SCMP_CMP_NE, 0}});
    } else {
      rules.TrapSyscall(call.number, {{0, SCMP_CMP_NE, 0}});  // Thread id 0 is the caller.
    }
  }
}

void AddPathRules(FilterRules& rules, const PathSyscall& call) {
  // These ioctl() requests change an inode through a read-only descriptor.
  constexpr std::array<uint64_t, 5> kAttributeRequests = {FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR,
                                                          FS_IOC_SETVERSION, FS_IOC_ENABLE_VERITY,
                                                          FS_IOC_SET_ENCRYPTION_POLICY};
  if (call.number == SYS_ioctl) {
    for (const uint64_t request : kAttributeRequests) {
      rules.TrapSyscall(call.number, {MakeMaskedComparison(1, UINT32_MAX, request)});
    }
  } else if (call.first.access == PathAccess::kStat && call.first.flags_index != kNoArgument) {
    rules.TrapSyscall(
        call.number,
        {MakeMaskedComparison(call.first.flags_index, AT_SYMLINK_NOFOLLOW, AT_SYMLINK_NOFOLLOW)});
  } else {
    rules.TrapSyscall(call.number);
  }
}

}  // namespace

SyscallFilter::SyscallFilter(IsolationLevel level, bool has_project_mounts) {
  FilterRules rules;
  AddNetworkRules(rules);
  if (level == IsolationLevel::kSeccomp) AddIpcAndProcessRules(rules);
  for (const PathSyscall& call : GetPathSyscalls()) {
    const PathAccess access = call.first.access;
    // Only the `seccomp` level has placeholders.
    const bool is_optional = access == PathAccess::kReadLink || access == PathAccess::kList ||
                             (access == PathAccess::kStat && !has_project_mounts);
    if (!is_optional || level == IsolationLevel::kSeccomp) AddPathRules(rules, call);
  }
  program_ = rules.CompileProgram();
}

FileDescriptor SyscallFilter::Install() const {
  constexpr unsigned kWaitKillableRecv = 1U << 5;  // Linux 5.19 or later.
  constexpr unsigned kFlags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
  const sock_fprog program{
      .len = static_cast<unsigned short>(program_.size() / sizeof(sock_filter)),
      .filter = reinterpret_cast<sock_filter*>(const_cast<char*>(program_.data()))};
  const auto install = [&](unsigned flags) {
    return static_cast<int>(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program));
  };
  int listener = install(kFlags | kWaitKillableRecv);
  if (listener < 0 && errno == EINVAL) listener = install(kFlags);
  return FileDescriptor(CheckSyscall(listener, "installing a seccomp filter"));
}

void DropPrivileges() {
  constexpr uint32_t kRetainedCapabilities =
      1U << CAP_CHOWN | 1U << CAP_DAC_OVERRIDE | 1U << CAP_FOWNER | 1U << CAP_FSETID |
      1U << CAP_KILL | 1U << CAP_SETGID | 1U << CAP_SETUID | 1U << CAP_NET_BIND_SERVICE;
  // With no_new_privs, execve() does not restore the capabilities that root has dropped.
  CheckSyscall(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "setting no_new_privs");
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> capabilities{};
  CheckSyscall(syscall(SYS_capget, &header, capabilities.data()), "reading capabilities");
  const uint32_t retained = capabilities[0].permitted & kRetainedCapabilities;
  capabilities = {{{.effective = retained, .permitted = retained}}};
  CheckSyscall(syscall(SYS_capset, &header, capabilities.data()), "dropping capabilities");
}

}  // namespace retrial
