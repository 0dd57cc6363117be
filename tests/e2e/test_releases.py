"""What users stored with each release, frozen in testdata/releases, still opens whole."""

import shutil
import subprocess

from harness import ROOT, TESTDATA, OmcTest


class Releases(OmcTest):
    def check(self, release):
        shutil.copytree(release, self.folder, dirs_exist_ok=True)

        self.omc("verify", "model.om")
        self.omc("diff", "tasks.json", "model.om", "--addresses")
        self.omc("replay", "model.om", "--orders=3", "--output=replay")
        self.omc("compile", "model.om", "--output=replanned")

        self.omc("compile", "graph.json", "--keep_schedule=tasks.json", "--output=again")
        self.omc("diff", "model.om", "again.om")

        self.omc("compile", "plugin_graph.json", "--plan_cache=plans", "--output=restored")
        # The source builds against today's header, and a plugin built against the release's header still loads.
        for include in (ROOT / "lib/plugin/include", "include"):
            subprocess.run(["g++", "-std=c++20", "-shared", "-fPIC", f"-I{include}", "plugin.cpp", "-o", "plugin.so"],
                           cwd=self.folder, check=True)
            self.omc("compile", "plugin_graph.json", "--op_plugin=plugin.so", "--output=declared")
            self.assertEqual((self.folder / "restored.om").read_bytes(), (self.folder / "declared.om").read_bytes())


for folder in sorted((TESTDATA / "releases").iterdir()):
    setattr(Releases, f"test_{folder.name.replace('.', '_')}", lambda self, release=folder: self.check(release))
