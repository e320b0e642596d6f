"""Runs a command without the syscalls and capabilities that a default Docker container lacks.

    docker_restrictions.py [--without SYSCALL]... COMMAND...
"""

import ctypes
import errno
import os
import sys

DENIED_SYSCALLS = """
    bpf fsconfig fsmount fsopen fspick io_uring_enter io_uring_register io_uring_setup kcmp keyctl
    mount mount_setattr move_mount open_tree pidfd_getfd pivot_root process_madvise sethostname
    setns umount2 unshare""".split()
NAMESPACE_FLAGS = [1 << bit for bit in (17, 25, 26, 27, 28, 29, 30)]
# chown, dac_override, fowner, fsetid, kill, setgid, setuid, setpcap, net_bind_service, net_raw,
# sys_chroot, mknod, audit_write and setfcap.
RETAINED_CAPABILITIES = {0, 1, 3, 4, 5, 6, 7, 8, 10, 13, 18, 27, 29, 31}

ACTION_ALLOW, ACTION_ERRNO = 0x7FFF0000, 0x00050000
MASKED_EQUAL = 7
PR_CAPBSET_DROP = 24

seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(seccomp.seccomp_init(ACTION_ALLOW))


class Condition(ctypes.Structure):
    _fields_ = [("argument", ctypes.c_uint), ("operator", ctypes.c_int), ("mask", ctypes.c_uint64),
                ("value", ctypes.c_uint64)]


def deny_syscall(syscall_name, error, *conditions):
    number = seccomp.seccomp_syscall_resolve_name(syscall_name.encode())
    array = (Condition * len(conditions))(*conditions)
    assert seccomp.seccomp_rule_add_array(rules, ACTION_ERRNO | error, number, len(array),
                                          array) == 0


command = sys.argv[1:]
while command[0] == "--without":
    deny_syscall(command[1], errno.ENOSYS)
    command = command[2:]
for syscall_name in DENIED_SYSCALLS:
    deny_syscall(syscall_name, errno.EPERM)
for flag in NAMESPACE_FLAGS:
    deny_syscall("clone", errno.EPERM, Condition(0, MASKED_EQUAL, flag, flag))
deny_syscall("clone3", errno.ENOSYS)
for capability in set(range(64)) - RETAINED_CAPABILITIES:
    ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, capability, 0, 0, 0)
assert seccomp.seccomp_load(rules) == 0
os.execvp(command[0], command)
