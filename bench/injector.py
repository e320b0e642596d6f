#!/usr/bin/env python3
"""Measures the injector side by side with nginx, HAProxy, WireMock, aimock or another Retrial.

    bench/run injector [--rounds N] [--seconds N] [--baseline PATH] [--no-peers] [CASE...]
"""

import argparse
import json
import os
import random
import resource
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.client import HTTPConnection
from pathlib import Path
from typing import ContextManager

from latency import measure_latencies
from servers import (CLIENT_CORE, NGINX_MOCK, NGINX_PROXY, RETRIAL, THROTTLE_SCRIPT, Load, Server,
                     run_load, start_aimock, start_haproxy, start_nginx, start_retrial,
                     start_wiremock)

CHARGES_PATH = "/v1/charges"
CHAT_PATH = "/v1/chat/completions"
THROTTLE_RULE = f"match: POST /v1/**, {THROTTLE_SCRIPT}"
NGINX_EMPTY_JSON = "access_log off; return 200 '{}';"
WORDS = 'the order was sent to a customer in "Oslo" who asked for its total again\n'.split(" ")
SDK_HEADERS = [
    "Accept: application/json", "Accept-Encoding: gzip, deflate", "Connection: keep-alive",
    "X-Stainless-Lang: python", "X-Stainless-Package-Version: 2.8.1", "X-Stainless-OS: Linux",
    "X-Stainless-Arch: x64", "X-Stainless-Runtime: CPython", "X-Stainless-Runtime-Version: 3.12.4",
    "X-Stainless-Async: false", "X-Stainless-Retry-Count: 0", "X-Stainless-Read-Timeout: 600",
]
Servers = dict[str, ContextManager[Server]]
options = argparse.Namespace()


