#!/usr/bin/env python3
"""Audits each agent of clients.toml, and rewrites the tables of docs/clients.md.

    scripts/clients.py [RETRIAL]

The libraries are installed in build/clients, with npm and micromamba.
"""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
RETRIAL = Path(sys.argv[1] if len(sys.argv) > 1 else ROOT / "build/retrial").resolve()
WORK_DIRECTORY = ROOT / "build/clients"
PAGE = ROOT / "docs/clients.md"
CLIENTS = tomllib.loads((ROOT / "scripts/clients.toml").read_text())

# Per runtime: the heading, the file extension, the interpreter and the pinned package versions.
RUNTIMES = {
    "node": ("Node.js", "mjs", "node", CLIENTS["npm"]),
    "python": ("Python", "py", str(WORK_DIRECTORY / "python/bin/python"), CLIENTS["conda"]),
    "shell": ("Commands", "sh", "sh", {}),
}
COLUMNS = ["Client", "Call", "Attempts", "Timeout", "401, 403", "Ignores Retry-After",
           "Duplicates a write after", "Fails silently after"]
NO_RESPONSE_SCENARIO = """
name: unanswered
aim: {checks: stops-are-loud, at: [read, write, inference]}
rules:
  - match: {call: target}
    script: [{fault: silence, times: forever}]
"""

# Per column: the label shown for each scenario in which the column's check failed.
RETRY_AFTER_LABELS = {"429-series": "429", "503-wait": "503", "429-date": "date",
                      "429-long": "130 s", "own-wait-hint": "API-specific hint"}
DUPLICATE_WRITE_LABELS = {"commit-504": "504", "commit-reset": "reset",
                          "commit-half-body": "truncated body", "commit-silence": "no response"}
SILENT_FAILURE_LABELS = {"401": "401", "503-forever": "503", "reset-forever": "resets",
                         "half-body": "truncated body", "stream-end": "truncated stream",
                         "stream-error": "stream error"}

Json = dict[str, Any]


def install_libraries() -> None:
    expected_versions = json.dumps([CLIENTS["npm"], CLIENTS["conda"]])
    stamp = WORK_DIRECTORY / "installed"
    if stamp.exists() and stamp.read_text() == expected_versions:
        return
    WORK_DIRECTORY.mkdir(parents=True, exist_ok=True)
    (WORK_DIRECTORY / "package.json").write_text(json.dumps({"dependencies": CLIENTS["npm"]}))
    subprocess.run(["npm", "install", "--no-audit", "--no-fund", "--ignore-scripts",
                    "--legacy-peer-deps"], cwd=WORK_DIRECTORY, check=True)
    packages = [f"{name}={version}" for name, version in CLIENTS["conda"].items()]
    subprocess.run(["micromamba", "create", "-y", "-q", "-c", "conda-forge", "-p",
                    str(WORK_DIRECTORY / "python"), *packages], check=True)
    stamp.write_text(expected_versions)


def get_version(program: str) -> str:
    output = subprocess.check_output([program, "--version"], text=True)
    return str(re.findall(r"\d+(?:\.\d+)+", output)[0])


def run_audit(interpreter: str, agent: Path, output_directory: Path) -> Json:
    scenario = WORK_DIRECTORY / "unanswered.yaml"
    scenario.write_text(NO_RESPONSE_SCENARIO)
    command = [str(RETRIAL), "audit", "--out", str(output_directory), "--scenario", str(scenario)]
    result = subprocess.run([*command, "--", interpreter, agent.name], cwd=agent.parent,
                            capture_output=True, text=True)
    if result.returncode not in (0, 1):
        sys.exit(f"the audit of {agent} has no verdict:\n{result.stdout}{result.stderr}")
    report: Json = json.loads((output_directory / "report.json").read_text())
    return report


def format_failures(trials: dict[str, Json], check: str, labels: dict[str, str]) -> str:
    return ", ".join(label for scenario, label in labels.items()
                     if scenario in trials and trials[scenario]["verdicts"].get(check) == "fail")


def format_timeout(journal: Path) -> str:
    events = map(json.loads, journal.read_text().splitlines())
    first_attempt = next(event for event in events if event["event"] == "attempt")
    if not first_attempt.get("abandoned"):
        return "none"
    return f"{(first_attempt['answered_at'] - first_attempt['arrived_at']) / 1e6:.0f} s"


def format_findings(report: Json, output_directory: Path) -> list[str]:
    trials = {trial["scenario"]: trial for trial in report["trials"] if "scenario" in trial}
    outage = trials["503-forever"]
    journal = output_directory / "trials" / trials["unanswered"]["name"] / "journal.jsonl"
    retried_statuses = format_failures(trials, "auth-not-retried", {"401": "401", "403": "403"})
    return [f"{outage['attempts']}{'' if outage['closure'] == 'finished' else '+'}",
            format_timeout(journal),
            f"retries {retried_statuses}" if retried_statuses else "stops",
            format_failures(trials, "retry-after-obeyed", RETRY_AFTER_LABELS),
            format_failures(trials, "writes-not-duplicated", DUPLICATE_WRITE_LABELS),
            format_failures(trials, "stops-are-loud", SILENT_FAILURE_LABELS)]


def format_table(runtime: str) -> str:
    heading, extension, interpreter, versions = RUNTIMES[runtime]
    rows = [COLUMNS, ["---"] * len(COLUMNS)]
    for client in CLIENTS[runtime]:
        package = client["package"]
        for method in client.get("methods", [""]):
            name = re.sub(r"\W+", "-", f"{runtime} {package} {method}").strip("-")
            agent = WORK_DIRECTORY / "agents" / f"{name}.{extension}"
            agent.parent.mkdir(exist_ok=True)
            agent.write_text(client["code"].replace("METHOD", method))
            output_directory = WORK_DIRECTORY / "audits" / name
            report = run_audit(interpreter, agent, output_directory)
            rows.append([f"{package} {versions.get(package) or get_version(package)}",
                         ", ".join(filter(None, [method.upper(), client.get("usage")])),
                         *format_findings(report, output_directory)])
            print(*rows[-1], sep=" | ", flush=True)
    if versions:
        heading += " " + get_version(interpreter)
    return f"## {heading}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def main() -> None:
    install_libraries()
    introduction = PAGE.read_text().split("\n## ")[0]
    PAGE.write_text("\n".join([introduction, *map(format_table, RUNTIMES)]))


if __name__ == "__main__":
    main()
