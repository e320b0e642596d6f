#!/usr/bin/env python3
"""Measures loading large HAR and OpenAPI files.

    bench/recordings.py [RETRIAL]
"""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from inputs import format_yaml, make_har, make_openapi

DEFAULT_BINARY = Path(__file__).parents[1] / "build/retrial"
RETRIAL = str(Path(sys.argv[1] if len(sys.argv) > 1 else DEFAULT_BINARY).resolve())


def measure_cpu(command: list[str], directory: Path, expected_status: int) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    if result.returncode != expected_status:
        sys.exit(result.stdout + result.stderr)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure_loading(directory: Path) -> None:
    def measure_audit(*flags: str) -> float:
        command = [RETRIAL, "audit", "--clock", "real", *flags, "--", "true"]
        return measure_cpu(command, directory, 3)

    for name, flag, text in [("a.har", "--har", json.dumps(make_har(18_000))),
                             ("a.json", "--openapi", json.dumps(make_openapi(2000), indent=2)),
                             ("a.yaml", "--openapi", format_yaml(make_openapi(2000)))]:
        (directory / name).write_text(text)
        load_seconds = measure_audit(flag, name) - measure_audit()
        line = f"{name}: {len(text) / 1e6:.0f} MB in {load_seconds:.2f} s CPU"
        if not name.endswith("yaml"):
            parse_source = f"import json; json.load(open('{name}'))"
            python_seconds = measure_cpu([sys.executable, "-c", parse_source], directory, 0)
            line += f"; Python's json takes {python_seconds:.2f} s"
        print(line, flush=True)
        (directory / name).unlink()


with tempfile.TemporaryDirectory() as temporary_directory:
    measure_loading(Path(temporary_directory))
