"""omc explain: the critical path, the memory peak, what events are for, and what an op waits for."""

import json
import random

import atc_like
from harness import TESTDATA, OmcTest, graph, node
from plans import atc_with_events, diamond, short_of_cores
from task_edits import EVENT, RECORD, TYPE, WAIT, with_tasks, without_event


def tangle(seed, count=40):
    rng = random.Random(seed)
    nodes = []
    for at in range(count):
        sources = sorted({f"n{rng.randrange(max(0, at - 8), at)}" if at else "x" for _ in range(rng.randint(1, 3))})
        in_place = 0 < at < count - 1 and rng.random() < 0.3
        shape = nodes[int(sources[0][1:])]["outputs"][0]["shape"] if in_place else (rng.choice([16, 64, 100]), 16)
        nodes.append(node(f"n{at}", sources, shape, cost_us=rng.randint(1, 30), in_place=[[0, 0]] * in_place,
                          core=rng.choice(["aic", "aiv", "mix"]), block_dim=rng.choice([4, 12, 24])))
    return graph(nodes)


def bytes_covered(buffers):
    total = reach = 0
    for start, end in sorted((buffer["offset"], buffer["offset"] + buffer["size"]) for buffer in buffers):
        total, reach = total + max(0, end - max(start, reach)), max(reach, end)
    return total


class ExplainTest(OmcTest):
    def explain(self, *flags, model="model.om"):
        answer = json.loads(self.omc("explain", model, "--format=json", *flags).stdout)
        self.assert_matches_schema(answer, "explain.schema.json")
        return answer

    def links(self, op, side):
        """By the name at the other end."""
        (task,) = self.explain(f"--op={op}")["ops"][0]["tasks"]
        return {link["name"]: (link["why"], link["tensors"], link["last"]) for link in task[side]}

    def edit_tasks(self, edit):
        self.write("edited.om", with_tasks((self.folder / "model.om").read_bytes(), edit))
        return "edited.om"


class Time(ExplainTest):
    def test_the_critical_path_and_its_costs(self):
        self.compile(diamond(), "--launch_us=2")
        answer = self.explain()
        steps = [(step["name"].split()[0], step["start_us"], step["held_by"]) for step in answer["critical_path"]]
        self.assertEqual(steps, [("a", 0, "nothing"), ("record", 22, "stream"), ("slow", 23, "stream"),
                                 ("wait", 105, "stream"), ("join", 106, "stream")])
        self.assertEqual([(op["name"], op["us"]) for op in answer["costliest_ops"]],
                         [("slow", 82), ("a", 22), ("join", 20)])
        self.assertEqual(answer["costliest_op_types"], [{"op_type": "Op", "tasks": 3, "us": 124}])
        self.assertEqual((answer["critical_event_us"], answer["costs_estimated"]), (2, False))

    def test_the_holder_of_the_cores_is_of_the_same_pool(self):
        self.compile(short_of_cores(), "--launch_us=2")
        step = self.explain()["critical_path"][1]
        self.assertEqual([step[key] for key in ("name", "held_by", "holder", "waited_us")],
                         ["starved", "cores", "hog", 22])
        self.assertIn("starved (Op), waited 22.0 us for the cores of hog", self.omc("explain", "model.om").stdout)
        self.assertEqual(self.links("starved", "waits_for"), {"hog": (["cores"], [], True)})

    def test_what_an_op_waits_for(self):
        self.compile(diamond())
        self.assertEqual(self.links("join", "waits_for"), {"slow": (["data", "stream"], ["slow"], True),
                                                           "quick": (["data", "event"], ["quick"], False)})
        self.assertEqual(self.links("a", "awaited_by"), {"slow": (["data", "stream"], ["a"], True),
                                                         "quick": (["data", "event"], ["a"], True)})
        self.assertIn("has no task", self.omc("explain", "model.om", "--op=x").stdout)
        self.assertIn("did you mean 'quick'", self.omc("explain", "model.om", "--op=quik", status=2).stderr)

    def test_members_and_launches(self):
        self.compile(TESTDATA / "examples/super_kernel.json")
        self.assertEqual(self.links("shift", "waits_for")["scale"][0], ["data", "stream"])
        self.compile(TESTDATA / "examples/attached_streams.json")
        tasks = self.explain("--op=shift0")["ops"][0]["tasks"]
        self.assertEqual([task["name"] for task in tasks], ["shift0/clear", "shift0/sum", "shift0/add"])
        self.assertIn("declared", next(link for link in tasks[2]["waits_for"] if link["name"] == "shift0/sum")["why"])


