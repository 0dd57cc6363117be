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
    def build_plugin(self, name, *flags):
        subprocess.run(["g++", "-shared", "-fPIC", *flags, f"{name}.cpp", "-o", f"{name}.so"], cwd=self.folder,
                       check=True)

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
            self.build_plugin("plugin", "-std=c++20", f"-I{include}")
            self.omc("compile", "plugin_graph.json", "--op_plugin=plugin.so", "--output=declared")
            self.assertEqual((self.folder / "restored.om").read_bytes(), (self.folder / "declared.om").read_bytes())
            self.omc("replay", "filling.om", "--op_plugin=plugin.so", "--output=filled")
            self.assertEqual(np.load(self.folder / "filled/callable_0/y.npy").tobytes(), bytes([7]) * 512)

        if (release / "serving").exists():
            self.check_serving()
        if (release / "ge_plugin.cpp").exists():
            self.check_operator_for_ge()

    def check_serving(self):
        """Gears, a branch, collectives, external weights, annotations, a kernel library and a linked model."""
        self.omc("verify", "serving/model.om", "serving/model.om")
        self.omc("diff", "serving/tasks.json", "serving/model.om", "--addresses")
        self.omc("replay", "serving/model.om", "--orders=3", "--output=replay_of_gears")
        self.omc("export", "serving/model.om", "--output=exported")
        self.omc("compile", "exported/graph.json", "--output=from_export")

        self.omc("compile", "serving/graph.json", "--annotations=serving/annotations.json", "--cann_version=8.5",
                 "--kernel_library=serving/library.json", "--keep_schedule=serving/tasks.json",
                 "--external_weight=1", "--output=geared")
        self.omc("diff", "serving/model.om", "geared.om", "--weights")

        self.omc("verify", "serving/linked.om")
        self.omc("compile", "serving/linked.json", "--keep_schedule=serving/linked.om", "--output=linked")
        self.omc("diff", "serving/linked.om", "linked.om")

    def check_operator_for_ge(self):
        written = set()
        for include in (ROOT / "lib/plugin/include", "include"):
            self.build_plugin("ge_plugin", "-std=c++17", f"-I{include}", f"-I{include}/omc/ge")
            self.omc("compile", "ge_plugin_graph.json", "--op_plugin=ge_plugin.so", "--output=for_ge")
            written.add((self.folder / "for_ge.om").read_bytes())
        self.assertEqual(len(written), 1)


for folder in sorted((TESTDATA / "releases").iterdir()):
    setattr(Releases, f"test_{folder.name.replace('.', '_')}", lambda self, release=folder: self.check(release))
