"""How long omc takes, and how much memory."""

import json
import os
import subprocess
import time
from argparse import Namespace
from pathlib import Path
from typing import Iterator

from . import golden, graphs
from .runner import Runner, onnx_models, table

MANY_NODES = 200_000
PARTS = 8
PART_BYTES = 128 << 20


def json_load(path: Path) -> tuple[float, int]:
    """The seconds that Python takes to load a description, and its number of nodes."""
    start = time.perf_counter()
    loaded = json.loads(path.read_bytes())
    return time.perf_counter() - start, len(loaded["nodes"])


def scale_sources(runner: Runner, inputs: Namespace) -> Iterator[Path]:
    if inputs.graphs:
        yield from sorted(inputs.graphs.glob("*.json"), key=os.path.getsize)
        return
    for generate in (graphs.inception, graphs.slices, graphs.tangle):
        for count in (10_000, 100_000):
            yield runner.save(generate(count))
    yield runner.save(graphs.tangle(1_000_000))


def scale(runner: Runner, inputs: Namespace) -> None:
    runners = [runner] + ([Runner(inputs.baseline, runner.scratch)] if inputs.baseline else [])

    def rows() -> Iterator[list[object]]:
        for source in scale_sources(runner, inputs):
            parse, nodes = min(json_load(source) for _ in range(3))
            # Only this chip's queues hold so many tasks.
            flags = ["--soc_version=Ascend950PR_9599"] if nodes > MANY_NODES else []
            row: list[object] = [source.stem, f"{nodes:,}"]
            for one in runners:
                try:
                    cost = one.compile(source, *flags)
                    row += [f"{cost.seconds:.2f}", f"{cost.seconds / parse:.2f}", cost.mebibytes]
                except RuntimeError:
                    if one is runner:
                        raise
                    row += ["refused", "", ""]
            yield row
    heading = ["Seconds", "Time / time of `json.load`", "Memory, MiB"]
    heading += [f"{other.version()}: {cell}" for other in runners[1:] for cell in heading]
    table(["Graph", "Nodes", *heading], rows())


