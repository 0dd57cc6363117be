#!/usr/bin/python3 -B
"""Stands in for atc, which cannot be installed where the tests run. It compiles nothing.

For an ONNX model it writes a file in the manner of atc's, with the model's inputs and outputs and one dummy kernel for
each node. The ports are in reverse order, and no two runs give the same bytes. For any other input it writes a chain.

    STAND_IN_LOG     a folder that gets N.json (the arguments) and N/ (a copy of a piece's folder) for run number N
    STAND_IN_BEFORE  Python statements that run before the file is written; they see `flags` and `model`
"""

import itertools
import json
import math
import os
import shutil
import sys
from pathlib import Path

import atc_like

# ONNX's number of an element type: an .om's number, and its bytes.
DTYPES = {1: (1, 4), 2: (4, 1), 3: (3, 1), 6: (7, 4), 7: (8, 8), 9: (11, 1), 10: (2, 2)}


def descriptor(value_info):
    tensor = value_info.child(2).child(1)
    dtype, width = DTYPES[tensor.number(1) or 1]  # an output need not state its type
    shape = [dim.number(1) for dim in tensor.child(2).children(1)]
    size = -(-width * math.prod(shape) // 32) * 32 + 32
    return {2: dtype, 3: {1: shape}, 4: "NCHW" if len(shape) == 4 else "ND", 10: size}


class Compiled(atc_like.Model):
    """Every tensor has bytes of its own, and the ports lie in the zero-copy region."""

    def __init__(self, graph, soc):
        super().__init__(0, soc)
        self.ops, self.tensors = {}, {}
        inputs, outputs = ({info.text(1): descriptor(info) for info in graph.children(field)[::-1]}
                           for field in (11, 12))
        nodes = [node for node in graph.children(1) if node.text(4) != "Constant"]
        inner = {name.decode(): {2: 2, 3: {1: [256]}, 4: "ND", 10: 544} for node in nodes for name in node.fields[2]
                 if name.decode() not in outputs}
        self.descriptors = {**inner, **inputs, **outputs}
        ends = list(itertools.accumulate((-(-d[10] // 512) * 512 for d in self.descriptors.values()), initial=0))
        self.offsets = dict(zip(self.descriptors, ends))
        self.tail, self.memory = ends[len(inner)], ends[-1]
        self.attrs.update(memory_size=self.memory, zero_copy_memory_size=self.memory - self.tail,
                          task_gen_weight_addr=atc_like.BASE + self.memory, atc_cmdline=f"atc {os.getpid()}",
                          sub_memory_info=[[2, 0, self.tail, 0], [2, self.tail, self.memory - self.tail, 0]])
        for index, name in enumerate(inputs):
            self.op(name, "Data", attrs={"index": index}, fields={**self.ports(name, [], [name]), 33: inputs[name]})
        for at, node in enumerate(nodes):
            name = node.text(3) or f"{node.text(4)}_{at}"
            read, written = ([tensor.decode() for tensor in node.fields[field]] for field in (1, 2))
            self.kernel(name, [], None, kind=node.text(4), fields=self.ports(name, read, written))
        sources = [self.tensors[name] for name in outputs]
        self.op("Node_Output", "NetOutput", fields={**self.ports("", outputs, []), 24: [op for op, _ in sources],
                                                    25: [index for _, index in sources]})
        self.attrs["attr_model_out_nodes_name"] = ["{}:{}:{}".format(*self.tensors[name], name) for name in outputs]

    def ports(self, op, read, written):
        """An op's edges, offsets and descriptors. The dummy kernels read no constants."""
        read = [name for name in read if name in self.tensors]
        self.tensors.update({name: (op, index) for index, name in enumerate(written)})
        return {5: ["{}:{}".format(*self.tensors[name]) for name in read],
                28: [self.offsets[name] for name in read], 33: [self.descriptors[name] for name in read],
                29: [self.offsets[name] for name in written], 34: [self.descriptors[name] for name in written]}


def log_run(folder, flags):
    for number in itertools.count():
        try:
            with open(folder / f"{number}.json", "x") as file:
                json.dump(sys.argv[1:], file)
            break
        except FileExistsError:
            continue
    if flags.get("model", "").endswith("/piece.onnx"):
        shutil.copytree(Path(flags["model"]).parent, folder / str(number))


def main():
    print("ATC start working now, please wait for a moment.", flush=True)
    flags = dict(word[2:].partition("=")[::2] for word in sys.argv[1:])
    if "STAND_IN_LOG" in os.environ:
        log_run(Path(os.environ["STAND_IN_LOG"]), flags)
    if flags.get("framework") == "5":
        model = Compiled(atc_like.Message(Path(flags["model"]).read_bytes()).child(7), flags["soc_version"])
    else:
        model = atc_like.chain()
        model.attrs["soc_version"] = flags.get("soc_version", "")
        model.close(["n3"])
    exec(os.environ.get("STAND_IN_BEFORE", ""), {"flags": flags, "model": model})
    if "singleop" in flags:
        for name in ("0_Add", "1_Mul"):
            Path(flags["output"], name + ".om").write_bytes(model.file())
    elif flags.get("mode", "0") == "0":
        Path(flags["output"] + ".om").write_bytes(model.file())
    print("ATC run success, welcome to the next use.")


if __name__ == "__main__":
    main()
