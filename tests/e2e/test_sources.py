"""The folders of lib/ include one another only in the order that lib/meson.build lists them in."""

import re
import shutil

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
