"""Runs omc with the stand-in for atc, and reads what the stand-in was given."""

import json
import os
import shutil
from pathlib import Path

import onnx

from kernel_files import ascend_elf
from onnx_models import OnnxTest, model, op

STAND_IN = Path(__file__).with_name("atc_stand_in.py")
SHAPE = [4, 8]


def network(*nodes, outputs=None, **fields):
    """A model with the input `x`. A node is "OUTPUT = OP INPUT ...", and is named `n_OUTPUT`."""
    parsed = [op(words[2], words[3:], words[:1], name=f"n_{words[0]}") for words in map(str.split, nodes)]
    return model(parsed, {"x": SHAPE}, outputs, **fields)


# omc has a kernel for Neg alone.
SANDWICH = network("a = Relu x", "b = Neg a", "c = Add a b", "y = Exp c")


class DrivingTest(OnnxTest):
    def setUp(self):
        super().setUp()
        self.log, self.temporary = self.folder / "log", self.folder / "temporary"
        self.log.mkdir()
        self.temporary.mkdir()
        self.write("neg.o", ascend_elf("neg"))
        self.write_library()

    def write_library(self, chip="Ascend910B1", **fields):
        tensors = [{"dtype": "float32", "shape": SHAPE}]
        self.write("library.json", {"omc_kernel_library": 1, "kernels": [
            {"soc_version": chip, "op": "Neg", "inputs": tensors, "outputs": tensors, "binary": "neg.o",
             "kernel": "neg", "core": "aiv", "block_dim": 1, **fields}]})

    def environment(self, before="", **more):
        return {**os.environ, "STAND_IN_LOG": str(self.log), "STAND_IN_BEFORE": before, "TMPDIR": str(self.temporary),
                **more}

    def with_atc(self, *words, before="", status=0, **environment):
        """Runs omc, and sets `runs` to the flags of each run of atc."""
        shutil.rmtree(self.log)
        self.log.mkdir()
        done = self.omc(*words, status=status, env=self.environment(before, **environment))
        self.runs = [dict(word[2:].split("=", 1) for word in json.loads(path.read_bytes()))
                     for path in sorted(self.log.glob("*.json"), key=lambda path: int(path.stem))]
        self.assertEqual(list(self.temporary.iterdir()), [])
        return done

    def command(self, proto, *flags):
        self.save(proto)
        return ["compile", "model.onnx", "--output=out", "--effort=fast", "--require_kernels", f"--atc={STAND_IN}",
                "--kernel_library=library.json", *flags]

    def drive(self, proto, *flags, **options):
        return self.with_atc(*self.command(proto, *flags), **options)

    def pieces(self):
        """The models that atc got, each checked by ONNX's own rules."""
        found = []
        for number in range(len(self.runs)):
            found.append(onnx.load(str(self.log / str(number) / "piece.onnx")))
            onnx.checker.check_model(found[-1], full_check=True)
        return found

    def cut(self, proto, *flags):
        """The names of the nodes of each piece."""
        self.drive(proto, *flags)
        return [[node.name for node in piece.graph.node] for piece in self.pieces()]

    def result(self, name="out.om"):
        return (self.folder / name).read_bytes()
