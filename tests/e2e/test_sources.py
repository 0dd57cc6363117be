"""The folders of lib/ include one another only in the order that lib/meson.build lists them in, and the sources of
one folder can be compiled as one unit."""

import re
import shutil
from collections import defaultdict

from harness import ROOT, OmcTest

NOT_A_PART = {"pch"}


def include_faults(lib):
    listed = re.search(r"foreach folder : \[(.*?)\]", (lib / "meson.build").read_text(), flags=re.S)[1]
    order = re.findall(r"'(\w+)'", listed)
    present = {path.name for path in lib.iterdir() if path.is_dir()} - NOT_A_PART
    faults = [f"{folder}/ is not in lib/meson.build" for folder in sorted(present - set(order))]
    for position, folder in enumerate(order):
        for source in sorted(path for path in (lib / folder).rglob("*") if path.suffix in (".cpp", ".h")):
            for other in re.findall(r'^#include "([\w.]+)/', source.read_text(), flags=re.M):
                if other == ".." or other in order[position + 1:]:
                    faults.append(f"{source.relative_to(lib)} includes {other}/")
    return faults


class IncludeOrder(OmcTest):
    def test_each_folder_includes_only_earlier_ones(self):
        self.assertEqual(include_faults(ROOT / "lib"), [])

    def test_planted_faults_are_found(self):
        shutil.copytree(ROOT / "lib", self.folder / "lib")
        self.write("lib/support/upward.h", '#include "graph/graph.h"\n')
        self.write("lib/unlisted/only_a_header.h", "#pragma once\n")
        self.assertEqual(set(include_faults(self.folder / "lib")) - set(include_faults(ROOT / "lib")),
                         {"support/upward.h includes graph/", "unlisted/ is not in lib/meson.build"})


def name_clashes(lib):
    """Types and constants that two sources of a folder define. The optimised build finds them too, but only later."""
    definition = r"^(?:(?:struct|class|enum class) (\w+) [{:f]|using (\w+) = (.*)|(?:constexpr|const) .*?\b(k[A-Z]\w*))"
    meanings = defaultdict(dict)
    for source in sorted(lib.glob("*/*.cpp")):
        for private in re.findall(r"^namespace {$(.*?)^}  // namespace$", source.read_text(), flags=re.M | re.S):
            for kind, alias, target, constant in re.findall(definition, private, flags=re.M):
                # An alias may be repeated, if it names the same type.
                meanings[source.parent.name, kind or alias or constant][target or source] = source.name
    return [f"{folder}/: {name} is in {' and '.join(files.values())}"
            for (folder, name), files in meanings.items() if len(files) > 1]


class PrivateNames(OmcTest):
    def test_each_has_one_meaning_in_its_folder(self):
        self.assertEqual(name_clashes(ROOT / "lib"), [])

    def test_planted_clashes_are_found(self):
        for name, number in (("one/a", "int"), ("one/b", "long"), ("other/c", "int")):
            self.write(f"lib/{name}.cpp", "namespace {\nstruct Row {};\nconstexpr int kMost = 1;\nusing Same = int;\n"
                                          f"using Number = {number};\n}}  // namespace\n")
        self.assertEqual(name_clashes(self.folder / "lib"),
                         [f"one/: {name} is in a.cpp and b.cpp" for name in ("Row", "kMost", "Number")])
