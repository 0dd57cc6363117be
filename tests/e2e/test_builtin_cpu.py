"""Built-in AI CPU operators: their tasks, read with no help from omc, and what is refused."""

import struct

from atc_like import BASE, Message, Parsed
from harness import OmcTest, graph, node, tensor

END = -2 ** 63
ATTRS = {"axis": -1, "dims": [1, 2], "mode": "max", "names": ["a"], "pads": [[1], [2, 3]], "scale": 0.5,
         "sorted": False}


def model(**fields):
    cpu = node("cpu", ["a", "x", ""], **{"builtin": True, "kernel": "TopKV2", "attrs": ATTRS, **fields})
    cpu["outputs"] = [tensor("cpu", (4,), "int32")]
    return graph([node("a", ["x"], (2, 3, 5)), cpu, node("b", ["cpu"])])


def records(data):
    found = {}
    while data:
        kind, length = struct.unpack_from("<iI", data)
        found[kind], data = data[8:8 + length], data[8 + length:]
    return found


class BuiltinCpu(OmcTest):
    def bytes_of(self, name):
        return (self.folder / name).read_bytes()

    def test_the_task_describes_the_op(self):
        self.compile(model())
        self.assertEqual(self.read_json("model/summary.json")["unlinked_kernels"], ["Op"])
        file = Parsed(self.bytes_of("model.om"))
        op, kernel = file.ops["cpu"], file.task_of("cpu").child(20)
        self.assertEqual((op.text(2), kernel.child(1).number(1), kernel.text(16), kernel.text(17)),
                         ("TopKV2", 6, "libcpu_kernels.so", "RunCpuKernel"))
        self.assertFalse({"tvm_magic", "imply_type"} & set(op.attrs(10)))

        args, info = kernel.raw(13), records(kernel.raw(18))
        self.assertEqual(struct.unpack_from("<3I4QI", args),
                         (kernel.number(12), 3, kernel.number(19), 0,
                          *(BASE + file.offset(name) for name in ("a", "x", "cpu")), len(args) - 48))
        self.assertEqual([(kind, len(value)) for kind, value in info.items()],
                         [(0, 4), (6, 8), (7, 4), (1, 136), (2, 68), (5, 17)])
        self.assertEqual(info[0][0], op.attrs(10)["_unknown_shape_type"].number(3))
        self.assertEqual(struct.unpack_from("<i4q", info[1]), (1, 2, 3, 5, END))
        self.assertEqual(struct.unpack_from("<i2q", info[2]), (3, 4, END))

        message = Message(args[48:])
        self.assertEqual(message.text(2), "TopKV2")
        self.assertEqual([(t.number(2), [dim.number(1) for dim in t.child(1).children(2)])
                          for t in message.children(4) + message.children(5)],
                         [(1, [2, 3, 5]), (1, [16, 16]), (3, [4])])
        attrs = message.attrs(3)
        self.assertEqual([attrs["axis"].number(3), attrs["dims"].child(1).numbers(3), attrs["mode"].text(2),
                          attrs["names"].child(1).text(2),
                          [row.numbers(1) for row in attrs["pads"].child(9).children(1)],
                          attrs["scale"].raw(4), attrs["sorted"].numbers(5)],
                         [2 ** 64 - 1, [1, 2], "max", "a", [[1], [2, 3]], struct.pack("<f", 0.5), [0]])

    def test_it_survives_export_and_compiling_again(self):
        self.compile(model())
        self.assert_matches_schema(self.read_json("model.json"), "graph.schema.json")
        self.omc("diff", "model/tasks.json", "model.om", "--addresses")
        self.omc("replay", "model.om", "--orders=2", "--output=replay")
        for source in ("model.json", "model.om"):
            self.omc("export", source, "--output=exported")
            self.compile("exported/graph.json", name="again")
            self.assertEqual(self.bytes_of("again.om"), self.bytes_of("model.om"))
        self.compile("model.om", name="again")
        self.assertEqual(self.bytes_of("again.om"), self.bytes_of("model.om"))

    def test_verify_holds_the_message_against_the_op(self):
        self.compile(model())
        before, _, after = self.bytes_of("model.om").rpartition(b"TopKV2")
        self.write("edited.om", before + b"TopKV3" + after)
        self.assertIn("its args describe another type", self.omc("verify", "edited.om", status=1).stdout)

    def library(self, **fields):
        self.compile(graph([node("cast", ["x"], op="Cast", attrs={"to": 6}, block_dim=8)]))
        library = self.read_json("model/missing_kernels.json")
        library["kernels"][0].update(fields)
        self.assert_matches_schema(library, "kernel_library.schema.json")
        return f"--kernel_library={self.write('library.json', library)}"

    def test_a_library_can_declare_one(self):
        flag = self.library(builtin=True, builtin_attrs={"dst_type": 3})
        self.compile("model.json", flag, "--require_kernels")
        message = Message(Parsed(self.bytes_of("model.om")).task_of("cast").child(20).raw(13)[40:])
        self.assertEqual((message.text(2), list(message.attrs(3))), ("Cast", ["dst_type"]))
        for fields, cause in [({"builtin": True, "args": "{}"}, "drop 'args'"), ({"builtin_attrs": {}}, "needs"),
                              ({"builtin": True, "core": "aiv"}, "drop 'core'")]:
            self.assertRegex(self.refusal("model.json", self.library(**fields)), f"library.json.*entry 0.*{cause}")

    def test_what_the_task_has_no_place_for_is_refused(self):
        self.write("k.o", b"kernel")
        for description, key in [
            (model(core="aiv"), "core"), (model(block_dim=2), "block_dim"), (model(args="{i0*}"), "args"),
            (model(tiling="00"), "tiling"), (model(workspaces=[8]), "workspaces"), (model(kernel="Data"), "kernel"),
            (dict(model(), kernels={"TopKV2": {"binary": "k.o"}}), "binary"),
            (dict(model(), soc_version="OPTG"), "builtin"), (dict(model(), soc_version="KirinX90"), "builtin"),
            (graph([node("cpu", ["", "x"], builtin=True)]), "inputs"),
            (graph([node("cpu", ["x"], (1,) * 9, builtin=True)]), "shape"),
            (graph([node("cpu", ["x"], builtin=True, view=True)]), "builtin"),
        ]:
            self.assertRegex(self.refusal(description), f"refused.json.*node 'cpu'.*'{key}'")
