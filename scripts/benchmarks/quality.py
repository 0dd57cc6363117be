"""How good the plans are."""

import csv
import json
import math
import subprocess
from argparse import Namespace
from pathlib import Path
from statistics import geometric_mean

from . import graphs
from .runner import Json, Runner, table

ITEM_BYTES = {"float16": 2, "bfloat16": 2, "float32": 4, "int32": 4, "int64": 8, "int8": 1, "uint8": 1, "bool": 1}


def descriptions(runner: Runner, inputs: Namespace) -> list[Path]:
    if inputs.graphs:
        return sorted(inputs.graphs.glob("*.json"))
    return [runner.save(graph) for graph in (graphs.inception(1), graphs.inception(1000), graphs.tangle(1000))]


def baselines(inputs: Namespace) -> dict[str, dict[str, str]]:
    if not inputs.graphs or not (inputs.graphs / "baselines.tsv").exists():
        return {}
    with (inputs.graphs / "baselines.tsv").open(newline="") as rows:
        return {row["graph"]: row for row in csv.DictReader(rows, delimiter="\t")}


def planned(runner: Runner, source: Path, *flags: str) -> Json:
    """The summary, with the launch time that the baselines were modelled with."""
    return runner.summary(source, "--launch_us=2", *flags)


def of_baseline(summary: Json, baseline: dict[str, str] | None) -> float | str:
    return summary["modelled_us"] / float(baseline["ge_best_us"]) if baseline else "-"


def with_means(rows: list[list[object]]) -> list[list[object]]:
    """Adds the geometric mean of each column of ratios."""
    columns = [[cell for cell in column if isinstance(cell, float)] for column in list(zip(*rows))[1:]]
    return rows + [["geometric mean", *(geometric_mean(column) if column else "" for column in columns)]]


def feature_bytes(summary: Json) -> int:
    return int(summary["memory_size"] - summary["zero_copy_size"])


def schedule(runner: Runner, inputs: Namespace) -> None:
    sources, known = descriptions(runner, inputs), baselines(inputs)
    rows: list[list[object]] = []
    for source in sources:
        result, baseline = planned(runner, source), known.get(source.stem)
        rows.append([source.stem, result["work_tasks"], f"{result['modelled_us']:.1f}", of_baseline(result, baseline),
                     result["modelled_us"] / result["lower_bound_us"],
                     result["modelled_us"] / result["bound_with_events_us"], result["stream_num"], result["event_pairs"],
                     baseline["ge_best_event_pairs"] if baseline else "-", f"{result['seconds']:.2f}"])
    table(["Graph", "Nodes", "Modelled µs", "Of GE's best", "Of the bound", "Of that with events", "Streams",
           "Event pairs", "GE's pairs", "Compile s"], with_means(rows))

    rows = []
    for flag in ("--effort=fast", "--effort=normal", "--effort=high", "--event_us=0.5", "--event_us=5"):
        results = [planned(runner, source, flag) for source in sources]
        rows.append([f"`{flag}`", geometric_mean(r["modelled_us"] / r["one_stream_us"] for r in results),
                     geometric_mean(r["modelled_us"] / r["lower_bound_us"] for r in results),
                     sum(r["event_pairs"] for r in results), f"{max(r['seconds'] for r in results):.2f}"])
    table(["Flag", "Of one stream", "Of the bound", "Event pairs in all", "Slowest compile s"], rows)


def peak_in_file_order(graph: Json) -> int:
    """Of the node outputs that are no graph outputs, as blocks of 512 bytes that hold 32 of padding."""
    last_read = {name: at for at, node in enumerate(graph["nodes"]) for name in node["inputs"]}
    change = [0] * (len(graph["nodes"]) + 1)
    for at, node in enumerate(graph["nodes"]):
        for output in node["outputs"]:
            if output["name"] not in graph["outputs"] and not node.get("view"):
                size = math.ceil((math.prod(output["shape"]) * ITEM_BYTES[output["dtype"]] + 32) / 512) * 512
                change[at] += size
                change[last_read.get(output["name"], at) + 1] -= size
    live = peak = 0
    for step in change:
        live += step
        peak = max(peak, live)
    return peak


def memory(runner: Runner, inputs: Namespace) -> None:
    known = baselines(inputs)
    rows: list[list[object]] = []
    for source in descriptions(runner, inputs):
        peak = peak_in_file_order(json.loads(source.read_text()))
        serial, free = planned(runner, source, "--parallel_streams=1"), planned(runner, source)
        capped = planned(runner, source, f"--max_memory={serial['memory_size'] * 11 // 10}")
        rows.append([source.stem, peak >> 10, feature_bytes(serial) / peak, feature_bytes(free) / peak,
                     capped["modelled_us"] / free["modelled_us"], of_baseline(capped, known.get(source.stem))])
    table(["Graph", "Peak in file order, KiB", "One stream, of that", "Default, of that", "Capped time, of uncapped",
           "Capped time, of GE's best"], with_means(rows))


def tradeoff(runner: Runner, inputs: Namespace) -> None:
    """Graphs in which streams that run freely would take many times the memory of one."""
    rows: list[list[object]] = []
    for graph in (graphs.experts(256), graphs.experts(256, 20), graphs.unpacked_weights(1000), graphs.training(200)):
        source = runner.save(graph)
        serial, plan = planned(runner, source, "--parallel_streams=1"), planned(runner, source)
        unshared = planned(runner, source, "--disable_reuse_memory")
        cap = max(plan["zero_copy_size"] + feature_bytes(plan) * 7 // 10, serial["memory_size"])
        capped = planned(runner, source, f"--max_memory={cap}")
        rows.append([source.stem, plan["work_tasks"], feature_bytes(serial) >> 10, feature_bytes(plan) >> 10,
                     plan["modelled_us"] / serial["modelled_us"], plan["modelled_us"] / unshared["modelled_us"],
                     feature_bytes(capped) >> 10, capped["modelled_us"] / plan["modelled_us"]])
    table(["Graph", "Nodes", "One stream, KiB", "Default, KiB", "Its time, of one stream", "Of the fastest",
           "Capped, KiB", "Its time, of the default"], rows)


def packing(runner: Runner, inputs: Namespace) -> None:
    rows: list[list[object]] = []
    for path in sorted(inputs.packing.glob("*.csv")) if inputs.packing else []:
        name, capacity, _ = path.name.split(".")
        result = runner.summary(runner.save(graphs.packing_instance(path)), "--effort=high")
        rows.append([name, feature_bytes(result) / int(capacity), f"{result['seconds']:.2f}"])
    table(["Instance", "Of the capacity", "Compile s"], with_means(rows) if rows else [])


def replan(runner: Runner, inputs: Namespace) -> None:
    rows: list[list[object]] = []
    for path in sorted(inputs.om.glob("*.om")) if inputs.om else []:
        try:
            serial, parallel = runner.summary(path, "--parallel_streams=1"), runner.summary(path)
        except RuntimeError as refusal:
            print(f"Refused: {refusal}\n")
            continue
        before = json.loads(subprocess.check_output([runner.omc, "dump", path, "--format=json"]))
        rows.append([path.stem, before["memory_size"], serial["memory_size"],
                     serial["memory_size"] / before["memory_size"], parallel["stream_num"],
                     parallel["modelled_us"] / serial["modelled_us"],
                     f"{max(serial['seconds'], parallel['seconds']):.2f}"])
    table(["File", "atc's bytes", "omc's, one stream", "Of atc's", "Streams by default", "Their time, of one stream",
           "Compile s"], with_means(rows) if rows else [])
