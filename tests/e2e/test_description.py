"""Reading, checking, completing and exporting graph descriptions."""

import json
import math
import random
import struct

import numpy
from exporting import ExportTest
from harness import TESTDATA, graph, node, tensor


def launching(*launches, **fields):
    made = node("a", ["x"], launches=[{"args": "{o_instance0*}", **launch} for launch in launches], **fields)
    del made["cost_us"]
    return made


def with_constant(dtype, shape, **data):
    return graph([node("a", ["x", "w"])], constants=[{**tensor("w", shape, dtype), **data}])


class Reading(ExportTest):
    def test_defaults(self):
        exported = self.export({"omc_graph": 1, "inputs": [tensor("x", [1 << 20])], "outputs": ["y"],
                                "nodes": [{"name": "a", "op": "Relu", "inputs": ["x"], "outputs": [tensor("y")]}]})
        self.assertEqual((exported["name"], exported["soc_version"]), ("source", "Ascend910B1"))
        made = exported["nodes"][0]
        self.assertEqual((made["kernel"], made["core"], made["block_dim"]), ("Relu", "aiv", 1))
        cycles = 750 + 64 + (2 ** 21 + 512) / (0.75 * 110 / 2)  # the start, and the bytes at one core's rate of cache
        self.assertAlmostEqual(made["cost_us"], cycles / 1850, delta=0.05)

    def test_launch_defaults(self):
        made = self.export(graph([launching({"name": "p", "attached_stream": "b"}, {"after": ["p"]},
                                            attached_streams=["a", "b", "a"])]))["nodes"][0]
        self.assertEqual([launch["kernel"] for launch in made["launches"]], ["Op_p", "Op_1"])
        self.assertEqual(made["attached_streams"], ["a", "b"])

    def test_the_sort_takes_the_first_ready_node(self):
        rng = random.Random(1)
        for _ in range(10):
            nodes = [node(f"n{i}", [f"n{rng.randrange(i)}" if i else "x"],
                          after=[f"n{rng.randrange(i)}"] if i and rng.random() < 0.3 else []) for i in range(40)]
            rng.shuffle(nodes)
            expected = ["x"]
            for _ in nodes:
                expected.append(next(n["name"] for n in nodes
                                     if n["name"] not in expected and set(n["inputs"] + n["after"]) <= set(expected)))
            self.assertEqual([n["name"] for n in self.export(graph(nodes))["nodes"]], expected[1:])

    def test_ways_of_saving_agree(self):
        description = graph([node("a", ["x"], attrs={"b": 1, "a": 2}), node("é", ["a"])], comment="hello")
        text, clean = json.dumps(description, indent=1), self.export(description)
        for variant in ("\ufeff" + text, text.replace("\n", "\r\n"),
                        json.dumps(description, sort_keys=True, ensure_ascii=False)):
            self.assertEqual(self.export(self.write("a b/variant.txt", variant)), clean)

    def test_a_slip_in_a_scope_gets_a_warning(self):
        self.export(graph([node("a", ["x"], super_kernel="Mlp "), node("b", ["a"], super_kernel="mlp2")],
                          super_kernels={"mlp": {}}))
        self.assertRegex(self.messages, r"\A.*node 'a'.*did you mean 'mlp'\?\n\Z")

    def test_flags_must_agree(self):
        description = graph([node("a", ["x"])], soc_version="Ascend310P3")
        self.assertEqual(self.export(description, "--input_shape=x: 16,16;")["soc_version"], "Ascend310P3")
        self.assert_refused(description, "Ascend310P3", "Ascend910B2", flags=["--soc_version=Ascend910B2"])
        self.assert_refused(description, '"x:16,16"', flags=["--input_shape=x:1,16"])
        self.assert_refused(description, "--out_nodes", flags=["--out_nodes=a:0"])


