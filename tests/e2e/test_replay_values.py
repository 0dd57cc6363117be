"""`omc replay` with host kernels, against values that NumPy computes."""

import io
import json

import numpy as np

from harness import BUILD, TESTDATA, OmcTest, graph, node, tensor
from task_edits import with_tasks, without_event

EXAMPLE_KERNELS = f"--op_plugin={BUILD}/testdata/plugins/libexample_kernels.so"
TEST_KERNELS = f"--op_plugin={BUILD}/testdata/plugins/libtest_kernels.so"
EXPERTS = f"--op_plugin={BUILD}/testdata/plugins/libmixture_of_experts.so"


def one_kernel(kernel, args, x, y, **fields):
    only = {"name": "n", "op": "Op", "inputs": [x["name"]], "outputs": [y], "kernel": kernel, "args": args, **fields}
    return graph([only], inputs=[x])


class ValuesTest(OmcTest):
    def save(self, name, array, **options):
        stream = io.BytesIO()
        np.lib.format.write_array(stream, array, **options)
        return self.write(name, stream.getvalue()).name

    def replay(self, *words, status=0):
        done = self.omc("replay", *words, "--output=out", status=status)
        if status == 2:
            return done.stderr
        self.report = self.read_json("out/replay.json")
        self.assert_matches_schema(self.report, "replay.schema.json")
        self.kinds = {found["kind"] for found in self.report["mismatches"]}
        return done.stdout

    def output(self, name="y", callable_id=0):
        return np.load(self.folder / f"out/callable_{callable_id}/{name}.npy")


class AttachedStreams(ValuesTest):
    def setUp(self):
        super().setUp()
        random = np.random.default_rng(1)
        x, table = random.normal(size=(64, 256)).astype("f4"), random.normal(size=(8, 256)).astype("f4")
        sums = table.astype("f8").sum(axis=0)
        self.y = (np.maximum(np.maximum(x, 0) + sums, 0) + sums).astype("f4")
        self.flags = ["model.om", EXAMPLE_KERNELS, f"--input=x={self.save('x.npy', x)}", "--orders=6",
                      f"--input=table={self.save('table.npy', table)}", f"--expect=y={self.save('y.npy', self.y)}"]
        self.description = json.loads((TESTDATA / "examples/attached_streams.json").read_bytes())

    def test_every_order_gives_the_right_values(self):
        for streams in (1, 8):
            self.compile(self.description, f"--parallel_streams={streams}")
            self.replay(*self.flags, "--steps=2")
            np.testing.assert_allclose(self.output(), self.y, atol=1e-5)

    def test_the_files_of_expect_and_input_are_never_replaced(self):
        self.compile(self.description)
        self.save("out/callable_0/y.npy", np.zeros_like(self.y))
        for flags in ([*self.flags[:-1], "--expect=y=out/callable_0/y.npy"],
                      [*self.flags[:2], "--input=x=out/callable_0/y.npy", *self.flags[3:]]):
            self.assertIn("it is an input", self.replay(*flags, status=2))
            self.assertFalse(self.output().any())

    def test_the_values_need_the_events(self):
        self.compile(self.description, "--parallel_streams=1")
        whole = (self.folder / "model.om").read_bytes()
        for event in range(self.read_json("model/summary.json")["event_num"]):
            self.write("model.om", with_tasks(whole, without_event(event)))
            self.replay(*self.flags, status=1)
            self.assertIn("unstable", self.kinds)

    def test_a_wrong_custom_value_is_caught(self):
        launch = self.description["nodes"][1]["launches"][1]
        launch["args"] = launch["args"].replace("{#8}", "{#7}")
        self.compile(self.description)
        self.assertIn("output 'y': ", self.replay(*self.flags, status=1))
        self.assertEqual(self.kinds, {"unexpected"})


