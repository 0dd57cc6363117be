"""Runs the `$` commands of each page's console blocks, in order, and compares what they print.

In the expected output `...` on a line of its own skips lines. A command with no output shown must only succeed.
Any other must have the exit status that the output shown implies.
With OMC_UPDATE_GOLDEN=1, an output that a page shows in full is written into the page instead of being compared.
"""

import os
import re
import subprocess

from harness import BUILD, ROOT, OmcTest

READMES = sorted(ROOT.glob("README*.md"))
TOPICS = sorted((ROOT / "docs").glob("*.md"))
PAGES = READMES + TOPICS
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


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """The names that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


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
            if not shown or re.fullmatch(pattern_of(shown), done.stdout):
                continue
            if os.environ.get("OMC_UPDATE_GOLDEN") and "..." not in shown.splitlines():
                page.write_text(page.read_text().replace(command + shown, command + done.stdout))
            else:
                self.assertEqual(shown, done.stdout, f"$ {command}")

    def test_links_lead_somewhere(self):
        broken = []
        for page in PAGES:
            for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
                target = page.parent / file if file else page
                if not target.exists() or (anchor and anchor not in anchors(target)):
                    broken.append(f"{page.name}: {file}#{anchor}")
        self.assertEqual(broken, [])

    def test_no_output_is_hidden_whole(self):
        hidden = [command for page in PAGES for command, shown in commands(page) if shown.strip() == "..."]
        self.assertEqual(hidden, [], "show the lines that matter, or no output at all")

    def test_each_readme_lists_every_page(self):
        for readme in READMES:
            unlisted = [page.name for page in TOPICS if f"(docs/{page.name})" not in readme.read_text()]
            self.assertEqual(unlisted, [], readme.name)


for path in PAGES:
    if any(commands(path)):
        setattr(Manual, "test_" + re.sub(r"\W", "_", path.stem.lower()), lambda self, page=path: self.follow(page))
