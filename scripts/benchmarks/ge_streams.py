"""Chooses streams by the rules of the three automatic modes of GE, atc's graph engine, as a yardstick for omc.

GE never reorders nodes. It covers the graph with as few paths as possible, and gives each whole path the stream with
the lowest score. A node's *level* is the number of edges on the longest way to it. Two paths are taken to compete if
they have weight on the same levels.
"""

from collections import Counter
from dataclasses import dataclass
from statistics import pvariance
from typing import Iterator

from .runner import Json

MODES = ("LoadBalance", "MainStream", "WeightedLoadBalance")
WINDOW = 6  # levels, from the first one of a path


@dataclass
class Kernels:
    """The nodes that take time, in file order, and the edges between them. Views only hand edges on."""

    nodes: list[Json]
    earlier: list[list[int]]
    later: list[list[int]]


def kernels_of(description: Json) -> Kernels:
    kernels = Kernels([], [], [])
    behind_tensor: dict[str, list[int]] = {}
    for node in description["nodes"]:
        sources = list(dict.fromkeys(at for name in node["inputs"] for at in behind_tensor.get(name, [])))
        if not node.get("view"):
            for source in sources:
                kernels.later[source].append(len(kernels.nodes))
            kernels.earlier.append(sources)
            kernels.later.append([])
            sources = [len(kernels.nodes)]
            kernels.nodes.append(node)
        behind_tensor.update({output["name"]: sources for output in node["outputs"]})
    return kernels


def fewest_paths(later: list[list[int]]) -> list[list[int]]:
    """Gives as many nodes as possible a successor of their own, by the algorithm of Hopcroft and Karp."""
    before: dict[int, int] = {}
    after: dict[int, int] = {}
    depth: dict[int, int] = {}

    def augment(node: int) -> bool:
        wanted = depth.pop(node) + 1
        for other in later[node]:
            if other not in before or (depth.get(before[other]) == wanted and augment(before[other])):
                before[other], after[node] = node, other
                return True
        return False

    while True:
        free = [node for node in range(len(later)) if node not in after]
        depth, reached = dict.fromkeys(free, 0), list(free)
        for node in reached:
            for rival in (before[other] for other in later[node] if other in before):
                if rival not in depth:
                    depth[rival] = depth[node] + 1
                    reached.append(rival)
        if not [node for node in free if augment(node)]:
            break
    paths = [[node] for node in range(len(later)) if node not in before]
    for path in paths:
        while path[-1] in after:
            path.append(after[path[-1]])
    return paths


class Allocator:
    def __init__(self, kernels: Kernels, mode: str, most_streams: int, launch_us: float) -> None:
        self.kernels, self.mode, self.most_streams = kernels, mode, most_streams
        self.weight = [launch_us + node.get("cost_us", 0) if mode == "WeightedLoadBalance" else 1
                       for node in kernels.nodes]
        self.level: list[int] = []
        for sources in kernels.earlier:
            self.level.append(max((self.level[source] + 1 for source in sources), default=0))
        self.width = Counter(self.level)
        self.loads: list[Counter[int]] = []  # of each stream, by level
        self.stream: dict[int, int] = {}  # of each node that has one so far

    def run(self) -> list[int]:
        def turn(path: list[int]) -> tuple[float, ...]:
            return self.level[path[0]], -sum(self.weight[node] for node in path), -len(self.neighbours(path))

        for path in sorted(fewest_paths(self.kernels.later), key=turn):
            load = Counter({self.level[node]: self.weight[node] for node in path})
            chosen = self.choose(path, load)
            if chosen == len(self.loads):
                self.loads.append(Counter())
            self.loads[chosen].update(load)
            self.stream.update(dict.fromkeys(path, chosen))
        return [self.stream[node] for node in range(len(self.level))]

    def neighbours(self, path: list[int]) -> list[int]:
        """The other end of each edge that enters or leaves the path."""
        own = set(path)
        return [other for node in path for other in self.kernels.earlier[node] + self.kernels.later[node]
                if other not in own]

    def choose(self, path: list[int], load: Counter[int]) -> int:
        first, new = self.level[path[0]], len(self.loads)
        window, loads = range(first, first + WINDOW), self.loads + [Counter()]
        edges = Counter(self.stream[other] for other in self.neighbours(path) if other in self.stream)
        total = [stream.total() for stream in loads]
        busy = [sum(stream[level] for level in window) for stream in loads]
        clash = [sum(stream[level] * load[level] for level in window) for stream in loads]

        def score(stream: int) -> tuple[float, ...]:
            crossings, is_new, length = edges.total() - edges[stream], stream == new, total[stream] + load.total()
            base = 3 * crossings + 2 * is_new
            if self.mode == "MainStream":
                alone = sum(self.width[level] == 1 for level in load) * (stream == 0)
                return base + 4 * clash[stream] - 4 * alone, crossings, clash[stream], is_new, -alone
            if self.mode == "WeightedLoadBalance":
                return base + 4 * clash[stream] + 2 * length, clash[stream], crossings, length, stream
            placed = busy[:new + is_new]
            placed[stream] += sum(load[level] for level in window)
            imbalance = max(placed) + pvariance(placed)
            return base + 4 * imbalance + length, crossings, imbalance, length, stream

        if self.mode != "MainStream":
            candidates = (sorted(edges, key=lambda stream: (-edges[stream], total[stream], stream))
                          + sorted(range(new), key=lambda stream: (busy[stream], total[stream]))[:3])
        elif self.width[first] == 1:
            return 0
        else:
            candidates = ([0] + sorted(edges, key=lambda stream: (-edges[stream], stream))
                          + sorted(range(new), key=clash.__getitem__)[:3])
        candidates += [new] * (new < self.most_streams)
        return min(list(dict.fromkeys(candidates))[:8 if self.mode == "WeightedLoadBalance" else 6], key=score)


def with_streams(description: Json, streams: list[int]) -> Json:
    """The description with these streams as labels, and with the nodes of each stream held in file order."""
    nodes, last, numbers = [], dict[int, list[str]](), iter(streams)
    for node in description["nodes"]:
        if not node.get("view"):
            stream = next(numbers)
            node = dict(node, stream=f"s{stream}", after=node.get("after", []) + last.get(stream, []))
            last[stream] = [node["name"]]
        nodes.append(node)
    return dict(description, nodes=nodes)


def all_settings(description: Json, launch_us: float) -> Iterator[Json]:
    """GE's default, which is one stream, and then each mode at 2, 4 and 8 streams."""
    kernels = kernels_of(description)
    yield with_streams(description, [0] * len(kernels.nodes))
    for mode in MODES:
        for most_streams in (2, 4, 8):
            yield with_streams(description, Allocator(kernels, mode, most_streams, launch_us).run())
