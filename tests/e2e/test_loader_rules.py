"""What the loader needs of every file, whatever its CANN version."""

import struct

from atc_like import Parsed
from harness import graph, node, tensor
from task_list import TaskListTest


class LoaderRules(TaskListTest):
    def parsed(self):
        return Parsed((self.folder / "model.om").read_bytes())

    def test_a_binary_has_an_id_for_each_magic_and_entry(self):
        self.write("two.o", b"binary")
        calls = [{"kernel": "one"}, {"kernel": "one"}, {"kernel": "two"}, {"kernel": "two", "core": "aic"},
                 {"kernel": "one", "tiling_key": 0}, {"kernel": "two", "tiling_key": 1}]
        self.build(graph([node(f"n{at}", [f"n{at - 1}" if at else "x"], **call) for at, call in enumerate(calls)],
                         kernels={name: {"binary": "two.o"} for name in ("one", "two")}))
        attrs = [self.parsed().ops[f"n{at}"].attrs(10) for at in range(len(calls))]
        ids = [one["_kernel_bin_id"].text(2) for one in attrs]
        self.assertEqual([ids.index(one) for one in ids], [0, 0, 2, 3, 4, 4])
        self.assertEqual([one["_kernel_list_first_name"].text(2) for one in attrs if "_kernel_list_first_name" in one],
                         ["one", "two"])
        self.assertEqual([task.get("tiling_key") for task in self.work], [None] * 4 + [0, 1])

    def test_an_input_keeps_its_name_and_the_node_gives_way(self):
        self.build(graph([node("x", ["x"], outputs=[tensor("a", dtype="bfloat16")]), node("x_1", ["a"])]))
        ops = self.parsed().ops
        self.assertEqual([(name, ops[name].text(2)) for name in list(ops)[:3]],
                         [("x", "Data"), ("x_2", "Op"), ("x_1", "Op")])
        self.assertEqual(ops["x_2"].child(34).attrs(5)["origin_data_type"].text(2), "DT_BFLOAT16")

    def test_a_node_that_gives_way_finds_its_rows_in_a_profile(self):
        plain = node("x", ["x"], outputs=[tensor("y")])
        declared = {"name": "x", "op": "Op", "inputs": ["x"], "outputs": [tensor("y")],
                    "launches": [{"name": name, "args": "{o_instance0*}"} for name in "ab"]}
        for one, rows in ((plain, "x_1,80"), (plain, "x,80"), (declared, "x_1/a,30\nx_1/b,50")):
            self.write("times.csv", f"Op Name,Task Duration(us)\n{rows}\n")
            self.build(graph([one]), "--profile=times.csv", "--launch_us=0")
            self.assertEqual((self.summary["modelled_us"], self.warnings), (80, ""))

    def test_the_fill_of_a_node_that_gives_way_is_named_after_its_op(self):
        self.build(graph([node("x", ["x"], outputs=[tensor("y")], fills=[{"target": "o0"}])]))
        self.assertIn("x_1_fill_o0", self.parsed().ops)

    def test_attributes_that_the_loader_acts_on_are_reserved(self):
        for name in ("tvm_workspace_type", "atomic_op_para_size"):
            self.assertIn(name, self.refusal(graph([node("a", ["x"], attrs={name: 1})])))

    def test_a_fractal_z_output_is_described_as_the_loader_does(self):
        self.build(graph([node("a", ["x"], outputs=[dict(tensor("y", (2, 3, 5, 7)), format="FRACTAL_Z")])]))
        described = self.parsed().partitions[8]
        hwcn, float16 = 16, 1
        self.assertIn(struct.pack("<Qii", 2 * 210, hwcn, float16), described)
        self.assertTrue(described.endswith(struct.pack("<4q", 5, 7, 3, 2) * 2))

    def test_an_empty_workspace_is_a_null_pointer(self):
        self.build(graph([node("a", ["x"], workspaces=[0, 64])]))
        self.assertEqual([arg["kind"] for arg in self.work[0]["args"]], ["input", "output", "null", "workspace"])
        stored = self.read_json("model/tasks.json")
        stored["tasks"][0]["args"][2] = {"kind": "workspace", "tensor": "a:ws0", "size": 0, "offset": 0}
        self.omc("diff", self.write("from_0.1.0.json", stored), "model.om")

    def test_a_long_copy_is_split_and_each_piece_has_its_own_offsets(self):
        self.build({"omc_graph": 1, "inputs": [tensor("x", [2 ** 31 + 8])], "nodes": [], "outputs": ["x"]})
        pieces = [[arg.get("offset", arg.get("value")) for arg in task["args"]] for task in self.work]
        source, target, _ = pieces[0]
        self.assertEqual(pieces, [[source + done, target + done, count]
                                  for done, count in ((0, 2 ** 31), (2 ** 31, 2 ** 31), (2 ** 32, 16))])

    def test_the_architecture_is_written_where_it_is_known(self):
        for chip, known in (("Ascend310B4", "2"), ("Ascend910A", "3"), ("Ascend910B1", "4"), ("Ascend310", None)):
            self.build(graph([node("a", ["x"])]), f"--soc_version={chip}")
            attrs = self.parsed().attrs
            self.assertEqual(attrs["arch_type"].text(2) if "arch_type" in attrs else None, known)
