"""ONNX operators: output types, refusals, views, folding and estimates."""

import random
import subprocess
from collections import namedtuple

import numpy
from onnx import TensorProto, defs, helper, numpy_helper

from harness import OMC, ROOT
from onnx_models import OnnxTest, f32, model, op, tasks, tensors

# An input is a shape (a list), a (shape, dtype), a constant (an array), or None if it is absent.
Case = namedtuple("Case", "op inputs attrs result")
INT64_MIN, INT64_MAX = -2 ** 63, 2 ** 63 - 1


def i64(*values):
    return numpy.array(values, "int64")


def scalar(number, dtype="int64"):
    return numpy.array(number, dtype)


def side_by_side(cases, opset, output_count=lambda case: len(case.result)):
    """One model with the node nK for case K, whose outputs are yK_0, yK_1, ..."""
    nodes, inputs, constants = [], {}, {}
    for k, case in enumerate(cases):
        names = ["" if given is None else f"x{k}_{i}" for i, given in enumerate(case.inputs)]
        for name, given in zip(names, case.inputs):
            if name:
                (constants if isinstance(given, numpy.ndarray) else inputs)[name] = given
        nodes.append(op(case.op, names, [f"y{k}_{i}" for i in range(output_count(case))], name=f"n{k}", **case.attrs))
    return model(nodes, inputs, [name for node in nodes for name in node.output], constants, opset)


