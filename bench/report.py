#!/usr/bin/env python3
"""Measures evaluating a long journal and a fleet of audits, compared with `jq` parsing them.

    bench/run report [REQUESTS...]
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from resource_usage import measure_command

BINARY = Path(os.environ.get("RETRIAL", Path(__file__).parents[1] / "build/retrial"))
REQUEST_COUNTS = [int(size) for size in sys.argv[1:]] or [1_000_000]
ROUND_COUNT = 3
CLIENT_COUNT = 20
FLEET_SIZE = 500
TRIAL = {"name": "traffic", "purpose": "traffic", "copies": 1}
CHECKS = ["auth-not-retried", "retry-after-obeyed", "writes-not-duplicated", "stops-are-loud"]

Commands = dict[str, tuple[list[str | Path], int]]  # By name, with the expected exit status.


def format_json_line(fields: dict[str, object]) -> str:
    return json.dumps(fields, separators=(",", ":")) + "\n"


def format_attempt(index: int) -> str:
    """One write in ten is throttled, and client 0 always retries too early."""
    call = index - 1 if index % 10 == 1 else index
    client = call // 10 % CLIENT_COUNT
    outcome = f'"status":201,"meaning":"ok","effect":"created","record":"r{call}"'
    if index % 10 == 0:
        outcome = ('"injected":true,"status":429,"meaning":"throttled","effect":"none",'
                   f'"stated_wait":{2_000_000 if client == 0 else 50_000}')
    # json.dumps would take longer than the measured command.
    return (
        f'{{"event":"attempt","id":{index + 1},"call":{call},"run":1,"client":"worker-{client}",'
        f'"arrived_at":{index * 100_000},"answered_at":{index * 100_000 + 80},"method":"POST",'
        '"target":"/v1/orders","route":"POST /v1/orders","dialect":"generic","kind":"write",'
        '"headers":[["content-type","application/json"],["user-agent","worker/1.0"]],'
        f'"body":"order={call}&note={"x" * 110}","body_size":125,"payload":"{call:016x}",'
        f'"credential":"5c1e09aa","key":"order-{call}","fault":"none",{outcome}}}\n')


def write_run(directory: Path, request_count: int) -> None:
    directory.mkdir()
    (directory / "audit.json").write_text(format_json_line({
        "format": 1, "mode": "serve", "shard": 1, "shards": 1, "checks": CHECKS, "trials": [TRIAL],
        "finished": True}))
    with (directory / "journal.jsonl").open("w") as journal:
        journal.write(format_json_line({"event": "trial-started", "format": 1, "trial": TRIAL}))
        journal.writelines(map(format_attempt, range(request_count)))
        journal.write(format_json_line({"event": "trial-ended", "at": request_count * 100_000}))


def compare_commands(title: str, journals: list[Path], commands: Commands) -> None:
    jq: list[str | Path] = ["jq", "empty", *journals]
    commands = {"jq empty": (jq, 0), **commands}
    rounds = [{name: measure_command(argv, [status])
               for name, (argv, status) in commands.items()}
              for _ in range(ROUND_COUNT)]
    jq_cpu = statistics.median(results["jq empty"].cpu_seconds for results in rounds)
    print(f"{title}, {sum(journal.stat().st_size for journal in journals) / 1e6:.0f} MB")
    for name in commands:
        samples = [results[name] for results in rounds]
        wall, cpu, memory = (statistics.median(column) for column in zip(*samples))
        print(f"  {name:15} {wall:6.2f} s  {cpu:6.2f} s CPU ({cpu / jq_cpu:.2f} x jq)",
              f"{memory:4.0f} MB")


def measure_long_journal(directory: Path, request_count: int) -> None:
    run, output_directory = directory / "run", directory / "out"
    write_run(run, request_count)
    compare_commands(f"{request_count:,} requests", [run / "journal.jsonl"], {
        "retrial report": ([BINARY, "report", run, "--out", output_directory], 1),
        "retrial verify": ([BINARY, "verify", output_directory], 0),
    })


def measure_fleet(directory: Path) -> None:
    subprocess.run([BINARY, "demo", "--out", directory], stdout=subprocess.DEVNULL, check=True)
    runs = [directory / str(index) for index in range(FLEET_SIZE)]
    for index, run in enumerate(runs):
        shutil.copytree(directory / ("careful" if index % 2 else "careless"), run)
    journals = list(directory.glob("[0-9]*/trials/*/journal.jsonl"))
    compare_commands(f"{FLEET_SIZE} audits", journals, {
        "retrial report": ([BINARY, "report", *runs, "--out", directory / "out"], 1),
    })


def main() -> None:
    for request_count in REQUEST_COUNTS:
        with tempfile.TemporaryDirectory() as directory:
            measure_long_journal(Path(directory), request_count)
    with tempfile.TemporaryDirectory() as directory:
        measure_fleet(Path(directory))


if __name__ == "__main__":
    main()
