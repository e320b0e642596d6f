"""`retrial gameday`. The tests end long phases through the API, so they do not depend on timing."""

import json
import re
import signal
import socket
import subprocess
import sys
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

import yaml

from server_fixture import (
    CONNECTION_ERROR, ENVIRONMENT, RETRIAL, SOURCE_DIRECTORY, ServerTestCase,
    get_verdicts_by_client, wait_until)

EXAMPLE_DIRECTORY = SOURCE_DIRECTORY / "examples/gameday"
TOKEN = "a-token-for-two-replicas"


class GameDayTest(ServerTestCase):
    def test_runs_a_plan_and_writes_its_report(self):
        server = self.start_game_day("""
            name: <b>drill</b>
            phases: [{name: clean, for: 1h}, {name: outage, for: 1h, inject: {status: 503}},
                     {name: recovery, for: 1h}]""", "--wait")
        self.assertEqual(server.get_state()["stage"], "waiting")
        server.call_api("resume")
        self.assertEqual(server.send_traffic(), 200)
        server.call_api("skip")
        self.assertEqual(server.send_traffic(), 503)
        server.send_traffic({"text": "orders are down"}, "monitor", path="/_retrial/alerts")
        server.call_api("note", {"text": "<script>paged</script> password=hunter2hunter2"})
        self.assertEqual(server.send_control("POST", "/api/reset").status, 409)
        server.call_api("skip")
        self.assertEqual(server.send_traffic(), 200)
        server.call_api("skip")
        self.assertEqual(server.wait_for_exit(), 0, server.read_output())

        summary = server.read_json("gameday.json")
        self.assertEqual([phase["counts"]["faults"] for phase in summary["phases"]], [0, 1, 0])
        self.assertGreater(summary["first_alert"], summary["first_fault"])
        page = (server.output_directory / "after-action.html").read_text()
        self.assertIn("&lt;script&gt;paged", page)
        self.assertIn("&lt;b&gt;drill", page)
        self.assertNotIn("hunter2", page + (server.output_directory / "journal.jsonl").read_text())
        self.assert_verifies("out")
        self.assertEqual(self.run_retrial("report", "out", "--out", "again").returncode, 0)
        self.assertEqual((self.directory / "again/after-action.html").read_text(), page)

    def test_sigint_releases_connections_and_keeps_proxying(self):
        upstream = self.start_upstream()
        plan = """
            abort: {cool_down: 0s}
            phases: [{name: hang, for: 1h, inject: {fault: silence}}]"""
        server = self.start_game_day(plan, "--upstream", upstream.url)
        with ThreadPoolExecutor() as pool:
            held = [pool.submit(server.send_traffic) for _ in range(3)]
            wait_until(lambda: server.get_state()["held"] == 3)
            server.process.send_signal(signal.SIGINT)
            self.assertEqual([status.result() for status in held], [CONNECTION_ERROR] * 3)
        self.assertEqual(server.send_traffic(), 200)
        wait_until(lambda: "Still serving traffic" in server.read_output())
        self.assertEqual(server.send_traffic(), 200)
        self.assertEqual(server.stop(signal.SIGINT), 3)
        self.assertEqual(len(upstream.requests), 2)
        self.assertIn("by Ctrl-C", (server.output_directory / "after-action.html").read_text())

    def test_hanging_requests_trip_an_abort_condition(self):
        server = self.start_game_day("""
            abort: {error_rate: 50%, min_requests: 3, cool_down: 1h}
            phases: [{name: hang, for: 1h, inject: {fault: silence}}]""")
        with ThreadPoolExecutor() as pool:
            pending = [pool.submit(server.send_traffic) for _ in range(2)]
            wait_until(lambda: server.get_state()["hanging"] == 2)
            self.assertEqual(server.get_state()["error_rate"], 1)
            metrics = server.send_control("GET", "/metrics").text
            self.assertIn("retrial_requests_hanging 2\n", metrics)
            pending.append(pool.submit(server.send_traffic))
            self.assertEqual([status.result() for status in pending], [CONNECTION_ERROR] * 3)
        self.assertIn("(3 requests hanging)", server.get_state()["aborted"])
        self.assertEqual(server.stop(), 1)
        counts = server.read_json("gameday.json")["phases"][0]["counts"]
        self.assertEqual((counts["answers"], counts["errors"]), (3, 3))

    def test_abort_restores_service_in_every_state(self):
        plan = """
            abort: {cool_down: 1h}
            phases: [{name: hang, for: 1h, inject: {fault: silence}}]"""
        fault = "{name: slow, for: 1h, inject: {delay: 1h}}"
        for index, (actions, held_status) in enumerate((
                ([], None), (["resume"], CONNECTION_ERROR), (["resume", "pause"], None),
                (["resume", "fire"], 200), (["resume", "pause", "fire"], 200))):
            with self.subTest(actions), ThreadPoolExecutor() as pool:
                server = self.start_game_day(
                    plan, "--wait", "--linger=forever", output_name=f"out-{index}")
                for action in actions:
                    server.call_api(action, fault if action == "fire" else None)
                if held_status is not None:
                    held = pool.submit(server.send_traffic)
                    wait_until(lambda: server.get_state()["held"] == 1)
                self.assertEqual(server.call_api("abort")["aborted"], "by hand")
                if held_status is not None:
                    self.assertEqual(held.result(), held_status)
                self.assertEqual(server.send_traffic(), 200)
                self.assertEqual(server.send_control("POST", "/api/resume").status, 409)
                server.call_api("abort")

    def test_a_failing_probe_aborts_and_fails(self):
        upstream = self.start_upstream()
        server = self.start_game_day(f"""
            abort: {{probe: {{url: "{upstream.url}/health?deep=1", every: 100ms, timeout: 1m}}}}
            phases: [{{name: outage, for: 1h, inject: {{status: 503}}}}]""")
        wait_until(lambda: server.get_state().get("probe_ok"))
        self.assertEqual(server.send_traffic(), 503)
        upstream.status = 500
        wait_until(lambda: server.send_traffic() == 200)
        self.assertEqual(server.stop(), 1)
        self.assertEqual(upstream.requests[0], "GET /health?deep=1")
        self.assertIn("failed 3 times in a row: status 500", server.read_output())
        self.assertEqual(server.read_json("report.json")["verdict"], "fail")
        self.assertEqual(self.run_retrial("report", "out").returncode, 1)

    def test_is_inconclusive_without_traffic(self):
        server = self.start_game_day("phases: [{name: outage, for: 100ms, inject: {status: 503}}]")
        self.assertEqual(server.wait_for_exit(), 3)
        self.assertIn("No fault was injected in 'outage'", server.read_output())

    def test_report_is_built_after_sigkill(self):
        server = self.start_game_day("phases: [{name: outage, for: 1h, inject: {status: 401}}]")
        server.send_traffic({"n": 1})
        server.send_traffic({"n": 1})
        journal = server.output_directory / "journal.jsonl"
        wait_until(lambda: journal.read_text().count('"status":401') == 2)
        server.stop(signal.SIGKILL)
        self.assertEqual(self.run_retrial("report", "out", "--out", "saved").returncode, 1)
        self.assertIn("was killed", (self.directory / "saved/after-action.html").read_text())

    def test_dry_run_writes_no_files(self):
        result = self.run_retrial("gameday", str(EXAMPLE_DIRECTORY / "plan.yaml"), "--dry-run")
        self.assertEqual(result.returncode, 0, result.stdout)
        self.assertIn("0:16  rate limit", result.stdout)
        self.assertEqual(list(self.directory.iterdir()), [])


