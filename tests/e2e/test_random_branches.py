"""Random descriptions with gears and branches. On paper, every run of the file must compute what the nodes say, and
`verify` must catch a fault in any branch."""

import itertools
import math
import os
import random
import struct

from harness import OmcTest, tensor
from jumping_run import LABEL, JumpingFile, JumpingRun, kernel_result
from task_edits import EVENT, RECORD, TYPE, WAIT, with_tasks

SEEDS = range(*map(int, os.environ.get("OMC_BRANCH_SEEDS", "16").split(":")))
FIXED = 96  # the size of the tensors that are the same in all gears
WEIGHT = b"\7" * FIXED
FLAGS = [[], [], ["--parallel_streams=1"], ["--event_us=0"], ["--event_us=0", "--max_tasks_per_stream=700"],
         ["--disable_reuse_memory=1"], ["--cann_version=8.5"]]


def raw(name, size):
    return tensor(name, [size], "uint8")


class RandomNodes:
    """`live` maps each tensor that may still be read to its size, and to the value whose bytes it shows."""

    def __init__(self, rng, may_link):
        self.rng, self.may_link, self.numbers = rng, may_link, itertools.count()

    def nodes(self, live, earlier, depth):
        nodes = []
        for _ in range(self.rng.randint(0 if depth else 3, 6)):
            name = f"n{next(self.numbers)}"
            make = self.rng.choice([self.kernel] * 4 + [self.view, self.alias] + [self.choice] * (2 - depth) +
                                   [self.part] * self.may_link)
            node = make(name, live, earlier + [other["name"] for other in nodes], depth)
            if (earlier or nodes) and self.rng.random() < 0.15:
                node["after"] = [self.rng.choice(earlier + [other["name"] for other in nodes])]
            nodes.append({"name": name, "op": name, **node})
        return nodes

    def pick(self, live, size=None):
        return self.rng.choice([name for name in live if size in (None, live[name][0])][-6:])

    def kernel(self, name, live, *_):
        inputs = [self.pick(live) for _ in range(self.rng.randint(1, 3))]
        size = self.rng.choice([live[inputs[0]][0]] * 4 + [1])
        live[name] = size, name
        fields = self.rng.choice([{}, {}, {"in_place": [[0, 0]]}, {"stream": "side"}, {"workspaces": [700]},
                                  {"super_kernel": "scope"}, {"super_kernel": "scope"}, {"fills": [{"target": "o0"}]}])
        return {"inputs": inputs, "outputs": [raw(name, size)], "cost_us": self.rng.randint(1, 60), **fields}

    def view(self, name, live, *_):
        source = self.pick(live)
        size, value = live[source]
        skipped = size - FIXED if size > FIXED and self.rng.random() < 0.5 else 0
        live[name] = size - skipped, value
        return {"inputs": [source], "outputs": [raw(name, size - skipped)], "view": True, "view_offset": skipped}

    def alias(self, name, live, *rest):
        source = self.pick(live)
        size, value = live[source]
        if value == "w":
            return self.kernel(name, live, *rest)
        for other in [other for other in live if live[other][1] == value]:
            del live[other]
        live[name] = size, name
        return {"inputs": [source], "outputs": [raw(name, size)], "alias": [[0, 0]]}

    def part(self, name, live, *_):
        inputs = [self.pick(live, FIXED), "flag"]
        live[name] = FIXED, name
        return {"model": "part.om", "inputs": inputs, "outputs": [name]}

    def choice(self, name, live, earlier, depth):
        op = self.rng.choice(["If", "If", "Case"])
        picker = self.rng.choice([other for other in live if live[other][0] == 1] + ["flag", "index"])
        sizes = [live[self.pick(live)][0] for _ in range(self.rng.randint(0, 3))]
        branches, before = [], dict(live)
        for _ in range(2 if op == "If" else self.rng.randint(2, 4)):
            inner = dict(before)
            nodes = self.nodes(inner, earlier, depth + 1)
            for size in {*sizes} - {size for size, _ in inner.values()}:
                made = f"n{next(self.numbers)}"
                nodes.append({"name": made, "op": made, "inputs": ["w"], "outputs": [raw(made, size)]})
                inner[made] = size, made
            branches.append({"nodes": nodes, "outputs": [self.pick(inner, size) for size in sizes]})
            for overwritten in set(live) - set(inner):
                del live[overwritten]
        outputs = [raw(f"{name}_{at}", size) for at, size in enumerate(sizes)]
        live.update({output["name"]: (output["shape"][0], output["name"]) for output in outputs})
        return {"op": op, "inputs": [picker], "outputs": outputs, "branches": branches}

    def body(self, size, outputs):
        live = {"w": (FIXED, "w"), "x": (size, "x")}
        nodes = self.nodes(live, [], 0)
        self.rng.shuffle(nodes)
        return {"nodes": nodes, "outputs": [self.pick(live) for _ in range(outputs)]}