class MixtureOfExperts(ValuesTest):
    def setUp(self):
        super().setUp()
        self.description = json.loads((TESTDATA / "examples/mixture_of_experts.json").read_bytes())
        random = np.random.default_rng(3)
        given = {one["name"]: random.normal(scale=0.3, size=one["shape"]).astype("f4")
                 for one in self.description["inputs"]}
        x, shared, gate, up, down = (array.astype("f8") for array in given.values())
        h = np.where(x < 0, 0.25 * x, x)
        scores = h @ gate
        weights = np.exp(scores) * (scores >= np.sort(scores)[:, [-2]])
        weights /= weights.sum(axis=1, keepdims=True)
        self.routed = np.einsum("te,eth->th", weights, np.maximum(h @ up, 0) @ down)
        self.h, self.y = h, self.routed + h @ shared + x
        self.flags = ["model.om", EXPERTS, *(f"--input={name}={self.save(name, given[name])}" for name in given)]

    def test_every_order_matches_numpy(self):
        for flag in ("--parallel_streams=1", "--soc_version=Ascend910B3", "--soc_version=Ascend310P3"):
            self.assertEqual(self.compile(self.description, EXPERTS, flag).stderr, "")
            self.replay(*self.flags, "--orders=16", "--steps=2", "--save=routed", "--save=0:h")
            self.assertGreaterEqual(self.report["orders"], self.report["orders_to_starve_all"])
            for name, expected in (("y", self.y), ("routed", self.routed), ("h", self.h)):
                np.testing.assert_allclose(self.output(name), expected, atol=1e-5)

    def test_the_values_need_the_events(self):
        self.compile(self.description, EXPERTS, "--parallel_streams=1")
        whole = (self.folder / "model.om").read_bytes()
        for event in range(self.read_json("model/summary.json")["event_num"]):
            self.write("model.om", with_tasks(whole, without_event(event)))
            self.replay(*self.flags, "--orders=8", status=1)
            self.assertIn("unstable", self.kinds)

    def test_a_saved_tensor_can_be_expected(self):
        self.compile(self.description, EXPERTS)
        for array, status in ((self.routed, 0), (self.y, 1)):
            self.replay(*self.flags, "--save=routed", f"--expect=routed={self.save('r', array.astype('f4'))}",
                        status=status)
        self.assertIn("--save=ruted: there is no tensor 'ruted'; did you mean 'routed'",
                      self.replay(*self.flags, "--save=ruted", status=2))


class SuperKernel(ValuesTest):
    def setUp(self):
        super().setUp()
        x = np.random.default_rng(2).normal(scale=4, size=(32, 128)).astype("f4")
        self.y = np.minimum(1.5 * x + 0.25, 6) + x
        self.flags = ["model.om", EXAMPLE_KERNELS, f"--input=x={self.save('x.npy', x)}", "--orders=2",
                      f"--expect=y={self.save('y.npy', self.y)}"]
        self.text = (TESTDATA / "examples/super_kernel.json").read_text()
        self.write("super_kernel.asc", (TESTDATA / "examples/super_kernel.asc").read_bytes())

    def test_members_get_their_own_args_on_chips_with_and_without_a_sync_address(self):
        for chip in ("Ascend910B1", "Ascend950PR_9599"):
            self.compile(json.loads(self.text), f"--soc_version={chip}")
            self.replay(*self.flags)
            np.testing.assert_array_equal(self.output(), self.y)

    def test_a_tensor_between_members_can_be_saved(self):
        description = json.loads(self.text)
        inner = description["nodes"][0]["outputs"][0]["name"]
        self.compile(description)
        self.replay(*self.flags, f"--save={inner}")
        np.testing.assert_array_equal(self.output(inner), 1.5 * np.load(self.folder / "x.npy"))

    def test_a_wrong_tiling_byte_or_value_is_caught(self):
        for right, wrong, kind in (("0000c03f", "0000c13f", "unexpected"), ('"00100000"', '"01100000"', "kernel"),
                                   ('"00100000"', '"000f0000"', "unexpected"), ("{#6}", "{#5}", "unexpected")):
            with self.subTest(wrong):
                self.compile(json.loads(self.text.replace(right, wrong)))
                self.replay(*self.flags, status=1)
                self.assertIn(kind, self.kinds)


