"""omc refit, against files whose weights NumPy has laid out."""

import numpy
import onnx

from atc_like import BASE, CMO, KERNELS, WEIGHTS, Parsed
from atc_weights import (Compiled, Stored, c1hwncoc0, channels, constants_read, example, factor, filters, flat,
                         fractal_z, fractal_z_c04, half, matrix, nc1hwc0)
from harness import TESTDATA, OmcTest, tensor
from onnx_models import body, f32, model, op


def normal(seed):
    generator = numpy.random.default_rng(seed)
    return lambda *shape: generator.standard_normal(shape, "float32")


def network(nodes, **constants):
    return model(nodes, {"x": [1, 4]}, constants=constants)


def layer(kind, weight, *stored, **attrs):
    """A model of the one node `n`, and the op for it."""
    return network([op(kind, "x w", "y", name="n", **attrs)], w=weight), {"n": (None, *stored)}


class RefitTest(OmcTest):
    def refit(self, compiled, old, new, status=0):
        for name, content in (("m.om", compiled), ("old.onnx", old), ("new.onnx", new)):
            self.write(name, content if isinstance(content, bytes) else content.SerializeToString())
        (self.folder / "out.om").unlink(missing_ok=True)
        self.done = self.omc("refit", "m.om", "--from=old.onnx", "--to=new.onnx", "--output=out", status=status)
        return None if status else (self.folder / "out.om").read_bytes()

    def assert_refits(self, make, wide=True):
        """`make` gives a model and its ops from random numbers. The result must be the file of the new numbers."""
        (old, old_ops), (new, new_ops) = make(normal(1)), make(normal(2))
        result = self.refit(Compiled(old_ops).built(wide), old, new)
        self.assertTrue(result == Compiled(new_ops).built(wide), self.done.stdout)

    def assert_reads(self, result, ops):
        for name, (_, *constants) in ops.items():
            self.assertEqual(constants_read(result, name), [stored.array.tobytes() for stored in constants], name)

    def assert_refused(self, compiled, old, new, *parts):
        self.refit(compiled if isinstance(compiled, bytes) else Compiled(compiled).built(), old, new, status=2)
        for part in parts:
            self.assertIn(part, self.done.stderr)
        self.assertEqual([path.name for path in self.folder.iterdir() if "out" in path.name or "tmp" in path.name], [])


