"""How near omc's estimates come to a chip, and what parallel streams gain under them."""

import json
from argparse import Namespace
from pathlib import Path
from statistics import median

from . import ge_streams
from .runner import Json, Runner, onnx_models, table, with_means


def accuracy(runner: Runner, model: Path, truth: Json) -> list[object]:
    launch_us = runner.summary(model, "--effort=fast")["launch_us"]
    pairs = [(node, truth[node["name"]]) for node in runner.export(model)["nodes"]
             if "cost_us" in node and node["name"] in truth]
    ratios = [(node["cost_us"] + launch_us) / measured["us"] for node, measured in pairs]
    near = sum(1 / 1.35 <= ratio <= 1.35 for ratio in ratios)
    exact = sum(node["block_dim"] == measured["block_dim"] for node, measured in pairs)
    return [len(pairs), f"{median(ratios):.2f}", f"{min(ratios):.2f} to {max(ratios):.2f}", f"{near / len(pairs):.0%}",
            f"{exact / len(pairs):.0%}"]


def estimates(runner: Runner, inputs: Namespace) -> None:
    """The model's constants were chosen on every second operator. The others were held back."""
    if not inputs.measured:
        return
    truth = json.loads(inputs.measured.with_suffix(".json").read_text())
    items = list(truth.items())
    rows = [[title, *accuracy(runner, inputs.measured, dict(chosen))]
            for title, chosen in (("used to choose the figures", items[::2]), ("held back", items[1::2]),
                                  ("all", items))]
    if inputs.baseline:
        baseline = Runner(inputs.baseline, runner.scratch)
        rows.append([f"all, with {baseline.version()}", *accuracy(baseline, inputs.measured, truth)])
    table(["Operators", "Count", "Estimate / measured time, median", "Lowest to highest", "Estimates within 35%",
           "Correct block counts"], rows)


def best_of_ge(runner: Runner, description: Json, launch_us: float) -> float:
    """GE's streams and order, but omc's events, which are never more than GE's."""
    return float(min(runner.summary(runner.save(setting), "--effort=fast", "--disable_reuse_memory")["modelled_us"]
                     for setting in ge_streams.all_settings(description, launch_us)))


def gains(runner: Runner, inputs: Namespace) -> None:
    rows: list[list[object]] = []
    for path, flags in onnx_models(inputs):
        plan = runner.summary(path, *flags)
        time = plan["modelled_us"]
        rows.append([path.stem, plan["work_tasks"], plan["stream_num"], f"{time:.0f}", time / plan["one_stream_us"],
                     time / best_of_ge(runner, runner.export(path, *flags), plan["launch_us"]),
                     time / plan["bound_with_events_us"]])
    table(["Network", "Kernels", "Streams", "Time, µs", "Time / time on one stream", "Time / GE's best time",
           "Time / lower bound with events"], with_means(rows))
