"""How good the plans are."""

import csv
import json
import math
import subprocess
from argparse import Namespace
from pathlib import Path
from statistics import geometric_mean

from . import graphs
from .runner import Json, Runner, table, with_means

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


def feature_bytes(summary: Json) -> int:
    return int(summary["memory_size"] - summary["zero_copy_size"])


def schedule(runner: Runner, inputs: Namespace) -> None:
    sources, known = descriptions(runner, inputs), baselines(inputs)
    rows: list[list[object]] = []
    for source in sources:
        result, baseline = planned(runner, source), known.get(source.stem)
        time = result["modelled_us"]
        rows.append([source.stem, result["work_tasks"], f"{time:.1f}", of_baseline(result, baseline),
                     time / result["lower_bound_us"], time / result["bound_with_events_us"], result["stream_num"],
                     result["event_pairs"], baseline["ge_best_event_pairs"] if baseline else "-"])
    table(["Network", "Kernels", "Time, µs", "Time / GE's best time", "Time / lower bound",
           "Time / lower bound with events", "Streams", "Event pairs", "GE's event pairs"], with_means(rows))

    rows = []
    for flag in ("--effort=fast", "--effort=normal", "--effort=high", "--event_us=0.5", "--event_us=5"):
        results = [planned(runner, source, flag) for source in sources]
        rows.append([f"`{flag}`", geometric_mean(r["modelled_us"] / r["one_stream_us"] for r in results),
                     geometric_mean(r["modelled_us"] / r["bound_with_events_us"] for r in results),
                     sum(r["event_pairs"] for r in results)])
    table(["Flag", "Time / time on one stream", "Time / lower bound with events", "Event pairs of all networks"], rows)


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
    table(["Network", "Peak, KiB", "Memory on one stream / peak", "Default memory / peak",
           "Time under the cap / default time", "Time under the cap / GE's best time"], with_means(rows))


def tradeoff(runner: Runner, inputs: Namespace) -> None:
    """Graphs in which streams that run freely would take many times the memory of one."""
    rows: list[list[object]] = []
    for graph in (graphs.experts(256), graphs.experts(256, 20), graphs.unpacked_weights(1000), graphs.training(200)):
        source = runner.save(graph)
        plans = {"one stream": planned(runner, source, "--parallel_streams=1"), "default": planned(runner, source)}
        if inputs.baseline:
            baseline = Runner(inputs.baseline, runner.scratch)
            plans[f"default of {baseline.version()}"] = planned(baseline, source)
        rows += [[source.stem, name, f"{feature_bytes(plan) / (1 << 20):.1f}", f"{plan['modelled_us']:,.0f}"]
                 for name, plan in plans.items()]
    table(["Graph", "Plan", "Memory, MiB", "Time, µs"], rows)


def packing(runner: Runner, inputs: Namespace) -> None:
    rows: list[list[object]] = []
    for path in sorted(inputs.packing.glob("*.csv")) if inputs.packing else []:
        name, capacity, _ = path.name.split(".")
        result = runner.summary(runner.save(graphs.packing_instance(path)), "--effort=high")
        rows.append([name, feature_bytes(result) / int(capacity)])
    table(["Problem", "omc's memory / known solution"], with_means(rows))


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
                     parallel["modelled_us"] / serial["modelled_us"]])
    table(["File", "atc's memory, bytes", "omc's memory on one stream, bytes", "omc's memory / atc's memory",
           "Streams by default", "Default time / time on one stream"], with_means(rows))
