"""Nodes that pick one of their branches at run time."""

import random
import struct

from driving import DrivingTest
from harness import graph, node, tensor
from jumping_run import JumpingRun
from onnx_models import body, f32, model, op
from test_gears import GEAR_INPUT, GearTest

COPY = 13


def onnx_if(condition, output, if_true, if_false, name):
    return op("If", condition, output, name=name, then_branch=if_true, else_branch=if_false)


INNER = onnx_if("d", "t", body([op("Exp", "r", "u", name="exp")]), body([], outputs=["r"]), "inner")
OUTER = onnx_if("c", "y", body([INNER]), body([op("Mul", "r w", "t", name="mul")], constants={"w": f32(3)}), "outer")
NESTED = model([op("Relu", "x", "r", name="relu"), OUTER], {"x": ["n", 8], "c": ([1], "bool"), "d": ([1], "bool")})


def choice(*branches, outputs=("y",), **fields):
    """A branch is a list of nodes, and then the names of its results."""
    return {"name": "if", "op": "If", "inputs": ["c"], "outputs": [tensor(name) for name in outputs],
            "branches": [{"nodes": nodes, "outputs": list(results)} for nodes, *results in branches], **fields}


def branching(*nodes, outputs=("y",)):
    return graph(list(nodes), list(outputs), inputs=[tensor("x"), tensor("c", [], "bool")])


class Branches(GearTest):
    def check_nested(self, file, prefix="", **more):
        for c, d, expected in ((1, 1, ["outer/then/inner/then/exp"]), (1, 0, []), (0, 1, ["outer/else/mul"])):
            run = JumpingRun(file, {"c": bytes([c]), "d": bytes([d]), **more}, random.Random(0))
            self.assertEqual(run.launched, [prefix + name for name in ["relu", *expected]])

    def test_nested_ifs_from_onnx(self):
        self.check_nested(self.build(NESTED, "--input_shape=x:2,8"))
        self.assert_matches_schema(self.imported(NESTED, "--input_shape=x:2,8"), "graph.schema.json")
        for source in ("export/graph.json", "model.om"):
            self.assert_same_bytes(source)

    def test_ifs_inside_gears(self):
        flags = ["--input_shape=x:-1,8", "--dynamic_batch_size=2,5"]
        file = self.build(NESTED, *flags)
        for gear, size in enumerate((2, 5)):
            self.check_nested(file, f"gear{gear}/", **{GEAR_INPUT: struct.pack("<i", size)})
        self.imported(NESTED, *flags)
        for source in ("export/graph.json", "model.om"):
            self.assert_same_bytes(source)

    def test_onnx_branches_must_give_equal_types(self):
        source = model([onnx_if("c", "y", body([op("Relu", "x", "t")]), body([op("Size", "x", "t")]), "if")],
                       {"x": [2], "c": ([], "bool")})
        self.assert_one_error(source, "node 'if' (If): ", "'y' is float32[2] in one and int64[] in the other")

    def test_nesting_has_a_limit_that_an_export_can_reach(self):
        def nested(depth):
            inner = op("Relu", "x", "t0")
            for level in range(depth):
                inner = onnx_if("c", f"t{level + 1}", body([inner]), body([], outputs=["x"]), "if")
            return model([inner], {"x": [2], "c": ([], "bool")})

        self.build(nested(12))
        self.imported(nested(12))
        self.assert_same_bytes("export/graph.json")
        for depth in (13, 15):
            self.assert_one_error(nested(depth), "nest more than 12 deep")

    def test_branches_share_memory_and_write_their_results_in_place(self):
        def three_steps(name):
            return [node(f"{name}{at}", [f"{name}{at - 1}" if at else "x"]) for at in range(3)], f"{name}2"

        file = self.build(branching(choice(three_steps("a"), three_steps("b"))))
        self.assertEqual(file.count("memory_size") - file.count("zero_copy_memory_size"), 2 * 1024 + 512)
        self.assertEqual([file.offset("a2"), file.offset("b2")], file.sink.numbers(28) * 2)

    def test_a_cache_that_one_branch_updates_is_not_copied(self):
        file = self.build(branching(choice(([node("a", ["x"], alias=[[0, 0]])], "a"), ([], "x"))))
        self.assertEqual(file.sink.numbers(28), [file.offset("x")])
        self.assertEqual(sum(task.number(2) == COPY for task in file.tasks), 2)  # those to the cell

    def test_a_scope_ends_at_a_branch(self):
        inside = [node("b", ["a"], super_kernel="s"), node("c2", ["b"], super_kernel="s")]
        warnings = self.compile(branching(node("a", ["x"], super_kernel="s"), choice((inside, "c2"), ([], "a")),
                                          node("d", ["y"], super_kernel="s"), outputs=["d"])).stderr
        self.assertIn("was split into 2 SuperKernels", warnings)
        self.assertEqual(len(self.read_json("model/super_kernels.json")["super_kernels"]), 3)

    def test_many_ifs_in_a_row_need_one_stream(self):
        nodes = [choice(([node(f"a{at}", [f"y{at - 1}" if at else "x"])], f"a{at}"), ([], "x"), outputs=[f"y{at}"],
                        name=f"if{at}") for at in range(40)]
        self.assertEqual(self.build(branching(*nodes, outputs=["y39"])).count("stream_num"), 1)

    def test_errors_name_the_node(self):
        one, other = ([node("a", ["x"])], "a"), ([], "x")
        overwrite = [node("a", ["x"], alias=[[0, 0]])]
        for nodes, message in (
                ([choice(one)], "node 'if': 'branches': expected two branches"),
                ([choice(one, other, op="Add")], '"op": "If" or'),
                ([choice(one, other, inputs=[])], "node 'if': it takes one input"),
                ([choice(one, other, inputs=["x"])], "node 'if': its input 'x' is float16[16, 16]"),
                ([choice(one, other, cost_us=3)], "node 'if': a node with 'branches' has no kernel"),
                ([choice(one, ([],))], "node 'if': branch 1: 'outputs': expected 1 name"),
                ([dict(choice(), branches=[{"outputs": ["x"]}, {}])], "node 'if': branch 1: "),
                ([choice(one, ([], "c"))], "but 'else' gives 'c', which is bool[]"),
                ([choice(one, ([], "a"))], "tensor 'a' exists only inside a branch of node 'if'"),
                ([choice(one, other), node("late", ["a"])], "node 'late': tensor 'a' exists only inside"),
                ([choice(one, other), node("late", ["x"], after=["a"])], "node 'a' runs only in a branch of node 'if'"),
                ([choice(([node("a", ["y"])], "a"), other)], "depends on itself"),
                ([choice((overwrite, "x"), other)], "node 'a': its alias of 'x' overwrites the branch's output 'x'"),
                ([choice((overwrite, "a"), other), node("late", ["x", "y"])], "bytes that node 'late' reads")):
            with self.subTest(message=message):
                self.assertIn(message, self.refusal(branching(*nodes)))


class WithAtc(DrivingTest):
    def test_no_piece_reaches_across_a_branch(self):
        branch = body([op("Exp", "b", "t", name="exp"), op("Abs", "t", "u", name="abs")])
        nodes = [op("Neg", "x", "a", name="neg"), op("Relu", "a", "b", name="relu"),
                 onnx_if("c", "d", branch, body([op("Sin", "x", "t", name="sin")]), "if"),
                 op("Cos", "d", "y", name="cos")]
        self.assertCountEqual(self.cut(model(nodes, {"x": [4, 8], "c": ([], "bool")})),
                              [["relu"], ["if/then/exp", "if/then/abs"], ["if/else/sin"], ["cos"]])
