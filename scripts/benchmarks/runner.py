"""Runs and times omc, and prints tables."""

import json
import subprocess
import time
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any, Iterable, Iterator, Sequence

ROOT = Path(__file__).resolve().parents[2]
Json = dict[str, Any]


@dataclass(order=True)
class Cost:
    seconds: float
    mebibytes: int


class Runner:
    def __init__(self, omc: Path, scratch: Path) -> None:
        self.omc, self.scratch = omc.resolve(), scratch
        self.model = scratch / "model.om"

    def save(self, graph: Json) -> Path:
        path = self.scratch / f"{graph['name']}.json"
        path.write_text(json.dumps(graph))
        return path

    def time(self, *command: object, fresh: Path | None = None, runs: int = 3) -> Cost:
        """The quickest of the runs. `fresh` is removed before each."""
        costs = []
        for _ in range(runs):
            if fresh:
                fresh.unlink(missing_ok=True)
            start = time.perf_counter()
            done = subprocess.run(["/usr/bin/time", "-f", "%M", *map(str, command)], capture_output=True, text=True)
            if done.returncode:
                raise RuntimeError(done.stderr.splitlines()[0])
            costs.append(Cost(time.perf_counter() - start, int(done.stderr.split()[-1]) >> 10))
        return min(costs)

    def compile(self, source: Path, *flags: str, runs: int = 3) -> Cost:
        return self.time(self.omc, "compile", source, f"--output={self.model}", *flags, fresh=self.model, runs=runs)

    def summary(self, source: Path, *flags: str) -> Json:
        """summary.json. The other reports are in the scratch folder."""
        self.compile(source, f"--dump={self.scratch}", *flags, runs=1)
        return dict(json.loads((self.scratch / "summary.json").read_text()))

    def export(self, source: Path, *flags: str) -> Json:
        """The description. The files that it names are in the scratch folder, where `save` writes."""
        self.time(self.omc, "export", source, f"--output={self.scratch}", *flags, runs=1)
        return dict(json.loads((self.scratch / "graph.json").read_text()), name="exported")

    def version(self) -> str:
        return subprocess.check_output([self.omc, "--version"], text=True).strip()


def onnx_models(inputs: Namespace) -> Iterator[tuple[Path, list[str]]]:
    """Each --onnx model, with the flags that it needs."""
    for model in inputs.onnx:
        path, _, shape = model.partition("=")
        yield Path(path), [f"--input_shape={shape}"] if shape else []


def with_means(rows: list[list[object]]) -> list[list[object]]:
    """Adds the geometric mean of each column of ratios."""
    if not rows:
        return []
    columns = [[cell for cell in column if isinstance(cell, float)] for column in list(zip(*rows))[1:]]
    return rows + [["geometric mean", *(geometric_mean(column) if column else "" for column in columns)]]


def table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print("| " + " | ".join(heading) + " |\n" + "|---" * len(heading) + "|")
    for row in rows:
        print("| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row) + " |",
              flush=True)
    print()
