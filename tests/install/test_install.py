"""From the Debian package, and from a clone, omc does its main job outside the checkout."""

import os
import shlex
import shutil
import subprocess

from harness import ROOT, TESTDATA, OmcTest


class Install(OmcTest):
    def shell(self, *words, **environment):
        done = subprocess.run(words, cwd=self.folder, capture_output=True, text=True, env={**os.environ, **environment})
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def use(self, prefix):
        omc = prefix / "bin/omc"
        for source in ("examples/inception.json", "examples/plugin_attention.json", "plugins/prefix_attention.cpp",
                       "examples/ge_row_norm.json", "plugins/ge_row_norm.cpp"):
            shutil.copy(TESTDATA / source, self.folder)
        self.shell(omc, "compile", "inception.json", "--output=inception")
        self.shell(omc, "verify", "inception.om")
        self.shell(omc, "view", "inception.om", "--output=inception.html")

        flags = shlex.split(self.shell("pkg-config", "--cflags", "omc", PKG_CONFIG_LIBDIR=prefix / "share/pkgconfig"))
        self.shell("g++", "-std=c++20", "-shared", "-fPIC", *flags, "prefix_attention.cpp", "-o", "plugin.so")
        self.shell(omc, "compile", "plugin_attention.json", "--op_plugin=plugin.so", "--output=attention")
        self.assertIn("CUSTOM_KERNEL", self.shell(omc, "dump", "attention.om"))
        self.shell("g++", "-std=c++17", "-shared", "-fPIC", *flags, "ge_row_norm.cpp", "-o", "norm.so")
        self.shell(omc, "compile", "ge_row_norm.json", "--op_plugin=norm.so", "--output=norm")

        self.assertEqual({path.name for path in (prefix / "share/omc/schemas").iterdir()},
                         {path.name for path in (ROOT / "schemas").iterdir()} - {"meson.build"})
        manual = self.shell("man", "-M", prefix / "share/man", "omc", MANWIDTH="120")
        for phrase in ("omc replay", "--parallel_streams", "--mode", "EXIT STATUS"):
            self.assertIn(phrase, manual)

    def test_the_debian_package(self):
        package = self.shell(ROOT / "scripts/package", self.folder, "deb").strip()
        self.assertIn("libonnx", self.shell("dpkg-deb", "--field", package, "Depends"))
        self.shell("dpkg-deb", "--extract", package, "root")
        self.use(self.folder / "root/usr")

    def test_a_clone(self):
        self.shell("git", "clone", "--quiet", ROOT.as_uri(), "clone")
        # With the flags of build/, so that ccache has every source whose committed text is the one built there.
        self.shell("meson", "setup", "clone/build", "clone", f"--prefix={self.folder / 'prefix'}", "-Dtests=false")
        self.shell("meson", "install", "-C", "clone/build")
        shutil.rmtree(self.folder / "clone")
        self.use(self.folder / "prefix")
