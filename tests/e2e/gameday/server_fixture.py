"""Runs `retrial serve` and `retrial gameday` for the tests. RETRIAL is the path of the binary."""

import http.client
import http.server
import json
import os
import re
import signal
import subprocess
import tempfile
import threading
import time
import types
import unittest
from pathlib import Path

RETRIAL = os.environ["RETRIAL"]
SOURCE_DIRECTORY = Path(__file__).resolve().parents[3]
ENVIRONMENT = {
    name: value for name, value in os.environ.items()
    if not name.startswith(("GITHUB_", "RETRIAL_")) and not name.lower().endswith("_proxy")
}
CONNECTION_ERROR = 0  # The status that send_request returns for a closed or reset connection.


def wait_until(condition, timeout=60):
    """Polls `condition`, and returns its first truthy result."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"the condition was still false after {timeout} s")
        time.sleep(0.02)
    return result


def send_request(port, method, path, body=None, headers=None):
    """Sends one request on a new connection. The response has its body in `text`."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    if isinstance(body, dict):
        body = json.dumps(body)
    try:
        connection.request(method, path, body and body.encode(), headers or {})
        response = connection.getresponse()
        response.text = response.read().decode()
        return response
    except (ConnectionError, http.client.IncompleteRead) as error:
        return types.SimpleNamespace(status=CONNECTION_ERROR, text=repr(error))
    finally:
        connection.close()


def get_verdicts_by_client(report):
    return {
        client: " ".join(check["verdict"] for check in checks)
        for client, checks in report["clients"].items()
    }


class ServerProcess:
    """One Retrial process, on ports that the kernel assigns."""

    def __init__(self, command, directory, output_name, environment):
        self.output_directory = directory / output_name
        self.log_path = directory / f"{output_name}.log"
        self.token = environment.get("RETRIAL_TOKEN")
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(
                [*command, "--port", "0", "--out", output_name], cwd=directory, stdout=log,
                stderr=log, env={**ENVIRONMENT, **environment})

    def wait_for_startup(self):
        """Reads the ports and the token from the startup banner."""
        pattern = re.compile(r"Serving .*?:(\d+) .*\n +Control +(\S+:(\d+)/(?:#token=(\w+))?)\n")
        wait_until(lambda: pattern.search(self.read_output()) or self.process.poll() is not None)
        banner = pattern.search(self.read_output())
        assert banner, self.read_output()
        self.port, self.page_url, self.control_port = int(banner[1]), banner[2], int(banner[3])
        self.token = banner[4] or self.token

    def read_output(self):
        """Standard output and standard error so far, which may end within a character."""
        return self.log_path.read_text(errors="replace")

    def read_json(self, name):
        return json.loads((self.output_directory / name).read_text())

    def send_traffic(self, body=None, client="a", key=None, path="/orders"):
        """Sends a GET, or a POST if there is a `body`, to the traffic port. Returns the status."""
        headers = {"Retrial-Client": client, **({"Idempotency-Key": key} if key else {})}
        return send_request(self.port, "POST" if body else "GET", path, body, headers).status

    def send_control(self, method, path, body=None, **headers):
        headers = {"Authorization": f"Bearer {self.token}", **headers}
        return send_request(self.control_port, method, path, body, headers)

    def call_api(self, action, body=None, method="POST"):
        response = self.send_control(method, f"/api/{action}", body)
        assert response.status == 200, response.text
        return json.loads(response.text)

    def get_state(self):
        return self.call_api("state", method="GET")

    def wait_for_exit(self):
        return self.process.wait(timeout=120)

    def stop(self, signal_number=signal.SIGTERM):
        self.process.send_signal(signal_number)
        return self.wait_for_exit()


class UpstreamServer(http.server.ThreadingHTTPServer):
    """An upstream that records each request line, and responds while `may_respond` is set."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), UpstreamHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.status = 200
        self.may_respond = threading.Event()
        self.may_respond.set()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()


class UpstreamHandler(http.server.BaseHTTPRequestHandler):
    def send_configured_response(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(f"{self.command} {self.path}")
        self.server.may_respond.wait()
        self.send_response(self.server.status)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"{}")

    do_GET = do_POST = send_configured_response

    def log_message(self, *_):
        pass


class ServerTestCase(unittest.TestCase):
    def setUp(self):
        temporary_directory = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.addCleanup(temporary_directory.cleanup)
        self.directory = Path(temporary_directory.name)

    def start_server(self, *arguments, output_name="out", wrapper=(), **environment):
        """`wrapper` is a command prefix that execs Retrial."""
        server = ServerProcess(
            [*wrapper, RETRIAL, *arguments], self.directory, output_name, environment)
        self.addCleanup(server.stop, signal.SIGKILL)
        server.wait_for_startup()
        return server

    def start_game_day(self, plan, *arguments, **options):
        (self.directory / "plan.yaml").write_text(plan)
        return self.start_server("gameday", "plan.yaml", *arguments, **options)

    def start_upstream(self):
        upstream = UpstreamServer()
        self.addCleanup(upstream.server_close)
        self.addCleanup(upstream.shutdown)
        self.addCleanup(upstream.may_respond.set)
        return upstream

    def run_retrial(self, *arguments, **environment):
        return subprocess.run(
            [RETRIAL, *arguments], cwd=self.directory, env={**ENVIRONMENT, **environment},
            text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=120)

    def assert_verifies(self, output_name):
        result = self.run_retrial("verify", output_name)
        self.assertEqual(result.returncode, 0, result.stdout)
