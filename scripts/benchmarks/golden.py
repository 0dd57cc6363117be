"""How long `omc diff` takes for about 100,000 tasks. It should take at most twice as long as `omc verify`."""

from argparse import Namespace
from typing import Iterator

from . import graphs
from .runner import Json, Runner, table


def renamed(graph: Json) -> Json:
    """All nodes and inner tensors get new names, so that only their structure can match them."""
    interface = {tensor["name"] for tensor in graph["inputs"]} | set(graph["outputs"])

    def new_name(name: str) -> str:
        return name if name in interface else f"new_{name}"

    return dict(graph, nodes=[dict(node, name=new_name(node["name"]), inputs=list(map(new_name, node["inputs"])),
                                   outputs=[dict(output, name=new_name(output["name"])) for output in node["outputs"]])
                              for node in graph["nodes"]])


def diff(runner: Runner, _: Namespace) -> None:
    def rows() -> Iterator[list[object]]:
        # A tangle has about two event tasks for each node.
        for graph in (graphs.chain("chain_100000", 100_000), graphs.tangle(35_000)):
            runner.compile(runner.save(renamed(graph)), "--effort=fast", runs=1)
            other_names = runner.model.rename(runner.scratch / "renamed.om")
            tasks = runner.summary(runner.save(graph), "--effort=fast")["tasks"]
            verify = runner.time(runner.omc, "verify", runner.model).seconds
            for name, old in (("itself", runner.model), ("its tasks.json", runner.scratch / "tasks.json"),
                              ("a copy with other names", other_names)):
                cost = runner.time(runner.omc, "diff", old, runner.model)
                yield [graph["name"], f"{tasks:,}", name, cost.seconds, f"{cost.seconds / verify:.2f}", cost.mebibytes]
    table(["Graph", "Tasks", "`diff` compares the file with", "Seconds", "Time / time of `verify`", "Memory, MiB"],
          rows())