class Steps(ValuesTest):
    def setUp(self):
        super().setUp()
        for name, alias in (("cache", [[0, 0]]), ("sum", [])):
            total = node("y", ["total", "x"], kernel="accumulate", args="{i0*}{i1*}{o0*}{#4}", alias=alias,
                         outputs=[tensor("y", [4], "int32")])
            self.compile(graph([total], inputs=[tensor("total", [4], "int32"), tensor("x", [4], "int32")]), name=name)
        self.save("a.npy", np.array([1, 2, 3, 4], "i4"))
        self.save("b.npy", np.array([10, 20, 30, -40], "i4"))
        self.flags = [TEST_KERNELS, "--input=0:total=a.npy", "--input=0:x=b.npy", "--steps=3", "--orders=2"]

    def test_an_aliased_input_carries_over_unless_it_is_reset(self):
        self.replay("cache.om", *self.flags, "--window=0:1")
        self.assertEqual([self.output().tolist(), self.output("total").tolist()], [[31, 62, 93, -116]] * 2)
        self.replay("cache.om", *self.flags, "--reset_state")
        self.assertEqual(self.output().tolist(), [11, 22, 33, -36])

    def test_connections_feed_this_step_or_the_next(self):
        self.replay("sum.om", "cache.om", *self.flags, "--connect=0:y=1:x", "--input=1:total=a.npy")
        self.assertEqual(self.output(callable_id=1).tolist(), [34, 68, 102, -104])
        self.replay("sum.om", *self.flags, "--connect=y=total")
        self.assertEqual(self.output().tolist(), [31, 62, 93, -116])

    def test_a_saved_tensor_has_its_value_from_before_it_is_overwritten(self):
        def add(name, total):
            return node(name, [total, "x"], kernel="accumulate", args="{i0*}{i1*}{o0*}{#4}", alias=[[0, 0]],
                        outputs=[tensor(name, [4], "int32")])

        def view(name, of):
            return {"name": name, "op": "Slice", "view": True, "view_offset": 8, "inputs": [of],
                    "outputs": [tensor(name, [2], "int32")]}

        nodes = [view("before", "total"), add("once", "total"), view("half", "once"), add("twice", "once"),
                 view("fixed", "c")]
        self.compile(graph(nodes, ["twice", "fixed"], inputs=[tensor("total", [4], "int32"), tensor("x", [4], "int32")],
                           constants=[dict(tensor("c", [4], "int32"), fill=9)]))
        names = ("before", "once", "half", "c", "x")
        self.replay("model.om", *self.flags[:3], *(f"--save={name}" for name in names))
        self.assertEqual([self.output(name).tolist() for name in names],
                         [[3, 4], [11, 22, 33, -36], [33, -36], [9] * 4, [10, 20, 30, -40]])

    def test_wrong_bindings_are_refused_by_cause(self):
        self.save("wide.npy", np.zeros(4, "i8"))
        self.save("long.npy", np.zeros((4, 1), "i4"))
        for flags, cause in ((["--input=0:x=wide.npy"], "dtype is wrong: the file holds int64[4]"),
                             (["--expect=1:y=long.npy"], "shape is wrong: the file holds int32[4, 1]"),
                             (["--input=x=a.npy"], "callables 0 and 1 both have"),
                             (["--input=2:x=a.npy"], "no callable 2"),
                             (["--input=0:totl=a.npy"], "did you mean 'total'"), (["--input=a.npy"], "NAME=FILE"),
                             (["--input=0:x=a.npy"] * 2, "given twice"), (["--input=0:x=none.npy"], "none.npy"),
                             (["--input=0:x=a.npy"], "input 'total' of callable 0 has no value"),
                             (["--input=0:x=a.npy"], "no host implementation: 'accumulate'"),
                             (["--connect=0:y=1:x", "--input=1:x=a.npy"], "would not be used")):
            with self.subTest(flags):
                self.assertIn(cause, self.replay("sum.om", "sum.om", *flags, status=2))
                self.assertFalse((self.folder / "out").exists())


class Kernels(ValuesTest):
    def run_on_zeros(self, kernel, args, status, **fields):
        self.compile(one_kernel(kernel, args, tensor("x", [100], "uint8"), tensor("y", [100], "uint8"), **fields))
        self.save("x.npy", np.zeros(100, "u1"))
        return self.replay("model.om", TEST_KERNELS, "--input=x=x.npy", status=status)

    def test_guard_bytes_catch_stray_writes(self):
        self.run_on_zeros("poke", "{o0*}{#99}", 0)
        for args, cause in (("{o0*}{#100}", "past the end of output 'y', at byte 100 of 100"),
                            (f"{{o0*}}{{#{2**64 - 1}}}", "1 byte before the start of output 'y'"),
                            ("{ws0*}{#64}", "past the end of workspace 0"),
                            ("{t}{#0}", "its tiling data, which it may only"),
                            ("{i0*}{#3}", "byte 3 of input 0, which it may only read"),
                            ("{o0*}{#500000}", "crashes on a bad address"),
                            ("{o0*}", "the launch has no argument 1")):
            with self.subTest(args):
                self.assertIn(cause, self.run_on_zeros("poke", args, 1, workspaces=[64], tiling="00"))

    def test_a_kernel_sees_descriptor_blocks_block_dim_and_tiling_key(self):
        self.compile(one_kernel("show", "{i0*}{o0*}{#12}", tensor("x", [3], "uint64"), tensor("y", [5], "uint64"),
                                block_dim=9, tiling_key=77))
        # A description has no dynamic ports, so the token is put into the file.
        self.write("model.om", (self.folder / "model.om").read_bytes().replace(b"{i0*}{o0*}{#12}", b"{i_desc0*}{o0*}"))
        self.replay("model.om", TEST_KERNELS, f"--input=x={self.save('x.npy', np.array([42, 0, 0], 'u8'))}")
        self.assertEqual(self.output().tolist(), [2, 9, 77, 3, 42])

    def test_a_kernel_by_op_type_sees_its_node(self):
        self.save("x.npy", np.full((2, 3), 5, "u1"))
        for args, status in (("{t}{i_instance0*}{ws0*}{o_instance0*}", 0), ("{t}{o_instance0*}", 1)):
            described = {"name": "n", "op": "Describe", "inputs": ["", "x"], "outputs": [tensor("y", [80], "int8")],
                         "attrs": {"word": "hello"}, "workspaces": [512],
                         "launches": [{"kernel": "k", "args": args, "tiling": "000102"}]}
            self.compile(graph([described], inputs=[tensor("x", [2, 3], "uint8")]))
            text = self.replay("model.om", TEST_KERNELS, "--input=x=x.npy", status=status)
            if status:
                self.assertIn("the launch does not name input 1", text)
            else:
                self.assertEqual(self.output().tobytes().strip(),
                                 b"n Describe k hello 5 uint8,3 uint8,2,3 uint8,512 int8,80")

    def test_copies_and_constants_need_no_kernel_and_names_stay_inside_the_folder(self):
        names = ["../../up", "/abs", "..", "a/b", "a%2Fb", "é=\n", "n" * 300, "n" * 301]
        constants = [{**tensor(name, [2], "int8"), "fill": at} for at, name in enumerate(names)]
        self.compile(graph([], outputs=names, inputs=[], constants=constants))
        self.replay("model.om", TEST_KERNELS, f"--expect=é=\n={self.save('a=b.npy', np.array([5, 5], 'i1'))}")
        files = [self.folder / "out" / output["file"] for output in self.report["outputs"]]
        self.assertEqual(set(files), set((self.folder / "out/callable_0").iterdir()))
        self.assertEqual([np.load(file)[0] for file in files], list(range(len(names))))


