"""Whole ONNX models: names, inlining, custom operators, weights and atc's interface flags."""

import os
import shlex
import subprocess
import unittest

import numpy
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from harness import OMC
from onnx_models import OnnxTest, body, f32, model, op, tasks, tensors, value


def function(name, inputs, outputs, nodes, opset=17):
    return helper.make_function("local", name, inputs.split(), outputs.split(), nodes, [helper.make_opsetid("", opset)])


def with_newer_field(message, number, content):
    """Adds a short field that this version of the onnx package does not know."""
    message.MergeFromString(bytes([number << 3 | 2, len(content)]) + content)
    return message


class Structure(OnnxTest):
    def test_node_names_are_made_unique_and_tensors_keep_theirs(self):
        nodes = [op("Relu", "x:0", "a"), op("Relu", "a", "b", name="same"), op("Relu", "b", "c", name="same"),
                 op("Relu", "c", "d", name="same_1"), op("Relu", "d", "输出", name="Relu_0")]
        graph = self.imported(model(nodes, {"x:0": [2]}))
        self.assertEqual([node["name"] for node in graph["nodes"]], ["Relu_0_1", "same", "same_2", "same_1", "Relu_0"])
        self.assertEqual(list(tensors(graph)), ["x:0", "a", "b", "c", "d", "输出"])

    def test_nodes_may_come_in_any_order_and_unneeded_ones_are_dropped(self):
        nodes = [op("Exp", "a", "y"), op("Unknown", "x", "unread"), op("Relu", "x", "a")]
        self.assertEqual(tasks(self.imported(model(nodes, {"x": [2]}, ["y"]))), ["Relu", "Exp"])

    def test_broken_graphs(self):
        for nodes, message in (([op("Relu", "y", "a"), op("Exp", "a", "y")], "cycle: 'Exp_1' -> 'Relu_0' -> 'Exp_1'"),
                               ([op("Relu", "x", "y"), op("Exp", "x", "y")], "tensor 'y' is defined twice"),
                               ([op("Relu", "lost", "a"), op("Exp", "a", "y")], "node 'Relu_0' reads tensor 'lost'")):
            self.assert_one_error(model(nodes, {"x": [2]}), message)

    def test_an_export_compiles_to_the_same_bytes(self):
        odd = op("Odd", "c", "y", domain="mine", whole=1.0, endless=[float("inf"), -float("nan")], raw=b"\xff\0")
        odd.attribute.append(AttributeProto(name="none", type=AttributeProto.FLOATS))
        nodes = [op("Conv", "x w", "a", strides=[1, 1], pads=[1, 1, 1, 1]), op("Flatten", "a", "b"),
                 op("LeakyRelu", "b", "c", alpha=0.1), odd]
        weights = numpy.arange(576, dtype="float32").reshape(8, 8, 3, 3)
        source = self.save(model(nodes, {"x": [1, 8, 4, 4]}, constants={"w": weights}, value_info=[value("y", [3])]))
        self.assertEqual(list(self.export(source)["nodes"][0]["attrs"]), ["pads", "strides"])
        self.compile(source, name="direct")
        self.compile(self.folder / "export" / "graph.json", name="again")
        self.assertEqual((self.folder / "direct.om").read_bytes(), (self.folder / "again.om").read_bytes())

    def test_a_declared_output_shape_that_differs_gets_a_warning(self):
        proto = model([op("Relu", "x", "y")], {"x": [2]})
        proto.graph.output[0].CopyFrom(value("y", [3]))
        self.assertEqual(tensors(self.imported(proto))["y"]["shape"], [2])
        self.assertIn("output 'y' is declared as float32[3]", self.messages)


