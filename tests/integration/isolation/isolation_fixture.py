"""The fixture for isolation tests: a home, a project, other directories and external servers."""

import ctypes
import json
import os
import select
import shutil
import socket
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD_DIRECTORY = Path(os.environ["RETRIAL_BUILD"])
AGENTS_DIRECTORY = Path(__file__).parent / "agents"
DOCKER_RESTRICTIONS = Path(__file__).resolve().parent / "docker_restrictions.py"
UNPRIVILEGED_ID = 4242


def command_succeeds(*arguments):
    return subprocess.run(arguments, capture_output=True).returncode == 0


def has_landlock():
    create_ruleset, version_flag = 444, 1
    return ctypes.CDLL(None).syscall(create_ruleset, None, 0, version_flag) > 0


# Detected without Retrial, so that a broken level fails its tests instead of skipping them.
HAS_LEVEL = {"namespaces": command_succeeds("unshare", "-Urmn", "true"), "seccomp": has_landlock()}
IS_HOST_ROOT = os.geteuid() == 0 and "4294967295" in Path("/proc/self/uid_map").read_text()
IS_IN_TEST_NAMESPACES = "RETRIAL_IN_TEST_NAMESPACES" in os.environ

needs_test_namespaces = unittest.skipUnless(IS_IN_TEST_NAMESPACES,
                                            "needs a loopback-only network namespace")
needs_host_root = unittest.skipUnless(IS_HOST_ROOT, "only root can create files for other users")


def main():
    """Runs the calling file's tests, in a loopback-only network namespace if possible."""
    unshare = ["unshare", "-nm" if os.geteuid() == 0 else "-rnm"]
    if not IS_IN_TEST_NAMESPACES and command_succeeds(*unshare, "ip", "link", "set", "lo", "up"):
        os.environ["RETRIAL_IN_TEST_NAMESPACES"] = "1"
        script = 'ip link set lo up && exec "$@"'
        os.execvp("unshare", [*unshare, "sh", "-c", script, "sh", sys.executable, *sys.argv])
    unittest.main()


def get_user_prefix(user):
    """Returns the command prefix that runs a program as `user`, or None if there is none."""
    if (user == "root") == (os.geteuid() == 0):
        return []
    if IS_HOST_ROOT:
        return ["setpriv", f"--reuid={UNPRIVILEGED_ID}", f"--regid={UNPRIVILEGED_ID}",
                "--clear-groups"]
    if user == "unprivileged":
        return ["unshare", f"--map-user={UNPRIVILEGED_ID}", f"--map-group={UNPRIVILEGED_ID}"]
    return None


def for_levels(*levels, users=("root", "unprivileged")):
    """A class decorator that generates one TestCase for each level and user."""
    def expand(test_class):
        for level in levels:
            for user in users:
                name = f"{test_class.__name__}_{level}_{user}"
                fields = {"level": level, "user": user, "__module__": test_class.__module__}
                setattr(sys.modules[test_class.__module__], name,
                        type(name, (test_class, IsolationFixture), fields))
        return test_class
    return expand


for_both_levels = for_levels("namespaces", "seccomp")


def snapshot_files(*directories):
    """Returns the content, mtime, mode and owner of every entry under `directories`."""
    entries = {}
    for path in (path for directory in directories for path in directory.rglob("*")):
        status = path.lstat()
        content = (path.read_bytes(), status.st_mtime_ns) if path.is_file() else None
        entries[path] = (content, status.st_mode, status.st_uid)
    return entries


