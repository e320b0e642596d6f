#!/usr/bin/env python3
"""Measures a default audit against the agent's startup cost, and against the real clock.

    scripts/build && scripts/install-examples && bench/audit.py [--real] [-- COMMAND...]

The limit is 1.25 x (runs x CPU time of a standalone run / cores) + 0.4 ms per jump + 0.5 s.
"""

import argparse
import json
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
OPENAI_AGENT = """import OpenAI from "openai";
const messages = [{role: "user", content: "Hello"}];
await new OpenAI().chat.completions.create({model: "any", messages});
"""
AGENTS = {
    "careful_agent.py": [sys.executable, "careful_agent.py"],
    "OpenAI Node SDK": ["node", "--input-type=module", "-e", OPENAI_AGENT],
}


@dataclass
class Measurement:
    wall_seconds: float
    cpu_seconds: float
    status: int


def get_children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_command(command: list[str], environment: dict[str, str]) -> Measurement:
    wall, cpu = time.perf_counter(), get_children_cpu()
    result = subprocess.run(command, env=os.environ | environment, capture_output=True)
    return Measurement(time.perf_counter() - wall, get_children_cpu() - cpu, result.returncode)


def measure_standalone_cpu(binary: str, agent: list[str], work_directory: str) -> float:
    """Returns the agent's CPU seconds against a running mock, with no isolation or faults."""
    serve_argv = [binary, "serve", "--port", "0", "--out", f"{work_directory}/served"]
    with subprocess.Popen(serve_argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True) as mock:
        assert mock.stdout is not None
        url = next(match for line in mock.stdout for match in re.findall(r"http://[\d.:]+", line))
        samples = [measure_command(agent, {
            "RETRIAL_URL": url, "RETRIAL_ALERT_URL": f"{url}/alerts",
            "RETRIAL_STATE_DIR": tempfile.mkdtemp(dir=work_directory),
            "RETRIAL_DLQ_DIR": work_directory,
            "OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "dummy"}) for _ in range(5)]
        mock.terminate()
        mock.communicate()
    if any(sample.status != 0 for sample in samples):
        sys.exit("the agent exited with a nonzero status although no fault was injected")
    return statistics.median(sample.cpu_seconds for sample in samples)


def benchmark_agent(
    name: str, agent: list[str], options: argparse.Namespace, work_directory: str
) -> None:
    binary = str(options.binary)

    def run_audit(*flags: str) -> Measurement:
        command = [binary, "audit", "--out", f"{work_directory}/out", *flags, "--", *agent]
        sample = measure_command(command, {})
        if sample.status > 1:
            sys.exit(f"the audit of {name} exited with {sample.status}")
        return sample

    agent_cpu = measure_standalone_cpu(binary, agent, work_directory)
    wall_times = []
    for level in options.seal or ["namespaces", "seccomp"]:
        samples = [run_audit("--seal", level) for _ in range(options.rounds)]
        wall = statistics.median(sample.wall_seconds for sample in samples)
        cpu = statistics.median(sample.cpu_seconds for sample in samples)
        report = json.loads(Path(work_directory, "out/report.json").read_text())
        runs, jumps = report["runs"], report["jumps"]
        limit = 1.25 * runs * agent_cpu / len(os.sched_getaffinity(0)) + 0.0004 * jumps + 0.5
        print(f"{name}, {level}: {runs} runs of {agent_cpu * 1000:.0f} ms, {jumps} jumps; "
              f"{cpu:.2f} s CPU; {wall:.2f} s, {wall / limit:.2f} of the limit of {limit:.2f} s")
        wall_times.append(wall)
    if options.real:
        real_wall = run_audit("--clock", "real").wall_seconds
        print(f"{name}, real clock: {real_wall:.1f} s, {real_wall / max(wall_times):.0f} x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=ROOT / "build/retrial")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seal", action="append", choices=["namespaces", "seccomp"])
    parser.add_argument("--real", action="store_true", help="also audit on the real clock")
    parser.add_argument("command", nargs="*", help="an agent to measure instead of the examples")
    options = parser.parse_args()
    options.binary = options.binary.resolve()
    if not options.command:
        os.chdir(ROOT / "examples")
    agents = {Path(options.command[-1]).name: options.command} if options.command else AGENTS
    for name, agent in agents.items():
        with tempfile.TemporaryDirectory() as work_directory:
            benchmark_agent(name, agent, options, work_directory)


if __name__ == "__main__":
    main()