class Inlining(OnnxTest):
    def test_functions_with_attributes_defaults_overloads_and_absent_inputs(self):
        leaky = op("LeakyRelu", "clipped", "out", name="leaky")
        leaky.attribute.append(AttributeProto(name="alpha", ref_attr_name="slope", type=AttributeProto.FLOAT))
        block = function("Block", "in least", "out", [op("Clip", "in least", "clipped", name="clip"), leaky])
        with_newer_field(block, 11, helper.make_attribute("slope", 0.25).SerializeToString())
        other = with_newer_field(function("Block", "in", "in", []), 13, b"nothing")
        nodes = [op("Block", "x x0", "a", domain="local", name="one", slope=0.5),
                 op("Block", "a", "b", domain="local", name="two"),
                 with_newer_field(op("Block", "b", "y", domain="local", name="three"), 8, b"nothing")]
        graph = self.imported(model(nodes, {"x": [2], "x0": []}, functions=[block, other]))
        self.assertEqual([(n["name"], n["inputs"], n["outputs"][0]["name"], n.get("attrs")) for n in graph["nodes"]],
                         [("one/clip", ["x", "x0"], "one/clipped", None),
                          ("one/leaky", ["one/clipped"], "a", {"alpha": 0.5}),
                          ("two/clip", ["a"], "two/clipped", None),
                          ("two/leaky", ["two/clipped"], "b", {"alpha": 0.25}),
                          ("three/output_0", ["b"], "y", None)])

    def test_a_function_has_its_own_opset(self):
        old = function("Old", "in", "out", [op("ReduceMean", "in", "out", axes=[0])], opset=13)
        graph = self.imported(model([op("Old", "x", "y", domain="local")], {"x": [2, 3]}, opset=18, functions=[old]))
        self.assertEqual(tensors(graph)["y"]["shape"], [1, 3])

    def test_functions_that_recurse_or_explode(self):
        def doubling(name, callee):
            return function(name, "a", "c", [op(callee, x, y, domain="local") for x, y in ("ab", "bc")])

        call = [op("F0", "x", "y", domain="local")]
        self.assert_one_error(model(call, {"x": [2]}, functions=[doubling("F0", "F0")]), "call themselves")
        self.assert_one_error(model(call, {"x": [2]}, functions=[doubling(f"F{i}", f"F{i + 1}") for i in range(40)]),
                              "more than 4000000 nodes")

    def test_an_if_that_shapes_decide_is_inlined(self):
        nodes = [op("Size", "x", "size"), op("Equal", "size two", "is_pair"),
                 op("If", "is_pair", "y", name="choice", then_branch=body([op("Exp", "late", "t")]),
                    else_branch=body([op("Mul", "x w", "t")], constants={"w": f32(3)})),
                 op("Relu", "x", "late")]
        source = model(nodes, {"x": ["n"]}, ["y"], {"two": 2})
        for size, expected in ((2, ["Relu", "Exp"]), (3, ["Mul"])):
            graph = self.imported(source, f"--input_shape=x:{size}")
            self.assertEqual((tasks(graph), graph["outputs"]), (expected, ["y"]))

    def test_sequences_and_optionals_leave_only_tensors(self):
        nodes = [op("SplitToSequence", "x", "rows", keepdims=0), op("SequenceErase", "rows zero", "fewer"),
                 op("SequenceAt", "rows last", "row"), op("Optional", "row", "maybe"),
                 op("OptionalGetElement", "maybe", "sure"), op("OptionalHasElement", "maybe", "full"),
                 op("SequenceInsert", "fewer sure zero", "mixed"), op("SequenceLength", "fewer", "length"),
                 op("ConcatFromSequence", "mixed", "y", axis=1, new_axis=1)]
        graph = self.imported(model(nodes, {"x": [3, 5]}, ["y", "length", "full"], {"zero": 0, "last": -1}))
        self.assertEqual((tasks(graph), tensors(graph)["y"]["shape"]), (["Split", "Concat"], [5, 3]))
        self.assertEqual((self.values(graph, "length"), self.values(graph, "full")), (2, True))
        viewed = {node["outputs"][0]["name"]: node["inputs"][0] for node in graph["nodes"] if node.get("view")}
        parts = graph["nodes"][-1]["inputs"]
        while any(part in viewed for part in parts):
            parts = [viewed.get(part, part) for part in parts]
        self.assertEqual(parts, ["rows/2", "rows/1", "rows/2"])
        self.assert_one_error(model(nodes[:1], {"x": [3, 5]}), "output 'rows' is a sequence")

    def test_control_flow_and_data_dependent_shapes_are_refused_together_without_echoes(self):
        branch = body([op("Relu", "x", "t")])
        nodes = [op("Loop", ["", "", "x"], "a", name="loop", body=branch), op("Relu", "a", "b"),
                 op("SequenceMap", "b", "c", name="map", body=branch),
                 op("NonZero", "c", "d", name="nonzero"), op("Cast", "d", "e", to=TensorProto.BOOL),
                 op("If", "e", "f", name="if", then_branch=branch, else_branch=branch),
                 op("Shape", "f", "g"), op("Reshape", "x g", "y")]
        self.assertEqual([line.split("'")[1] for line in self.errors(model(nodes, {"x": [2]}))],
                         ["loop", "map", "nonzero"])


