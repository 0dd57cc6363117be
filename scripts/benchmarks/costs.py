"""How near omc's estimates come to a chip, and what parallel streams gain under them."""

import csv
import json
import subprocess
from argparse import Namespace
from pathlib import Path
from statistics import median

from .quality import with_means
from .runner import Runner, table


def estimates(runner: Runner, inputs: Namespace) -> None:
    """The even nodes are the ones that the model's constants were chosen on; the odd ones are held out."""
    if not inputs.measured:
        return
    truth = json.loads(inputs.measured.with_suffix(".json").read_text())
    launch_us = runner.summary(inputs.measured, "--effort=fast")["launch_us"]
    subprocess.run([runner.omc, "export", inputs.measured, f"--output={runner.scratch}"], check=True, stdout=2)
    nodes = {node["name"]: node for node in json.loads((runner.scratch / "graph.json").read_text())["nodes"]}
    names = list(truth)
    rows: list[list[object]] = []
    for title, chosen in (("used", names[::2]), ("held out", names[1::2]), ("all", names)):
        pairs = [(nodes[name], truth[name]) for name in chosen if "cost_us" in nodes.get(name, {})]
        ratios = [(node["cost_us"] + launch_us) / measured["us"] for node, measured in pairs]
        near = sum(1 / 1.35 <= ratio <= 1.35 for ratio in ratios)
        exact = sum(node["block_dim"] == measured["block_dim"] for node, measured in pairs)
        rows.append([title, len(pairs), f"{median(ratios):.2f}", f"{near / len(pairs):.0%}",
                     f"{min(ratios):.2f} to {max(ratios):.2f}", f"{exact / len(pairs):.0%}"])
    table(["Operators", "Count", "Median of estimate / measured", "Within 35%", "Range", "Exact block count"], rows)


def gains(runner: Runner, inputs: Namespace) -> None:
    best_of_ge = {}
    if inputs.baselines:
        with inputs.baselines.open(newline="") as lines:
            best_of_ge = {row["graph"]: float(row["ge_best_us"]) for row in csv.DictReader(lines, delimiter="\t")}
    rows: list[list[object]] = []
    for model in inputs.onnx:
        path, _, shape = model.partition("=")
        name, result = Path(path).stem, runner.summary(Path(path), *[f"--input_shape={shape}"] * bool(shape))
        time = result["modelled_us"]
        rows.append([name, f"{time:.0f}", time / result["one_stream_us"],
                     time / best_of_ge[name] if name in best_of_ge else "-", result["stream_num"]])
    table(["Network", "Modelled µs", "Time / one stream's", "Time / GE's best", "Streams"],
          with_means(rows) if rows else [])