class Layouts(RefitTest):
    def assert_stores(self, shape, store, kind="Conv"):
        def make(random):
            weight = random(*shape)
            return layer(kind, weight, store(weight))

        with self.subTest(shape=shape):
            self.assert_refits(make)

    def test_the_numpy_layout_agrees_with_a_real_file(self):
        weight = numpy.zeros((96, 1, 3, 3))
        weight[17, 0, 0, 1] = 1
        stored = fractal_z(weight, 96)
        self.assertEqual((stored.shape, numpy.flatnonzero(stored).tolist()), ((54, 1, 16, 16), [2577]))

    def test_filters(self):
        for *shape, groups in ((20, 35, 3, 2, 1), (32, 48, 1, 1, 1), (40, 1, 3, 3, 40), (24, 6, 1, 1, 4),
                               (36, 4, 3, 3, 6), (32, 16, 2, 2, 2), (10, 24, 1, 1, 5), (150, 130, 3, 3, 1)):
            self.assert_stores(shape, lambda w: filters(w, groups))

    def test_other_forms_of_a_filter(self):
        self.assert_stores((20, 3, 7, 5), lambda w: Stored(fractal_z_c04(half(w)), "FRACTAL_Z_C04", w.shape))
        self.assert_stores((20, 1, 3, 2), lambda w: Stored(c1hwncoc0(half(w).reshape(1, 20, 3, 2)), "C1HWNCoC0",
                                                           (1, 20, 3, 2)))
        self.assert_stores((8, 2, 3, 3), lambda w: Stored(fractal_z(half(w), 4), "FRACTAL_Z", w.shape,
                                                          attrs={"format_for_int": 4 << 8 | 4}))
        self.assert_stores((9, 10, 3, 2), lambda w: Stored(fractal_z(w, c0=8), "FRACTAL_Z", w.shape))
        self.assert_stores((9, 10, 3, 2), lambda w: Stored(fractal_z(half(w)), "FRACTAL_Z", (3, 2, 10, 9), "HWCN"))

    def test_matrices(self):
        for shape in ((20, 35), (2, 3, 17, 32), (300, 1000)):
            self.assert_stores(shape, matrix, "MatMul")
        self.assert_stores((20, 35), lambda w: matrix(w.T), "MatMul")
        self.assert_stores((20, 20), lambda w: matrix(w.T), "MatMul")
        self.assert_stores((10, 80), lambda w: filters(w.reshape(10, 20, 2, 2)), "Gemm")

    def test_vectors_and_images(self):
        self.assert_stores((37,), flat, "Add")
        self.assert_stores((37,), channels, "Add")
        self.assert_stores((5,), lambda w: Stored(w, "NCHW", w.shape), "Add")
        self.assert_stores((37, 1, 1), lambda w: channels(w.ravel()), "PRelu")
        self.assert_stores((2, 19, 3, 5), lambda w: Stored(nc1hwc0(half(w)), "NC1HWC0", w.shape), "Mul")
        self.assert_stores((1, 3, 2, 5), lambda w: Stored(nc1hwc0(half(w), 4), "NC1HWC0_C04", w.shape), "Mul")
        self.assert_stores((19, 3, 5), lambda w: Stored(nc1hwc0(half(w)[None]), "NC1HWC0", w.shape), "Mul")

    def test_sources_of_other_dtypes(self):
        def bytewise(random):
            weight = (random(20, 40, 3, 3) * 20).astype("int8")
            return layer("ConvInteger", weight, Stored(fractal_z(weight, c0=32), "FRACTAL_Z", weight.shape))

        self.assert_refits(bytewise)
        self.assert_refits(lambda random: layer("Conv", w := half(random(5, 3, 2, 2)), filters(w)), wide=False)

    def test_rounding_goes_to_even_and_keeps_subnormals(self):
        values = f32(1 + 2 ** -11, 1 + 3 * 2 ** -11, 2 ** -24, 2 ** -25, 3 * 2 ** -25, -0.0, 65519, -1e-6)
        codes = numpy.array([0x3C00, 0x3C02, 1, 0, 2, 0x8000, 0x7BFF, 0x8011], "<u2")
        for count in (7, 8):  # eight at a time take another path
            old, ops = layer("Add", weight := normal(1)(count), flat(weight))
            result = self.refit(Compiled(ops).built(), old, layer("Add", values[-count:])[0])
            self.assertEqual(constants_read(result, "n"), [codes[-count:].tobytes()])


