"""How fast `omc refit` replaces 1 GiB of weights. It builds its input with the tests' stand-in for atc."""

import filecmp
import os
import sys
from argparse import Namespace
from importlib import import_module
from pathlib import Path
from typing import Iterator

from .runner import ROOT, Runner, table

LAYERS = 16  # each stores 64 MiB or, to fill whole blocks, a little more
SHAPES = {"MatMul": (4096, 8192), "Conv": (1936, 1936, 3, 3)}


def write_models(folder: Path, name: str, kind: str, seed: int) -> None:
    """Writes NAME.onnx with float32 weights in NAME.bin, and NAME.om with the same weights in float16."""
    import numpy
    from onnx import TensorProto
    sys.path.append(str(ROOT / "tests/e2e"))
    atc, models = import_module("atc_weights"), import_module("onnx_models")
    nodes = [models.op(kind, f"t{at} w{at}", f"t{at + 1}", name=f"n{at}") for at in range(LAYERS)]
    source, ops = models.model(nodes, {"t0": None}), {}
    random = numpy.random.default_rng(seed)
    with (folder / f"{name}.bin").open("wb") as data:
        for at in range(LAYERS):
            weight = random.random(SHAPES[kind], numpy.float32)
            tensor = source.graph.initializer.add(name=f"w{at}", dims=weight.shape, data_type=TensorProto.FLOAT,
                                                  data_location=TensorProto.EXTERNAL)
            for key, value in (("location", f"{name}.bin"), ("offset", data.tell())):
                tensor.external_data.add(key=key, value=str(value))
            data.write(weight.data)
            ops[f"n{at}"] = (None, (atc.filters if kind == "Conv" else atc.matrix)(weight))
    (folder / f"{name}.onnx").write_bytes(source.SerializeToString())
    (folder / f"{name}.om").write_bytes(atc.Compiled(ops).built())


def refit(runner: Runner, _: Namespace) -> None:
    def rows() -> Iterator[list[object]]:
        folder, output = runner.scratch, runner.model
        for kind in SHAPES:
            for seed, name in enumerate(("old", "new")):
                write_models(folder, name, kind, seed)
            os.sync()
            copying = runner.time("cp", "--reflink=never", folder / "old.om", output, fresh=output).seconds
            cost = runner.time(runner.omc, "refit", folder / "old.om", f"--from={folder / 'old.onnx'}",
                               f"--to={folder / 'new.onnx'}", f"--output={output}", fresh=output)
            if not filecmp.cmp(output, folder / "new.om", shallow=False):
                raise RuntimeError("the refitted file is wrong")
            stored_mebibytes = (output.stat().st_size >> 20) / LAYERS
            yield [kind, f"{cost.seconds:.2f}", f"{cost.seconds / copying:.1f}", cost.mebibytes,
                   f"{cost.mebibytes / stored_mebibytes:.1f}"]
    table(["1 GiB of weights for", "Seconds", "Time / time of `cp`", "Memory, MiB", "Memory / largest constant"],
          rows())
