"""Both tarballs run on old systems, load plugins built there, and write the same bytes as build/omc.

Making the Debian 11 root and entering it takes root's rights; omc itself runs there as nobody. Each description and
ONNX model in the folder OMC_NETWORKS is compared too, if that is set.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from harness import OMC, ROOT, TESTDATA

sys.path.append(str(ROOT / "scripts"))
from benchmarks import graphs  # noqa: E402

PORTABLE = ROOT / "build-portable"
DEBIAN_11 = PORTABLE / "debian11"
AS_ROOT = [] if os.geteuid() == 0 else ["sudo"]
PROCESSORS = ("x86_64", "aarch64")
PLUGINS = {"plugin_attention.json": "prefix_attention", "ge_row_norm.json": "ge_row_norm",
           "mixture_of_experts.json": "mixture_of_experts"}
FLAGS = {"decode_step.onnx": ["--dims=batch:-1;past:255", "--dynamic_batch_size=1,2,8",
                              "--annotations=models/decode_step_annotations.json"]}


def make_debian_11():
    if not DEBIAN_11.exists():
        unfinished = DEBIAN_11.with_suffix(".new")
        subprocess.run([*AS_ROOT, "/usr/sbin/debootstrap", "--variant=minbase", "--include=g++,g++-aarch64-linux-gnu",
                        "bullseye", unfinished], check=True)
        unfinished.rename(DEBIAN_11)


class Tarballs(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        make_debian_11()
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory(dir=DEBIAN_11 / "tmp")))
        cls.folder.chmod(0o777)
        for processor in PROCESSORS:
            tarball = subprocess.check_output([ROOT / "scripts/package", cls.folder, processor], text=True).strip()
            (cls.folder / processor).mkdir()
            cls.shell("tar", "--extract", "--file", tarball, "--directory", processor, "--strip-components=1")
        cls.gather_models()
        for processor in PROCESSORS:
            for plugin in PLUGINS.values():
                cls.shell(*cls.in_debian_11(), f"{processor}-linux-gnu-g++", "-std=c++20", "-shared", "-fPIC",
                          "-DOMC_PLUGIN", f"-I{processor}/include", f"-I{processor}/include/omc/ge",
                          f"{processor}/share/doc/omc/testdata/plugins/{plugin}.cpp", "-o", f"{plugin}.{processor}.so")
        cls.expected = cls.outputs_of("native", [OMC], "x86_64")

    @classmethod
    def gather_models(cls):
        models = cls.folder / "models"
        shutil.copytree(TESTDATA / "examples", models)
        shutil.copytree(TESTDATA / "refit", models, dirs_exist_ok=True)
        (models / "tangle.json").write_text(json.dumps(graphs.tangle(300)))
        (models / "long_inception.json").write_text(json.dumps(graphs.inception(1000)))
        if "OMC_NETWORKS" in os.environ:
            shutil.copytree(os.environ["OMC_NETWORKS"], models, dirs_exist_ok=True)
        cls.models = sorted(path.name for path in models.iterdir()
                            if path.suffix in (".json", ".onnx") and not path.stem.endswith("_annotations"))

    @classmethod
    def shell(cls, *words):
        done = subprocess.run(words, cwd=cls.folder, capture_output=True, text=True)
        assert done.returncode == 0, f"{words}: {done.stdout}{done.stderr}"

    @classmethod
    def in_debian_11(cls):
        inside = f"/{cls.folder.relative_to(DEBIAN_11)}"
        return [*AS_ROOT, "/usr/sbin/chroot", "--userspec=nobody:nogroup", DEBIAN_11, "env", f"--chdir={inside}"]

    @staticmethod
    def with_glibc_2_28(processor):
        """Its loader and libraries, and Debian 11's C++ runtime for the plugin."""
        glibc = PORTABLE / processor / f"conda/{processor}-conda-linux-gnu/sysroot/lib64"
        folders = [glibc, DEBIAN_11 / f"usr/lib/{processor}-linux-gnu", DEBIAN_11 / f"usr/{processor}-linux-gnu/lib"]
        return [glibc / "ld-2.28.so", "--library-path", ":".join(map(str, folders)), f"{processor}/bin/omc"]

    @classmethod
    def outputs_of(cls, name, omc, processor):
        """The bytes of each file that this omc writes, by its name."""
        (results := cls.folder / name).mkdir()
        results.chmod(0o777)
        for model in cls.models:
            flags = [f"--op_plugin=./{PLUGINS[model]}.{processor}.so"] if model in PLUGINS else FLAGS.get(model, [])
            # Each search is taken: that for several streams, and that for the leanest order on one.
            for streams in (8, 1):
                cls.shell(*omc, "compile", f"models/{model}", f"--output={name}/{model}.{streams}.om", *flags,
                          f"--parallel_streams={streams}")
        cls.shell(*omc, "refit", "models/model.om", "--from=models/old.onnx", "--to=models/new.onnx",
                  f"--output={name}/refitted")
        cls.shell(*omc, "verify", f"{name}/inception.json.8.om")
        cls.shell(*omc, "view", f"{name}/inception.json.8.om", f"--output={name}/inception.html")
        return {path.name: path.read_bytes() for path in results.iterdir()}

    def assert_writes_the_same(self, omc, processor):
        found = self.outputs_of(self._testMethodName, omc, processor)
        self.assertEqual([name for name, data in self.expected.items() if found.get(name) != data], [])

    def test_x86_64_in_debian_11(self):
        self.assert_writes_the_same([*self.in_debian_11(), "x86_64/bin/omc"], "x86_64")

    def test_x86_64_with_glibc_2_28(self):
        self.assert_writes_the_same(self.with_glibc_2_28("x86_64"), "x86_64")

    def test_aarch64_with_glibc_2_28(self):
        self.assert_writes_the_same(["qemu-aarch64", *self.with_glibc_2_28("aarch64")], "aarch64")

    def test_each_needs_only_the_libraries_of_glibc(self):
        for processor in PROCESSORS:
            listing = subprocess.check_output(["readelf", "--dynamic", self.folder / processor / "bin/omc"], text=True)
            needed = set(re.findall(r"NEEDED.*\[(lib\w+)", listing))
            self.assertEqual(needed - {"libm", "libdl", "libpthread", "libgcc_s"}, {"libc"})

    def test_each_carries_headers_schemas_and_licences(self):
        for processor in PROCESSORS:
            for name in ("include/omc/plugin.h", "share/pkgconfig/omc.pc", "share/omc/schemas/om_graph.proto",
                         "share/bash-completion/completions/omc.bash", "share/doc/omc/LICENSE",
                         "share/doc/omc/licences/libonnx", "share/doc/omc/licences/common-licenses/LGPL-2.1"):
                self.assertTrue((self.folder / processor / name).is_file(), name)