class Mapping(RefitTest):
    def assert_folds(self, kind, shape, count, scaled, has_bias=True, store=filters, **attrs):
        def make(random):
            t = dict(w=random(*shape), b=random(count), g=random(count), s=random(count), m=random(count),
                     v=abs(random(count)))
            k = factor(t["g"], t["v"], 1e-3)
            nodes = [op(kind, "x w b" if has_bias else "x w", "a", name="layer", **attrs),
                     op("BatchNormalization", "a g s m v", "y", name="norm", epsilon=1e-3)]
            bias = (t["b"] * has_bias - t["m"]) * k + t["s"]
            return network(nodes, **t), {"fused": (["norm", "layer"], store(scaled(t["w"], k)), flat(bias))}

        with self.subTest(kind=kind, attrs=attrs):
            self.assert_refits(make)

    def test_batch_norm_is_folded(self):
        self.assert_folds("Conv", (100, 80, 3, 3), 100, lambda w, k: w * k[:, None, None, None])
        self.assert_folds("ConvTranspose", (6, 20, 2, 2), 20, lambda w, k: w * k[:, None, None], has_bias=False)
        self.assert_folds("ConvTranspose", (6, 5, 2, 2), 10, lambda w, k: w * k.reshape(2, 5, 1, 1).repeat(3, 0),
                          store=lambda w: filters(w, 2), group=2)
        self.assert_folds("Gemm", (7, 20), 7, lambda w, k: w * k[:, None], store=matrix, transB=1)
        self.assert_folds("Gemm", (7, 20), 20, lambda w, k: w * k, store=matrix)

    def test_batch_norm_that_did_nothing_before_training(self):
        def make(t, weight, folded):
            nodes = [op("Conv", "x w", "a", name="conv"), op("BatchNormalization", "a g s m v", "y", name="norm")]
            k = factor(t["g"], t["v"])
            ops = ({"conv": (None, filters(weight * k[:, None, None, None]), flat(t["s"] - t["m"] * k))} if folded else
                   {"conv": (None, filters(weight)), "norm": (None, channels(k), channels(t["s"] / k - t["m"]))})
            return network(nodes, w=weight, **t), ops

        random, weight = normal(1), numpy.arange(12, dtype="float32").reshape(3, 4, 1, 1)
        for folded in (True, False):
            old, old_ops = make(dict(g=f32(1, 1, 1), s=f32(0, 0, 0), m=f32(0, 0, 0), v=f32(1, 1, 1)), weight, folded)
            new, new_ops = make(dict(g=random(3), s=random(3), m=random(3), v=abs(random(3))), weight, folded)
            self.assert_reads(self.refit(Compiled(old_ops).built(), old, new), new_ops)

    def test_nodes_that_atc_computes_while_it_compiles(self):
        def make(random):
            w, b = random(20, 35), half(random(20))
            nodes = [op("Transpose", "w", "wt"), op("MatMul", "x wt", "a"), op("Cast", "b", "wide", to=1),
                     op("Reshape", "wide shape", "row"), op("Add", "a row", "y", name="/fc/Add")]
            names = ["MatMul_1", "/fc/Addfunction_graph_0//fc/Add"]
            return network(nodes, w=w, b=b, shape=[1, 20]), {"fused": (names, matrix(w.T), flat(b))}

        self.assert_refits(make)

    def test_a_constant_that_is_converted_at_run_time(self):
        def make(weight):
            source, ops = layer("Conv", weight)
            compiled = Compiled({"trans_TransData_0": ([], flat(weight)), **ops})
            compiled.ops["trans_TransData_0"][2] = "TransData"
            return source, compiled.built()

        (old, compiled), (new, expected) = (make(normal(seed)(4, 3, 2, 2)) for seed in (1, 2))
        self.assertEqual(self.refit(compiled, old, new), expected)

    def test_names_and_identity_nodes_may_differ(self):
        a, b, c = (normal(seed)(8) for seed in range(3))
        old = network([op("Identity", "a", "b", name="Identity_0"), op("Add", "x a", "t", name="Add_1"),
                       op("Mul", "t b", "y", name="Mul_2")], a=a)
        new = network([op("Constant", [], "p", value=onnx.numpy_helper.from_array(b)),
                       op("Add", "x p", "u", name="Add_0"), op("Mul", "u q", "y", name="Mul_1")], q=c)
        result = self.refit(Compiled({"Add_1": (None, flat(a)), "Mul_2": (None, flat(a))}).built(), old, new)
        self.assert_reads(result, {"Add_1": (None, flat(b)), "Mul_2": (None, flat(c))})

    def test_constants_that_are_no_weights_stay(self):
        sizes = Stored(numpy.array([4, 4], "int32"), "ND", (2,), "ND")
        zeros = flat(numpy.zeros(16))
        self.assert_refits(lambda random: layer("Conv", w := random(4, 4, 1, 1), filters(w), zeros, sizes))

    def test_external_data_and_an_output_that_replaces_the_model(self):
        for name, trained in (("old", False), ("new", True)):
            onnx.save(example(trained)[0], str(self.folder / f"{name}.onnx"), save_as_external_data=True,
                      location=f"{name} data.om", size_threshold=0)
        compiled = self.write("m.om", Compiled(example(False)[1]).built())
        words = ("refit", "m.om", "--from=old.onnx", "--to=new.onnx")
        self.assertIn("it is an input", self.omc(*words, "--output=new data.om", status=2).stderr)
        self.omc(*words, "--output=m.om")
        self.assert_reads(compiled.read_bytes(), example(True)[1])


