#!/usr/bin/env python3
"""Tests for false clock jumps in 1,000 trials under CPU load, and flaky verdicts in 20 audits.

    scripts/build integration_clock_test && bench/false_jumps.py

In each trial the first attempt gets an immediate 503, and the agent then waits 30 s. Its timeouts
are 20 s or more, so a jump to any of them shows as more time skipped than that wait explains.
CPU starvation cannot cause this: it adds real time, which is not counted.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
SCRIPTS = ROOT / "tests/integration/clock/agents"
TRIALS_PER_AUDIT = 50
MAX_SKIPPED_US = 35_000_000
LEVELS = ["namespaces", "seccomp"]


def list_agents(programs: Path) -> dict[str, tuple[int, list[str]]]:
    """Returns the audit count and the command of each agent, by name."""
    shell = f"{SCRIPTS}/retrying_agent.sh"
    return {
        "relay of threads and forks": (10, ["sh", "-c", '"$0" PassTokenAroundRing && "$1" curl',
                                            f"{programs}/clock_probe", shell]),
        "Python": (2, [sys.executable, f"{SCRIPTS}/retrying_agent.py"]),
        "Node": (2, ["node", f"{SCRIPTS}/retrying_agent.mjs"]),
        "Java": (2, ["java", "-XX:TieredStopAtLevel=1", "-cp", str(programs), "RetryingAgent"]),
        "Rust": (2, [f"{programs}/rust_agent"]),
        "bash, timeout and curl": (2, [shell, "timeout"]),
    }


def run_audit(binary: str, number: int, arguments: list[str]) -> Any:
    level = LEVELS[number % len(LEVELS)]
    subprocess.run([binary, "audit", "--out", "out", "--seal", level, *arguments],
                   capture_output=True)
    report = json.loads(Path("out/report.json").read_text())
    Path("out/report.json").unlink()
    return report


def count_false_jumps(binary: str, programs: Path) -> int:
    flags = []
    for index in range(TRIALS_PER_AUDIT):
        Path(f"{index}.yaml").write_text("rules: [{script: [{status: 503}]}]")
        flags += ["--scenario", f"{index}.yaml", "--trial", f"scenario.{index}"]
    failure_count = 0
    for name, (audit_count, command) in list_agents(programs).items():
        reports = [run_audit(binary, number, [*flags, "--", *command])
                   for number in range(audit_count)]
        trials = [trial for report in reports for trial in report["trials"]
                  if trial["name"].startswith("scenario.") and trial["clock"] == "virtual"]
        false_count = sum(trial["agent_time_us"] - trial["wall_time_us"] > MAX_SKIPPED_US
                          or trial["attempts"] != 2 for trial in trials)
        jumps = sum(trial["jumps"] for trial in trials)
        print(f"{name:27} {len(trials):3} trials, {jumps:6} jumps, {false_count} false, "
              f"load {os.getloadavg()[0]:.0f}", flush=True)
        failure_count += false_count + audit_count * TRIALS_PER_AUDIT - len(trials)
    return failure_count


def count_outcomes(binary: str) -> int:
    outcomes: Counter[str] = Counter()
    for number in range(20):
        command = [sys.executable, f"{ROOT}/examples/careful_agent.py"]
        report = run_audit(binary, number, ["--", *command])
        verdicts = {trial["name"]: trial["verdicts"] for trial in report["trials"]}
        outcomes[json.dumps([report["verdict"], verdicts], sort_keys=True)] += 1
    print(f"20 audits, trial by trial: {max(outcomes.values())} with the same verdicts")
    return len(outcomes)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=ROOT / "build/retrial")
    parser.add_argument("--build", type=Path, default=ROOT / "build",
                        help="the build directory of integration_clock_test")
    parser.add_argument("--load", type=int, default=4 * len(os.sched_getaffinity(0)),
                        help="the number of concurrent busy loops")
    options = parser.parse_args()
    binary = str(options.binary.resolve())
    programs = options.build.resolve() / "tests/integration/clock/programs"
    # One session per loop, as for a trial, because autogroup scheduling divides CPU by session.
    spin_argv = ["setpriv", "--pdeathsig", "KILL", "sh", "-c", "while :; do :; done"]
    loops = [subprocess.Popen(spin_argv, start_new_session=True) for _ in range(options.load)]
    try:
        with tempfile.TemporaryDirectory() as work_directory:
            os.chdir(work_directory)
            failure_count = count_false_jumps(binary, programs)
            return int(count_outcomes(binary) > 1 or failure_count > 0)
    finally:
        for loop in loops:
            loop.kill()


if __name__ == "__main__":
    sys.exit(main())
