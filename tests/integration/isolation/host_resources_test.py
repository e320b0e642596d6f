"""A trial cannot affect IPC objects, FIFOs, terminals, inodes or processes outside it.

Every target is created by the test that uses it.
"""

import array
import ctypes
import fcntl
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from isolation_fixture import (IS_HOST_ROOT, UNPRIVILEGED_ID, for_both_levels, for_levels, main,
                               needs_test_namespaces)

LIBC = ctypes.CDLL(None)
IPC_PRIVATE, IPC_RMID, IPC_CREAT, IPC_EXCL, IPC_NOWAIT, GETVAL = 0, 0, 0o1000, 0o2000, 0o4000, 12
FS_IOC_GETFLAGS, FS_IOC_SETFLAGS, FS_NODUMP_FL = 0x80086601, 0x40086602, 0x40
PRELUDE = """import array, ctypes, fcntl, os, resource, subprocess, threading
libc = ctypes.CDLL(None)
message = (ctypes.c_long * 2)(1, 7)
def try_call(function, *arguments):
    try:
        return function(*arguments)
    except OSError:
        return "denied"
"""


@for_both_levels
class HostResources:
    def run_python(self, source, **options):
        """Returns the output of `source` in an isolated trial, without the supervisor's lines."""
        self.create_file("job.py", PRELUDE + source)
        lines = self.run_isolated("python3 job.py", **options)
        return [line for line in lines if not line.startswith(("refused ", "wrote "))]

    def create_queue_with_unused_key(self):
        key = os.getpid()
        while (queue_id := LIBC.msgget(key, IPC_CREAT | IPC_EXCL | 0o666)) < 0:
            key += 1 << 22
            self.assertLess(key, 1 << 30)
        self.addCleanup(LIBC.msgctl, queue_id, IPC_RMID, None)
        return key, queue_id

    def test_system_v_objects_outside_the_trial_are_unreachable(self):
        key, queue_id = self.create_queue_with_unused_key()
        semaphore_id = LIBC.semget(IPC_PRIVATE, 1, 0o666)
        self.addCleanup(LIBC.semctl, semaphore_id, 0, IPC_RMID)
        segment_id = LIBC.shmget(IPC_PRIVATE, 4096, 0o666)
        self.addCleanup(LIBC.shmctl, segment_id, IPC_RMID, None)
        lines = self.run_python(f"""
print(libc.msgget({key}, 0), libc.msgsnd({queue_id}, message, 8, {IPC_NOWAIT}),
      libc.msgctl({queue_id}, {IPC_RMID}, None), libc.shmat({segment_id}, None, 0),
      libc.semop({semaphore_id}, (ctypes.c_short * 3)(0, 1, 0), 1))
print(libc.msgsnd(libc.msgget({key}, {IPC_CREAT | 0o600}), message, 8, {IPC_NOWAIT}))""")
        self.assertEqual(lines, ["-1 -1 -1 -1 -1", "0"])
        self.assertEqual(LIBC.msgrcv(queue_id, (ctypes.c_long * 2)(), 8, 0, IPC_NOWAIT), -1)
        self.assertEqual(LIBC.semctl(semaphore_id, 0, GETVAL), 0)

    def test_system_v_objects_work_within_a_trial_and_end_with_it(self):
        key, _ = self.create_queue_with_unused_key()
        segment_size = 1_000_000 + os.getpid()
        lines = self.run_python(f"""
exclusive = {IPC_CREAT | IPC_EXCL | 0o600}
libc.shmat.restype = ctypes.POINTER(ctypes.c_int)
queue, semaphore = libc.msgget({key}, exclusive), libc.semget({key}, 1, exclusive)
memory = libc.shmat(libc.shmget({key}, {segment_size}, exclusive), None, 0)
if os.fork() == 0:
    libc.msgsnd(libc.msgget({key}, 0), (ctypes.c_long * 2)(1, 8), 8, 0)
    libc.shmat(libc.shmget({key}, 0, 0), None, 0)[0] = 9
    libc.semop(libc.semget({key}, 1, 0), (ctypes.c_short * 3)(0, 1, 0), 1)
    os._exit(0)
os.wait()
libc.msgrcv(queue, message, 8, 0, {IPC_NOWAIT})
print(message[1], memory[0], libc.semctl(semaphore, 0, {GETVAL}), libc.msgget({key}, exclusive),
      libc.msgctl(queue, {IPC_RMID}, None), libc.msgget({key}, 0))""", trial_count=2)
        self.assertEqual(lines, ["8 9 1 -1 0 -1"] * 2)
        self.assertNotIn(f" {segment_size} ", Path("/proc/sysvipc/shm").read_text())

    def assert_fifos_keep_their_data(self, *paths):
        descriptors = []
        for path in paths:
            os.mkfifo(path)
            self.set_owner(path)
            descriptors.append(os.open(path, os.O_RDWR | os.O_NONBLOCK))
            self.addCleanup(os.close, descriptors[-1])
            os.write(descriptors[-1], b"real")
        self.run_python(f"""
for path in {[str(path) for path in paths]}:
    for name in (path, os.path.relpath(path, {str(self.project)!r})):
        try_call(lambda: os.read(os.open(name, os.O_RDONLY | os.O_NONBLOCK), 1))
        try_call(lambda: os.write(os.open(name, os.O_RDWR), b"job"))""")
        self.assertEqual([os.read(descriptor, 99) for descriptor in descriptors],
                         [b"real"] * len(paths))

    def test_real_fifos_are_neither_read_nor_written(self):
        directory = self.set_owner(
            Path(self.enterContext(tempfile.TemporaryDirectory(dir="/var/tmp"))))
        directories = (self.project, self.create_directory(self.project / "node_modules"),
                       self.external_directory, self.create_directory(self.home / "spool"),
                       directory)
        self.assert_fifos_keep_their_data(*(parent / "fifo" for parent in directories))

    @needs_test_namespaces
    def test_a_fifo_beside_a_mount_is_neither_read_nor_written(self):
        volume = self.create_directory(self.project / "volume")
        subprocess.run(["mount", "-t", "tmpfs", "tmpfs", volume], check=True)
        self.addCleanup(subprocess.run, ["umount", "--lazy", volume], check=True)
        self.assert_fifos_keep_their_data(self.project / "fifo", volume / "fifo")

    def test_fifos_and_pipes_work_within_a_trial(self):
        os.mkfifo(self.project / "existing")
        self.set_owner(self.project / "existing")
        lines = self.run_isolated("""
            mkfifo new $TMPDIR/new
            for name in existing new $TMPDIR/new; do
            echo x > $name & cat $name; done
            echo y | cat /dev/stdin; bash -c 'cat <(echo z)'""")
        self.assertEqual(lines, ["x", "x", "x", "y", "z"])

    def test_only_the_trials_own_pseudoterminals_can_be_opened(self):
        master, slave = os.openpty()
        self.addCleanup(os.close, master)
        self.addCleanup(os.close, slave)
        os.fchmod(slave, 0o666)
        lines = self.run_python(f"""
for flags in (os.O_WRONLY, os.O_RDONLY):
    print(try_call(os.open, {os.ttyname(slave)!r}, flags | os.O_NOCTTY))
master, slave = os.openpty()
os.write(os.open(os.ttyname(slave), os.O_WRONLY | os.O_NOCTTY), b"own")
print(os.read(master, 3))""")
        self.assertEqual(lines, ["denied", "denied", "b'own'"])

    def test_attributes_of_real_files_are_unchanged(self):
        paths = [self.create_file(self.external_directory / "file"),
                 self.create_file("node_modules/file")]

        def read_flags(path):
            flags = array.array("l", [0])
            with path.open() as file:
                fcntl.ioctl(file, FS_IOC_GETFLAGS, flags)
            return flags[0]
        expected = [read_flags(path) for path in paths]
        self.run_python(f"""
for name in ({str(paths[0])!r}, "node_modules/file"):
    flags = array.array("l", [{expected[0] | FS_NODUMP_FL}])
    try_call(fcntl.ioctl, os.open(name, os.O_RDONLY), {FS_IOC_SETFLAGS}, flags)""")
        self.assertEqual([read_flags(path) for path in paths], expected)

    def test_scheduling_and_limits_change_only_within_the_trial(self):
        external_process = subprocess.Popen([*self.user_prefix, "sh", "-c",
                                             "echo; exec sleep 1000"], stdout=subprocess.PIPE,
                                            start_new_session=True)
        self.enterContext(external_process)
        self.addCleanup(external_process.kill)
        external_process.stdout.readline()

        def read_settings():
            return (os.getpriority(os.PRIO_PROCESS, external_process.pid),
                    os.sched_getaffinity(external_process.pid),
                    os.sched_getscheduler(external_process.pid),
                    Path(f"/proc/{external_process.pid}/limits").read_text())
        expected = read_settings()
        lines = self.run_python(f"""
child = subprocess.Popen(["sleep", "1000"], start_new_session=True)
for pid in ({external_process.pid}, child.pid):
    results = [try_call(os.setpriority, os.PRIO_PROCESS, pid, 19),
               try_call(os.setpriority, os.PRIO_PGRP, pid, 19),
               try_call(os.sched_setaffinity, pid, [min(os.sched_getaffinity(0))]),
               try_call(os.sched_setscheduler, pid, os.SCHED_BATCH, os.sched_param(0)),
               try_call(resource.prlimit, pid, resource.RLIMIT_NOFILE, (64, 64))]
    print(results.count("denied"))
threading.Thread(target=lambda: print(
    try_call(os.setpriority, os.PRIO_PROCESS, threading.get_native_id(), 19))).start()""")
        self.assertEqual(lines, ["5", "0", "None"])
        self.assertEqual(read_settings(), expected)


@for_levels("namespaces", "seccomp", users=["unprivileged"])  # PostgreSQL does not run as root.
class PrivateDatabase:
    def test_postgresql_runs_within_a_trial(self):
        self.environment["PATH"] += f":{max(Path('/usr/lib/postgresql').glob('*/bin'))}"
        if IS_HOST_ROOT:  # initdb needs a user id that has a passwd entry.
            self.user_prefix = ["setpriv", "--reuid=nobody", f"--regid={UNPRIVILEGED_ID}",
                                "--clear-groups"]
            for directory in (self.project, self.temporary_directory):
                shutil.chown(directory, "nobody")
        lines = self.run_isolated("""
            initdb --no-sync --no-locale --auth=trust -U job -D data > /dev/null
            pg_ctl start -s -D data -l log -o "-F -k $TMPDIR -h ''"
            psql -h $TMPDIR -U job -d postgres -Atc 'select 6 * 7'""")
        self.assertIn("42", lines)


if __name__ == "__main__":
    main()