class Splitting(RefitTest):
    @staticmethod
    def adds(*vectors):
        nodes = [op("Add", [f"t{at - 1}" if at else "x", f"b{at}"], f"t{at}", name=f"n{at}")
                 for at in range(len(vectors))]
        return (network(nodes, **{f"b{at}": vector for at, vector in enumerate(vectors)}),
                {f"n{at}": (None, flat(vector)) for at, vector in enumerate(vectors)})

    def assert_consistent(self, result):
        """Every copy of a constant's offset and of its edges agrees with its reader's descriptor."""
        parsed = Parsed(result)
        base = parsed.count("task_gen_weight_addr")
        self.assertEqual(parsed.count("weight_size"), len(parsed.partitions[WEIGHTS]))
        self.assertEqual(len({each.number(21) for each in parsed.ops.values()}), len(parsed.ops))
        readers, offsets = {}, []
        for name in (name for name in parsed.kernel_order() if name != "y"):
            reader = parsed.ops[name]
            source, offset = reader.fields[5][1].removesuffix(b":0"), reader.children(33)[1].number(18)
            value = parsed.ops[source.decode()].attrs(10)["value"].child(12).child(1)
            args = numpy.frombuffer(parsed.task_of(name).child(20).raw(13), "<u8")
            self.assertEqual((reader.fields[24][1], reader.numbers(28)[1], value.number(18), args[1]),
                             (source, offset, offset, base + offset))
            readers.setdefault(source.decode(), []).append(name.encode())
            offsets.append(base + offset)
        self.assertEqual(readers, {name: o.fields[26] for name, o in parsed.ops.items() if o.text(2) == "Const"})
        self.assertEqual([task.child(44).number(10) for task in parsed.tasks if task.number(2) == CMO], offsets)
        self.omc("verify", "out.om")

    def test_merged_constants_part_where_they_differ(self):
        a, b, c = (normal(seed)(300) for seed in range(3))
        old, old_ops = self.adds(a, a, a, a)
        for merge in (True, False):
            for *vectors, added in ((b, a, c, b, 2), (b, c, c, b, 1), (b, b, b, b, 0), (a, a + a / 1e7, a, a, 0)):
                with self.subTest(merge=merge, added=added):
                    compiled = Compiled(old_ops, merge, prefetch=True).built()
                    new, new_ops = self.adds(*vectors)
                    result = self.refit(compiled, old, new)
                    self.assert_reads(result, new_ops)
                    self.assert_consistent(result)
                    before, after = Parsed(compiled).partitions, Parsed(result).partitions
                    self.assertEqual((len(after[WEIGHTS]) - len(before[WEIGHTS]), after[KERNELS]),
                                     (1024 * added, before[KERNELS]))

    def test_a_reader_behind_a_view(self):
        old, ops = self.adds(f32(1, 2), f32(1, 2))
        compiled = Compiled(ops)
        reader = compiled.ops.pop("n1")
        desc = reader[33][1]
        compiled.ops["view"] = {1: "view", 2: "Reshape", 21: 99, 5: [reader[5][1]], 28: [512], 29: [512], 32: [1],
                                33: [desc], 34: [desc]}
        compiled.ops["n1"], reader[5][1] = reader, "view:0"
        new, new_ops = self.adds(f32(3, 4), f32(5, 6))
        self.assert_reads(self.refit(compiled.built(), old, new), new_ops)

    def test_a_constant_that_an_l2_table_names_is_not_split(self):
        old, ops = self.adds(f32(1, 2), f32(1, 2))
        compiled = Compiled(ops)
        compiled.tasks[0][20][14] = (BASE + compiled.memory + 512).to_bytes(8, "little").ljust(272, b"\0")
        self.assert_refused(compiled.built(), old, self.adds(f32(1, 2), f32(3, 4))[0], "must be split", "L2 table")

    def test_refits_and_replans_follow_one_another(self):
        (old, old_ops), (new, new_ops) = example(False), example(True)
        self.compile(self.write("atc.om", Compiled(old_ops).built()), name="planned")
        self.assert_reads(self.refit((self.folder / "planned.om").read_bytes(), old, new), new_ops)
        self.compile(self.folder / "out.om", name="again")
        self.assert_reads(self.refit((self.folder / "again.om").read_bytes(), new, old), old_ops)

    def test_a_linked_file(self):
        (old, old_ops), (new, new_ops) = example(False), example(True)
        self.write("part.om", Compiled(old_ops).built())
        self.compile({"omc_graph": 1, "inputs": [tensor("x", [Compiled.SIZE], "uint8")], "outputs": ["z"],
                      "nodes": [{"name": "a", "model": "part.om", "inputs": ["x"], "outputs": ["y"]},
                                {"name": "b", "model": "part.om", "inputs": ["y"], "outputs": ["z"]}]})
        result = self.refit((self.folder / "model.om").read_bytes(), old, new)
        self.assert_reads(result, {f"{part}/{name}": ops for part in "ab" for name, ops in new_ops.items()})
        self.compile(self.folder / "out.om", name="again")

    def test_the_example_of_the_manual(self):
        files = ((TESTDATA / "refit" / name).read_bytes() for name in ("model.om", "old.onnx", "new.onnx"))
        self.assert_reads(self.refit(*files), example(True)[1])