MICROSOFT = {"domain": "com.microsoft"}
# By opset. A result is a shape for each output, or (shape, dtype) if that is not float32.
SHAPES = {
    9: [Case("Slice", [[8, 6]], dict(starts=[-3], ends=[100], axes=[1]), [[8, 3]]),
        Case("Upsample", [[1, 1, 10, 4], f32(1, 1, 0.7, 2)], {}, [[1, 1, 7, 8]]),
        Case("TopK", [[4, 9]], dict(k=2), [[4, 2], ([4, 2], "int64")]),
        Case("Pad", [[2, 3]], dict(pads=[1, 0, 2, -1]), [[5, 2]])],
    17: [Case("ReduceMean", [[2, 3, 4]], dict(axes=[1]), [[2, 1, 4]]),
         # The fourth window would start in the padding.
         Case("MaxPool", [[1, 1, 5]], dict(kernel_shape=[2], strides=[2], pads=[1, 1], ceil_mode=1), [[1, 1, 3]]),
         Case("Conv", [[1, 4, 9], [6, 2, 3], None], dict(group=2, strides=[2], auto_pad="SAME_UPPER"), [[1, 6, 5]]),
         Case("Resize", [[1, 1, 4, 4], None, f32(), i64(1, 1, 3, 9)], {}, [[1, 1, 3, 9]]),
         Case("Slice", [[9], i64(INT64_MAX), i64(INT64_MIN), None, i64(-2)], {}, [[5]]),
         Case("Einsum", [[5, 2, 3], [1, 3, 4]], dict(equation="...ij, ...jk"), [[5, 2, 4]]),
         Case("LSTM", [[7, 2, 3], [2, 20, 3], [2, 20, 5], None, None, [2, 2, 5]],
              dict(hidden_size=5, direction="bidirectional"), [[7, 2, 2, 5], [2, 2, 5]]),
         Case("DFT", [[2, 8, 6, 1]], dict(onesided=1), [[2, 5, 6, 2]]),
         Case("SimplifiedLayerNormalization", [[2, 8], [8]], {}, [[2, 8], [2, 1]]),
         Case("FusedMatMul", [[4, 3, 2], [5, 3]], dict(transA=1, transB=1, **MICROSOFT), [[4, 2, 5]]),
         Case("MatMulNBits", [[2, 32], ([8, 1, 16], "uint8"), [8]], dict(K=32, N=8, **MICROSOFT), [[2, 8]]),
         Case("SkipLayerNormalization", [[1, 4, 8], [1, 4, 8], [8]], MICROSOFT,
              [[1, 4, 8], [1, 4, 1], [1, 4, 1], [1, 4, 8]]),
         Case("EmbedLayerNormalization", [([2, 4], "int32"), None, [99, 8], [16, 8]], MICROSOFT,
              [[2, 4, 8], ([2], "int32")]),
         Case("Attention", [[1, 4, 8], [8, 24], [24], None, [2, 1, 2, 3, 4]], dict(num_heads=2, **MICROSOFT),
              [[1, 4, 8], [2, 1, 2, 7, 4]])],
    18: [Case("ReduceMean", [[2, 3, 4], i64(1)], dict(keepdims=0), [[2, 4]]),
         Case("ReduceMax", [[2, 3]], dict(noop_with_empty_axes=1), [[2, 3]]),
         Case("Split", [[7]], dict(num_outputs=3), [[3], [3], [1]]),
         Case("Pad", [[2, 3, 4], i64(1, 2), None, i64(-2)], {}, [[2, 6, 4]]),
         Case("Resize", [[1, 4, 8], None, None, i64(6, 6)], dict(axes=[1, 2], keep_aspect_ratio_policy="not_larger"),
              [[1, 3, 6]]),
         Case("LpPool", [[1, 1, 8]], dict(kernel_shape=[2], dilations=[3]), [[1, 1, 5]]),
         Case("CenterCropPad", [[20, 8, 3], i64(10)], dict(axes=[1]), [[20, 10, 3]]),
         Case("Col2Im", [[1, 10, 5], i64(5, 5), i64(1, 5)], {}, [[1, 2, 5, 5]]),
         Case("BitwiseAnd", [([3, 1], "int32"), ([4], "int32")], {}, [([3, 4], "int32")])],
    23: [Case("Gelu", [[2, 3]], dict(approximate="tanh"), [[2, 3]]),
         Case("GroupNormalization", [[2, 4, 3], [4], [4]], dict(num_groups=2), [[2, 4, 3]]),
         Case("RMSNormalization", [[2, 8], ([8], "float16")], {}, [([2, 8], "float16")]),
         Case("RotaryEmbedding", [[1, 2, 3, 8], [1, 3, 4], [1, 3, 4]], {}, [[1, 2, 3, 8]]),
         Case("Attention", [[2, 4, 32], [2, 6, 16], [2, 6, 20], None, [2, 2, 3, 8], [2, 2, 3, 10]],
              dict(q_num_heads=4, kv_num_heads=2), [[2, 4, 40], [2, 2, 9, 8], [2, 2, 9, 10], [2, 4, 4, 9]]),
         Case("DFT", [[2, 8, 6, 1]], dict(onesided=1), [[2, 8, 4, 2]]),
         Case("AveragePool", [[1, 1, 8]], dict(kernel_shape=[2], dilations=[3]), [[1, 1, 5]]),
         Case("GridSample", [[1, 2, 3, 3, 3], [1, 4, 5, 6, 3]], {}, [[1, 2, 4, 5, 6]]),
         Case("AffineGrid", [[2, 2, 3], i64(2, 3, 5, 6)], {}, [[2, 5, 6, 2]]),
         Case("QuantizeLinear", [[4], []], dict(output_dtype=22), [([4], "int4")]),
         Case("DequantizeLinear", [([4], "int8"), ([], "float16")], {}, [([4], "float16")])],
    27: [Case("LinearAttention", [[1, 5, 16], [1, 5, 8], [1, 5, 6]], dict(q_num_heads=4, kv_num_heads=2),
              [[1, 5, 12], [1, 2, 4, 3]]),
         Case("CausalConvWithState", [[1, 4, 9], [4, 1, 3]], {}, [[1, 4, 9], [1, 4, 2]]),
         Case("BitCast", [[3]], dict(to=TensorProto.INT32), [([3], "int32")])],
}

