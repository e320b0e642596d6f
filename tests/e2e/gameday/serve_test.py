"""`retrial serve`, and the control port."""

import contextlib
import json
import resource
import signal
import socket
import unittest
from concurrent.futures import ThreadPoolExecutor

from server_fixture import (
    CONNECTION_ERROR, ServerTestCase, get_verdicts_by_client, send_request, wait_until)

THROTTLE_SCENARIO = "rules: [{script: [{status: 429, retry_after: 1h, times: 2}]}]"


class ServeTest(ServerTestCase):
    def test_evaluates_each_client_at_exit(self):
        (self.directory / "throttle.yaml").write_text(THROTTLE_SCENARIO)
        server = self.start_server("serve", "throttle.yaml")
        clients = ("delayed", "early", "early")
        statuses = [server.send_traffic({"n": 1}, client) for client in clients]
        self.assertEqual(statuses, [429, 429, 201])
        self.assertEqual(server.stop(signal.SIGINT), 1)
        self.assertEqual(get_verdicts_by_client(server.read_json("report.json")), {
            "early": "skipped fail skipped skipped",
            "delayed": "skipped pass skipped skipped",
        })
        self.assert_verifies("out")

    def test_names_client_by_header_or_user_agent_and_address(self):
        server = self.start_server("serve", "--client-header", "X-Agent")
        send_request(server.port, "GET", "/x", headers={"User-Agent": "python-httpx/0.27"})
        send_request(server.port, "GET", "/x", headers={"X-Agent": b"caf\xe9"})
        names = [client["name"] for client in server.get_state()["clients"]]
        self.assertEqual(names, ["python-httpx@127.0.0.1", "caf\\xe9"])
        self.assertEqual(server.stop(), 3)
        self.assert_verifies("out")

    def test_is_inconclusive_without_a_faulted_request(self):
        (self.directory / "typo.yaml").write_text(
            "rules: [{match: /ordres, script: {status: 401}}]")
        (self.directory / "retrial.yaml").write_text("alerts: [POST /pager, GET /orders]")
        server = self.start_server("serve", "typo.yaml")
        self.assertEqual(send_request(server.port, "GET", "/orders").status, 200)
        self.assertEqual(server.call_api("verdicts", method="GET")["verdict"], "inconclusive")
        self.assertEqual(server.stop(), 3)
        self.assertIn("Routes seen: GET /orders.", server.read_output())
        self.assertIn("'alerts' entry 1 (POST /pager)", server.read_output())
        self.assertNotIn("'alerts' entry 2", server.read_output())
        self.assertEqual(self.run_retrial("report", "out").returncode, 3)
        self.assert_verifies("out")

    def test_api_loads_scenario_resets_and_reads_journal(self):
        server = self.start_server("serve")
        server.call_api("scenario", THROTTLE_SCENARIO, "PUT")
        self.assertEqual([server.send_traffic({"n": 1}) for _ in range(3)], [429, 429, 201])
        self.assertEqual(server.call_api("verdicts", method="GET")["verdict"], "fail")
        page = server.send_control("GET", "/api/journal")
        statuses = [json.loads(line).get("status") for line in page.text.splitlines()]
        self.assertEqual(statuses[-3:], [429, 429, 201])
        server.send_traffic()
        next_page = server.send_control("GET", "/api/journal?from=" + page.headers["Retrial-Next"])
        methods = [json.loads(line)["method"] for line in next_page.text.splitlines()]
        self.assertEqual(methods, ["GET"])

        server.call_api("reset")
        self.assertEqual(server.call_api("verdicts", method="GET")["verdict"], "inconclusive")
        self.assertEqual(server.send_traffic(path="/other"), 429)
        server.call_api("scenario", method="DELETE")
        self.assertEqual(send_request(server.port, "GET", "/orders").text.strip(), "[]")
        server.call_api("scenario", "401", "PUT")
        self.assertEqual(server.send_traffic(path="/third"), 401)
        server.call_api("stop")
        self.assertEqual(server.wait_for_exit(), 0)
        self.assert_verifies("out")

    def test_journal_cursor_survives_rotation(self):
        server = self.start_server("serve", "--journal-cap", "1MB")
        large_headers = {f"X-{index}": "x y " * 100 for index in range(10)}
        ids, cursor = [], ""
        for _ in range(8):
            for _ in range(40):
                send_request(server.port, "GET", "/x", headers=large_headers)
            page = server.send_control("GET", f"/api/journal?from={cursor}")
            cursor = page.headers["Retrial-Next"]
            events = map(json.loads, page.text.splitlines())
            ids += [event["id"] for event in events if event["event"] == "attempt"]
        self.assertEqual(ids, list(range(1, 321)))
        segments = server.output_directory.glob("*.jsonl")
        self.assertLessEqual(sum(path.stat().st_size for path in segments), 1 << 20)
        server.stop()
        self.assertIn("320 requests", server.read_output())

    def test_journal_write_error_is_reported_and_traffic_continues(self):
        server = self.start_server("serve")
        # The journal must already exceed the limit, so that every write fails. Otherwise a small
        # batch can succeed after a large one has failed, which clears `journal_trouble`.
        max_file_bytes = 8000  # Also limits the log.
        self.assertEqual({server.send_traffic() for _ in range(50)}, {200})
        self.assertGreater(len(server.send_control("GET", "/api/journal").text), max_file_bytes)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (max_file_bytes,) * 2)
        self.assertEqual({server.send_traffic() for _ in range(50)}, {200})
        wait_until(lambda: "cannot write" in server.read_output())
        self.assertIn("cannot write", server.get_state()["journal_trouble"])
        self.assertEqual(server.stop(), 4)
        self.assertIn("100 requests", server.read_output())
        self.assertEqual(self.run_retrial("report", "out").returncode, 3)

    def test_invalid_api_request_changes_nothing(self):
        server = self.start_server("serve", "503-forever")
        for method, path, body, status, message in [
            ("PUT", "/api/scenario", "rules: [{scrip: []}]", 400, "did you mean 'script'?"),
            ("PUT", "/api/scenario", "", 400, "rules"),
            ("POST", "/api/fire", {"name": "x", "inject": {"status": 500}}, 400, "'for'"),
            ("POST", "/api/fire", {"button": "eror"}, 400, "errors"),
            ("POST", "/api/note", "{", 400, "1 to 2000 bytes"),
            ("POST", "/api/pause", None, 409, "there is no plan"),
            ("GET", "/api/journal?from=x", None, 400, "Retrial-Next"),
            ("GET", "/api/abort", None, 405, "use POST"),
            ("GET", "/api/stat", None, 404, "/api/state"),
        ]:
            with self.subTest(method=method, path=path, body=body):
                response = server.send_control(method, path, body)
                self.assertEqual(response.status, status)
                self.assertIn(message, json.loads(response.text)["error"]["message"])
        self.assertEqual(server.send_traffic(), 503)

    def test_control_port_requires_token_and_same_origin(self):
        server = self.start_server("serve", "503-forever")
        for headers, status in [
            ({"Authorization": ""}, 401),
            ({"Authorization": "Bearer " + server.token[:-1]}, 401),
            ({"Authorization": "", "Cookie": "token=" + server.token}, 401),
            ({"Origin": f"http://127.0.0.1:{server.port}"}, 403),
            ({"Origin": "null"}, 403),
            ({"Host": "rebound.invalid"}, 403),
        ]:
            with self.subTest(headers=headers):
                response = server.send_control("POST", "/api/abort", **headers)
                self.assertEqual(response.status, status)
        send_request(server.port, "POST", "/api/abort",
                     headers={"Authorization": f"Bearer {server.token}"})
        self.assertEqual(server.send_traffic(), 503)
        server.call_api("abort")
        self.assertEqual(server.send_traffic(), 200)
        server.stop()
        for path in server.output_directory.iterdir():
            self.assertNotIn(server.token, path.read_text(), path.name)

    def test_metrics(self):
        server = self.start_server("serve", "429-long")
        server.send_traffic(client='say "hi" \\')
        server.send_traffic(client='say "hi" \\')
        lines = send_request(server.control_port, "GET", "/metrics").text.splitlines()
        label = r'client="say \"hi\" \\"'
        self.assertIn("# TYPE retrial_requests_total counter", lines)
        self.assertIn(f'retrial_requests_total{{{label},attempt="retry"}} 1', lines)
        self.assertIn(f'retrial_violations_total{{{label},check="retry-after-obeyed"}} 1', lines)
        self.assertIn('retrial_stage{stage="serving"} 1', lines)

    def test_stop_completes_a_delayed_request(self):
        server = self.start_server("serve")
        server.call_api("scenario", "rules: [{script: [{delay: 1h}]}]", "PUT")
        with ThreadPoolExecutor() as pool:
            status = pool.submit(server.send_traffic)
            wait_until(lambda: server.get_state()["held"] == 1)
            server.stop()
            self.assertEqual(status.result(), 200)

    def test_a_real_upstream_writes_twice_only_where_allowed(self):
        upstream = self.start_upstream()
        (self.directory / "lost.yaml").write_text(
            "rules: [{script: [{commit: true, fault: reset, times: forever}]}]")
        result = self.run_retrial("serve", "lost.yaml", "--upstream", upstream.url, "--port", "0")
        self.assertEqual(result.returncode, 2)
        self.assertIn("--duplicates-ok", result.stdout)

        server = self.start_server("serve", "lost.yaml", "--upstream", upstream.url,
                                   "--duplicates-ok", "POST /orders")
        self.assertEqual(server.send_traffic({"n": 1}, path="/charges"), 200)
        self.assertEqual([server.send_traffic({"n": 1}) for _ in range(2)], [CONNECTION_ERROR] * 2)
        self.assertEqual(upstream.requests, ["POST /charges", "POST /orders", "POST /orders"])
        self.assertEqual(server.stop(), 3)
        self.assertEqual(get_verdicts_by_client(server.read_json("report.json")),
                         {"a": "skipped skipped inconclusive skipped"})

    def test_a_guessed_read_reaches_a_real_upstream_once(self):
        upstream = self.start_upstream()
        (self.directory / "retrial.yaml").write_text(
            "routes: [{match: POST /reports/query, kind: read}, {match: GET /charge, kind: write}]")
        server = self.start_server("serve", "--upstream", upstream.url)
        query = {"sql": "SELECT charge(1)"}

        rules = "rules: [{script: [{fault: half-body, times: forever}]}]"
        server.call_api("scenario", rules, "PUT")
        server.send_traffic(query, path="/db/query")
        server.send_traffic(path="/charge")
        server.send_traffic(query, path="/reports/query")
        self.assertEqual(upstream.requests, ["POST /reports/query"])

        match, step = "{kind: read}", "{commit: true, fault: reset}"
        rules = f"rules: [{{match: {match}, script: [{step}, {step}]}}]"
        fault = f"{{name: lost, for: 1h, match: {match}, inject: {step}}}"
        for action, body, method in (("scenario", rules, "PUT"), ("fire", fault, "POST")):
            server.call_api("abort")
            server.call_api(action, body, method)
            self.assertEqual(server.send_traffic(query, path="/db/query"), 200)
            self.assertEqual(server.send_traffic(query, path="/reports/query"), CONNECTION_ERROR)
        self.assertIn("POST /db/query is not faulted", server.read_output())

        server.call_api("abort")
        server.call_api("scenario", f"rules: [{{match: GET /charge, script: [{step}]}}]", "PUT")
        self.assertEqual(server.send_traffic(path="/charge"), 200)

    def test_a_port_in_use_deletes_nothing(self):
        first = self.start_server("serve")
        first.stop()
        second = self.start_server("serve", output_name="other")
        result = self.run_retrial("serve", "--out", "out", "--port", str(second.port))
        self.assertEqual(result.returncode, 2)
        self.assertIn("Address already in use", result.stdout)
        [journal] = (self.directory / "out").rglob("journal.jsonl")
        self.assert_verifies(str(journal.parent))


