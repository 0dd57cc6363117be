"""Every command on each .om in the folder OMC_ATC_FILES and below it. Such files cannot be part of the project."""

import json
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

from harness import OMC, OmcTest

FOLDER = Path(os.environ.get("OMC_ATC_FILES") or "").resolve()
FILES = sorted(FOLDER.rglob("*.om")) if os.environ.get("OMC_ATC_FILES") else []
PROVEN, REFUSED, UNJUDGED = 0, 2, 3


class RealFiles(OmcTest):
    def attempt(self, *words):
        return subprocess.run([OMC, *words], cwd=self.folder, capture_output=True, text=True, errors="replace")

    def listing(self, path):
        listing = json.loads(self.omc("dump", path, "--format=json").stdout)
        self.assert_matches_schema(listing, "tasks.schema.json")
        return listing

    def inspect(self, path):
        self.assertTrue(self.omc("dump", path).stdout)
        self.write("tasks.json", self.listing(path))
        self.omc("diff", "tasks.json", path, "--addresses")
        # atc's files run on devices, so a finding is omc's mistake.
        verdict = self.attempt("verify", path)
        self.assertIn(verdict.returncode, (PROVEN, UNJUDGED), verdict.stdout + verdict.stderr)
        if verdict.returncode == PROVEN:
            self.omc("view", path, "--output=model.html")
            self.omc("replay", path, "--orders=3", "--output=replay")

    def replan(self, path):
        done = self.attempt("compile", path, "--output=serial", "--parallel_streams=1")
        if done.returncode == REFUSED and self.attempt("verify", path).returncode == UNJUDGED:
            self.assertNotIn("fault in omc", done.stderr)
            self.assertEqual(list(self.folder.iterdir()), [])
            self.skipTest(done.stderr)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.omc("compile", path, "--output=parallel", "--effort=fast")
        self.omc("compile", path, "--output=again", "--effort=fast")
        self.assertTrue((self.folder / "parallel.om").read_bytes() == (self.folder / "again.om").read_bytes())

        def kernels(listing):
            return Counter((task.get("op"), task["kernel"])
                           for task in listing["tasks"] if "kernel" in task)

        before = self.listing(path)
        for result in ("serial.om", "parallel.om"):
            self.omc("verify", result)
            self.omc("replay", result, "--orders=3", "--output=replay")
            self.assertEqual(kernels(self.listing(result)), kernels(before))
        self.assertLessEqual(self.listing("serial.om")["memory_size"], before["memory_size"])

    def test_there_are_files(self):
        self.assertTrue(FILES, "set OMC_ATC_FILES to a folder that holds .om files")


for file in FILES:
    name = re.sub(r"\W", "_", str(file.relative_to(FOLDER)))
    setattr(RealFiles, f"test_inspect_{name}", lambda self, path=file: self.inspect(path))
    setattr(RealFiles, f"test_replan_{name}", lambda self, path=file: self.replan(path))