REFUSALS = [
    Case("ReduceMean", [[2, 3]], dict(axes=[1]), "in opset 18 it has no attribute 'axes'"),
    Case("Conv", [[1, 3, 8], [4, 3, 3]], dict(stride=[1]), "did you mean 'strides'?"),
    Case("Conv", [[1, 3, 8], [4, 3, 3]], dict(strides=[0]), "'strides' is [0]"),
    Case("Conv", [[1, 3, 8], [4, 2, 3]], {}, "the weights are for 2 channels"),
    Case("Conv", [[1, 3, 2], [4, 3, 3]], {}, "a window of 3 does not fit a dim of 2"),
    Case("Conv", [[1, 3, 8], None], {}, "it needs input 1 ('W')"),
    Case("Relu", [[2], [2]], {}, "it takes at most 1"),
    Case("Softmax", [[2]], dict(axis=1.0), "attribute 'axis' is a float; expected an integer"),
    Case("Add", [[2], ([2], "int64")], {}, "must have one dtype"),
    Case("Add", [[2], [3]], {}, "is float32[3]"),
    Case("PRelu", [[4, 1], [1, 7]], {}, "broadcasts to [4, 1]"),
    Case("DFT", [[1, 6, 6]], {}, "last dim is 6"),
    Case("Gemm", [[2, 3], [4, 5]], {}, "cannot be multiplied"),
    Case("Reshape", [[6], i64(4, -1)], {}, "float32[6] cannot be reshaped to [4, -1]"),
    Case("Reshape", [[6], ([2], "int64")], {}, "known only at run time"),
    Case("NonZero", [[6]], {}, "known only at run time"),
    Case("Unique", [[6]], {}, "known only at run time"),
    Case("Expand", [[1], i64(2 ** 40, 2 ** 40)], {}, "overflows"),
    Case("Tile", [[4], i64(2 ** 62)], {}, "overflows"),
    Case("ConstantOfShape", [i64(-1, 4)], {}, "negative dim"),
    Case("Gather", [i64(1, 2), scalar(2)], {}, "index 2 is out of range"),
    Case("Cast", [[2]], dict(to=TensorProto.STRING), "element type string"),
    Case("Slice", [[9], i64(5), i64(INT64_MAX), i64(0), i64(-1)], {}, "runtimes disagree"),
]

A = numpy.arange(24).reshape(2, 3, 4) - 7
FOLDS = [
    Case("Shape", [[2, 3, 4]], dict(start=-2), [i64(3, 4)]),
    Case("Size", [[2, 3, 4]], {}, [scalar(24)]),
    Case("Gather", [A, i64(-1, 0)], dict(axis=1), [A[:, [-1, 0]]]),
    Case("Slice", [A, i64(-1, 1), i64(INT64_MIN, 9), i64(2, 1), i64(-2, 1)], {}, [A[:, 1:, ::-2]]),
    Case("Concat", [A, A[:, :0], A[:, :1]], dict(axis=1), [numpy.concatenate([A, A[:, :1]], 1)]),
    Case("Split", [A, i64(1, 3)], dict(axis=2), [A[..., :1], A[..., 1:]]),
    Case("Transpose", [A], dict(perm=[2, 0, 1]), [A.transpose(2, 0, 1)]),
    Case("Tile", [A, i64(2, 1, 3)], {}, [numpy.tile(A, (2, 1, 3))]),
    Case("Expand", [A[:, :1], i64(2, 1, 5, 1)], {}, [numpy.broadcast_to(A[:, :1], (2, 2, 5, 4))]),
    Case("Where", [A[0] > 0, A, scalar(9)], {}, [numpy.where(A[0] > 0, A, 9)]),
    Case("Pad", [A, i64(0, 1, 0, 0, 0, 2), scalar(5)], {}, [numpy.pad(A, [(0, 0), (1, 0), (0, 2)], constant_values=5)]),
    Case("NonZero", [A % 3], {}, [numpy.array(numpy.nonzero(A % 3))]),
    Case("Range", [scalar(10), scalar(3), scalar(-3)], {}, [i64(10, 7, 4)]),
    Case("Div", [i64(-7, 7, INT64_MIN), i64(2, -2, -1)], {}, [i64(-3, -3, INT64_MIN)]),
    Case("Mod", [i64(-7, 7), i64(2, -2)], {}, [i64(1, -1)]),
    Case("Mod", [i64(-7, 7), i64(2, -2)], dict(fmod=1), [i64(-1, 1)]),
    Case("Sub", [i64(INT64_MAX), i64(1)], {}, [i64(INT64_MAX - 1)]),
    Case("Div", [f32(1, 331), f32(3)], {}, [f32(1, 331) / f32(3)]),
    Case("Pow", [f32(64), f32(-0.5)], {}, [f32(0.125)]),
    Case("Cast", [f32(-2.9, 2.9)], dict(to=TensorProto.INT32), [numpy.array([-2, 2], "int32")]),
    Case("Cast", [f32(2049, 2051, -1e9)], dict(to=TensorProto.FLOAT16), [f32(2048, 2052, "-inf").astype("float16")]),
    Case("ReduceProd", [A], dict(axes=[0, 2]), [A.prod((0, 2), keepdims=True)]),
    Case("CumSum", [A, scalar(1)], {}, [A.cumsum(1)]),
    Case("Clip", [A, None, scalar(3)], {}, [numpy.minimum(A, 3)]),
    Case("ConstantOfShape", [i64(300, 300)], dict(value=numpy_helper.from_array(f32(2))),
         [numpy.full((300, 300), 2, "float32")]),
    Case("Reshape", [numpy.arange(90_000), i64(300, -1)], {}, [numpy.arange(90_000).reshape(300, 300)]),
    Case("Relu", [[0, 3]], {}, [numpy.zeros((0, 3), "float32")]),
]


