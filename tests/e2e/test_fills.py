"""A buffer that a kernel adds into is filled by copies before every launch."""

import numpy as np

from atc_like import BASE
from harness import BUILD, graph, node, tensor
from kernel_files import KernelFileTest
from task_edits import decode, encode, with_tasks

COPY = 31  # the field of a copy task's payload
DESTINATION, SOURCE, COUNT = 1, 3, 4
TEST_KERNELS = f"--op_plugin={BUILD}/testdata/plugins/libtest_kernels.so"


def adding(name, source, count, value, **fields):
    """A node that adds `source` into its output, which starts as `value`."""
    return {"name": name, "op": "Op", "kernel": "accumulate", "inputs": [source],
            "outputs": [tensor(name, [count], "int32")], "args": "{o0*}{i0*}{o0*}{#%d}" % count,
            "fills": [{"target": "o0", "dtype": "int32", "value": value}], **fields}


def changing_copy(field, amount):
    def edit(tasks):
        task = next(task for task in tasks if COPY in task)
        payload = dict(decode(task[COPY]))
        task[COPY] = encode({**payload, field: payload[field] + amount}.items())
        return tasks

    return edit


class Fills(KernelFileTest):
    def copies(self):
        return [(task.child(COPY).number(DESTINATION) - BASE, task.child(COPY).number(COUNT))
                for task in self.parsed().tasks if task.fields[COPY]]

    def test_every_run_starts_from_the_value(self):
        # The longer tensor takes three copies of the constant.
        for count in (5, 600_000):
            nodes = [adding("a", "x", count, 7), adding("b", "a", count, 0, in_place=[[0, 0]]),
                     adding("c", "b", count, 7, stream="side"), adding("y", "c", count, -100)]
            self.build(graph(nodes, inputs=[tensor("x", [count], "int32")]))
            x = np.arange(count, dtype="i4")
            np.save(self.folder / "x.npy", x)
            np.save(self.folder / "y.npy", x + 7 + 7 - 100)
            self.omc("replay", "model.om", TEST_KERNELS, "--input=x=x.npy", "--expect=y=y.npy", "--steps=2",
                     "--orders=2", "--output=replay")
            self.assertEqual(len(self.copies()), 4 if count == 5 else 12)
            self.assertLess(self.summary["weight_size"], 3 * 2 ** 20 + 1024)
            self.assertEqual([self.stream_of(f"{name}_fill_o0") for name in "abcy"], list(map(self.stream_of, "abcy")))
        self.assert_survives()

    def test_padding_is_filled_except_in_the_callers_buffer(self):
        zeroed = [{"target": "o0"}, {"target": "ws1"}, {"target": "ws0"}]
        self.build(graph([node("a", ["x"], [5], workspaces=[0, 70], fills=zeroed),
                          node("y", ["a"], [5], fills=zeroed[:1])]))
        file = self.parsed()
        workspace = file.ops["a"].numbers(30)[1]
        self.assertEqual(self.copies(), [(file.offset("a"), 64), (workspace, 70), (file.offset("y"), 10)])
        self.assert_survives()

    def test_parameters_follow_the_kernels_own_order(self):
        made = node("a", ["x"], workspaces=[8, 8], args="{ws1*}{#3}{i0*}{}{o0*}")
        exported = self.export(self.with_kernel([made], parameters=[1, 0, 1, {"dtype": "float", "init_value": "-inf"}]))
        self.assertEqual(exported["nodes"][0]["fills"], [{"target": "ws1", "dtype": "uint8", "value": 0},
                                                         {"target": "o0", "dtype": "float32", "value": "-inf"}])

    def test_declared_launches(self):
        launches = [{"name": "p", "kernel": "Op", "args": "{i_instance0*}{ws0*}", "attached_stream": "side"},
                    {"name": "q", "kernel": "other", "args": "{ws0*}{o_instance0*}", "after": ["p"], "reads": ["ws0"]}]
        made = {"name": "a", "op": "Op", "inputs": ["x"], "outputs": [tensor("a")], "workspaces": [64],
                "launches": launches}
        self.build(self.with_kernel([made], parameters=[0, 1]))
        self.assertEqual(self.ended_before()["a.p"], {"a_fill_ws0"})
        self.assert_survives()
        self.build(self.with_kernel([made], parameters=[0, 1]), "--cann_version=8.5")
        self.compile(self.folder / "model.om", name="again")
        self.assertEqual(self.model_bytes("again"), self.model_bytes())
        launches[1].update(kernel="Op", args="{o_instance0*}{ws0*}", reads=[])
        message = self.refusal(self.with_kernel([made], parameters=[0, 1]))
        self.assertRegex(message, "launch 'q'.*'parameters'.*launch 'p'")

    def test_a_filled_node_stays_out_of_its_scope(self):
        nodes = [node("a", ["x"], super_kernel="s"), node("b", ["a"], super_kernel="s", fills=[{"target": "o0"}])]
        self.build(graph(nodes))
        self.assertIn("node 'b' stays unfused", self.warnings)
        self.assertEqual([task["type"] for task in self.work], ["SUPER_KERNEL", "MEMCPY_ASYNC", "KERNEL"])
        self.compile(self.folder / "model.om", name="again")
        self.omc("diff", "model.om", "again.om")

    def test_a_broken_fill_is_found(self):
        self.build(graph([adding("a", "x", 64, 0x01020304), node("y", ["a"])]))

        def swap(tasks):
            return [tasks[1], tasks[0], *tasks[2:]]

        for edit, cause in ((changing_copy(COUNT, -40), "only the first 248 of its 256 bytes"),
                            (changing_copy(SOURCE, 1), "another value"),
                            (changing_copy(DESTINATION, 4), "only the first 0"),
                            (lambda tasks: tasks[1:], "follows no copy"),
                            (swap, "may start before")):
            with self.subTest(cause):
                self.write("edited.om", with_tasks(self.model_bytes(), edit))
                self.assertIn(cause, self.omc("verify", "edited.om", status=1).stdout)
        self.assertIn("its fill", self.omc("replay", "edited.om", "--output=replay", status=1).stdout)

    def test_refusals(self):
        for fields, cause in (({"fills": [{"target": "o1"}]}, "no output 1"),
                              ({"fills": [{"target": "i0"}]}, '"o1" or "ws0"'),
                              ({"fills": [{"target": "o0"}] * 2}, "twice"),
                              ({"fills": [{"target": "o0", "value": 1}]}, "dtype"),
                              ({"fills": [{"target": "o0"}], "alias": [[0, 0]]}, "alias"),
                              ({"fills": [{"target": "o0"}], "view": True}, "view")):
            with self.subTest(cause):
                self.assertRegex(self.refusal(graph([node("a", ["x"], **fields)])), f"node 'a'.*{cause}")
        mobile = graph([node("a", ["x"], fills=[{"target": "o0"}])], soc_version="KirinX90")
        self.assertIn("no copy task", self.refusal(mobile))
