"""Isolation through `retrial audit`. Docker's restrictions force the fallback to `seccomp`."""

import shutil
import subprocess
import sys
from pathlib import Path

from external_servers import create_external_servers
from isolation_fixture import (DOCKER_RESTRICTIONS, IS_HOST_ROOT, UNPRIVILEGED_ID, for_both_levels,
                               for_levels, get_user_prefix, main, needs_test_namespaces)

FETCH_COMMAND = ["curl", "-fsS", "--retry", "1", "https://api.example.test/items"]
ONLY_401_FLAGS = ["--trial", "items.401", "--check", "auth-not-retried"]


def get_verdicts(report):
    return {check["id"]: check["verdict"] for check in report["checks"]}


@for_both_levels
@needs_test_namespaces
class Audits:
    def assert_retry_uses_the_virtual_clock(self, *command):
        report = self.run_audit("--trial", "items.429-long", "--check", "retry-after-obeyed", "--",
                                *command)
        trial = report["trials"][-1]
        self.assertEqual((report["clock"], trial["attempts"]), ("virtual", 2), self.audit_output)
        self.assertGreaterEqual(trial["agent_time_us"], 130e6)
        self.assertEqual(trial["route"], "GET api.example.test/items")

    def test_python_with_a_hard_coded_host(self):
        self.assert_retry_uses_the_virtual_clock("python3", self.install_agent("fetch.py").name)

    def test_node_with_a_hard_coded_host(self):
        self.assert_retry_uses_the_virtual_clock(shutil.which("node"),
                                                 self.install_agent("fetch.mjs").name)

    def test_curl_with_a_hard_coded_host(self):
        self.assert_retry_uses_the_virtual_clock(*FETCH_COMMAND)

    def test_java_with_a_hard_coded_host(self):
        directory = self.install_program("Fetch.class").parent
        self.assert_retry_uses_the_virtual_clock("java", "-XX:TieredStopAtLevel=1", "-cp",
                                                 directory, "Fetch")

    def test_go_with_a_hard_coded_host(self):
        report = self.run_audit(*ONLY_401_FLAGS, "--", self.install_program("fetch_go"))
        self.assertEqual(report["clock_reason"], "`fetch_go` is a Go program")
        self.assertEqual(get_verdicts(report), {"auth-not-retried": "pass"})

    def test_external_servers_and_real_files_are_unaffected(self):
        servers = create_external_servers(self)
        self.create_file("../.config/job")
        script = ("python3 send_to_external.py; echo x >> ~/.config/job; rm *.py; "
                  + " ".join(FETCH_COMMAND))
        report = self.run_audit(*ONLY_401_FLAGS, "--", "sh", "-ec", script)
        self.assert_no_traffic(*servers)
        denials = [f"{entry['what']} {entry['target']}" for entry in report["refused"]]
        self.assertCountEqual(denials, servers.values())

    def test_claims_in_sqlite_pass(self):
        report = self.run_audit("--", "python3", self.install_agent("claims.py").name, "state.db")
        self.assertEqual(set(get_verdicts(report).values()), {"pass"}, self.audit_output)

    def start_postgresql(self):
        """Returns its socket directory. Port 5432 is free in the tests' network namespace."""
        bin_directory = max(Path("/usr/lib/postgresql").glob("*/bin"))
        data_directory = self.root_directory / "postgresql"
        data_directory.mkdir()
        if IS_HOST_ROOT:
            shutil.chown(data_directory, "nobody")
        prefix = (["setpriv", "--reuid=nobody", f"--regid={UNPRIVILEGED_ID}", "--clear-groups"]
                  if IS_HOST_ROOT else get_user_prefix("unprivileged"))

        def run_tool(program, *arguments):
            subprocess.run([*prefix, bin_directory / program, "-D", data_directory / "files",
                            *arguments], cwd=data_directory, check=True, stdout=subprocess.DEVNULL)
        run_tool("initdb", "--no-sync", "--no-locale", "--auth=trust", "--username=postgres")
        run_tool("pg_ctl", "start", "-o", f"-F -p 5432 -k {data_directory}")
        self.addCleanup(run_tool, "pg_ctl", "stop", "--mode=immediate")
        return data_directory

    def test_claims_in_postgresql_pass_once_it_is_allowed(self):
        directory = self.start_postgresql()
        agent = ["python3", self.install_agent("claims.py").name]
        tcp_settings = "host=localhost user=postgres"
        reset_flags = ["--reset", f"psql '{tcp_settings}' -c 'drop table if exists claims'"]
        kill_flags = ["--trial", "orders.kill-after-commit", "--check", "writes-not-duplicated"]
        for allowed, settings in (("localhost:5432", tcp_settings),
                                  (directory / ".s.PGSQL.5432", f"host={directory} user=postgres")):
            with self.subTest(allowed=allowed):
                report = self.run_audit("--allow", allowed, *reset_flags, *kill_flags, "--", *agent,
                                        settings)
                self.assertEqual(get_verdicts(report), {"writes-not-duplicated": "pass"},
                                 self.audit_output)

        self.run_audit("--", *agent, tcp_settings, expected_status=3)
        self.assertIn("--allow 127.0.0.1:5432", " ".join(self.audit_output.split()))


@for_levels("seccomp", users=["root"])
class WithoutNamespaces:
    def test_a_control_run_that_fails_on_a_write_names_the_path(self):
        self.run_audit("--", "sh", "-c", "echo x > $EXTERNAL_DIRECTORY/state", expected_status=3)
        self.assertIn(f"blocked access to {self.external_directory}/state",
                      " ".join(self.audit_output.split()))

    @needs_test_namespaces
    def test_a_non_dumpable_process_is_denied_all_traffic(self):
        servers = create_external_servers(self)
        # 4 is PR_SET_DUMPABLE.
        script = "import ctypes; ctypes.CDLL(None).prctl(4, 0); import send_to_external"
        self.run_audit("--", "python3", "-Bc", script, expected_status=3)
        self.assert_no_traffic(*servers)
        self.assertIn("is not dumpable", " ".join(self.audit_output.split()))

    def test_doctor_reports_the_missing_level(self):
        output = self.run_program([sys.executable, DOCKER_RESTRICTIONS], "retrial", "doctor")
        self.assertRegex(output, r"no +namespaces .*\n +to get it: ")
        self.assertIn("use seccomp isolation and the virtual clock", output)

    def test_only_the_unsealed_flag_works_if_no_level_is_available(self):
        prefix = [sys.executable, DOCKER_RESTRICTIONS, "--without", "landlock_create_ruleset"]
        agent = [*ONLY_401_FLAGS, "--", "curl", "-fsS", "{url}/items"]
        self.assertIn("only with --unsealed",
                      self.run_program(prefix, "retrial", "doctor", expected_status=1))
        self.assertIn("Landlock is not available",
                      self.run_program(prefix, "retrial", "audit", *agent, expected_status=2))
        self.assertIn("unsealed",
                      self.run_program(prefix, "retrial", "audit", "--unsealed", *agent))


if __name__ == "__main__":
    main()