class Operators(OnnxTest):
    def test_output_types(self):
        for opset, cases in SHAPES.items():
            found = tensors(self.imported(side_by_side(cases, opset)))
            for k, case in enumerate(cases):
                with self.subTest(opset=opset, op=case.op):
                    outputs = [found[f"y{k}_{i}"] for i in range(len(case.result))]
                    self.assertEqual([(output["shape"], output["dtype"]) for output in outputs],
                                     [form if isinstance(form, tuple) else (form, "float32") for form in case.result])

    def test_every_refusal_names_its_node_in_one_run(self):
        lines = self.errors(side_by_side(REFUSALS, 18, lambda case: 1))
        self.assertEqual(len(lines), len(REFUSALS), self.messages)
        for k, (case, line) in enumerate(zip(REFUSALS, lines)):
            self.assertIn(f"node 'n{k}' ({case.op}): ", line)
            self.assertIn(case.result, line)

    def test_opsets_that_omc_does_not_know(self):
        nodes = [op("Add", "x x", "a"), op("Add", "a x", "y")]
        self.assert_one_error(model(nodes, {"x": [2]}, opset=28), "opset 28", "up to 27")
        self.assert_one_error(model(nodes, {"x": [2]}, opset=6), "2 nodes ('Add_0', 'Add_1')", "before opset 7")
        self.assert_one_error(model([op("Gelu", "x", "y")], {"x": [2]}, opset=19), "newer than the model's opset")

    def test_folded_values(self):
        graph = self.imported(side_by_side(FOLDS, 17))
        self.assertEqual(graph["nodes"], [])
        self.assertEqual(sorted(tensor["name"] for tensor in graph["constants"]), sorted(graph["outputs"]))
        for k, case in enumerate(FOLDS):
            for i, expected in enumerate(case.result):
                with self.subTest(case=k, op=case.op):
                    found = self.values(graph, f"y{k}_{i}")
                    self.assertEqual((found.dtype, found.shape, found.tolist()),
                                     (expected.dtype, expected.shape, expected.tolist()))

    def test_what_is_left_for_the_device(self):
        cases = [Case("Div", [i64(1), i64(0)], {}, [1]),
                 Case("Sqrt", [f32(-1)], {}, [1]),
                 Case("Cast", [f32(300)], dict(to=TensorProto.INT8), [1]),
                 Case("Exp", [f32(1)], {}, [1]),
                 Case("Range", [scalar(0), scalar(2 ** 16 + 1), scalar(1)], {}, [1]),
                 Case("DequantizeLinear", [numpy.ones(4, "int8"), scalar(0.5, "float32")], {}, [1]),
                 Case("RandomUniform", [], dict(shape=[2]), [1]),
                 Case("Dropout", [[4], None, scalar(True, "bool")], {}, [1]),
                 Case("Slice", [[4], i64(-1), i64(INT64_MIN), i64(0), i64(-1)], {}, [1]),
                 Case("Pad", [[4], i64(1, -1)], {}, [1]),
                 Case("Transpose", [[2, 2]], {}, [1])]
        self.assertEqual(tasks(self.imported(side_by_side(cases, 17))), [case.op for case in cases])

    def test_views_keep_only_their_data_input(self):
        cases = [Case("Reshape", [[2, 3], i64(-1)], {}, [1]),
                 Case("Flatten", [[2, 3, 4]], {}, [1]),
                 Case("Squeeze", [[1, 3], i64(0)], {}, [1]),
                 Case("Unsqueeze", [[3], i64(0)], {}, [1]),
                 Case("Identity", [[3]], {}, [1]),
                 Case("Dropout", [[3], scalar(0.5, "float32")], {}, [1]),
                 Case("Cast", [[3]], dict(to=TensorProto.FLOAT), [1]),
                 Case("Transpose", [[3, 1, 4]], dict(perm=[1, 0, 2]), [1]),
                 Case("Slice", [[4], i64(0), i64(INT64_MAX)], {}, [1]),
                 Case("Pad", [[4], i64(0, 0)], {}, [1]),
                 Case("Expand", [[4], i64(1, 1)], {}, [1])]
        graph = self.imported(side_by_side(cases, 17))
        self.assertEqual([(node.get("view"), node["inputs"]) for node in graph["nodes"]],
                         [(True, [f"x{k}_0"]) for k in range(len(cases))])
        self.assertEqual(graph.get("constants", []), [])

    def test_the_mask_of_an_inference_dropout_is_all_true(self):
        graph = self.imported(model([op("Dropout", "x", "y mask")], {"x": [3]}))
        self.assertEqual((tasks(graph), self.values(graph, "mask").tolist()), ([], [True] * 3))

    def test_shape_arithmetic_leaves_no_task(self):
        nodes = [op("Exp", "x", "only_measured"), op("Shape", "only_measured", "shape"),
                 op("Gather", "shape zero", "batch"), op("Unsqueeze", "batch axes", "first"),
                 op("Concat", "first rest", "target", axis=0), op("Reshape", "x target", "flat"),
                 op("Relu", "flat", "y")]
        constants = {"zero": 0, "axes": [0], "rest": [-1], "unread": f32(1)}
        graph = self.imported(model(nodes, {"x": ["n", 3, 4]}, constants=constants), "--input_shape=x:5,3,4")
        self.assertEqual((tasks(graph), tensors(graph)["y"]["shape"], graph.get("constants", [])),
                         (["Relu"], [5, 12], []))

    def test_an_old_meaning_is_spelled_out_in_the_attributes(self):
        for opset, attrs in ((11, {"axis": 1, "flatten_from_axis": True}), (13, {"axis": 1})):
            graph = self.imported(model([op("Softmax", "x", "y", axis=1)], {"x": [2, 3, 4]}, opset=opset))
            self.assertEqual(graph["nodes"][0]["attrs"], attrs)

    def test_estimates(self):
        cases = [Case("MatMul", [[2048, 2048], [2048, 2048]], {}, [1]),
                 Case("MatMul", [[4096, 4096], [4096, 4096]], {}, [1]),
                 Case("Relu", [[16]], {}, [1]),
                 Case("Gather", [[100_000, 1024], ([1], "int64")], {}, [1])]
        small, large, relu, gather = self.imported(side_by_side(cases, 17))["nodes"]
        self.assertEqual([(node["core"], node["block_dim"]) for node in (large, relu, gather)],
                         [("aic", 24), ("aiv", 1), ("aiv", 1)])
        self.assertAlmostEqual(large["cost_us"] / small["cost_us"], 8, delta=0.2)
        self.assertLess(gather["cost_us"], 1)

    def test_absent_optional_inputs_may_be_left_out_or_empty(self):
        def compiled(inputs):
            self.compile(self.save(model([op("Clip", inputs, "y")], {"x": [4], "most": []})))
            return (self.folder / "model.om").read_bytes()

        self.assertEqual(compiled(["x"]), compiled(["x", "", ""]))
        self.assertNotEqual(compiled(["x", "most"]), compiled(["x", "", "most"]))
        graph = self.imported(model([op("GRU", ["x", "w", "r", "", "", "h"], ["", "last"], hidden_size=2)],
                                    {"x": [5, 1, 3], "w": [1, 6, 3], "r": [1, 6, 2], "h": [1, 1, 2]}))
        self.assertEqual(graph["nodes"][0]["inputs"], ["x", "w", "r", "", "", "h"])
        self.assertEqual([tensor["shape"] for tensor in graph["nodes"][0]["outputs"]], [[5, 1, 1, 2], [1, 1, 2]])