class CustomOperators(OnnxTest):
    def test_one_run_lists_every_unknown_operator(self):
        nodes = [op("Warp", "x", "a", domain="mine"), op("Relu", "a", "b"), op("Warp", "b", "c", domain="mine"),
                 op("Blend", "c", "y")]
        blend, warp = self.errors(model(nodes, {"x": [2]}))
        self.assertIn("unknown operator 'Blend' of domain 'ai.onnx', in 1 node ('Blend_3')", blend)
        self.assertIn("unknown operator 'Warp' of domain 'mine', in 2 nodes ('Warp_0', 'Warp_2')", warp)
        self.assertRegex(warp, "--op_plugin.*value_info")

    def test_stored_shapes_serve_only_while_they_hold(self):
        def stored(shape):
            return model([op("Relu", "x", "a", domain="mine"), op("Exp", "a", "y")], {"x": ["batch", 4]},
                         value_info=[value("a", shape, "float16")])

        y = tensors(self.imported(stored(["batch", 9]), "--input_shape=x:5,4"))["y"]
        self.assertEqual((y["dtype"], y["shape"]), ("float16", [5, 9]))
        self.assert_one_error(stored(["batch", 9]), "voids the shapes stored", flags=["--input_shape=x:5,8"])
        self.assert_one_error(stored(["other", 9]), "unknown operator 'Relu'", flags=["--input_shape=x:5,4"])
        self.assert_one_error(stored([-1, 9]), "unknown operator 'Relu'", flags=["--input_shape=x:5,4"])


def external(name, shape, **entries):
    tensor = TensorProto(name=name, data_type=TensorProto.FLOAT, dims=shape, data_location=TensorProto.EXTERNAL)
    for key, text in entries.items():
        tensor.external_data.add(key=key, value=str(text))
    return tensor


def summing(*weights):
    proto = model([op("Sum", ["x"] + [tensor.name for tensor in weights], "y")], {"x": [1]})
    proto.graph.initializer.extend(weights)
    return proto


