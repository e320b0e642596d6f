#!/usr/bin/env python3
"""Times the control API and the mock backend after a base amount of traffic, and after 10x that."""

import json
import os
import re
import signal
import statistics
import time
from http.client import HTTPConnection

from servers import THROTTLE_SCRIPT, Load, Server, run_load, start_retrial

TOKEN = "a-token-for-the-benchmark"
Call = tuple[str, str, str]
Times = dict[str, float]

CONTROL_CALLS: list[Call] = [
    ("GET", "/healthz", ""),
    ("GET", "/metrics", ""),
    ("GET", "/api/state", ""),
    ("GET", "/api/verdicts", ""),
    ("GET", "/api/journal", ""),
    ("POST", "/api/note", '{"text": "seen"}'),
    ("POST", "/api/fire", '{"name": "blip", "for": "1s", "inject": {"status": 503}}'),
]
CHAT = {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}
BACKEND_CALLS: list[Call] = [
    ("POST", "/orders", '{"ref": "new"}'),
    ("GET", "/orders?ref=A-7", ""),
    ("GET", "/orders?number=7", ""),
    ("GET", "/orders", ""),
    ("POST", "/v1/chat/completions", json.dumps(CHAT)),
    ("POST", "/stream/v1/chat/completions", json.dumps({**CHAT, "stream": True})),
]


def send_request(connection: HTTPConnection, call: Call, client: str = "bench") -> int:
    method, path, body = call
    headers = {"Authorization": f"Bearer {TOKEN}", "Retrial-Client": client}
    connection.request(method, path, body.encode(), headers)
    response = connection.getresponse()
    response.read()
    return response.status


def measure_cpu_ms(server: Server, port: int, call: Call, rounds: int = 21) -> float:
    connection = HTTPConnection("127.0.0.1", port)
    samples = []
    for _ in range(rounds):
        initial_cpu = server.get_cpu_seconds()
        assert send_request(connection, call) < 300, call
        time.sleep(0.002)  # The kernel updates a thread's CPU time when it sleeps.
        samples.append((server.get_cpu_seconds() - initial_cpu) * 1000)
    return statistics.median(samples)


def populate_server(server: Server, scale: int) -> None:
    """Adds `scale` times: 25 clients that retry early on 4 routes, 500 records, 1 s of load."""
    connection = HTTPConnection("127.0.0.1", server.port)
    for number in range(25 * scale * 8):
        path = f"/busy/{'abcd'[number // 2 % 4]}"
        send_request(connection, ("GET", path, ""), f"worker-{number // 8}")
    for number in range(500 * scale):
        record = {"ref": f"A-{number}", "number": number}
        send_request(connection, ("POST", "/orders", json.dumps(record)))
    run_load(server, Load("/busy/load", ['{"n": 1}'], expects_errors=True), scale)


def measure_calls(scale: int) -> Times:
    times = {}
    rules = "rules:\n" + "".join(f"- {{match: /r{index}, {THROTTLE_SCRIPT}}}\n"
                                 for index in range(100 * scale))
    with start_retrial([f"match: /busy/*, {THROTTLE_SCRIPT}"]) as server:
        populate_server(server, scale)
        log = (server.directory / "log").read_text()
        control_port = int(re.findall(r"Control +\S+:(\d+)", log)[0])
        for port, calls in (server.port, BACKEND_CALLS), (control_port, CONTROL_CALLS):
            for call in calls:
                times[" ".join(call[:2])] = measure_cpu_ms(server, port, call)
        times["PUT /api/scenario"] = measure_cpu_ms(
            server, control_port, ("PUT", "/api/scenario", rules))
        times["POST /api/reset"] = measure_cpu_ms(
            server, control_port, ("POST", "/api/reset", ""), rounds=1)
    with start_retrial([f"match: /busy/*, {THROTTLE_SCRIPT}"]) as server:
        populate_server(server, scale)
        started_at = time.perf_counter()
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait() == 1
        times["Shutdown (wall time)"] = (time.perf_counter() - started_at) * 1000
    return times


def main() -> None:
    os.environ["RETRIAL_TOKEN"] = TOKEN
    base, scaled = measure_calls(1), measure_calls(10)
    print("Server CPU time in milliseconds")
    for name in base:
        print(f"  {name:36} {base[name]:8.3f} {scaled[name]:8.3f}",
              f"{scaled[name] / base[name]:5.1f} x")


if __name__ == "__main__":
    main()