class BadInput(ExportTest):
    def test_independent_errors_come_in_one_run_with_their_lines(self):
        nodes = [node("a", ["x"], blockdim=2, cost_us="fast"), node("b", ["y"]), node("c", ["a"], op="Data"),
                 node("d", ["e"]), node("e", ["d"]), node("f", ["x"], shape=[-1]), node("g", ["f"], view=True)]
        text = json.dumps(graph(nodes)).replace(', "op"', ',"op"').replace('}, {"name"', '},\n{"name"')
        self.assert_refused(self.write("bad.json", text))
        errors = [line for line in self.messages.splitlines() if "bad.json" in line]
        self.assertEqual(len(errors), 6, self.messages)
        for line, name, cause in ((1, "a", "did you mean 'block_dim'"), (1, "a", "'cost_us': expected a number"),
                                  (2, "b", "unknown tensor 'y'"), (3, "c", "reserved"), (4, "d", "cycle"),
                                  (6, "f", "negative dim")):
            self.assertRegex(self.messages, rf"bad.json:{line}:\d+: node '{name}': .*{cause}")

    def test_a_cycle_is_printed_whole_and_alone(self):
        self.assert_refused(graph([node("behind", ["b"]), node("a", ["x"], after=["c"]), node("b", ["a"]),
                                   node("c", ["b"])]),
                            "'b' reads 'a' from 'a'\n  'a' runs after 'c'\n  'c' reads 'b' from 'b'")
        self.assertNotIn("behind", self.messages)

    def test_a_flood_of_errors_is_cut_short(self):
        self.assert_refused(graph([node(f"n{i}", ["x"], core="gpu") for i in range(500)]), "node 'n99'", "more")
        self.assertLess(len(self.messages.splitlines()), 110)

    def test_nodes(self):
        for cause, made in {
            "has only 512": node("a", ["x"], view=True, view_offset=2),
            "from offset 18446744073709551615": node("a", ["x"], view=True, view_offset=2 ** 64 - 1),
            "needs a first input": node("a", [""], view=True),
            "cannot have 'kernel'": node("a", ["x"], view=True, kernel="k"),
            'needs "view": true': node("a", ["x"], view_offset=2),
            "[0, 1] is out of range": node("a", ["x"], in_place=[[0, 1]]),
            "input 0 is absent": node("a", ["", "x"], alias=[[0, 0]]),
            "takes 1024 bytes": node("a", ["x"], shape=[512], in_place=[[0, 0]]),
            "output 0 is in two pairs": node("a", ["x", "x"], alias=[[0, 0], [0, 1]]),
            "pairs, such as": node("a", ["x"], alias=[0, 0]),
            "'HcomAllReduce' is reserved": node("a", ["x"], op="HcomAllReduce"),
            "'_kernelname' is reserved": node("a", ["x"], attrs={"_kernelname": "k"}),
            "range of float32": node("a", ["x"], attrs={"big": 1e39}),
            "overflows": node("a", ["x"], shape=[2 ** 40, 2 ** 40]),
            "hex digits": node("a", ["x"], tiling="abc"),
            "that is a tensor": node("a", ["x"], after=["x"]),
            "an input or constant has it too": node("a", ["x"], outputs=[tensor("a"), tensor("x")]),
            "--op_plugin": {**node("a", ["x"]), "outputs": ["a"]},
            "at least one launch": launching(),
            "not declared yet": launching({"after": ["q"]}, {"name": "q"}),
            "on itself": launching({"name": "p", "after": ["p"]}),
            "named twice": launching({"name": "p"}, {"after": ["p", "p"]}),
            "did you mean 'plan'": launching({"name": "plan"}, {"after": ["plna"]}),
            "an earlier launch has it too": launching({"name": "p"}, {"name": "p"}),
            "'attached_stream' is empty": launching({"attached_stream": ""}, {}),
            "main stream": launching({"attached_stream": "side"}),
            "from 1 to 65535, found 0": launching({"block_dim": 0}),
            "no 'args'": launching({"args": ""}),
            "there is no ws0": launching({"reads": ["ws0"]}),
            "beside 'launches'": launching({}, block_dim=2),
        }.items():
            with self.subTest(cause):
                self.assert_refused(graph([made], ["a"]), "source.json:1:", "node 'a'", cause)
        self.assert_refused(graph([node("a", ["x"]), node("b", ["x"]) | {"name": "a"}]), "nodes 0 and 1 both")

    def test_other_files_are_named(self):
        for content, kind in ((b"", "is empty"), (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
                              (b"PK\3\4", "an .om2"), ("{}".encode("utf-16"), "UTF-16"), (b"\n<html>", "HTML"),
                              (b"{}", "omc_graph"), (b'{"omc_graph": 2}', "found 2")):
            with self.subTest(kind):
                self.assert_refused(self.write("model.onnx", content), "model.onnx", kind)


class Constants(ExportTest):
    def encoded(self, dtype, values):
        """An export writes this many values to its weights file."""
        self.export(with_constant(dtype, [len(values) + 40], values=values + [0, 1] * 20))
        return (self.folder / "export/weights.bin").read_bytes()

    def test_values_match_numpy(self):
        rng = random.Random(2)
        reals = [rng.uniform(-1, 1) * 2.0 ** rng.randint(-27, 15) for _ in range(2000)] + [-0.0, 65519.9, 2049, 2051]
        cases = {dtype: reals for dtype in ("float16", "float32", "float64")}
        for dtype in (f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)):
            cases[dtype] = [int(numpy.iinfo(dtype).min), int(numpy.iinfo(dtype).max)]
        for dtype, values in {**cases, "bool": [True, False]}.items():
            with self.subTest(dtype):
                self.assertEqual(self.encoded(dtype, values), numpy.array(values + [0, 1] * 20, dtype).tobytes())

    def test_narrow_dtypes(self):
        for dtype, values, expected in (
                ("bfloat16", [1, -2.5, 1.00390625, 1.01171875, "inf"], "803f20c0803f823f807f"),
                ("float8_e4m3fn", [448, -1, 2 ** -9, 17, "nan"], "7eb801587f"),
                ("float8_e5m2", [57344, 1, 2 ** -16, "-inf"], "7b3c01fc"),
                ("hifloat8", [1, -2, 0.5, 32768, 2 ** -22, "inf", "nan"], "0890186e016f80"),
                ("float4_e2m1fn", [0.5, -6, 1, 3], "f152"),
                ("int4", [-8, 7, -1, 2], "782f")):
            with self.subTest(dtype):
                self.assertEqual(self.encoded(dtype, values).hex()[:len(expected)], expected)

    def test_every_byte_survives_an_export(self):
        for dtype in ("float8_e4m3fn", "float8_e5m2", "float8_e8m0fnu", "hifloat8", "int8", "bool"):
            self.write("w.bin", bytes(range(256)))
            constants = [{**tensor(f"w{i}", [1], dtype), "file": "w.bin", "offset": i} for i in range(256)]
            written = self.export(graph([node("a", ["x"])], constants=constants))["constants"]
            spelled = {code: constant["values"][0] for code, constant in enumerate(written) if "values" in constant}
            self.assertGreaterEqual(len(spelled), 2 if dtype == "bool" else 251)
            self.export(with_constant(dtype, [40 * len(spelled)], values=[*spelled.values()] * 40))
            self.assertEqual((self.folder / "export/weights.bin").read_bytes(), bytes(spelled) * 40)

    def test_a_fill_stays_a_fill(self):
        for dtype, fill in (("float16", 0.5), ("int4", -3), ("complex64", [1, "inf"])):
            self.assertEqual(self.export(with_constant(dtype, [100_001], fill=fill))["constants"][0]["fill"], fill)

    def test_refusals(self):
        self.write("short.bin", b"123")
        self.write("array.npy", b"\x93NUMPY" + bytes(200))
        for dtype, data, cause in (
                ("float16", {"fill": 65520}, "range of float16"), ("float8_e4m3fn", {"fill": "inf"}, "range"),
                ("hifloat8", {"fill": 40960}, "range"), ("float8_e8m0fnu", {"fill": 0}, "range"),
                ("int4", {"fill": 8}, "-8 to 7"), ("uint8", {"fill": -1}, "0 to 255"), ("int32", {"fill": 1.5}, "1.5"),
                ("int8", {"values": [1]}, "2 values"), ("int8", {}, "found 0"),
                ("int8", {"fill": 1, "values": [1, 1]}, "found 2"), ("int16", {"file": "short.bin"}, "too short"),
                ("int8", {"file": "none.bin"}, "No such file"), ("int8", {"file": "array.npy"}, "header")):
            with self.subTest(dtype=dtype, cause=cause):
                self.assert_refused(with_constant(dtype, [2], **data), "constant 'w'", cause)