def random_gears(rng):
    """The first number is the size of `x`. The second belongs to an empty input, so it can be of any size."""
    sizes = rng.sample([1, 2, 3, 8, 96, 200, 416, 832, 1024, 4100], rng.randint(1, 3))
    others = rng.choice([[1, 2], [5, 70000, 70256, 1 << 24]])
    pairs = list(itertools.product(sizes, others))
    return [list(pair) for pair in rng.sample(pairs, rng.randint(2, min(len(pairs), 5)))]


def description(body, *inputs):
    return {"omc_graph": 1, "name": "random", "constants": [dict(raw("w", FIXED), fill=7)],
            "inputs": [*inputs, tensor("flag", [1], "bool"), tensor("index", [1], "int32")], **body}


def random_description(rng, has_gears):
    maker = RandomNodes(rng, may_link=rng.random() < 0.3)
    if not has_gears:
        return description(maker.body(200, 2), raw("x", 200))
    gears = [{"dims": dims, **maker.body(dims[0], 2)} for dims in random_gears(rng)]
    return description({"dynamic": "dims", "gears": gears, "outputs": ["first", "second"]},
                       raw("x", -1), tensor("empty", [-1, 0]))


# It has a branch of its own, in which it overwrites its input.
PART = {"omc_graph": 1, "inputs": [raw("x", FIXED), tensor("flag", [1], "bool")], "outputs": ["y"], "nodes": [
    {"name": "if", "op": "If", "inputs": ["flag"], "outputs": [raw("y", FIXED)], "branches": [
        {"nodes": [{"name": "a", "op": "A", "inputs": ["x"], "outputs": [raw("a", FIXED)], "alias": [[0, 0]]}],
         "outputs": ["a"]},
        {"outputs": ["x"]}]}]}


def evaluate(body, outer):
    """What the outputs of a description, a gear or a branch are to hold."""
    makers = {}
    for node in body.get("nodes", []):
        makers.update({output if isinstance(output, str) else output["name"]: node for output in node["outputs"]})

    class Lazy(dict):
        def __missing__(self, name):
            if name not in makers:
                return outer[name]
            node = makers[name]
            inputs = [self[source] for source in node["inputs"]]
            if "model" in node:
                return evaluate(PART, {"x": inputs[0], "flag": inputs[1]})[0]
            size = math.prod(node["outputs"][0]["shape"])
            if "branches" in node:
                index = int.from_bytes(inputs[0], "little")
                taken = int(index == 0) if node["op"] == "If" else min(index, len(node["branches"]) - 1)
                results = evaluate(node["branches"][taken], self)
                self.update(zip((output["name"] for output in node["outputs"]), results))
            elif node.get("view"):
                self[name] = inputs[0][node["view_offset"]:][:size]
            else:
                self[name] = kernel_result(node["op"], inputs, size)
            return self[name]

    known = Lazy()
    return [known[name] for name in body["outputs"]]