class DescriptorLimitTest(ServerTestCase):
    MAX_DESCRIPTORS = 128
    CONNECTION_COUNT = 200

    def start_limited_server(self, *arguments):
        return self.start_server("serve", *arguments,
                                 wrapper=("prlimit", f"--nofile={self.MAX_DESCRIPTORS}"))

    def open_requests(self, server, count):
        """Sends `count` requests, each on a connection that stays open."""
        for _ in range(count):
            connection = socket.create_connection(("127.0.0.1", server.port), timeout=60)
            self.addCleanup(connection.close)
            with contextlib.suppress(ConnectionError):  # The server may have dropped it.
                connection.sendall(b"GET /orders HTTP/1.1\r\nHost: localhost\r\n\r\n")

    def assert_reports_drops_and_aborts(self, server):
        message = f"dropped a connection: the limit of {self.MAX_DESCRIPTORS} open files is reached"
        wait_until(lambda: message in server.read_output())
        events = server.call_api("abort")["marks"]
        self.assertTrue(any(message in event["text"] for event in events), events)
        self.assertIn("abort", [event["kind"] for event in events])

    def test_abort_works_while_a_fault_holds_every_descriptor(self):
        server = self.start_limited_server()
        server.call_api("scenario", "rules: [{script: [{fault: silence, times: forever}]}]", "PUT")
        self.open_requests(server, self.CONNECTION_COUNT)
        wait_until(lambda: server.get_state()["held"] > 0)
        self.assert_reports_drops_and_aborts(server)
        wait_until(lambda: server.get_state()["held"] == 0)
        wait_until(lambda: server.send_traffic() == 200)

    def test_abort_works_while_upstream_connections_use_descriptors_too(self):
        upstream = self.start_upstream()
        upstream.may_respond.clear()
        server = self.start_limited_server("--upstream", upstream.url)
        self.open_requests(server, 20)
        wait_until(lambda: len(upstream.requests) == 20)
        self.open_requests(server, self.CONNECTION_COUNT)
        self.assert_reports_drops_and_aborts(server)
        upstream.may_respond.set()
        wait_until(lambda: server.send_traffic() == 200)


if __name__ == "__main__":
    unittest.main()