def malformed_case(rng, schema):
    """A node with the names that its schema asks for, and arbitrary ranks, dims, values and absent inputs."""
    def number():
        return rng.choice([-1, 0, 0, 1, 1, 1, 2, 2, 3, rng.choice([-5, 2 ** 32, INT64_MAX, INT64_MIN])])

    def any_input(formal):
        if formal.option == defs.OpSchema.FormalParameterOption.Optional and rng.random() < 0.4:
            return None
        if formal.typeStr == "tensor(int64)" or rng.random() < 0.1:
            return numpy.array([number() for _ in range(rng.choice([0, 1, 1, 2, rank, 2 * rank]))], "int64")
        shape = [rng.choice([0, 1, 1, 2, 2, 2]) for _ in range(rank if rng.random() < 0.7 else rng.randrange(5))]
        return numpy.full(shape, rng.randrange(-1, 3), dtype) if constant else (shape, dtype)

    rank, constant, dtype = rng.randrange(5), rng.random() < 0.5, rng.choice(["float32", "int64"])
    kinds = defs.OpSchema.AttrType
    makers = {kinds.INT: number, kinds.FLOAT: rng.random,
              kinds.INTS: lambda: [number() for _ in range(max(1, rng.choice([rank - 2, 2 * rank - 4, rank])))],
              kinds.STRING: lambda: rng.choice(["SAME_UPPER", "VALID", "none", "ij,j->i", "...a->", "."])}
    attrs = {name: makers[attr.type]() for name, attr in sorted(schema.attributes.items())
             if attr.type in makers and (attr.required or rng.random() < 0.3)}
    formals = schema.inputs + [formal for formal in schema.inputs
                               if formal.option == defs.OpSchema.FormalParameterOption.Variadic]
    return Case(schema.name, [any_input(formal) for formal in formals], attrs, rng.randint(1, len(schema.outputs)))