class RandomBranches(OmcTest):
    def check_runs(self, rng, file, body, inputs):
        for flag, index in ((0, 0), (1, 1), (1, 0), (0, 2), (1, -1)):
            given = {**inputs, "flag": bytes([flag]), "index": struct.pack("<i", index)}
            expected = evaluate(body, {**given, "w": WEIGHT})
            outputs = JumpingRun(file, given, rng).outputs
            self.assertEqual([found[:len(wanted)] for found, wanted in zip(outputs, expected)], expected)
        return [len(wanted) for wanted in expected]

    def check(self, rng, has_gears):
        source, flags = random_description(rng, has_gears), rng.choice(FLAGS)
        self.compile(source, *flags)
        data = (self.folder / "model.om").read_bytes()
        file = JumpingFile(data)
        for at, gear in enumerate(source.get("gears", [])):
            inputs = {"x": rng.randbytes(gear["dims"][0]),
                      "ascend_mbatch_shape_data": struct.pack("<2i", *gear["dims"])}
            self.assertEqual([[size] for size in self.check_runs(rng, file, gear, inputs)], file.gear_outputs(at))
        if not has_gears:
            self.check_runs(rng, file, source, {"x": rng.randbytes(200)})

        self.omc("export", "model.json", "--output=export")
        self.omc("compile", "export/graph.json", "--output=again", "--effort=fast", *flags)
        self.assertEqual((self.folder / "again.om").read_bytes(), data)
        self.omc("export", "model.om", "--output=lifted")
        self.omc("compile", "lifted/graph.json", "--output=edited", "--effort=fast", *flags)
        self.omc("compile", "model.om", "--output=replanned", "--effort=fast", *flags)
        self.assertEqual((self.folder / "edited.om").read_bytes(), (self.folder / "replanned.om").read_bytes())
        lifted = JumpingFile((self.folder / "replanned.om").read_bytes())
        if has_gears:
            self.check_runs(rng, lifted, gear, inputs)
        else:
            self.check_runs(rng, lifted, source, {"x": rng.randbytes(200)})

    def test_every_run_computes_what_the_nodes_say(self):
        self.compile(PART, name="part")
        for seed in SEEDS:
            with self.subTest(seed=seed):
                self.check(random.Random(seed), has_gears=seed % 2 == 0)


def stretches_of(tasks):
    """The positions of the tasks, cut at each label. So each branch has one stretch at least, if it has a task."""
    stretches = [[]]
    for at, task in enumerate(tasks):
        if task.get(TYPE) == LABEL:
            stretches.append([])
        else:
            stretches[-1].append(at)
    return [stretch for stretch in stretches if stretch]


def faults_in(stretch, tasks):
    """Edits of the task list. Each is the positions of the tasks to drop."""
    faults = [{at} for at in stretch]
    for at in stretch:
        if tasks[at].get(TYPE) == RECORD:
            wait = next(later for later in range(at, len(tasks))
                        if tasks[later].get(TYPE) == WAIT and tasks[later].get(EVENT) == tasks[at].get(EVENT))
            faults += [{at, wait}] * 2
    return faults


class PlantedFaults(OmcTest):
    def test_a_fault_in_any_branch_is_caught(self):
        self.compile(PART, name="part")
        for seed in SEEDS[::3]:
            rng = random.Random(seed)
            self.compile(random_description(rng, has_gears=seed % 2 == 0), "--event_us=0")
            data, tasks = (self.folder / "model.om").read_bytes(), []
            with_tasks(data, lambda found: tasks.extend(found) or found)
            for stretch in stretches_of(tasks):
                lost = rng.choice(faults_in(stretch, tasks))
                self.write("edited.om", with_tasks(data, lambda _: [t for at, t in enumerate(tasks) if at not in lost]))
                with self.subTest(seed=seed, lost=lost):
                    self.omc("verify", "edited.om", status=1)