def make_text(size: int) -> str:
    return " ".join(random.choices(WORDS, k=size // 3))[:size]


def make_charge(number: int, size: int = 300) -> str:
    fields = {"amount": number, "currency": "eur", "customer": f"cus_{number:08}", "capture": True}
    metadata = {"order": f"A-{number}", "channel": "web"}
    return json.dumps({**fields, "metadata": metadata, "description": make_text(size - 157)})


def make_chat(number: int, size: int = 300, stream: bool = False) -> str:
    messages = [{"role": "user", "content": f"{number} {make_text(size - 100)}"}]
    return json.dumps({"model": "gpt-4o-mini", "stream": stream, "messages": messages})


def make_small_bodies(make_body: Callable[[int], str] = make_charge) -> list[str]:
    return [make_body(number) for number in range(5000)]


def make_large_bodies() -> list[str]:
    return [make_charge(number, 1_000_000) for number in range(4)]


def get_binaries() -> dict[str, Path]:
    return {"Retrial": RETRIAL} | ({"baseline": options.baseline} if options.baseline else {})


def make_retrial_servers(rules: Sequence[str] = (), upstream_port: int = 0) -> Servers:
    return {name: start_retrial(rules, upstream_port, binary=binary)
            for name, binary in get_binaries().items()}


def add_peers(servers: Servers, peers: Servers) -> Servers:
    return servers if options.no_peers else servers | peers


def make_mock_servers(tls: bool = False) -> Servers:
    peers = {"nginx": start_nginx(NGINX_MOCK, tls=tls)}
    return add_peers(make_retrial_servers([THROTTLE_RULE]), peers)


def compare_servers(title: str, load: Load, servers: Servers) -> None:
    """Prints medians over interleaved rounds, and the first server's ratios to the others."""
    with ExitStack() as stack:
        running = {name: stack.enter_context(server) for name, server in servers.items()}
        for name, server in running.items():
            run_load(server, load, options.jit_seconds if name in ("WireMock", "aimock") else 1)
        rounds = [
            {name: run_load(server, load, options.seconds) for name, server in running.items()}
            for _ in range(options.rounds)
        ]
    print(title)
    subject = next(iter(servers))
    for name in servers:
        cpu_us = statistics.median(results[name].cpu_us for results in rounds)
        rate = statistics.median(results[name].rate for results in rounds)
        line = f"  {name:12} {cpu_us:8.2f} us CPU/request {rate:9,.0f} requests/s"
        if name != subject:
            pairs = [(results[subject], results[name]) for results in rounds]
            cpu_ratio = statistics.median(first.cpu_us / other.cpu_us for first, other in pairs)
            rate_ratio = statistics.median(first.rate / other.rate for first, other in pairs)
            line += f"   {subject}: {cpu_ratio:.2f} x its CPU, {rate_ratio:.2f} x its rate"
        print(line, flush=True)


def compare_proxies(title: str, load: Load, upstream: ContextManager[Server]) -> None:
    with upstream as server:
        port = server.port
        peers = {"nginx": start_nginx(NGINX_PROXY, port), "HAProxy": start_haproxy(port)}
        compare_servers(title, load, add_peers(make_retrial_servers(upstream_port=port), peers))


def measure_throttling() -> None:
    for label, bodies in ("identical", [make_charge(1)]), ("distinct", make_small_bodies()):
        load = Load(CHARGES_PATH, bodies, expects_errors=True)
        servers = add_peers(make_mock_servers(), {"HAProxy": start_haproxy()})
        compare_servers(f"429 to {label} 300-byte POSTs", load, servers)


def measure_mock_peers() -> None:
    servers = make_mock_servers()
    if not options.no_peers:  # start_wiremock() needs bench/node_modules, so it is not called.
        servers |= {"WireMock": start_wiremock(CHAT_PATH), "aimock": start_aimock()}
    load = Load(CHAT_PATH, [make_chat(1)], expects_errors=True)
    compare_servers("429 to identical 300-byte chat completions", load, servers)


def measure_sdk_requests() -> None:
    for size in (4000, 40_000):
        bodies = [make_chat(number, size) for number in range(2000)]
        label = f"a {size // 1000} KB prompt with an SDK's 17 headers"
        load = Load(CHAT_PATH, bodies, expects_errors=True, headers=SDK_HEADERS)
        compare_servers(f"429 to {label}", load, make_mock_servers())
        upstream = start_nginx(NGINX_EMPTY_JSON, core=CLIENT_CORE)
        compare_proxies(f"Proxying {label}", Load(CHAT_PATH, bodies, headers=SDK_HEADERS), upstream)


def measure_rule_matching() -> None:
    patterns = [
        "POST /v1/thing%d",
        "POST /v1/group%d/*/items",
        "{path: /v1/charges, headers: {x-tenant: t%d}}",
        "{path_regex: '^/v2/report%d/[0-9]+$'}",
    ]
    rules = [f"match: {patterns[index % 4] % index}, {THROTTLE_SCRIPT}" for index in range(999)]
    servers = make_retrial_servers([*rules, THROTTLE_RULE])
    servers["one rule"] = start_retrial([THROTTLE_RULE])
    load = Load(CHARGES_PATH, make_small_bodies(), expects_errors=True)
    compare_servers("Matching the last of 1,000 rules", load, servers)


def measure_proxying() -> None:
    for label, bodies in ("identical", [make_charge(1)]), ("distinct", make_small_bodies()):
        upstream = start_nginx(NGINX_EMPTY_JSON, core=CLIENT_CORE)
        compare_proxies(f"Proxying {label} 300-byte POSTs", Load(CHARGES_PATH, bodies), upstream)


def measure_tls() -> None:
    load = Load(CHARGES_PATH, make_small_bodies(), expects_errors=True, connections=16, tls=True)
    compare_servers("429 over TLS", load, make_mock_servers(tls=True))


def measure_connection_setup() -> None:
    for label, tls, connections in ("TCP", False, 64), ("TLS", True, 4):
        load = Load(CHARGES_PATH, make_small_bodies(), expects_errors=True,
                    connections=connections, tls=tls, keep_alive=False)
        compare_servers(f"One {label} connection per request", load, make_mock_servers(tls))


def measure_streaming() -> None:
    load = Load(CHAT_PATH, make_small_bodies(lambda number: make_chat(number, stream=True)))
    compare_proxies("Proxying a streamed chat completion", load, start_retrial(core=CLIENT_CORE))


def measure_large_bodies() -> None:
    # Retrial is the upstream, because nginx would respond without reading the request body.
    rule = "script: [{body: ok, commit: false, times: forever}]"
    load = Load(CHARGES_PATH, make_large_bodies(), connections=8)
    compare_proxies("Proxying a 1 MB JSON POST", load, start_retrial([rule], core=CLIENT_CORE))

    server_block = "access_log off; sendfile on; root .; error_page 405 =200 $uri;"
    upstream = start_nginx(server_block, core=CLIENT_CORE, files={"file": make_text(1_000_000)})
    load = Load("/file", make_small_bodies(), connections=8)
    compare_proxies("Proxying a 1 MB response", load, upstream)

    load = Load(CHARGES_PATH, make_large_bodies(), expects_errors=True, connections=8)
    compare_servers("429 to a 1 MB JSON POST", load, make_mock_servers())


def send_post(server: Server, path: str, body: str) -> int:
    connection = HTTPConnection("127.0.0.1", server.port)
    connection.request("POST", path, body.encode(), {"Authorization": "Bearer a-credential"})
    response = connection.getresponse()
    response.read()
    connection.close()
    return response.status


def measure_startup() -> None:
    print("Time from process start to first response")
    samples: dict[str, list[tuple[float, float, float]]] = {}
    for _ in range(21):
        for name, context in make_mock_servers().items():
            with context as server:
                assert send_post(server, CHARGES_PATH, make_charge(1)) == 429
                wall_seconds = time.perf_counter() - server.started_at
                samples.setdefault(name, []).append(
                    (wall_seconds * 1000, server.get_cpu_seconds() * 1000, server.get_memory_mb()))
    for name, rows in samples.items():
        wall_ms, cpu_ms, memory_mb = map(statistics.median, zip(*rows))
        print(f"  {name:12} {wall_ms:.1f} ms, {cpu_ms:.1f} ms CPU, {memory_mb:.1f} MB resident")


def measure_delay_accuracy() -> None:
    print("Error of a 20 ms delay")
    rules = ["match: /slow, script: [{delay: 20ms, times: forever}]", THROTTLE_RULE]
    load = Load(CHARGES_PATH, make_small_bodies(), expects_errors=True)
    for name, context in make_retrial_servers(rules).items():
        with context as server, ThreadPoolExecutor() as pool:
            max_rate = run_load(server, load, 2).rate
            # A connection with 1 ms of think time sends about 600 requests per second.
            half_load = Load(CHARGES_PATH, load.bodies, expects_errors=True,
                             connections=int(max_rate / 2 / 600) + 1, think_time_ms=1)
            background = pool.submit(run_load, server, half_load, 10)
            errors = [latency - 20 for latency in measure_latencies(server, "/slow", 10)]
            utilization = background.result().rate / max_rate
        median, p99 = statistics.median(errors), statistics.quantiles(errors, n=100)[98]
        print(f"  {name:12} median {median:.2f} ms, p99 {p99:.2f} ms, max {max(errors):.2f} ms",
              f"({len(errors):,} samples at {utilization:.0%} of full load)")


def measure_held_connections() -> None:
    connection_count = 10_000
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    body = make_charge(1)
    head = f"POST /held HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
    request = f"{head}Authorization: Bearer a-credential\r\n\r\n{body}".encode()
    for step in ("fault: silence", "delay: 1h, status: 503"):
        print(f"Memory of {connection_count:,} connections held by {{{step}}}")
        rule = f"match: /held, script: [{{{step}, times: forever}}]"
        for name, context in make_retrial_servers([rule]).items():
            with context as server, ExitStack() as sockets:
                send_post(server, CHARGES_PATH, body)
                initial_mb = server.get_memory_mb()
                for number in range(1, connection_count + 1):
                    sockets.enter_context(server.connect()).sendall(request)
                    if number % 1000 == 0:
                        # Returns after the server has read the earlier requests.
                        send_post(server, CHARGES_PATH, body)
                added_kb = (server.get_memory_mb() - initial_mb) * 1000
            print(f"  {name:12} {added_kb / connection_count:.1f} KB per connection")


def measure_large_prompts() -> None:
    for size in (1_000_000, 10_000_000, 100_000_000):
        print(f"Responding to a {size // 10**6} MB prompt")
        body = make_chat(1, size)
        for name, context in make_retrial_servers().items():
            with context as server:
                send_post(server, CHAT_PATH, make_chat(1))
                initial_cpu = server.get_cpu_seconds()
                assert send_post(server, CHAT_PATH, body) == 200
                # A request is journalled after its response, so a second one waits for that work.
                send_post(server, CHAT_PATH, make_chat(1))
                cpu_ms = (server.get_cpu_seconds() - initial_cpu) * 1000
                peak_mb = server.get_memory_mb("VmHWM")
            print(f"  {name:12} {cpu_ms:.0f} ms CPU, {peak_mb:.0f} MB peak")


CASES = {
    "throttle": measure_throttling, "peers": measure_mock_peers, "sdk": measure_sdk_requests,
    "rules": measure_rule_matching, "proxy": measure_proxying, "tls": measure_tls,
    "connections": measure_connection_setup, "streams": measure_streaming,
    "bodies": measure_large_bodies, "start": measure_startup, "delay": measure_delay_accuracy,
    "held": measure_held_connections, "prompts": measure_large_prompts,
}


def parse_executable(text: str) -> Path:
    path = Path(text).resolve()
    if not path.is_file() or not os.access(path, os.X_OK):
        raise argparse.ArgumentTypeError(f"{path} is not an executable file")
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=2, help="load duration per server and round")
    parser.add_argument("--jit-seconds", type=int, default=30, help="warm-up for Java and Node.js")
    parser.add_argument("--baseline", type=parse_executable, metavar="PATH",
                        help="a second Retrial binary to include in every comparison")
    parser.add_argument("--no-peers", action="store_true",
                        help="omit nginx, HAProxy, WireMock and aimock from the comparisons")
    parser.parse_args(namespace=options)
    if unknown_cases := set(options.cases) - set(CASES):
        parser.error(f"unknown CASE: {', '.join(sorted(unknown_cases))}")
    random.seed(1)
    for name in options.cases or CASES:
        CASES[name]()


if __name__ == "__main__":
    main()
