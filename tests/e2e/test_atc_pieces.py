"""How omc cuts an ONNX model for atc, and joins the results."""

import random

import numpy
import onnx
from onnx import helper, numpy_helper

import atc_like
from driving import SANDWICH, SHAPE, DrivingTest, network
from harness import BUILD
from onnx_models import body, model, op, value


def names(items):
    return [item.name for item in items]


def constants(piece):
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in piece.graph.initializer}


class Cutting(DrivingTest):
    def sources(self):
        """The nodes that each op of the result reads from, without the prefixes of the pieces."""
        def short(name):
            return name.split(":")[0].split("/")[-1]

        return {short(name): [short(edge.decode()) for edge in op.fields[5] if not edge.endswith(b":-1")]
                for name, op in atc_like.Parsed(self.result()).ops.items()}

    def test_the_pieces_lie_around_omcs_nodes(self):
        self.assertEqual(self.cut(SANDWICH), [["n_a"], ["n_c", "n_y"]])
        self.assertEqual([(names(p.graph.input), names(p.graph.output)) for p in self.pieces()],
                         [(["x"], ["a"]), (["a", "b"], ["y"])])
        self.assertEqual(atc_like.Parsed(self.result()).kernel_order(), ["atc1/n_a", "n_b", "atc2/n_c", "atc2/n_y"])
        self.omc("verify", "out.om", "--require_kernels")

    def test_random_graphs_get_the_fewest_pieces_and_keep_their_edges(self):
        for seed in range(8):
            draw, reads, runs, lines = random.Random(seed), {}, {"x": 0}, []
            own = {"x": True}
            for at in range(14):
                name, own[f"t{at}"] = f"t{at}", at == 5 or draw.random() < 0.3
                reads[name] = draw.choices(list(runs)[-5:], k=1 if own[name] else 2)
                # The most runs of atc's nodes on a path that ends here.
                runs[name] = max(runs[source] + (own[source] and not own[name]) for source in reads[name])
                lines.append(f"{name} = {'Neg' if own[name] else 'Sub'} {' '.join(reads[name])}")
            ends = [name for name in reads if not any(name in others for others in reads.values())]
            pieces = self.cut(network(*lines, outputs=ends))
            self.assertEqual(len(pieces), max(runs.values()), seed)
            self.assertCountEqual(sum(pieces, []), [f"n_{name}" for name in reads if not own[name]], seed)
            sources = self.sources()
            for name, read in reads.items():
                self.assertEqual(sources[f"n_{name}"], [s if s == "x" else f"n_{s}" for s in read], (seed, name))

    def test_ports_are_matched_by_names_that_end_alike(self):
        self.drive(model([op("Relu", "x", ["0"], name="r"), op("Exp", "x", ["e:0"], name="e"),
                          op("Neg", ["0"], "p", name="of_r"), op("Neg", ["e:0"], "q", name="of_e")],
                         {"x": SHAPE}, ["p", "q"]))
        self.assertEqual([self.sources()[name] for name in ("of_r", "of_e")], [["r"], ["e"]])

    def test_views_alone_need_no_atc(self):
        self.assertEqual(self.cut(network("a = Neg x", "b = Identity a", "y = Neg b")), [])

    def test_a_view_in_a_piece_gets_its_static_shape(self):
        self.drive(network("a = Neg x", "b = Relu a", "s = Shape b", "c = Unsqueeze b zero", "d = Exp c",
                           "y = Reshape d s", constants={"zero": [0]}))
        piece, = self.pieces()
        self.assertEqual([node.op_type for node in piece.graph.node], ["Relu", "Reshape", "Exp", "Reshape"])
        self.assertEqual([list(sizes) for sizes in constants(piece).values()], [[1, 4, 8], [4, 8]])

    def test_each_piece_holds_its_constants_and_computes_its_own_weights(self):
        weights = {"w": numpy.arange(32, dtype="float32").reshape(SHAPE), "two": numpy.float32(2)}
        proto = network("e = Exp w", "four = Mul two two", "a = Add x e", "b = Neg a", "c = Mul b e", "y = Div c four",
                        constants=weights)
        self.assertEqual(self.cut(proto), [["n_e", "n_a"], ["n_e", "n_c", "n_y"]])
        first, second = map(constants, self.pieces())
        self.assertEqual((list(first), list(second), second["four"]), (["w"], ["w", "four"], 4))
        numpy.testing.assert_array_equal(second["w"], weights["w"])
        self.assertNotIn(weights["w"].tobytes(), self.result())

    def test_random_numbers_are_drawn_once(self):
        proto = network("r = RandomUniformLike w", "a = Add x r", "b = Neg a", "y = Mul b r",
                        constants={"w": numpy.zeros(SHAPE, "float32")})
        self.assertEqual(self.cut(proto), [["n_r", "n_a"], ["n_y"]])

    def test_a_function_is_cut_inside(self):
        inner = [op("LeakyRelu", "p", "q", name="first", alpha=0.5), op("Neg", "q", "r"),
                 op("Exp", "r", "s", name="last")]
        function = helper.make_function("local", "F", ["p"], ["s"], inner, [helper.make_opsetid("", 17)])
        proto = model([op("F", "x", "y", name="call", domain="local")], {"x": SHAPE}, functions=[function])
        self.assertEqual(self.cut(proto), [["call/first"], ["call/last"]])
        self.assertEqual(list(self.pieces()[0].graph.node[0].attribute), list(inner[0].attribute))

    def test_a_decided_branch_and_a_sequence_become_plain_nodes(self):
        branches = {"then_branch": body([op("Relu", "b", "then")]), "else_branch": body([op("Exp", "b", "else")])}
        self.drive(model([op("Neg", "x", "a"), op("SplitToSequence", "a", "s"), op("SequenceAt", "s one", "b"),
                          op("If", "yes", "y", **branches)], {"x": SHAPE}, constants={"one": 1, "yes": True}))
        self.assertEqual([node.op_type for node in self.pieces()[0].graph.node], ["Split", "Identity", "Relu"])

    def test_an_old_opset_keeps_its_meaning(self):
        self.drive(model([op("Neg", "x", "a"), op("Softmax", "a", "y", axis=0)], {"x": SHAPE}, opset=11))
        piece, = self.pieces()
        self.assertEqual((piece.opset_import[0].version, names(piece.graph.node[0].attribute)), (11, ["axis"]))

    def test_a_custom_op_without_kernels_goes_to_atc_with_its_domain(self):
        proto = model([op("Relu", "x", "a"), op("Neg", "a", "b"), op("Mine", "b", "c", domain="mine"),
                       op("Exp", "c", "y")], {"x": SHAPE}, value_info=[value("c", SHAPE)])
        proto.opset_import.append(helper.make_opsetid("mine", 3))
        self.drive(proto)
        first, second = self.pieces()
        self.assertEqual([[(i.domain, i.version) for i in piece.opset_import] for piece in (first, second)],
                         [[("", 17)], [("", 17), ("mine", 3)]])
        self.assertEqual((second.graph.node[0].domain, names(second.graph.value_info)), ("mine", ["c"]))

    def test_external_data_stay_external(self):
        weights = {name: numpy.full((8, 64), at, "float32") for at, name in enumerate("vw")}
        proto = network("a = Neg x", "b = MatMul a v", "c = MatMul a w", "y = Add b c", constants=weights)
        onnx.save(proto, str(self.folder / "stored.onnx"), save_as_external_data=True, location="weights.bin")
        self.drive(onnx.load(str(self.folder / "stored.onnx"), load_external_data=False))
        self.assertEqual((self.log / "0/piece.data").stat().st_size, 4096)
        numpy.testing.assert_equal(constants(self.pieces()[0]), weights)

    def test_the_interface_flags_shape_the_pieces(self):
        proto = network("a = Neg x", "b = Relu a", "y = Exp b")
        proto.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
        self.drive(proto, "--input_shape=x:4,8", "--out_nodes=b", "--output_type=FP16")
        piece, = self.pieces()
        self.assertEqual((list(piece.graph.input), list(piece.graph.output)),
                         ([value("a", SHAPE)], [value("b", SHAPE, "float16")]))
        self.assertEqual(set(self.runs[0]), {"framework", "model", "output", "soc_version"})

    def test_a_plugins_attached_stream_joins_atcs_kernels(self):
        proto = model([op("Relu", "x", "qkv", name="before"), op("PrefixAttention", "qkv bounds", "a", domain="mine"),
                       op("Exp", "a", "y", name="after")], {"x": [4, 36], "bounds": ([3], "int32")})
        plugin = BUILD / "testdata/plugins/libprefix_attention.so"
        self.assertEqual(self.cut(proto, f"--op_plugin={plugin}", "--require_kernels=false"), [["before"], ["after"]])
        self.assertIn("attached 'planner'", self.omc("dump", "out.om").stdout)