class NumPyFiles(ValuesTest):
    def copier(self, dtype, shape, size):
        x, y = tensor("x", shape, dtype), tensor("y", shape, dtype)
        self.compile(one_kernel("copy", f"{{i0*}}{{o0*}}{{#{size}}}", x, y))
        return ["model.om", TEST_KERNELS, "--input=x=x.npy"]

    def test_whatever_numpy_saves_is_read_right(self):
        for dtype, shape in (("float16", (2, 3, 4)), ("complex64", (3, 2)), ("int64", ()), ("bool", (5,)),
                             ("uint16", (0, 3))):
            numbers = np.arange(int(np.prod(shape))) * (1 + 2j if dtype == "complex64" else 1) + 7
            array = numbers.astype(dtype).reshape(shape)
            flags = self.copier(dtype, shape, array.nbytes)
            for version, order, ends in (((1, 0), "F", "<"), ((2, 0), "C", ">"), ((3, 0), "F", ">")):
                with self.subTest(dtype=dtype, version=version):
                    self.save("x.npy", array.astype(array.dtype.newbyteorder(ends), order=order), version=version)
                    self.replay(*flags)
                    np.testing.assert_array_equal(self.output(), array, strict=True)

    def test_bfloat16_travels_as_its_bits_and_is_compared_as_numbers(self):
        flags = self.copier("bfloat16", [2], 4) + ["--expect=y=y.npy"]
        self.save("x.npy", np.array([0x3F80, 0x7FC0], "u2").view("V2"))
        self.save("y.npy", np.array([0x3F81, 0xFFC1], "u2"))
        self.replay(*flags)
        self.assertIn("1 of 2 values differ; the first, at [0], is 1 where 1.0078125 is expected",
                      self.replay(*flags, "--rtol=0", "--atol=0.001", status=1))

    def test_other_files_are_refused_by_cause(self):
        flags = self.copier("int32", [2], 8)
        good = (self.folder / self.save("x.npy", np.zeros(2, "i4"))).read_bytes()
        archive = io.BytesIO()
        np.savez(archive, x=np.zeros(2, "i4"))
        for content, cause in ((np.array([None, 1]), "pickled"), (np.array(["a", "b"]), "strings"),
                               (np.zeros(2, [("a", "i4")]), "structured"), (archive.getvalue(), ".npz"),
                               (b"", "empty"), (b"1,2\n", "no .npy file"),
                               (good[:-1], "truncated"), (good[:30], "truncated"),
                               (good + good, "one array per file"), (good[:6] + b"\4" + good[7:], "version 4.0"),
                               (good.replace(b"(2,)", b"(-2)"), "expected a dim")):
            with self.subTest(cause):
                (self.write if isinstance(content, bytes) else self.save)("x.npy", content)
                self.assertIn(cause, self.replay(*flags, status=2))