class IsolationFixture(unittest.TestCase):
    level = "seccomp"
    user = "root"
    maxDiff = None

    def setUp(self):
        self.user_prefix = get_user_prefix(self.user)
        if self.user_prefix is None or not HAS_LEVEL.get(self.level, True):
            self.skipTest(f"this machine cannot run {self.level} as {self.user}")
        self.root_directory = Path(tempfile.mkdtemp(prefix="iso-", dir="/tmp"))
        self.addCleanup(shutil.rmtree, self.root_directory)
        self.root_directory.chmod(0o755)
        self.home = self.create_directory(self.root_directory / "home")
        self.project = self.create_directory(self.home / "my project")
        self.external_directory = self.create_directory(self.root_directory / "var/lib/job")
        self.temporary_directory = self.create_directory(self.root_directory / "tmp")
        self.environment = {"PATH": "/usr/bin:/bin:/usr/local/bin", "HOME": str(self.home),
                            "TMPDIR": str(self.temporary_directory),
                            "EXTERNAL_DIRECTORY": str(self.external_directory),
                            "ASAN_OPTIONS": "detect_leaks=0"}

    def set_owner(self, path):
        if IS_HOST_ROOT and self.user == "unprivileged":
            os.lchown(path, UNPRIVILEGED_ID, UNPRIVILEGED_ID)
        return path

    def create_directory(self, path):
        path.mkdir(parents=True, exist_ok=True)
        return self.set_owner(path)

    def create_file(self, name, content="real\n"):
        path = self.project / name
        for parent in reversed(path.parents):
            if not parent.exists():
                self.create_directory(parent)
        path.write_text(content)
        return self.set_owner(path)

    def install_agent(self, name):
        return self.create_file(name, (AGENTS_DIRECTORY / name).read_text())

    def install_program(self, name):
        """Returns a path to the built program `name` that an unprivileged user can access."""
        path = self.root_directory / name
        if not path.exists() and not command_succeeds("ln", BUILD_DIRECTORY / name, path):
            shutil.copy(BUILD_DIRECTORY / name, path)
        return path

    def snapshot_real_files(self):
        return snapshot_files(self.home, self.external_directory, self.temporary_directory)

    def run_program(self, command_prefix, name, *arguments, expected_status=0):
        result = subprocess.run([*command_prefix, self.install_program(name), *map(str, arguments)],
                                cwd=self.project, env=self.environment, text=True, timeout=200,
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual(result.returncode, expected_status, result.stdout)
        return result.stdout

    def run_audit(self, *arguments, expected_status=0):
        """Returns report.json. The audit must select `level` itself and change no real file."""
        output_directory = self.create_directory(self.root_directory / "out")
        files_before = self.snapshot_real_files()
        docker_prefix = [sys.executable, DOCKER_RESTRICTIONS] if self.level == "seccomp" else []
        # The script may be readable only by root, and its filter forbids creating a user namespace.
        command_prefix = (docker_prefix + self.user_prefix if IS_HOST_ROOT
                          else self.user_prefix + docker_prefix)
        self.audit_output = self.run_program(command_prefix, "retrial", "audit", "--out",
                                             output_directory, *arguments,
                                             expected_status=expected_status)
        self.assertEqual(self.snapshot_real_files(), files_before)
        if str(output_directory / "replay") in self.audit_output:
            output_directory /= "replay"
        report = json.loads((output_directory / "report.json").read_text())
        self.assertEqual(report["seal"], self.level)
        return report

    def run_isolated(self, *scripts, trial_count=1, allow=(), expected_status=0):
        """Returns the output lines of `scripts` in an isolated trial. No real file may change."""
        files_before = self.snapshot_real_files()
        options = [part for entry in allow for part in ("--allow", entry)]
        output = self.run_program(self.user_prefix, "isolation_host", self.level, trial_count,
                                  *options, *scripts, expected_status=expected_status)
        self.assertEqual(self.snapshot_real_files(), files_before)
        return output.splitlines()

    def create_server(self, family, socket_type, address):
        server = socket.socket(family, socket_type)
        self.addCleanup(server.close)
        server.bind(str(address) if isinstance(address, Path) else address)
        if isinstance(address, Path):
            address.chmod(0o777)
        if socket_type == socket.SOCK_STREAM:
            server.listen()
        return server

    def assert_no_traffic(self, *servers):
        self.assertEqual(select.select(servers, [], [], 0)[0], [])
