"""Runs and times omc, and prints tables."""

import json
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable, Sequence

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
        """summary.json, and the compile's `seconds`."""
        cost = self.compile(source, f"--dump={self.scratch}", *flags, runs=1)
        return dict(json.loads((self.scratch / "summary.json").read_text()), seconds=cost.seconds)


def table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print("| " + " | ".join(heading) + " |\n" + "|---" * len(heading) + "|")
    for row in rows:
        print("| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row) + " |",
              flush=True)
    print()