class Weights(OnnxTest):
    def test_every_way_to_store_a_tensor(self):
        arrays = {f"{dtype}_{count}": (numpy.arange(count) % 100).astype(dtype) for count in (3, 600)
                  for dtype in ("float16", "float32", "float64", "int8", "uint16", "uint32", "int64", "bool")}
        nodes = []
        for name, array in arrays.items():
            raw = numpy_helper.from_array(array)
            typed = helper.make_tensor("", raw.data_type, raw.dims, array.tolist())
            nodes += [op("Constant", [], f"raw_{name}", value=raw), op("Constant", [], f"typed_{name}", value=typed)]
        nodes += [op("Constant", [], "ints", value_ints=[4, 5]), op("Constant", [], "float", value_float=0.5)]
        graph = self.imported(model(nodes, outputs=[node.output[0] for node in nodes]))
        for name, array in arrays.items():
            for form in ("raw", "typed"):
                self.assertEqual(self.values(graph, f"{form}_{name}").tobytes(), array.tobytes(), (form, name))
        self.assertEqual([self.values(graph, name).tolist() for name in ("ints", "float")], [[4, 5], 0.5])

    def test_external_data(self):
        self.write("net/data/w.bin", f32(1, 2, 3, 4, 5).tobytes())
        source = self.save(summing(external("a", [2], location="data/w.bin"),
                                   external("b", [2], location="./data/w.bin", offset=12, length=8)), "net/model.onnx")
        graph = self.export(source)
        self.assertEqual([self.values(graph, name).tolist() for name in "ab"], [[1, 2], [4, 5]])
        self.compile(source, "--depfile=model.d")
        self.assertIn("net/data/w.bin", (self.folder / "model.d").read_text())

    def test_a_model_and_its_data_may_both_be_links_into_a_cache(self):
        (self.folder / "net").mkdir()
        (self.folder / "net/w.bin").symlink_to(self.write("blobs/1", f32(7).tobytes()))
        (self.folder / "net/model.onnx").symlink_to(self.save(summing(external("w", [1], location="w.bin")), "blobs/2"))
        self.assertEqual(self.values(self.export("net/model.onnx"), "w").tolist(), [7])

    def test_external_data_that_is_refused(self):
        outside = self.write("net_other/w.bin", bytes(8))
        self.write("net/short.bin", bytes(4))
        (self.folder / "net/link.bin").symlink_to(outside)
        for entries, message in ((dict(location="../net_other/w.bin"), "not inside the model's folder"),
                                 (dict(location=outside), "not inside the model's folder"),
                                 (dict(location="link.bin"), "leads out of the model's folder"),
                                 (dict(location="short.bin"), "'short.bin' is too short"),
                                 (dict(location="short.bin", length=4), "needs 8 bytes and 4 are stored"),
                                 (dict(location="short.bin", offset=-1), "no byte count")):
            self.assert_one_error(self.save(summing(external("w", [2], **entries)), "net/model.onnx"), message)

    def test_a_missing_file_is_reported_once_and_only_if_it_is_needed(self):
        proto = summing(external("a", [1], location="gone.bin"), external("b", [1], location="gone.bin"))
        self.assert_one_error(proto, "external data 'gone.bin' is missing")
        del proto.graph.node[0].input[1:]
        self.assertEqual(self.imported(proto)["outputs"], ["y"])

    @unittest.skipIf(os.environ.get("OMC_SANITIZED"), "a sanitizer holds on to freed memory")
    def test_weights_stream(self):
        count = 16 << 20
        os.truncate(self.write("w.bin", b"outer"), 4 * count)
        inner = numpy_helper.from_array(numpy.ones(count, "float32"), "inner")
        source = self.save(summing(inner, external("outer", [count], location="w.bin")))
        done = subprocess.run(["/usr/bin/time", "-f", "%M", OMC, "compile", source, "--output=model"],
                              cwd=self.folder, capture_output=True, text=True, check=True)
        self.assertGreater((self.folder / "model.om").stat().st_size, 8 * count)
        self.assertLess(int(done.stderr.split()[-1]) << 10, 4 * count)


def two_heads():
    nodes = [op("Relu", "image:0", "a", name="stem"), op("Split", "a", "left right", name="fork", axis=1),
             op("Add", "left scale", "y", name="add"), op("Exp", "right", "z", name="exp")]
    return model(nodes, {"image:0": ["batch", 2, -1, 4], "scale": []}, ["y", "z"])


SHAPE = "--input_shape=image:0:3,2,5,4"


