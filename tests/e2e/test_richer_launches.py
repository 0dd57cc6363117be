"""Launches with tiling, a sync address, mixed cores, aliases and collectives, from descriptions and from plugins."""

import struct

from exporting import ExportTest
from harness import BUILD, graph, tensor
from kernel_files import KernelFileTest
from onnx import TensorProto, helper

PROBE = f"--op_plugin={BUILD}/testdata/plugins/libprobe.so"
CACHE = "--plan_cache=cache"
WRITE = "{o_instance0*}"


def declared(*launches):
    return graph([{"name": "n", "op": "Op", "inputs": ["x"], "outputs": [tensor("y")], "workspaces": [100],
                   "launches": list(launches)}])


def updates(*dims, **attrs):
    """A node for each entry of `dims`, all of one signature."""
    nodes = [{"name": f"n{at}", "op": "Update", "inputs": [f"x{at}", f"dims{at}"], "outputs": [f"y{at}"],
              "attrs": attrs} for at in range(len(dims))]
    return graph(nodes, [f"y{at}" for at in range(len(dims))], inputs=[tensor(f"x{at}") for at in range(len(dims))],
                 constants=[dict(tensor(f"dims{at}", [2], "int32"), fill=dim) for at, dim in enumerate(dims)])


class InDescriptions(KernelFileTest):
    def test_each_launch_has_its_own_tiling(self):
        def tiled(last):
            return declared({"name": "a", "args": "{ws0*}{t}", "tiling": "0102", "block_dim": 3},
                            {"name": "b", "args": WRITE}, {"name": "c", "args": "{t}" + WRITE, "tiling": last})

        self.build(tiled("030405"))
        self.assertEqual((self.warnings, [task["type"] for task in self.work]), ("", ["KERNEL"] * 3))
        self.assert_survives()
        self.export(self.folder / "model.om")
        launches = self.read_json("export/graph.json")["nodes"][0]["launches"]
        self.assertEqual([launch.get("tiling") for launch in launches], ["0102", None, "030405"])
        self.compile(tiled("030406"), name="changed")
        self.assertRegex(self.omc("diff", "model.om", "changed.om", status=1).stdout, "(?s)n/c.*tiling")

    def test_a_linked_model_keeps_the_tiling_of_its_launches(self):
        self.compile(declared({"args": "{t}" + WRITE, "tiling": "c0ffee01"}), name="part")
        self.compile(graph([{"name": "part", "model": "part.om", "inputs": ["x"], "outputs": ["z"]}], ["z"]))
        self.assertIn(bytes.fromhex("c0ffee01"), self.model_bytes())

    def test_mixed_cores_are_portable_where_the_cores_differ(self):
        for cores, chip, kind in ((("aic", "aiv"), "Ascend910B1", "KERNEL"), (("aiv", "mix"), "Ascend910B1", "KERNEL"),
                                  (("aicpu", "aiv"), "Ascend310P3", "KERNEL"),
                                  (("aic", "aiv"), "Ascend910A", "CUSTOM_KERNEL")):
            self.build(declared(*({"core": core, "args": WRITE} for core in cores)), f"--soc_version={chip}")
            self.assertEqual((self.warnings, [task["type"] for task in self.work]), ("", [kind] * 2))

    def test_tiling_and_its_token_come_together(self):
        self.assertIn("has no `tiling`", self.refusal(declared({"args": WRITE + "{t}"})))
        self.assertIn("put {t} in args", self.refusal(declared({"args": WRITE, "tiling": "00"})))
        self.assertIn("it has tiling", self.refusal(declared({"args": WRITE + "{t}", "tiling": "00"}),
                                                    "--soc_version=KirinX90"))


class FromPlugins(ExportTest):
    def test_everything_goes_through_the_plan_cache(self):
        description = updates(4, 8, 4, ranks="tp")
        exported = self.export(description, PROBE, CACHE)
        self.assertEqual([made["outputs"][0]["shape"] for made in exported["nodes"]], [[4, 4], [8, 8], [4, 4]])
        made = exported["nodes"][1]
        launch, = made["launches"]
        self.assertEqual((made["alias"], launch["args"], launch["tiling"], launch["collective"]),
                         ([[0, 0]], "{ffts_addr}{o_instance0*}{t}", struct.pack("<2i", 8, 8).hex(), "tp"))
        self.assertEqual(sum(name.endswith(".plan") for name in self.files("cache")), 2)
        self.assertEqual(self.compile(description, PROBE, name="direct").stderr, "")
        self.compile(description, CACHE, name="cached")
        self.assertEqual((self.folder / "direct.om").read_bytes(), (self.folder / "cached.om").read_bytes())
        self.assert_refused(updates(2, ranks="tp"), "these constant values", flags=[CACHE])

    def test_only_small_constants_can_be_read(self):
        description = updates(1, 1)
        description["inputs"].append(tensor("dims0", [2], "int32"))
        description["constants"] = [dict(tensor("dims1", [16385], "int32"), fill=1)]
        nodes = self.export(description, PROBE, "--soc_version=Ascend310P3")["nodes"]
        self.assertEqual([(made["launches"][0]["args"], made["launches"][0]["tiling"]) for made in nodes],
                         [(WRITE + "{t}", b"?".hex())] * 2)

    def test_an_operator_that_reads_the_name_is_asked_for_each_node(self):
        for flags in ([PROBE], []):
            nodes = self.export(updates(4, 4, by_name=True), CACHE, *flags)["nodes"]
            self.assertEqual([made["launches"][0]["kernel"] for made in nodes], ["n0", "n1"])

    def test_the_constants_of_an_onnx_model_give_shapes(self):
        x = helper.make_tensor_value_info("x", TensorProto.FLOAT16, [64])
        y = helper.make_tensor_value_info("y", TensorProto.FLOAT16, None)
        body = helper.make_graph([helper.make_node("Update", ["x", "dims"], ["y"], domain="example")], "g", [x], [y],
                                 [helper.make_tensor("dims", TensorProto.INT64, [2], [3, 5])])
        model = helper.make_model(body, opset_imports=[helper.make_opsetid("", 13), helper.make_opsetid("example", 1)])
        for flags in ([PROBE], []):
            made, = self.export(self.write("model.onnx", model.SerializeToString()), CACHE, *flags)["nodes"]
            self.assertEqual(made["outputs"][0]["shape"], [3, 5])

    def test_an_alias_must_fit(self):
        self.assert_refused(updates(17), "SetAlias(0, 0): the output takes 578 bytes", flags=[PROBE])
