"""Generates graph descriptions."""

import csv
import json
import random
from pathlib import Path

from .runner import ROOT, Json


def tensor(name: str, shape: list[int], dtype: str = "float16") -> Json:
    return {"name": name, "dtype": dtype, "shape": shape}


def graph(name: str, nodes: list[Json]) -> Json:
    return {"omc_graph": 1, "name": name, "inputs": [tensor("x", [16, 256])], "nodes": nodes,
            "outputs": [nodes[-1]["outputs"][0]["name"]]}


def chain(name: str, count: int, **fields: object) -> Json:
    return graph(name, [{"name": f"n{at}", "op": "Op", "inputs": [f"t{at - 1}" if at else "x"],
                         "outputs": [tensor(f"t{at}", [16, 256])], **fields} for at in range(count)])


def tangle(count: int) -> Json:
    """Each node reads one to three of the 64 before it, so there is no structure to exploit."""
    rng = random.Random(count)
    result = chain(f"tangle_{count}", count)
    for at, node in enumerate(result["nodes"]):
        sources = sorted({at - rng.randint(1, 64) for _ in range(rng.randint(1, 3))})
        node.update(inputs=[f"t{source}" if source >= 0 else "x" for source in sources],
                    core=rng.choice(["aic", "aiv"]), block_dim=rng.randint(1, 8), cost_us=rng.randint(5, 50))
        node["outputs"][0]["shape"][0] = rng.randint(1, 64)
    return result


def inception(count: int) -> Json:
    """The inception example, end to end until there are about `count` nodes."""
    unit = json.loads((ROOT / "testdata/examples/inception.json").read_text())
    shared = {constant["name"] for constant in unit["constants"]}
    nodes: list[Json] = []
    for copy in range(max(1, count // len(unit["nodes"]))):
        fed = {unit["inputs"][0]["name"]: f"{unit['outputs'][0]}/{copy - 1}" if copy else "x"}
        nodes += [dict(node, name=f"{node['name']}/{copy}",
                       inputs=[name if name in shared else fed.get(name, f"{name}/{copy}") for name in node["inputs"]],
                       outputs=[dict(output, name=f"{output['name']}/{copy}") for output in node["outputs"]])
                  for node in unit["nodes"]]
    return dict(graph(f"inception_{count}", nodes), constants=unit["constants"])


def slices(count: int) -> Json:
    """One buffer that a third of the nodes read whole. The other nodes are views of it, and aliases of those."""
    layers = count // 3
    result = chain(f"slices_{count}", layers)
    for node in result["nodes"]:
        node["inputs"].append("all")
    result["nodes"].insert(0, {"name": "all", "op": "Op", "inputs": ["x"], "outputs": [tensor("all", [layers, 256])]})
    for at in range(layers):
        result["nodes"] += [
            {"name": f"v{at}", "op": "Slice", "inputs": ["all"], "view": True, "view_offset": 512 * at,
             "outputs": [tensor(f"v{at}", [256])]},
            {"name": f"u{at}", "op": "Op", "inputs": [f"v{at}"], "alias": [[0, 0]],
             "outputs": [tensor(f"u{at}", [256])]}]
    return result


def declared_launches(count: int) -> Json:
    return chain("declared", count, workspaces=[16384], launches=[
        {"name": "clear", "kernel": "clear", "attached_stream": "side", "cost_us": 2, "args": "{ws0*}"},
        {"name": "plan", "kernel": "plan", "attached_stream": "side", "cost_us": 9, "args": "{i_instance0*}{ws0*}"},
        {"kernel": "run", "after": ["plan"], "cost_us": 30, "args": "{i_instance0*}{o_instance0*}{ws0*}"}])


def row_norms(count: int) -> Json:
    """Nodes for testdata/plugins/ge_row_norm.cpp. No two have one signature, so the plugin is asked for each."""
    result = chain("row_norms", count, op="RowNorm")
    result["inputs"].append(tensor("gain", [256]))
    for at, node in enumerate(result["nodes"]):
        node.update(inputs=[*node["inputs"], "gain"], outputs=[f"t{at}"], attrs={"layer": at})
    return result


def sized(name: str, inputs: list[str], size: int, cost_us: int = 10, **fields: object) -> Json:
    """A node with one output of so many bytes, which has the node's name."""
    return {"name": name, "op": "Op", "inputs": inputs, "outputs": [tensor(name, [size], "uint8")],
            "cost_us": cost_us, "block_dim": 4, **fields}


def experts(count: int, layers: int = 1) -> Json:
    """Layers of `count` independent branches, whose tensors are large in the middle and small at the end."""
    nodes: list[Json] = []
    for layer in range(layers):
        branches, source = [f"{layer}/{at}" for at in range(count)], nodes[-1]["name"] if nodes else "x"
        for name in branches:
            nodes += [sized(f"in{name}", [source], 1 << 20), sized(f"up{name}", [f"in{name}"], 4 << 20),
                      sized(f"down{name}", [f"up{name}"], 512)]
        nodes.append(sized(f"sum{layer}", [f"down{name}" for name in branches], 512))
    return graph(f"experts_{count}x{layers}", nodes)


def unpacked_weights(layers: int) -> Json:
    """A chain of cube kernels, whose large weights come from vector kernels that could all run at the start."""
    nodes: list[Json] = []
    for at in range(layers):
        nodes += [sized(f"weight{at}", ["x"], 2 << 20, 5, block_dim=8),
                  sized(f"layer{at}", [f"layer{at - 1}" if at else "x", f"weight{at}"], 128 << 10, 20, core="aic",
                        block_dim=24)]
    return graph(f"unpacked_weights_{layers}", nodes)


def training(layers: int) -> Json:
    """A forward and a backward pass with large weight gradients. The file lists all updates last."""
    nodes = [sized(f"forward{at}", [f"forward{at - 1}" if at else "x"], 64 << 10) for at in range(layers)]
    behind = nodes[-1]["name"]
    for at in reversed(range(layers)):
        nodes += [sized(f"backward{at}", [behind, f"forward{at}"], 64 << 10),
                  sized(f"gradient{at}", [f"backward{at}", f"forward{at}"], 8 << 20)]
        behind = f"backward{at}"
    nodes += [sized(f"update{at}", [f"gradient{at}"], 512) for at in range(layers)]
    return graph(f"training_{layers}", nodes + [sized("done", [f"update{at}" for at in range(layers)], 512)])


def packing_instance(path: Path) -> Json:
    """A chain of nodes whose tensors have the lifetimes and padded sizes of the file's `id,lower,upper,size` rows."""
    with path.open(newline="") as rows:
        blocks = [(f"b{row['id']}", int(row["lower"]), int(row["upper"]), int(row["size"]))
                  for row in csv.DictReader(rows)]
    nodes: list[Json] = []
    for now in sorted({lower for _, lower, _, _ in blocks}):
        nodes.append({"name": f"at{now}", "op": "Op", "after": [node["name"] for node in nodes[-1:]],
                      "inputs": [name for name, lower, upper, _ in blocks if lower < now < upper],
                      "outputs": [tensor(name, [size - 32], "uint8") for name, lower, _, size in blocks
                                  if lower == now]})
    nodes.append({"name": "end", "op": "Op", "after": [nodes[-1]["name"]], "outputs": [tensor("y", [1])]})
    return graph("packing", nodes)