class RandomPlans(ExplainTest):
    def check_path(self, answer, tasks):
        path = answer["critical_path"]
        self.assertEqual([0, *(step["end_us"] for step in path)],
                         [*(step["start_us"] for step in path), self.read_json("model/summary.json")["modelled_us"]])
        for before, step in zip(path, path[1:]):
            if step["held_by"] != "event":
                self.assertEqual(step["held_by"] == "stream", step["stream"] == before["stream"], step)
        for task in tasks.values():
            self.assertEqual(sum(link["last"] for link in task["waits_for"]), task["start_us"] > 0, task)

    def check_peak(self, answer, tasks):
        buffers = self.read_json("model/memory.json")["buffers"]

        def alive(time):
            return [buffer for buffer in buffers if buffer["kind"] == "input" or buffer.get("output") or (
                tasks[buffer["writers"][0]]["start_us"] <= time
                < max(tasks[name]["end_us"] for name in buffer["writers"] + buffer["readers"]))]
        peak = answer["memory_peak"]
        self.assertEqual(peak["bytes"], max(bytes_covered(alive(task["start_us"])) for task in tasks.values()))
        self.assertEqual(peak["bytes"], bytes_covered(peak["tensors"]))
        self.assertCountEqual([(live["name"], live["offset"], live["size"]) for live in peak["tensors"]],
                              [(live["name"], live["offset"], live["size"]) for live in alive(peak["at_us"])])

    def test_the_path_and_the_peak_agree_with_the_reports(self):
        for seed in range(4):
            description = tangle(seed)
            self.compile(description)
            answer = self.explain(*(f"--op={each['name']}" for each in description["nodes"]))
            tasks = {op["name"]: op["tasks"][0] for op in answer["ops"]}
            self.check_path(answer, tasks)
            self.check_peak(answer, tasks)

    def test_without_a_pair_verify_finds_its_tensors_in_danger(self):
        self.compile(tangle(1))
        self.compile(tangle(1), f"--max_memory={self.read_json('model/summary.json')['memory_size'] * 3 // 4}")
        pairs = [pair for pair in self.explain()["events"] if pair["reason"] != "join"]
        self.assertEqual({pair["reason"] for pair in pairs if pair["tensors"]}, {"data", "memory"})
        for pair in pairs:
            edited = self.edit_tasks(without_event(int(pair["event"].split()[1])))
            if not pair["tensors"]:  # it frees bytes that the final layout does not reuse
                self.assertEqual(pair["reason"], "memory")
                self.omc("verify", edited)
                continue
            verdict = json.loads(self.omc("verify", edited, "--format=json", status=1).stdout)
            in_danger = {name for finding in verdict["findings"] for name in finding["tensors"]}
            self.assertTrue(in_danger & set(pair["tensors"]), (pair, in_danger))


class Events(ExplainTest):
    def test_reasons_are_worked_out_for_another_compiler(self):
        self.write("model.om", atc_with_events())
        self.omc("verify", "model.om")
        events = self.explain()["events"]
        keys = ("from", "to", "reason", "tensors", "needed_by", "redundant")
        self.assertEqual([tuple(map(pair.get, keys)) for pair in events], [
            ("a", "b", "data", ["a:0"], None, False),
            ("a", "b", "data", ["a:0"], None, True),
            ("c", "d", "control", [], None, False),
            ("e", "f", "memory", ["c:0", "f:0"], None, False),
            ("g", "h", "data", ["g:0"], "i", False),
            ("i", "j", "none", [], None, False),
            ("j", "y", "join", [], "END_GRAPH", False)])
        self.assertTrue(all(pair["inferred"] for pair in events))

    def test_a_pair_that_only_passes_an_order_on(self):
        model = atc_like.Model(3)
        model.kernel("a", ["x"], 0, stream=2)
        model.event("a", 2, 1)
        model.event("a", 1, 0)
        self.write("model.om", model.finish(["a"]))
        events = self.explain()["events"]
        self.assertEqual([(pair["from"], pair["to"], pair["reason"], pair["tensors"]) for pair in events],
                         [("a", None, "data", ["a:0"]), (None, "y", "data", ["a:0"])])
        self.assertEqual(self.links("y", "waits_for"), {"a": (["data", "event"], ["a:0"], True)})

    def test_a_deadlock(self):
        self.compile(diamond())
        edited = self.edit_tasks(without_event(0, types=[RECORD]))
        answer = self.explain(model=edited)
        self.assertFalse(answer["completes"])
        self.assertEqual([(pair["from"], pair["to"], pair["never_ends"]) for pair in answer["events"]],
                         [(None, "quick", True), ("quick", "join", True)])
        self.assertRegex(self.omc("explain", edited, "--op=join").stdout, "(?s)deadlocks.*never runs")

    def test_worked_out_reasons_agree_with_stored_ones(self):
        def renumbered(tasks):  # a file whose events have changed loses its stored reasons
            return [{**task, EVENT: task.get(EVENT, 0) + 1} if task.get(TYPE) in (RECORD, WAIT) else task
                    for task in tasks]
        self.compile(tangle(2))
        stored, inferred = self.explain()["events"], self.explain(model=self.edit_tasks(renumbered))["events"]
        self.assertEqual(({pair.get("inferred") for pair in stored}, {pair["inferred"] for pair in inferred}),
                         ({None}, {True}))
        self.assertEqual(*([(pair["reason"], pair["tensors"]) for pair in pairs] for pairs in (stored, inferred)))


