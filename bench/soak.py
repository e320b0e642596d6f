#!/usr/bin/env python3
"""Measures the memory of `retrial serve` over millions of requests, with the checks enabled.

Usage: soak.py [--requests N] [--clients N] [--writes N] [-- FLAG...]

Of every 16 requests that wrk sends, --writes are writes with keys that never repeat, and the rest
are reads that never repeat. A third of the writes fail, in ways that add state to
each check, and only some are retried.
"""

import argparse
import os
import re
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

from servers import RETRIAL

SCENARIO = """
rules:
  - {match: POST /orders, probability: 10%, script: {status: 429, retry_after: 9s, times: forever}}
  - {match: POST /orders, probability: 10%, script: {status: 401, times: forever}}
  - {match: POST /orders, probability: 15%, script: {commit: true, status: 504, times: forever}}
"""

# Sixteen requests are pipelined per socket write, so that the load generator is not the bottleneck.
LOAD_SCRIPT = r"""
local reads, orders, clients, writes = 0, 0, 1, 1
local read = "GET /stock?item=%d HTTP/1.1\r\nHost: localhost\r\nRetrial-Client: agent-%d\r\n\r\n"
local write = "POST /orders HTTP/1.1\r\nHost: localhost\r\nRetrial-Client: agent-%d\r\n" ..
  "Authorization: Bearer token-of-agent-%d\r\nIdempotency-Key: %d\r\n" ..
  'Content-Length: 23\r\n\r\n{"order": "%010d"}'
function init(args) clients, writes = tonumber(args[1]), tonumber(args[2]) end
function request()
  local batch = {}
  for index = 1, writes do
    orders = orders + 1
    -- Every fourth write repeats an earlier order, with a new key.
    local order = orders % 4 == 0 and math.abs(orders - 101) or orders
    batch[index] = write:format(order % clients, order % clients, orders, order)
  end
  for index = writes + 1, 16 do
    reads = reads + 1
    batch[index] = read:format(reads, reads % clients)
  end
  return table.concat(batch)
end
"""


def get_request_count(control_url: str) -> int:
    with urllib.request.urlopen(control_url + "/metrics") as response:
        counts = re.findall(r"^retrial_requests_total\S* (\d+)", response.read().decode(), re.M)
    return sum(map(int, counts))


def get_memory_mb(pid: int, field: str) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(rf"{field}:\s+(\d+)", status)[0]) / 1000


def print_memory_growth(
    server: subprocess.Popen[str], control_url: str, output_directory: Path, request_count: int
) -> None:
    print(f"{'requests':>12} {'resident MB':>12} {'journal MB':>11}")
    for decile in range(1, 11):
        while (served_count := get_request_count(control_url)) < request_count * decile / 10:
            time.sleep(1)
        journal = sum(file.stat().st_size for file in output_directory.glob("*.jsonl")) / 1e6
        resident = get_memory_mb(server.pid, "VmRSS")
        print(f"{served_count:12,} {resident:12.1f} {journal:11.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=10_000_000)
    parser.add_argument("--clients", type=int, default=20)
    parser.add_argument("--writes", type=int, default=1, choices=range(17), metavar="N")
    parser.add_argument("flags", nargs="*", help="passed to retrial serve")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        (directory / "faults.yaml").write_text(SCENARIO)
        (directory / "load.lua").write_text(LOAD_SCRIPT)
        arguments = ["serve", "faults.yaml", "--port=0", "--out=out", "--journal-cap=100MB"]
        server = subprocess.Popen([RETRIAL, *arguments, *options.flags], cwd=directory,
                                  stdout=subprocess.PIPE, text=True)
        assert server.stdout is not None
        traffic_url, control_url = (re.findall(r"http://[\d.:]+", server.stdout.readline())[0]
                                    for _ in range(2))
        load = subprocess.Popen(
            ["wrk", "-t1", "-c8", "--timeout=60s", "-d24h", "-s", "load.lua",
             traffic_url, "--", str(options.clients), str(options.writes)],
            cwd=directory, stdout=subprocess.DEVNULL)
        try:
            print_memory_growth(server, control_url, directory / "out", options.requests)
        finally:
            load.terminate()
            load.wait()
            server.terminate()
        summary = server.stdout.read()
        _, _, usage = os.wait4(server.pid, 0)
        print(summary.strip().splitlines()[-1])
        print(f"peak, reports included: {usage.ru_maxrss / 1000:.1f} MB; "
              f"CPU: {usage.ru_utime + usage.ru_stime:.0f} s")


if __name__ == "__main__":
    main()