class Exporting(ExportTest):
    def everything(self):
        self.write("weights.bin", b"unused" + struct.pack("<100f", *map(math.sqrt, range(100))))
        self.write("k.o", b"\x7fELF code")
        self.write("k.cpp", "void k() {}")
        self.write("tiling.bin", b"\1\2")
        attrs = {"i": -1, "f": 0.1, "b": True, "s": "é\n", "is": [], "fs": [1, 2.5], "ss": ["a"], "ls": [[1], []],
                 "inf": {"float": "inf"}, "none": {"floats": []}, "raw": {"hex_string": "ff"}}
        nodes = [node("v", ["b"], shape=[8], view=True, view_offset=32),
                 node("b", ["a", "", "w"], attrs=attrs, kernel="../k", tiling={"file": "tiling.bin"}, tiling_key=7,
                      workspaces=[64], in_place=[[0, 0]], stream="side", super_kernel="s", fusable=False),
                 launching({"name": "p", "attached_stream": "q"}, {"after": ["p"], "reads": ["o0"]})]
        return graph(nodes, ["v"], constants=[{**tensor("w", [100], "float32"), "file": "weights.bin", "offset": 6}],
                     kernels={"../k": {"binary": "k.o", "source": "k.cpp", "symbol": "entry", "fingerprint": "f"}},
                     super_kernels={"s": {"path": "aclgraph"}})

    def test_an_export_holds_everything(self):
        description = self.everything()
        exported = self.export(description)
        for document in (description, exported):
            self.assert_matches_schema(document, "graph.schema.json")
        self.assertEqual(exported["nodes"][1], {**description["nodes"][1], "tiling": "0102", "core": "aiv",
                                                "block_dim": 1})
        kernel, files = exported["kernels"]["../k"], self.files("export")
        self.assertEqual((files[kernel["binary"]], files[kernel["source"]]), (b"\x7fELF code", b"void k() {}"))
        self.assertEqual(files["weights.bin"], (self.folder / "weights.bin").read_bytes()[6:])
        self.export("export/graph.json", name="again")
        self.assertEqual(self.files("again"), files)

    def test_an_export_compiles_to_the_same_bytes(self):
        sources = [self.write("all.json", self.everything())]
        for source in sources + [TESTDATA / f"examples/{name}.json" for name in ("attached_streams", "super_kernel")]:
            self.assert_matches_schema(json.loads(source.read_bytes()), "graph.schema.json")
            self.export(source)
            self.compile(source, name="first")
            self.compile("export/graph.json", name="second")
            self.assertEqual((self.folder / "first.om").read_bytes(), (self.folder / "second.om").read_bytes())

    def test_exporting_over_the_source_loses_nothing(self):
        source = self.write("graph.json", self.everything())
        weights = (self.folder / "weights.bin").read_bytes()
        self.export(source, name="before")
        self.export(source, name=".")
        self.assertEqual((self.folder / "weights.bin").read_bytes(), weights)
        self.export(source, name="after")
        self.assertEqual(self.files("after"), self.files("before"))