class Text(ExplainTest):
    def test_long_lists_are_cut_and_names_stay_text(self):
        names = [f"n{at}\x1b[2J" for at in range(12)]
        nodes = [node(name, [before], kernel="k") for before, name in zip(["x", *names], names)]
        self.compile(graph(nodes))
        short, whole = (self.omc("explain", "model.om", *flags).stdout for flags in ([], ["--all"]))
        self.assertIn("and 2 more; --all lists them", short)
        self.assertNotIn("more;", whole)
        self.assertNotIn("\x1b", whole + self.omc("explain", "model.om", f"--op={names[1]}").stdout)


class Estimates(ExplainTest):
    def profile(self, **times):
        rows = "".join(f"{name},{time}\n" for name, time in times.items())
        return f"--profile={self.write('op_summary.csv', 'Op Name,Task Duration(us)' + chr(10) + rows)}"

    def unpriced(self, **fields):
        """`a` states its cost, and `b` does not."""
        description = graph([node("a", ["x"], **fields), node("b", ["a"], **fields)])
        del description["nodes"][1]["cost_us"]
        return description

    def assert_estimated(self, expected, *flags, model="model.om"):
        self.omc("replay", model, "--output=replay", *flags)
        self.assertEqual(self.read_json("replay/replay.json")["callables"][0]["costs_estimated"], expected)
        self.assertEqual(self.explain(*flags, model=model)["costs_estimated"], expected)

    def test_an_estimate_stays_one_until_it_is_measured(self):
        for fields in ({}, {"super_kernel": "fused"}):
            self.compile(self.unpriced(**fields))
            self.assertTrue(self.read_json("model/summary.json")["costs_estimated"])
            self.assert_estimated(True)
            self.assert_estimated(True, self.profile(a=5))
            self.assert_estimated(False, self.profile(b=5))
            self.omc("export", "model.om", "--output=exported")
            for source in ("model.om", "exported/graph.json"):
                self.compile(self.folder / source, name="again")
                self.assert_estimated(True, model="again.om")
            self.compile(self.unpriced(**fields), self.profile(b=5))
            self.assert_estimated(False)

    def test_only_estimates_are_marked(self):
        self.compile(self.unpriced())
        self.assertEqual([step.get("estimated") for step in self.explain()["critical_path"]], [None, True])
        self.assertRegex(self.omc("explain", "model.om").stdout, r"(?s)from estimated costs.* a \(Op\)\n.* b \(Op\) ~")

    def test_a_profile_moves_the_critical_path(self):
        self.compile(diamond())
        self.assertEqual(self.explain(self.profile(quick=500))["costliest_ops"][0]["name"], "quick")
        self.write("model.om", atc_with_events())
        answer = self.explain(self.profile(j=500))
        self.assertEqual([(op["name"] == "j", "estimated" in op) for op in answer["costliest_ops"][:2]],
                         [(True, False), (False, True)])


class CostsOfOtherCompilersOps(ExplainTest):
    FLOAT32, FLOAT16 = 1, 2

    def cost(self, kind, inputs, output, core="AIV", attrs=None):
        """Of one op on one core of an Ascend310B4, without its launch. A tensor is (format, shape[, dtype])."""
        def described(layout, shape, dtype=self.FLOAT16):
            return {2: dtype, 3: {1: shape}, 4: layout}
        model = atc_like.Model(1, soc="Ascend310B4")
        model.kernel("op", ["x"] * len(inputs), 0, kind=kind, attrs={"_cube_vector_core_type": core, **(attrs or {})},
                     fields={33: [described(*each) for each in inputs], 34: [described(*output)]})
        self.write("model.om", model.finish(["x"]))
        step = self.explain()["critical_path"][0]
        self.assertTrue(step["estimated"])
        return round(step["end_us"] - 2, 1)

    def test_a_convolution_outranks_the_cast_of_its_input(self):
        image = ("NC1HWC0", [1, 6, 16, 16, 16])
        cast = self.cost("Cast", [("NCHW", [1, 96, 16, 16], self.FLOAT32)], ("NCHW", [1, 96, 16, 16]))
        one, depthwise, three = (self.cost("Conv2D", [image, ("FRACTAL_Z", weights)], image, "AIC")
                                 for weights in ([6, 6, 16, 16], [54, 1, 16, 16], [54, 6, 16, 16]))
        self.assertTrue(cast < one < depthwise < three, (cast, one, depthwise, three))

    def test_a_batch_of_products_costs_its_multiply_adds(self):
        matrices = ("FRACTAL_NZ", [2, 32, 32, 16, 16])  # two of 512 x 512
        self.assertAlmostEqual(self.cost("BatchMatMulV2", [matrices] * 2, matrices, "AIC"),
                               (750 + 64 + 2 * 2 * 512 ** 3 / (0.85 * 8192)) / 500, delta=0.1)

    def test_vector_ops_differ_by_type(self):
        image, corner = ("NC1HWC0", [1, 8, 64, 64, 16]), ("NC1HWC0", [1, 8, 8, 8, 16])
        costs = [self.cost("StridedSliceD", [image], corner), self.cost("Relu", [image], image),
                 self.cost("SoftmaxV2", [image], image), self.cost("MaxPool", [image], image, attrs={"ksize": [5, 5]})]
        self.assertEqual(costs, sorted(set(costs)))
