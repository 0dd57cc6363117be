"""`omc replay` on files with gears and branches."""

import numpy as np

from atc_gears import Geared
from harness import graph, tensor
from task_edits import RECORD, TYPE, WAIT, with_tasks
from test_paths import geared, ifs
from test_replay_values import EXAMPLE_KERNELS, ValuesTest


def floats(name, count=4):
    return tensor(name, [count], "float32")


def add(name, first, second, count=4, **fields):
    return {"name": name, "op": "AddN", "kernel": "add_n", "inputs": [first, second], "outputs": [floats(name, count)],
            "args": "{i0*}{i1*}{o0*}{#%d}" % count, **fields}


def choice(name, kind, picker, *branches):
    """A branch is a node, or the name of a tensor that it hands on."""
    bodies = [{"outputs": [branch]} if isinstance(branch, str) else {"nodes": [branch], "outputs": [branch["name"]]}
              for branch in branches]
    return {"name": name, "op": kind, "inputs": [picker], "outputs": [floats(name)], "branches": bodies}


class WithoutValues(ValuesTest):
    def test_every_gear_and_branch_runs(self):
        self.compile(geared([1, 3], lambda rows: ifs([(10, 30)], rows)))
        self.replay("model.om", "--orders=4")
        self.assertEqual([found["path"] for found in self.report["callables"]],
                         [f"gear {gear}, branch 'gear{gear[0]}/if0/{branch}'"
                          for gear in ("0 (batch 1)", "1 (batch 3)") for branch in ("else", "then")])
        self.replay("model.om", self.write("atc.om", Geared().file()), "--gear=1:0", "--orders=4")
        self.assertEqual([found["file"] for found in self.report["callables"]], [0, 0, 0, 0, 1])
        self.assertIn("there is no gear 2", self.replay("model.om", "--gear=2", status=2))
        self.assertIn("there is no file 1", self.replay("model.om", "--gear=1:0", status=2))

    def test_a_lost_event_shows_in_its_own_gear(self):
        self.compile(geared([1, 3]))

        def without_last_pair(tasks):
            lost = [max(at for at, task in enumerate(tasks) if task.get(TYPE) == kind) for kind in (RECORD, WAIT)]
            return [task for at, task in enumerate(tasks) if at not in lost]

        self.write("model.om", with_tasks((self.folder / "model.om").read_bytes(), without_last_pair))
        self.replay("model.om", "--orders=4", "--gear=0")
        self.replay("model.om", "--orders=4", status=1)
        self.assertEqual({found["callable"] for found in self.report["mismatches"]}, {1})
        self.assertIn("stale", self.kinds)


class WithValues(ValuesTest):
    X = np.arange(4, dtype="f4")

    def inputs(self, **values):
        return [EXAMPLE_KERNELS, *(f"--input={name}={self.save(name + '.npy', values[name])}" for name in values)]

    def taken(self):
        return [self.report["callables"][launch["callable"]]["path"] for launch in self.report["launches"]]

    def test_values_have_the_shapes_of_the_chosen_gear(self):
        gears = [{"dims": [count], "nodes": [add("y", "x", "x", count)]} for count in (2, 4)]
        self.compile({"omc_graph": 1, "inputs": [floats("x", -1)], "dynamic": "dims", "gears": gears, "outputs": ["y"]})
        for gear, count in enumerate((2, 4)):
            self.replay("model.om", *self.inputs(x=self.X[:count]), f"--gear={gear}", "--orders=2")
            np.testing.assert_array_equal(self.output(), 2 * self.X[:count])
        self.assertIn("choose it with --gear=N", self.replay("model.om", *self.inputs(x=self.X), status=2))

    def test_a_tensor_of_a_gear_is_saved_by_the_name_that_the_user_gave_it(self):
        gears = [{"dims": [count], "nodes": [add("h", "x", "x", count), add("y", "h", "x", count)]} for count in (2, 4)]
        self.compile({"omc_graph": 1, "inputs": [floats("x", -1)], "dynamic": "dims", "gears": gears, "outputs": ["y"]})
        for gear, count in enumerate((2, 4)):
            self.replay("model.om", *self.inputs(x=self.X[:count]), f"--gear={gear}", "--save=h")
            np.testing.assert_array_equal(self.output("h"), 2 * self.X[:count])

    def test_the_values_pick_the_branches(self):
        nodes = [choice("a", "If", "c", add("twice", "x", "x"), "x"),
                 choice("y", "Case", "n", "a", add("plus", "a", "x"), add("double", "a", "a"))]
        self.compile(graph(nodes, inputs=[floats("x"), tensor("c", [], "bool"), tensor("n", [], "int32")]))
        for c, n, factor in ((0, 0, 1), (1, 0, 2), (0, 1, 2), (1, 1, 3), (0, 2, 2), (1, -7, 4)):
            self.replay("model.om", *self.inputs(x=self.X, c=np.array(c, "?"), n=np.array(n, "i4")), "--orders=2",
                        "--save=a")
            np.testing.assert_array_equal(self.output(), factor * self.X)
            np.testing.assert_array_equal(self.output("a"), (1 + c) * self.X)
            self.assertIn("'a/then'" if c else "'a/else'", self.taken()[0])

    def test_state_carries_over_when_the_steps_take_different_branches(self):
        # The counter is a float that goes up from -2. Its bits serve as the condition, so only 0.0 is false.
        count = {**add("count", "counter", "one", 1), "outputs": [tensor("count", [1], "int32")], "alias": [[0, 0]]}
        nodes = [count, choice("y", "If", "count", add("grown", "cache", "x", alias=[[0, 0]]), "cache")]
        inputs = [floats("x"), floats("cache"), tensor("counter", [1], "int32"), floats("one", 1)]
        self.compile(graph(nodes, inputs=inputs))
        start = np.array([-2], "f4").view("i4")
        self.replay("model.om", *self.inputs(x=self.X, cache=self.X, counter=start, one=np.ones(1, "f4")), "--steps=4",
                    "--orders=2")
        self.assertEqual(self.taken(), [f"branch 'y/{branch}'" for branch in ("then", "else", "then", "then")])
        np.testing.assert_array_equal(self.output(), 4 * self.X)
        np.testing.assert_array_equal(self.output("counter").view("f4"), [2])