class Flags(OnnxTest):
    def test_input_shape(self):
        for flag in (SHAPE, "--input_shape= image:0 : 3, 2, 5, 4; scale:;"):
            self.assertEqual(tensors(self.imported(two_heads(), flag))["y"]["shape"], [3, 1, 5, 4])

    def test_a_missing_shape_shows_the_inputs_and_a_flag_to_paste(self):
        self.assert_one_error(two_heads(), "none for input 'image:0'", "'image:0' float32[batch, 2, ?, 4]",
                              "'scale' float32[]")
        pasted = shlex.split(self.messages[self.messages.index("--input_shape="):])
        self.assertEqual(tensors(self.imported(two_heads(), *pasted))["y"]["shape"], [1, 1, 1, 4])

    def test_bad_input_shapes(self):
        for text, message in (("imgae:0:1,2,3,4", "did you mean 'image:0'?"), ("image:0:1,2", "the input has 4"),
                              ("image:0:-1,2,3,4", "'-1' asks for a dynamic shape"),
                              ("image:0:1~6,2,3,4", "'1~6' asks for a dynamic shape"),
                              ("image:0:1,2,x,4", "'x' is no size"), ("scale:;scale:", "named twice"),
                              ("1,2,3,4", "expected NAME:DIM")):
            cause, advice = self.errors(two_heads(), f"--input_shape={text}")
            self.assertIn(message, cause)
            self.assertIn('--input_shape="image:0:1,2,1,4', advice)
        self.assert_one_error(two_heads(), "input 'image:0'", "overflows",
                              flags=[f"--input_shape=image:0:{2 ** 40},2,{2 ** 40},4"])

    def test_input_format(self):
        source = model([op("Add", "a b", "c"), op("Add", "c d", "y")], {"a": [1] * 4, "b": [1] * 5, "d": [1]})
        for flag, formats in (("", "NCHW ND ND"), ("NCHW", "NCHW ND ND"), ("NCDHW", "ND NCDHW ND"), ("ND", "ND ND ND")):
            graph = self.imported(source, *([f"--input_format={flag}"] if flag else []))
            self.assertEqual([tensor.get("format", "ND") for tensor in graph["inputs"]], formats.split())
        self.assert_one_error(source, "NCHW, NCDHW or ND", flags=["--input_format=NHWC"])

    def test_out_nodes(self):
        source = two_heads()
        source.graph.node[2].op_type = "Unsupported"
        for flag in ("z;left", "exp:0;fork:0"):
            graph = self.imported(source, SHAPE, f"--out_nodes={flag}")
            self.assertEqual((graph["outputs"], tasks(graph)), (["z", "left"], ["Relu", "Split", "Exp"]))
        for flag, message in (("z;fork:0", "mixes"), ("fork:2", "node 'fork' has 2 outputs"),
                              ("stem", "name one as 'stem:0'"), ("rigth", "did you mean 'right'?")):
            self.assert_one_error(source, message, flags=[SHAPE, f"--out_nodes={flag}"])

    def test_output_type(self):
        for flags, dtypes in ((["--output_type=FP16"], ["float16", "float16"]),
                              (["--output_type=FP32"], ["float32", "float32"]),
                              (["--output_type=z:HIF8"], ["float32", "hifloat8"]),
                              (["--output_type=add:0:UINT8", "--out_nodes=add:0;exp:0"], ["uint8", "float32"])):
            graph = self.imported(two_heads(), SHAPE, *flags)
            self.assertEqual((graph["outputs"], [tensors(graph)[name]["dtype"] for name in "yz"]), (["y", "z"], dtypes))
            self.assertEqual(tasks(graph).count("Cast"), 2 - dtypes.count("float32"))
        for flag, message in (("HALF", "expected FP32, FP16"), ("stem:0:FP16", "add it to --out_nodes"),
                              ("FP16;FP32", "one type for all"), ("y:FP16;add:0:INT8", "twice")):
            self.assert_one_error(two_heads(), message, flags=[SHAPE, f"--output_type={flag}"])

    def test_a_node_that_reads_a_converted_output_gets_it_unconverted(self):
        graph = self.imported(model([op("Relu", "x", "a"), op("Exp", "a", "b")], {"x": [2]}, ["a", "b"]),
                              "--output_type=a:FP16")
        self.assertEqual(tensors(graph)[graph["nodes"][1]["inputs"][0]]["dtype"], "float32")