class ReplicaTest(ServerTestCase):
    PLAN = """
        phases:
          - {name: clean, for: 1h}
          - name: faults
            for: 1h
            rules:
              - {match: POST /orders, script: [{status: 429, retry_after: 1h, times: forever}]}
              - {match: POST /charges, script: [{commit: true, fault: reset, times: forever}]}"""

    def start_replicas(self, plan, start, tokens=(TOKEN, TOKEN)):
        return [
            self.start_game_day(
                plan, f"--start-at={start:.3f}", "--replica", name, "--linger=forever",
                output_name=name, RETRIAL_TOKEN=token)
            for name, token in zip(("east", "west"), tokens)
        ]

    def test_replicas_start_a_phase_at_the_same_time(self):
        plan = "phases: [{name: one, for: 1h}, {name: two, for: 3s}, {name: three, for: 1h}]"
        start = round(time.time()) - 3600
        for replica in self.start_replicas(plan, start):
            wait_until(lambda: replica.get_state()["phase"]["name"] == "three")
            self.assertEqual(replica.send_control("POST", "/api/skip").status, 409)
            replica.stop()
            journal = replica.output_directory / "journal.jsonl"
            events = map(json.loads, journal.read_text().splitlines())
            origin = next(events)["started_at"]
            start_times = [origin + event["at"] for event in events if event.get("text") == "three"]
            self.assertEqual(start_times, [(start + 3603) * 1_000_000])

    def test_merge_detects_a_retry_at_another_replica(self):
        east, west = self.start_replicas(self.PLAN, time.time() - 3600)
        for replica in (east, west):
            replica.send_traffic({"n": 1}, "early")
            replica.send_traffic({"n": 1}, "careful", key="kept", path="/charges")
            replica.send_traffic({"n": 1}, "careless", key=f"new-{replica.port}", path="/charges")
        self.assertEqual([east.stop(), west.stop()], [3, 3])

        merged = self.run_retrial("report", "east", "west", "--out", "merged")
        self.assertEqual(merged.returncode, 1, merged.stdout)
        report = json.loads((self.directory / "merged/report.json").read_text())
        self.assertEqual(get_verdicts_by_client(report), {
            "early": "skipped fail skipped skipped",
            "careful": "skipped skipped pass skipped",
            "careless": "skipped skipped fail skipped",
        })
        fault_phase = json.loads((self.directory / "merged/gameday.json").read_text())["phases"][1]
        counts = fault_phase["counts"]
        self.assertEqual((counts["first_attempts"], counts["retries"]), (3, 3))
        self.assertIn("give the same verdicts", self.run_retrial("verify", "merged").stdout)
        duplicate_result = self.run_retrial("report", "east", "merged")
        self.assertIn("may contain the same traffic", duplicate_result.stdout)

    def test_replicas_need_the_same_token(self):
        for replica in self.start_replicas(self.PLAN, time.time(), (TOKEN, TOKEN.upper())):
            replica.stop()
        self.assertIn("different token", self.run_retrial("report", "east", "west").stdout)
        result = self.run_retrial("gameday", "plan.yaml", "--start-at", "2030-01-01T00:00:00Z")
        self.assertIn("replicas need the same RETRIAL_TOKEN", result.stdout)


