"""Tests `scripts/toolchain check` against fake tools that print a given version."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(os.environ["RETRIAL_SOURCE_DIR"], "scripts/toolchain")
MINIMUM_OUTPUTS = {
    "c++": "#define __GNUC__ 16", "cmake": "cmake version 4.4.0", "node": "v26.0.0", "npm": "",
}


def run_check(outputs: dict[str, str], *tools: str) -> subprocess.CompletedProcess[str]:
    with tempfile.TemporaryDirectory() as directory:
        for program, output in (MINIMUM_OUTPUTS | outputs).items():
            path = Path(directory, program)
            path.write_text(f"#!/bin/sh\necho '{output}'\n")
            path.chmod(0o755)
        return subprocess.run([SCRIPT, "check", *tools], capture_output=True, text=True,
                              env={"PATH": f"{directory}:/usr/bin:/bin"})


class ToolchainCheckTest(unittest.TestCase):
    def test_accepts_minimum_and_later_versions(self) -> None:
        for outputs in (MINIMUM_OUTPUTS, {"cmake": "cmake version 4.10.1"}, {"node": "v100.1.0"}):
            with self.subTest(outputs):
                result = run_check(outputs)
                self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_reports_each_unusable_tool_and_how_to_install_it(self) -> None:
        for program, output, tool, expected_message in [
            ("c++", "#define __GNUC__ 15", "gcc", "GCC 16 or later is required: found version 15"),
            ("c++", "#define __GNUC__ 16\n#define __clang__ 1", "gcc", "is not GCC"),
            ("cmake", "cmake version 4.3.9", "cmake", "4.4 or later is required: found version"),
            ("cmake", "", "cmake", "'cmake' is not on PATH"),
            ("node", "v25.9.0", "node", "Node.js 26 or later is required: found version 25.9.0"),
        ]:
            with self.subTest(program=program, output=output):
                result = run_check({program: output})
                self.assertEqual(result.returncode, 1)
                self.assertIn(expected_message, result.stderr)
                self.assertIn(f"install ~/.local/retrial-toolchain {tool}\n", result.stderr)

    def test_checks_only_the_requested_tools(self) -> None:
        self.assertEqual(run_check({"node": "v20.0.0"}, "gcc", "cmake").returncode, 0)

    def test_rejects_an_unknown_tool(self) -> None:
        result = run_check({}, "go")
        self.assertEqual(result.returncode, 2)
        self.assertIn("unknown tool 'go'", result.stderr)


if __name__ == "__main__":
    unittest.main()