class Refusals(RefitTest):
    def setUp(self):
        super().setUp()
        (self.old, self.ops), (self.new, self.new_ops) = example(False), example(True)

    def test_a_file_that_another_model_made(self):
        self.assert_refused(self.new_ops, self.old, self.old, "'old.onnx' did not make this file", "'stem.weight'")
        self.assert_refused(example(False, ceiling=4)[1], self.old, self.new, "did not make", "op 'stemclip'", "'high'")
        extra = filters(normal(1)(4, 8, 1, 1))
        self.assert_refused({**self.ops, "tail": (None, extra)}, self.old, self.new, "did not make", "op 'tail'")
        self.assert_refused({**self.ops, "head": (None, extra)}, self.old, self.old, "did not make", "'head.weight'")
        self.assert_refused({"other": (None, flat(f32(1, 2)))}, self.old, self.old, "none of the constants")
        self.ops["head"][2].array[-1] = 2 ** -24
        self.assert_refused(self.ops, self.old, self.new, "did not make", "input 2 of op 'head'", "'head.bias'")

    def test_values_that_may_be_compiled_in(self):
        self.assert_refused(self.ops, self.old, example(True, ceiling=4)[0], "'high', input 2 of node 'clip'", "kernel")
        for kind, old, new in (("Gather", [0, 1], [1, 0]), ("Upsample", f32(1, 2), f32(1, 3))):
            source = [network([op("Add", "x w", "a", name="n"), op(kind, "a s", "y", name="m")], w=f32(4, 5), s=values)
                      for values in (old, new)]
            self.assert_refused({"n": (None, flat(f32(4, 5))), "m": (None, flat(old))}, *source, "'s'", "into a kernel")

    def test_every_use_of_a_changed_tensor_needs_a_place(self):
        branch = body([op("Neg", "w", "z")])
        for second in (op("Pow", "a w", "y", name="m"),
                       op("If", "a", "y", name="m", then_branch=branch, else_branch=branch)):
            old, new = (network([op("Add", "x w", "a", name="n"), second], w=w) for w in (f32(1, 2), f32(3, 4)))
            self.assert_refused({"n": (None, flat(f32(1, 2)))}, old, new, "'w', input 1 of node 'm'", "cannot find")

    def test_old_values_that_fit_two_inputs(self):
        old, new, same = (network([op("Add", "x a", "t", name="n"), op("Mul", "t b", "y", name="m")], a=a, b=b)
                          for a, b in ((f32(1, 1), f32(1, 1)), (f32(1, 2), f32(3, 4)), (f32(5, 6), f32(5, 6))))
        ops = {"nm": (["n", "m"], flat(f32(1, 1)), flat(f32(1, 1)))}
        self.assert_refused(ops, old, new, "cannot tell", "op 'nm'", "'a', 'b'")
        self.assert_reads(self.refit(Compiled(ops).built(), old, same), {"nm": (None, *[flat(f32(5, 6))] * 2)})

    def test_an_old_matrix_that_equals_its_transpose(self):
        for weight in (numpy.zeros((20, 20), "float32"), numpy.eye(20, dtype="float32")):
            old, ops = layer("MatMul", weight, matrix(weight.T))
            self.assert_refused(ops, old, layer("MatMul", normal(1)(20, 20))[0], "cannot tell", "'w'")
            new, new_ops = layer("MatMul", weight + 1, matrix(weight + 1))
            self.assert_reads(self.refit(Compiled(ops).file(), old, new), new_ops)
            (self.folder / "out.om").unlink()

    def test_old_zeros_that_hide_a_folded_factor(self):
        zeros = numpy.zeros((4, 3, 1, 1), "float32")
        old, new = (network([op("Conv", "x w", "a", name="n"), op("Mul", "a k", "y", name="m")], w=w, k=f32(3))
                    for w in (zeros, zeros + 1))
        self.assert_refused({"nm": (["n", "m"], filters(zeros * 3))}, old, new, "cannot tell", "op 'nm'", "'w'")

    def test_values_beyond_float16(self):
        old, ops = layer("Add", weight := normal(1)(131), flat(weight))
        for at, value in ((0, 65520), (130, -1e9), (127, numpy.nan)):
            new = layer("Add", numpy.where(numpy.arange(131) == at, numpy.float32(value), weight))[0]
            self.assert_refused(ops, old, new, "'w' as float16", "infinity")

    def test_a_changed_graph(self):
        edits = {
            "its attribute 'group' differs": lambda g: setattr(g.node[3].attribute[0], "i", 4),
            "its attribute 'pads' differs": lambda g: g.node[0].attribute.add(name="pads", type=7, ints=[1]),
            "is output 0 of 'clip' (Max)": lambda g: setattr(g.node[2], "op_type", "Max"),
            "node 'head' (Conv): input 0 was output 0 of 'depthwise'": lambda g: g.node[4].input.__setitem__(0, "c"),
            "was float32[8] 'head.bias', and is absent": lambda g: g.node[4].input.pop(),
            "and is float32[8, 3, 3, 3, 1] 'stem.weight'": lambda g: g.initializer[0].dims.append(1),
            "input 'x' has another dtype or shape": lambda g: g.input[0].type.tensor_type.shape.dim.pop(),
            "the outputs were 'scores', and are 'd'": lambda g: setattr(g.output[0], "name", "d"),
        }
        for message, edit in edits.items():
            new = example(True)[0]
            edit(new.graph)
            self.assert_refused(self.ops, self.old, new, "the graph of 'new.onnx' has changed", message)

    def test_wrong_files(self):
        self.assert_refused(self.ops, self.old, self.new.SerializeToString()[:-40], "new.onnx: it is no ONNX model")
        self.assert_refused(self.old.SerializeToString(), self.old, self.new, "m.om: this is not an .om")
        self.compile(self.folder / "old.onnx", name="own")
        self.assert_refused((self.folder / "own.om").read_bytes(), self.old, self.new, "run `omc compile` on the new")
