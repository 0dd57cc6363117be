"""Runs the `$` commands of each page's console blocks, in order, and compares what they print.

In the expected output `...` on a line of its own skips lines. A command with no output shown must only succeed.
Any other must have the exit status that the output shown implies.
"""

import os
import re
import subprocess

from harness import BUILD, ROOT, OmcTest

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The lines that omc prints when its exit status is not 0.
STATUS_LINES = {2: r"^omc: error: ", 3: r"\bnot verified: ", 1: r"(^|: )[1-9]\d* (problem|difference|mismatch)"}


def commands(page):
    for block in re.findall(r"^```console\n(.*?)^```", page.read_text(), flags=re.M | re.S):
        for entry in re.split(r"^\$ ", block, flags=re.M)[1:]:
            yield re.match(r"((?:.*<<'?(\w+)'?\n(?:.*\n)*?\2|(?:.*\\\n)*.*)\n)((?:.*\n)*)", entry).group(1, 3)


def pattern_of(shown):
    return "".join(r"(?:.*\n)*?" if line.strip() == "..." else re.escape(line) + r" *\n" for line in shown.splitlines())


def implied_status(shown):
    return next((status for status, line in STATUS_LINES.items() if re.search(line, shown, flags=re.M)), 0)


class Manual(OmcTest):
    def follow(self, page):
        for name in ("testdata", "tests", "lib"):
            (self.folder / name).symlink_to(ROOT / name)
        (self.folder / "build").symlink_to(BUILD)
        for command, shown in commands(page):
            done = subprocess.run(["bash", "-c", command], cwd=self.folder, text=True, timeout=300,
                                  stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                                  env={**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"})
            self.assertEqual(done.returncode, implied_status(shown), f"$ {command}{done.stdout}")
            if shown and not re.fullmatch(pattern_of(shown), done.stdout):
                self.assertEqual(shown, done.stdout, f"$ {command}")

    def test_links_lead_somewhere(self):
        for page in PAGES:
            for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
                self.assertTrue((page.parent / link).exists(), f"{page.name}: {link}")

    def test_the_readme_lists_every_page(self):
        self.assertEqual([page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()], [])


for path in PAGES:
    if any(commands(path)):
        setattr(Manual, f"test_{path.stem.lower().replace('-', '_')}", lambda self, page=path: self.follow(page))
