"""Runs the cases in testdata/golden. With OMC_UPDATE_GOLDEN=1 it rewrites their expected output.

A case is text: a description, then any number of `--- NAME` sections that become files, then `$ COMMAND` lines. Each
command is followed by what it prints on both outputs, and by `[STATUS]` unless that is 0. `examples` names
testdata/examples.
"""

import os
import re
import subprocess

from harness import BUILD, TESTDATA, OmcTest


class Golden(OmcTest):
    def run_case(self, path):
        expected = path.read_text()
        preamble, *commands = re.split(r"^\$ ", expected, flags=re.M)
        for section in re.split(r"^--- ", preamble, flags=re.M)[1:]:
            self.write(*section.split("\n", 1))
        (self.folder / "examples").symlink_to(TESTDATA / "examples")
        self.assertTrue(commands, "the case has no command")
        actual = preamble
        for command in (block.split("\n", 1)[0] for block in commands):
            done = subprocess.run(["bash", "-o", "pipefail", "-c", command], cwd=self.folder, text=True, timeout=300,
                                  stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                                  env={**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"})
            actual += f"$ {command}\n{done.stdout}" + (f"[{done.returncode}]\n" if done.returncode else "")
        if os.environ.get("OMC_UPDATE_GOLDEN"):
            path.write_text(actual)
        else:
            self.assertEqual(expected, actual)


for case in sorted((TESTDATA / "golden").glob("*.txt")):
    setattr(Golden, f"test_{case.stem}", lambda self, path=case: self.run_case(path))
