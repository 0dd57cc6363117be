"""What users stored with each release, frozen in testdata/releases, still opens whole."""

import shutil
import subprocess

import numpy as np
from harness import ROOT, TESTDATA, OmcTest, graph, node

# Added to the release's plugin, so that its header's host kernels are tried too.
HOST_KERNEL = """
const omc::ops::RegisterHostKernel kFill("fill", [](const omc::ops::KernelContext& launch) {
  std::fill_n(launch.GetPointer<char>(0), launch.GetValue(1), launch.GetBlockDim());
});
"""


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
        self.write("plugin.cpp", (release / "plugin.cpp").read_text() + HOST_KERNEL)
        self.compile(graph([node("y", [], kernel="fill", args="{o0*}{#512}", block_dim=7)], inputs=[]), name="filling")
        for include in (ROOT / "lib/plugin/include", "include"):
            subprocess.run(["g++", "-std=c++20", "-shared", "-fPIC", f"-I{include}", "plugin.cpp", "-o", "plugin.so"],
                           cwd=self.folder, check=True)
            self.omc("compile", "plugin_graph.json", "--op_plugin=plugin.so", "--output=declared")
            self.assertEqual((self.folder / "restored.om").read_bytes(), (self.folder / "declared.om").read_bytes())
            self.omc("replay", "filling.om", "--op_plugin=plugin.so", "--output=filled")
            self.assertEqual(np.load(self.folder / "filled/callable_0/y.npy").tobytes(), bytes([7]) * 512)


for folder in sorted((TESTDATA / "releases").iterdir()):
    setattr(Releases, f"test_{folder.name.replace('.', '_')}", lambda self, release=folder: self.check(release))
