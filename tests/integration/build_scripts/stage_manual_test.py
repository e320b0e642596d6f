"""Tests that the installed manual's relative links resolve without the repository."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE_DIRECTORY = Path(os.environ["RETRIAL_SOURCE_DIR"])


class StageManualTest(unittest.TestCase):
    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.manual = self.directory / "manual"

    def stage_manual(self, source_directory: Path) -> None:
        subprocess.run(["cmake", f"-DSOURCE_DIRECTORY={source_directory}",
                        f"-DOUTPUT_DIRECTORY={self.manual}",
                        "-P", SOURCE_DIRECTORY / "packaging/stage_manual.cmake"], check=True)

    def test_every_relative_link_resolves_inside_the_manual(self) -> None:
        self.stage_manual(SOURCE_DIRECTORY)
        links = [(page, link) for page in self.manual.rglob("*.md")
                 for link in re.findall(r"\]\(([^):#]+)[)#]", page.read_text())]
        self.assertGreater(len(links), 10)
        for page, link in links:
            target = (page.parent / link).resolve()
            self.assertTrue(target.is_relative_to(self.manual) and target.exists(), (page, link))

    def test_rewrites_links_in_both_directions_and_preserves_other_text(self) -> None:
        suffix = " a; [b \\n ${c} [url](https://example.test/d) [anchor](#e)\n"
        source_directory = self.directory / "repository"
        for name, text in {
            "docs/checks/a.md": "[guide](../../GUIDE.md#top) [code](../../examples/)" + suffix,
            "GUIDE.md": "[check](docs/checks/a.md)",
            "examples/agent.py": "",
            "examples/node_modules/package.js": "",
        }.items():
            (source_directory / name).parent.mkdir(parents=True, exist_ok=True)
            (source_directory / name).write_text(text)
        self.stage_manual(source_directory)
        self.assertEqual((self.manual / "checks/a.md").read_text(),
                         "[guide](../source/GUIDE.md#top) [code](../source/examples)" + suffix)
        self.assertEqual((self.manual / "source/GUIDE.md").read_text(), "[check](../checks/a.md)")
        self.assertEqual(os.listdir(self.manual / "source/examples"), ["agent.py"])


if __name__ == "__main__":
    unittest.main()