class Robustness(OnnxTest):
    def test_malformed_nodes_are_refused_and_never_crash(self):
        rng = random.Random(8)
        history = [schema for schema in defs.get_all_schemas_with_history() if not schema.domain]
        for opset in (7, 11, 13, 17, 27):
            names = sorted({schema.name for schema in history if schema.since_version <= opset})
            schemas = [defs.get_schema(name, opset) for name in names]
            cases = [malformed_case(rng, schema) for schema in schemas for _ in range(12)]
            with self.subTest(opset=opset):
                self.assertRegex(self.errors(side_by_side(cases, opset, lambda case: case.result))[0], r"node 'n\d+'")

    def test_damaged_files_never_crash(self):
        rng = random.Random(2)
        branch = helper.make_graph([op("Relu", "x", "r")], "b", [], [helper.make_empty_tensor_value_info("r")])
        whole = model([op("If", "c", "a", then_branch=branch, else_branch=branch), op("Mul", "a w", "y")],
                      {"x": [256]}, constants={"c": True, "w": numpy.ones(256, "float32")}).SerializeToString()
        self.assert_one_error(self.write("model.onnx", whole[:700]), "truncated or damaged")
        for _ in range(40):
            damaged = bytearray(whole)
            damaged[rng.randrange(2, 200)] = rng.randrange(256)
            done = subprocess.run([OMC, "export", self.write("model.onnx", bytes(damaged)), "--output=out"],
                                  cwd=self.folder, capture_output=True)
            self.assertIn(done.returncode, (0, 2), done.stderr)
            self.assertTrue(done.returncode == 0 or b"model.onnx" in done.stderr, done.stderr)

    def test_conformance(self):
        done = subprocess.run([ROOT / "scripts" / "conformance", f"--omc={OMC}", "--least=95"], capture_output=True,
                              text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
