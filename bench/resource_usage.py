"""Measures the resource usage of one run of a command."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Container, Sequence
from pathlib import Path
from typing import NamedTuple


class ResourceUsage(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    """Includes child processes."""
    memory_mb: float
    """The peak resident size of the largest process."""

    def __str__(self) -> str:
        return f"{self.wall_seconds:7.3f} s {self.cpu_seconds:6.2f} s CPU {self.memory_mb:5.0f} MB"


def measure_command(
    command: Sequence[str | Path], expected_statuses: Container[int], directory: Path | None = None
) -> ResourceUsage:
    # A direct child would inherit this process's peak resident size, so time(1) starts it.
    with tempfile.NamedTemporaryFile("r") as usage_file:
        time_argv = ["time", "--quiet", "--format", "%U %S %M", "--output", usage_file.name]
        start = time.perf_counter()
        result = subprocess.run([*time_argv, *command], cwd=directory,
                                capture_output=True, text=True)
        wall_seconds = time.perf_counter() - start
        user, system, kilobytes = map(float, usage_file.read().split())
    if result.returncode not in expected_statuses:
        sys.exit(f"{command} exited with status {result.returncode}\n"
                 f"{result.stdout}{result.stderr}")
    return ResourceUsage(wall_seconds, max(user + system, 0.01), kilobytes / 1024)