def onnx_with_external_data(blob: Path) -> Path:
    from onnx import TensorProto, helper
    weights = [TensorProto(name=f"w{part}", data_type=TensorProto.FLOAT, dims=[PART_BYTES // 4],
                           data_location=TensorProto.EXTERNAL) for part in range(PARTS)]
    for part, weight in enumerate(weights):
        for key, value in (("location", blob.name), ("offset", part * PART_BYTES), ("length", PART_BYTES)):
            weight.external_data.add(key=key, value=str(value))
    nodes = [helper.make_node("Add", [f"t{part}", f"w{part}"], [f"t{part + 1}"]) for part in range(PARTS)]
    ends = [[helper.make_tensor_value_info(f"t{part}", TensorProto.FLOAT, [PART_BYTES // 4])] for part in (0, PARTS)]
    path = blob.with_suffix(".onnx")
    path.write_bytes(helper.make_model(helper.make_graph(nodes, "weights", *ends, weights)).SerializeToString())
    return path


def weights(runner: Runner, _: Namespace) -> None:
    blob, copy = runner.scratch / "weights.bin", runner.scratch / "copy.bin"
    with blob.open("wb") as stream:
        stream.writelines(bytes([part]) * PART_BYTES for part in range(PARTS))
    graph = graphs.chain("weights", PARTS)
    graph["constants"] = [dict(graphs.tensor(f"w{part}", [PART_BYTES], "uint8"), file=blob.name,
                               offset=part * PART_BYTES) for part in range(PARTS)]
    for part, node in enumerate(graph["nodes"]):
        node["inputs"].append(f"w{part}")
    copying = runner.time("cp", "--reflink=never", blob, copy, fresh=copy).seconds
    rows = []
    for name, source in (("description", runner.save(graph)), ("ONNX external data", onnx_with_external_data(blob))):
        cost = runner.compile(source)
        rows.append([name, f"{cost.seconds:.2f}", f"{cost.seconds / copying:.1f}", cost.mebibytes])
    table(["1 GiB of weights in", "Seconds", "Time / time of `cp`", "Memory, MiB"], rows)


def features(runner: Runner, inputs: Namespace) -> None:
    costs = {
        "1,000 nodes of three declared launches, `--effort=fast`":
            runner.compile(runner.save(graphs.declared_launches(1000)), "--effort=fast"),
        "1,000 such nodes from a plugin with GE's interface, no two alike, `--effort=fast`":
            runner.compile(runner.save(graphs.row_norms(1000)), "--effort=fast",
                           f"--op_plugin={runner.omc.parent}/testdata/plugins/libge_row_norm.so"),
        "a SuperKernel of 1,500 members, `--effort=fast`":
            runner.compile(runner.save(graphs.chain("fused", 1500, super_kernel="all")), "--effort=fast"),
    }
    for effort in ("fast", "normal", "high"):
        costs[f"a tangle of 1,000 nodes, `--effort={effort}`"] = runner.compile(
            runner.save(graphs.tangle(1000)), f"--effort={effort}", runs=1 if effort == "high" else 3)
    runner.compile(runner.save(graphs.chain("long", 100_000)), runs=1)
    costs["`verify`, 100,000 tasks"] = runner.time(runner.omc, "verify", runner.model)
    costs["`replay`, 100,000 tasks"] = runner.time(runner.omc, "replay", runner.model,
                                                   f"--output={runner.scratch / 'replay'}", runs=1)
    for name, size in (("1 KiB", 1 << 10), ("4 GiB", 4 << 30)):
        heavy = graphs.chain("heavy", 1, inputs=["x", "w"])
        heavy["constants"] = [dict(graphs.tensor("w", [size], "uint8"), fill=1)]
        runner.compile(runner.save(heavy), runs=1)
        costs[f"`dump`, {name} of weights"] = runner.time(runner.omc, "dump", runner.model)
    table(["Job", "Seconds", "Memory, MiB"], ([job, cost.seconds, cost.mebibytes] for job, cost in costs.items()))
    golden.diff(runner, inputs)


def explain(runner: Runner, _: Namespace) -> None:
    """A chain has the longest critical path, and a tangle the most events. The target is twice `verify` at most."""
    def rows() -> Iterator[list[object]]:
        for graph in (graphs.chain("chain_100000", 100_000), graphs.tangle(100_000)):
            tasks = runner.summary(runner.save(graph))["tasks"]
            verify = runner.time(runner.omc, "verify", runner.model).seconds
            for flag in ("--format=text", "--format=json", "--op=n50000"):
                cost = runner.time(runner.omc, "explain", runner.model, flag)
                yield [graph["name"], f"{tasks:,}", f"`{flag}`", cost.seconds, f"{cost.seconds / verify:.2f}",
                       cost.mebibytes]
    table(["Graph", "Tasks", "Flag of `explain`", "Seconds", "Time / time of `verify`", "Memory, MiB"], rows())


def onnx(runner: Runner, inputs: Namespace) -> None:
    rows = []
    for path, flags in onnx_models(inputs):
        cost = runner.compile(path, "--effort=fast", *flags)
        rows.append([path.stem, cost.seconds, cost.mebibytes])
    table(["ONNX model, `--effort=fast`", "Seconds", "Memory, MiB"], rows)


def link(runner: Runner, inputs: Namespace) -> None:
    """Links a description that the user gives, since only atc can make parts of a real size."""
    rows = []
    for description in inputs.link:
        cost = runner.compile(description)
        launches = json.loads(subprocess.check_output([runner.omc, "dump", runner.model, "--format=json"]))["tasks"]
        rows.append([description.stem, sum("args" in task for task in launches), cost.seconds, cost.mebibytes])
    table(["Linked models", "Launches", "Seconds", "Memory, MiB"], rows)
