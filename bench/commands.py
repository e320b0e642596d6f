#!/usr/bin/env python3
"""Times every command on an input, and on one ten times as large.

    bench/run commands [WORD...]      only the cases whose names contain a WORD
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from inputs import CLIENT_SOURCE, ORDERS_JOB, format_yaml, make_har, make_openapi
from resource_usage import ResourceUsage, measure_command
from servers import RETRIAL, start_retrial

Argv = list[str]
Setup = Callable[[Path, int], Argv]

ONE_READ = 'call_api("GET", "/orders")'
JOBS = {
    "identical polls": (100, 'for _ in range(size): call_api("GET", "/jobs/7")'),
    "writes with a nonce": (100, """
for order in range(size):
    call_api("POST", "/orders", {"ref": order, "nonce": os.urandom(8).hex()})"""),
    "lookups by number": (50, """
for order in range(size):
    if not call_api("GET", f"/orders?number={order}"):
        call_api("POST", "/orders", {"number": order})"""),
    "routes": (4, """
for n in range(size): call_api("GET", f"/{chr(97 + n // 26)}{chr(97 + n % 26)}s")"""),
    "MB of prompt": (1, """
message = {"role": "user", "content": "Say \\"why\\".\\n" * (size * 10**6 // 14)}
call_api("POST", "/v1/chat/completions", {"model": "m", "messages": [message]})"""),
    "turns of a chat": (30, """
messages = []
for turn in range(size):
    messages.append({"role": "user", "content": f"Question {turn}. " * 10})
    response = call_api("POST", "/v1/chat/completions", {"model": "m", "messages": messages[-20:]})
    messages.append(response["choices"][0]["message"])"""),
    "rows in one write": (5000, """
call_api("POST", "/batches", {"rows": [{"n": n, "name": f"row {n}"} for n in range(size)]})"""),
    "MB of output": (3, f'print(("a line of the log" * 5 + "\\n") * size * 11_600); {ONE_READ}'),
}


def make_job_setup(command: str, source: str) -> Setup:
    def prepare(directory: Path, size: int) -> Argv:
        (directory / "job.py").write_text(source)
        return [*command.split(), "--", sys.executable, "-S", "job.py", str(size)]
    return prepare


def make_file_setup(flag: str, make_text: Callable[[int], str], path: str) -> Setup:
    def prepare(directory: Path, size: int) -> Argv:
        (directory / "file").write_text(make_text(size))
        job = CLIENT_SOURCE + f'for n in range(size - 50, size): call_api("GET", f"{path}")'
        return make_job_setup(f"audit {flag} file", job)(directory, size)
    return prepare


def prepare_scenario(directory: Path, rule_count: int) -> Argv:
    lines = (f"- {{match: GET /r{n}, script: [{{status: 503}}]}}\n" for n in range(rule_count))
    (directory / "rules.yaml").write_text("rules:\n" + "".join(lines))
    job = CLIENT_SOURCE + 'call_api("GET", "/r0")'
    return make_job_setup("audit --scenario rules.yaml", job)(directory, 0)


def prepare_plan(directory: Path, phase_count: int) -> Argv:
    lines = (f"- {{name: p{n}, for: 10s, inject: {{status: 503}}}}\n"
             for n in range(phase_count))
    (directory / "plan.yaml").write_text("phases:\n" + "".join(lines))
    return ["gameday", "plan.yaml", "--dry-run"]


def prepare_fleet(directory: Path, audit_count: int) -> Argv:
    subprocess.run([RETRIAL, "demo", "--out", directory], stdout=subprocess.DEVNULL, check=True)
    for index in range(audit_count):
        agent = "careful" if index % 2 else "careless"
        shutil.copytree(directory / agent, directory / str(index))
    return ["report", *map(str, range(audit_count))]


def chain_setup(first_setup: Setup, command_line: str) -> Setup:
    def prepare(directory: Path, size: int) -> Argv:
        arguments = first_setup(directory, size)
        subprocess.run([RETRIAL, *arguments], cwd=directory, stdout=subprocess.DEVNULL)
        return command_line.split()
    return prepare


def list_cases(upstream_port: int) -> list[tuple[str, int, Setup]]:
    audit = make_job_setup("audit", ORDERS_JOB)
    record = make_job_setup(f"record --upstream http://127.0.0.1:{upstream_port}", ORDERS_JOB)
    return [
        ("audit, calls", 100, audit),
        ("audit --all-checks, calls", 20, make_job_setup("audit --all-checks", ORDERS_JOB)),
        *((f"audit, {name}", size, make_job_setup("audit", CLIENT_SOURCE + job))
          for name, (size, job) in JOBS.items()),
        ("audit, exchanges in a HAR", 1800,
         make_file_setup("--har", lambda size: json.dumps(make_har(size)), "/orders/{n}/lines")),
        ("audit, OpenAPI operations in JSON", 2000,
         make_file_setup("--openapi", lambda size: json.dumps(make_openapi(size)), "/things{n}")),
        ("audit, OpenAPI operations in YAML", 500,
         make_file_setup("--openapi", lambda size: format_yaml(make_openapi(size)), "/things{n}")),
        ("audit, rules of a scenario", 1000, prepare_scenario),
        ("init, calls", 400, make_job_setup("init", ORDERS_JOB)),
        ("record, calls", 400, record),
        ("gameday --dry-run, phases", 20, prepare_plan),
        ("report, calls", 100, chain_setup(audit, "report retrial-out --baseline retrial-out")),
        ("report, audits", 50, prepare_fleet),
        ("verify, calls", 100, chain_setup(audit, "verify retrial-out")),
        ("verify, audits", 50, chain_setup(prepare_fleet, "verify retrial-report")),
    ]


def measure_case(prepare: Setup, size: int) -> ResourceUsage:
    with tempfile.TemporaryDirectory() as name:
        command: list[str | Path] = [RETRIAL, *prepare(Path(name), size)]
        return measure_command(command, expected_statuses=(0, 1, 3), directory=Path(name))


def is_selected(name: str) -> bool:
    return len(sys.argv) == 1 or any(word in name for word in sys.argv[1:])


def main() -> None:
    for command_line in filter(is_selected, ["--version", "list", "explain stops-are-loud",
                                             "completion bash", "doctor", "demo"]):
        usage = measure_case(lambda directory, size: command_line.split(), 0)
        print(f"{command_line:54} {usage}", flush=True)
    cores = os.sched_getaffinity(0)
    with start_retrial() as upstream:
        os.sched_setaffinity(0, cores)  # start_retrial() pins this process to one core.
        for name, size, prepare in list_cases(upstream.port):
            if not is_selected(name):
                continue
            base, scaled = measure_case(prepare, size), measure_case(prepare, 10 * size)
            print(f"{name:45} {size:8,} {base}\n{'':45} {10 * size:8,} {scaled}",
                  f"  {scaled.cpu_seconds / base.cpu_seconds:.1f} x CPU,",
                  f"{scaled.memory_mb / base.memory_mb:.1f} x MB", flush=True)


if __name__ == "__main__":
    main()