class ExampleTest(ServerTestCase):
    def test_only_careless_agents_fail(self):
        plan = yaml.safe_load((EXAMPLE_DIRECTORY / "plan.yaml").read_text())
        del plan["steady_state"], plan["abort"]
        for phase in plan["phases"]:
            phase.pop("ramp", None)
            if "probability" in phase:
                phase["probability"] = "70%"
            phase["for"] = {"rate limit": "4s", "lost replies": "6s"}.get(phase["name"], "1s")
        (self.directory / "short.yaml").write_text(json.dumps(plan))
        # The socket stays bound, so that the kernel gives its port to no other process. Retrial can
        # still listen on it, because both set SO_REUSEADDR and this one does not listen.
        reservation = self.enterContext(socket.socket())
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind(("127.0.0.1", 0))
        port = reservation.getsockname()[1]
        result = subprocess.run(
            [EXAMPLE_DIRECTORY / "run.sh"], cwd=self.directory, capture_output=True, text=True,
            timeout=120,
            env={**ENVIRONMENT, "RETRIAL": RETRIAL, "PLAN": "short.yaml", "PORT": str(port)})
        self.assertEqual(result.returncode, 1, result.stdout + result.stderr)
        report = json.loads((self.directory / "retrial-out/report.json").read_text())
        failed = [name for name, verdicts in get_verdicts_by_client(report).items()
                  if "fail" in verdicts]
        self.assertEqual(failed, ["careless-1", "careless-2", "careless-3"])

    def test_plans_match_the_schema(self):
        manual = (SOURCE_DIRECTORY / "docs/game-days.md").read_text()
        (self.directory / "manual.yaml").write_text(
            re.search(r"```yaml\n(.*?)```", manual, re.S)[1])
        self.assertEqual(self.run_retrial("gameday", "manual.yaml", "--dry-run").returncode, 0)
        (self.directory / "invalid.yaml").write_text(
            "phases: [{name: a, for: 1s, inject: {stat: 1}}]")
        result = subprocess.run(
            [sys.executable, SOURCE_DIRECTORY / "tests/e2e/reports/validate.py",
             SOURCE_DIRECTORY / "schemas/plan.schema.json",
             EXAMPLE_DIRECTORY / "plan.yaml", "manual.yaml", "invalid.yaml"],
            cwd=self.directory, capture_output=True, text=True)
        self.assertEqual([line.split(":")[0] for line in result.stdout.splitlines()],
                         ["invalid.yaml"], result.stdout + result.stderr)

    def test_kubernetes_manifest_has_valid_arguments(self):
        job, _ = yaml.safe_load_all((EXAMPLE_DIRECTORY / "kubernetes.yaml").read_text())
        arguments = " ".join(job["spec"]["template"]["spec"]["containers"][0]["args"])
        arguments = arguments.replace("$(START_AT)", "2030-01-01T00:00:00Z")
        arguments = arguments.replace("$(POD)", "retrial-0")
        arguments = [argument.replace("/plan/", f"{EXAMPLE_DIRECTORY}/")
                     for argument in arguments.split()]
        result = self.run_retrial(*arguments, "--dry-run", RETRIAL_TOKEN=TOKEN)
        self.assertIn("2030-01-01 00:00:00 UTC", result.stdout)


if __name__ == "__main__":
    unittest.main()
