#!/usr/bin/env python3
"""Measures the overhead of sealing per trial, in a small project with a 500 MB node_modules.

    scripts/build && bench/seal.py [BINARY]

Each figure is the time of a sequential audit divided by its run count, so it includes seal
teardown and a share of the audit's fixed cost.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BINARY = Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else ROOT / "build/retrial"
LEVELS = ["--unsealed", "--seal=namespaces", "--seal=seccomp"]
ROUND_COUNT = 5
TRIAL_COUNT = 18
CONTROL_RUN_COUNT = 2
READ_SCRIPT = 'exec curl -fsS "$RETRIAL_URL/items"'
APPEND_SCRIPT = 'i=0; while [ $((i += 1)) -le 1000 ]; do echo >> "$RETRIAL_STATE_DIR/log"; done'
JOBS = {"one request": READ_SCRIPT, "and 1,000 file opens": f"{APPEND_SCRIPT}; {READ_SCRIPT}"}


def make_project(directory: Path) -> None:
    for index in range(100):
        source = directory / f"src{index % 10}" / f"file{index}.js"
        source.parent.mkdir(parents=True, exist_ok=True)
        source.write_bytes(os.urandom(4000))
    for index in range(20_000):
        module = directory / "node_modules" / f"package{index % 500}" / f"file{index}.js"
        module.parent.mkdir(parents=True, exist_ok=True)
        with module.open("wb") as file:
            file.truncate(25_000)  # Sparse: no level reads them.


def make_trial_flags(work_directory: Path) -> list[str]:
    flags = ["--out", f"{work_directory}/out", "--jobs", "1", "--check", "auth-not-retried"]
    for index in range(TRIAL_COUNT):
        scenario = work_directory / f"{index}.yaml"
        scenario.write_text("rules: [{script: [{status: 401}]}]")
        flags += ["--scenario", str(scenario), "--trial", f"scenario.{index}"]
    return flags


def read_clocks() -> tuple[float, float]:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter(), usage.ru_utime + usage.ru_stime


def measure_audit(arguments: list[str], project: Path) -> list[float]:
    """Returns the wall time and CPU time per run, in milliseconds."""
    before = read_clocks()
    subprocess.run([BINARY, "audit", *arguments], cwd=project, check=True,
                   stdout=subprocess.DEVNULL)
    run_count = TRIAL_COUNT + CONTROL_RUN_COUNT
    return [(end - start) * 1000 / run_count for start, end in zip(before, read_clocks())]


def main() -> None:
    with tempfile.TemporaryDirectory() as work_directory:
        project = Path(work_directory, "project")
        make_project(project)
        flags = make_trial_flags(Path(work_directory))
        for job, script in JOBS.items():
            samples: dict[str, list[list[float]]] = {level: [] for level in LEVELS}
            for _ in range(ROUND_COUNT):
                for level in LEVELS:
                    arguments = [*flags, level, "--", "sh", "-c", script]
                    samples[level].append(measure_audit(arguments, project))
            medians = {level: [statistics.median(column) for column in zip(*samples[level])]
                       for level in LEVELS}
            unsealed_wall, unsealed_cpu = medians["--unsealed"]
            for level, (wall, cpu) in medians.items():
                print(f"{job:21} {level:18} "
                      f"{wall:5.1f} ms/trial ({wall - unsealed_wall:+5.1f}), "
                      f"{cpu:5.1f} ms CPU ({cpu - unsealed_cpu:+5.1f})")


if __name__ == "__main__":
    main()
