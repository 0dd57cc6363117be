"""Large ONNX constants: what is rearranged at compile time, and what is refused before anything is written."""

import os
import random
import subprocess
import unittest

import numpy
import onnx
from onnx import TensorProto, helper

from driving import SHAPE, DrivingTest
from harness import OMC, graph, node, tensor
from onnx_models import OnnxTest, model, op, tasks

ROWS, COLUMNS = 260, 258  # together just past what the folds of small constants take


def weight(*shape, dtype="float16", seed=0):
    return numpy.random.default_rng(seed).normal(scale=50, size=shape or (ROWS, COLUMNS)).astype(dtype)


def external(name, shape, location, offset=0, dtype=TensorProto.FLOAT):
    stored = TensorProto(name=name, dims=shape, data_type=dtype, data_location=TensorProto.EXTERNAL)
    for key, text in (("location", location), ("offset", str(offset))):
        stored.external_data.add(key=key, value=text)
    return stored


def random_step(rng, array, name, constants):
    """A node that reads `name` and gives `name` + "+", and its result. It never widens the dtype."""
    out, axis = name + "+", rng.randrange(array.ndim)
    dim = array.shape[axis]

    def numbers(*lists):
        names = [f"{out}{at}" for at in range(len(lists))]
        constants.update(zip(names, (numpy.array(each, "int64") for each in lists)))
        return [name] + names

    kind = rng.choice(["Transpose", "Transpose", "Slice", "Gather", "Split", "Concat", "Cast"])
    if kind == "Slice":
        start, end, step = rng.choice([(1, dim, 1), (0, dim, 2), (dim - 1, -dim - 1, -1)]) if dim > 1 else (0, 1, 1)
        return op(kind, numbers([start], [end], [axis], [step]), out), array.take(range(dim)[start:end:step], axis)
    if kind == "Gather":
        picks = [rng.randrange(-dim, dim) for _ in range(dim)]
        return op(kind, numbers(picks), out, axis=axis), array.take(picks, axis)
    if kind == "Split" and dim > 1:
        return op(kind, numbers([1, dim - 1]), [out + "rest", out], axis=axis), array.take(range(1, dim), axis)
    if kind == "Concat":
        other = constants[out + "other"] = weight(*array.shape[:axis], 2, *array.shape[axis + 1:], dtype=array.dtype,
                                                  seed=100 + len(constants))
        return op(kind, [out + "other", name], out, axis=axis), numpy.concatenate([other, array], axis)
    if kind == "Cast" and array.dtype != "int8":
        return op(kind, name, out, to=TensorProto.FLOAT16), array.astype("float16")
    order = rng.sample(range(array.ndim), array.ndim)
    return op("Transpose", name, out, perm=order), array.transpose(order)


class Rearranging(OnnxTest):
    def test_random_chains_give_what_numpy_gives(self):
        rng, nodes, constants, expected = random.Random(1), [], {}, {}
        for chain in range(24):
            name = f"w{chain}"
            shape = rng.choice([(ROWS, COLUMNS), (3, 23000), (70000,), (40, 41, 42), (3, 5, 70, 67)])
            array = constants[name] = weight(*shape, dtype=rng.choice(["float16", "float32", "int8"]), seed=chain)
            for _ in range(rng.randint(1, 4)):
                step, array = random_step(rng, array, name, constants)
                nodes.append(step)
                name += "+"
            expected[name] = array
        proto = model(nodes, outputs=list(expected), constants=constants)
        exported = self.imported(proto)
        self.assertEqual(exported["nodes"], [])
        for name, array in expected.items():
            numpy.testing.assert_array_equal(self.values(exported, name), array, name, verbose=False)

    def test_random_trees_of_folds_never_add_bytes(self):
        folded = 0
        for seed in range(10):
            rng, nodes = random.Random(seed), []
            arrays = {"w": weight(3, 200, 230, dtype="float32")}
            constants = dict(arrays)
            for at in range(6):
                source = rng.choice(list(arrays))
                arrays[f"v{at}"] = arrays[source]
                step, arrays[f"v{at}+"] = random_step(rng, arrays[source], f"v{at}", constants)
                nodes += [op("Identity", source, f"v{at}"), step]
            outputs = rng.sample([name for name in arrays if name.endswith("+")], 2)
            exported = self.imported(model(nodes, outputs=outputs, constants=constants))
            self.assertLessEqual((self.folder / "export/weights.bin").stat().st_size,
                                 sum(array.nbytes for array in constants.values()), seed)
            for name in {each["name"] for each in exported["constants"]} & set(arrays):
                numpy.testing.assert_array_equal(self.values(exported, name), arrays[name], f"{seed} {name}")
                folded += name.endswith("+")
        self.assertGreater(folded, 5)

    def test_equal_results_are_stored_once(self):
        w = weight()
        other = w.copy()
        other[100, 100] += 64
        nodes = [op("Transpose", name, name + "t") for name in "ab"] + [op("Sum", "x at bt c", "y")]
        self.compile(self.save(model(nodes, {"x": ([1], "float16")}, constants={"a": w, "b": other, "c": w.T})))
        self.assertEqual(self.read_json("model/summary.json")["weight_size"] // w.nbytes, 2)

    def test_casts_round_to_the_nearest_even(self):
        halves = numpy.arange(1 << 16, dtype="uint16").view("float16")
        with numpy.errstate(all="ignore"):
            exact = halves.astype("float32")
            ties = ((exact[:-1].astype("float64") + exact[1:]) / 2).astype("float32")
            floats = numpy.concatenate([ties, numpy.nextafter(ties, 1e9, dtype="float32"), exact,
                                        numpy.nextafter(ties, -1e9, dtype="float32"),
                                        numpy.array([65519.99, 65520, 1e30, 1e-40], "float32")])
            rounded = floats.astype("float16")
        nodes = [op("Cast", "f", "half", to=TensorProto.FLOAT16), op("Cast", "h", "wide", to=TensorProto.FLOAT),
                 op("Cast", "wide", "back", to=TensorProto.FLOAT16), op("Cast", "g", "brain", to=TensorProto.BFLOAT16),
                 op("Cast", "brain", "via", to=TensorProto.FLOAT16), op("Cast", "i", "narrow", to=TensorProto.INT32)]
        brains = numpy.tile(numpy.array([257, 259, 257.01, -0.5, numpy.nan, 3.4e38], "float32"), 11000)
        constants = {"f": floats, "h": numpy.tile(halves, 2), "g": brains, "i": numpy.arange(-35000, 35000)}
        exported = self.imported(model(nodes, outputs=["half", "back", "via", "narrow"], constants=constants))
        self.assertEqual(exported["nodes"], [])
        for name, array in (("half", rounded), ("back", constants["h"]), ("narrow", constants["i"]),
                            ("via", numpy.tile([256, 260, 258, -0.5, numpy.nan, numpy.inf], 11000))):
            numpy.testing.assert_array_equal(self.values(exported, name), array, name)

    def test_nothing_is_folded_that_makes_the_file_larger(self):
        turn, widen = op("Transpose", "w", "t"), op("Cast", "t", "y", to=TensorProto.FLOAT)
        halves = [op("Slice", "w zero half", "a"), op("Slice", "w half end", "b")]
        for why, nodes, left in (
                ("a wider dtype", [turn, widen], ["Cast"]),
                ("tied weights", [turn, op("MatMul", "w t", "y")], ["Transpose", "MatMul"]),
                ("tied through a view", [op("Identity", "w", "v"), op("Transpose", "v", "t"), op("Identity", "t", "u"),
                                         op("MatMul", "w u", "y")], ["Transpose", "MatMul"]),
                ("the same twice", [turn, op("Transpose", "w", "u"), op("Add", "t u", "y")], ["Add"]),
                ("slices that pay together", halves + [op("Sum", "x a b", "y")], ["Sum"]),
                ("slices that overlap", [op("Slice", "w one end", "a"), op("Slice", "w zero half", "b"),
                                         op("Concat", "a x b", "y", axis=0)], ["Slice", "Slice", "Concat"]),
                ("a copy", [op("Concat", "w w", "y", axis=0)], ["Concat"]),
                ("a result that may be undefined", [op("Cast", "w", "y", to=TensorProto.INT8)], ["Cast"])):
            constants = {"w": weight(), "zero": [0], "one": [1], "half": [ROWS // 2], "end": [ROWS]}
            with self.subTest(why):
                exported = self.imported(model(nodes, {"x": ([1, COLUMNS], "float16")}, constants=constants))
                self.assertEqual(tasks(exported), left)
                self.assertEqual((self.folder / "export/weights.bin").stat().st_size, weight().nbytes)

    def test_tied_weights_under_two_names_are_not_doubled(self):
        nodes = [op("Transpose", "head", "t"), op("MatMul", "embedding t", "y")]
        self.compile(self.save(model(nodes, constants={"embedding": weight(), "head": weight()})))
        summary = self.read_json("model/summary.json")
        self.assertEqual((summary["work_tasks"], summary["weight_size"] // weight().nbytes), (2, 1))

    def test_the_folds_of_all_gears_count_together(self):
        nodes = [op("Shape", "x", "rows", end=1), op("Slice", "table zero rows", "part"), op("Add", "x part", "sum"),
                 op("Transpose", "w", "t"), op("MatMul", "sum t", "y")]
        table, w = weight(1000, COLUMNS, seed=1), weight()
        self.save(model(nodes, {"x": (["n", COLUMNS], "float16")}, constants={"table": table, "zero": [0], "w": w}))
        for sizes, rows, slices in (("300,400", 700, 0), ("600,800,900", 1000, 3), ("900,1000", 1000, 1)):
            exported = self.export("model.onnx", "--dims=n:-1", f"--dynamic_batch_size={sizes}")
            ops = [name for gear in exported["gears"] for name in tasks(gear)]
            self.assertEqual((ops.count("Slice"), ops.count("Transpose")), (slices, 0))
            self.assertEqual((self.folder / "export/weights.bin").stat().st_size, table[:rows].nbytes + w.nbytes)
            numpy.testing.assert_array_equal(self.values(exported, "t"), w.T)

    def test_a_fill_stays_a_fill_at_any_size(self):
        value = helper.make_tensor("", TensorProto.FLOAT, [1], [0.1])
        nodes = [op("ConstantOfShape", "s", "w", value=value), op("Transpose", "w", "t"),
                 op("Cast", "t", "y", to=TensorProto.FLOAT16), op("ConstantOfShape", "s", "zeros"),
                 op("Transpose", "zeros", "turned")]
        proto = model(nodes, outputs=["y", "zeros", "turned"], constants={"s": [1 << 19, 1 << 18]})
        exported = self.imported(proto)
        self.assertEqual({each["name"]: numpy.float16(each["fill"]) for each in exported["constants"]},
                         {"y": numpy.float16(0.1), "zeros": 0, "turned": 0})
        self.assertIn("weights do not fit", self.refusal("model.onnx"))

    def test_a_long_chain_ends_in_tasks(self):
        nodes = [op("Transpose", f"t{at}", f"t{at + 1}") for at in range(18)]
        self.assertEqual(tasks(self.imported(model(nodes, constants={"t0": weight(dtype="int8")}))), ["Transpose"] * 2)

    @unittest.skipIf(os.environ.get("OMC_SANITIZED"), "a sanitizer holds on to freed memory")
    def test_one_weight_is_in_memory_at_a_time(self):
        count, size = 16, 4 * 1024 * 1024
        with self.write("w.bin", b"").open("wb") as file:
            for at in range(count):
                file.write(bytes([at]) * size)
        nodes = [op("Transpose", f"w{at}", f"t{at}") for at in range(count)]
        proto = model(nodes + [op("Sum", [f"t{at}" for at in range(count)], "y")])
        proto.graph.initializer.extend(external(f"w{at}", [1024, 1024], "w.bin", at * size) for at in range(count))
        done = subprocess.run(["/usr/bin/time", "-f", "%M", OMC, "compile", self.save(proto), "--output=model"],
                              cwd=self.folder, capture_output=True, text=True, check=True)
        self.assertIn("1 launch on", done.stdout)
        self.assertLess(int(done.stderr.split()[-1]) << 10, count * size)


class Refusals(OnnxTest):
    def test_each_cause_in_external_data_gets_one_line(self):
        self.write("short.bin", bytes(8))
        tensors = [external(f"{cause}{at}", [1], place.format(at), 4 * at) for at in range(30)
                   for cause, place in (("gone", "gone{}.bin"), ("short", "short.bin"), ("far", "../far{}.bin"),
                                        ("lfs", "lfs{}.bin"))]
        for at in range(30):
            self.write(f"lfs{at}.bin", "version https://git-lfs.github.com/spec/v1\n".ljust(130))
        nodes = [op("Constant", [], each.name, value=each) for each in tensors[45:]]
        proto = model(nodes + [op("Sum", [each.name for each in tensors], "y")])
        proto.graph.initializer.extend(tensors[:45])
        lines = sorted(self.errors(proto))
        self.assertEqual(len(lines), 4, lines)
        self.assertRegex(lines[0], "30 files of external data .'../far0.bin'.* are not inside the model's folder")
        self.assertRegex(lines[1], "30 files of external data .'gone0.bin'.* are missing")
        self.assertRegex(lines[2], "30 files of external data .'lfs0.bin'.*git lfs pull")
        self.assertIn("'short.bin' is too short; omc needs 120 bytes of 'short.bin', which has 8", lines[3])

    def test_a_description_gets_one_line_for_each_faulty_file_or_folder(self):
        self.write("short.bin", bytes(600))
        constants = [{**tensor(f"w{at}{place}"), "file": place.format(at), "offset": 512 * at}
                     for at in range(30) for place in ("gone.bin", "short.bin", "nowhere/{}.bin")]
        message = self.refusal(graph([node("a", [each["name"] for each in constants])], constants=constants))
        self.assertRegex(message, r"\A.*gone.bin.*\n.*nowhere/0.bin.*\n.*short.bin' is too short.*\n\Z")

    def test_weights_count_against_the_memory_of_the_chip(self):
        def filled(*gibibytes):
            nodes = [op("ConstantOfShape", f"s{at}", f"w{at}",
                        value=helper.make_tensor("", TensorProto.INT8, [1], [at]))
                     for at in range(len(gibibytes))]
            shapes = {f"s{at}": [size << 30] for at, size in enumerate(gibibytes)}
            return self.save(model(nodes + [op("ReduceMax", f"w{at}", f"y{at}") for at in range(len(gibibytes))],
                                   outputs=[f"y{at}" for at in range(len(gibibytes))], constants=shapes))

        self.assertRegex(self.refusal(filled(256)), "weights do not fit .* 256.0 GiB with the constant 'w0'")
        self.assertRegex(self.refusal(filled(5, 5), "--soc_version=Ascend310"), "weights do not fit .* 'w1'")
        made_up = onnx.load(str(filled(5, 5)))
        made_up.graph.node[2].CopyFrom(op("Concat", "w0 w1", "y0", axis=0))
        del made_up.graph.output[1]
        self.assert_refused(self.save(made_up), "weights do not fit", "they take 10.0 GiB",
                            flags=["--soc_version=Ascend310"])
        nodes = [op("ConstantOfShape", "s", "w"), op("Relu", "w", "y")]
        self.assertIn("after 5.0 GiB of weights",
                      self.refusal(self.save(model(nodes, constants={"s": [5 << 28]})), "--soc_version=Ascend310"))


class WithAtc(DrivingTest):
    def test_no_piece_is_written_whose_weights_cannot_fit(self):
        nodes = [op("ConstantOfShape", "s", "w"), op("ReduceMax", "w", "m", keepdims=0), op("Neg", "x", "n"),
                 op("Add", "m n", "y")]
        self.write_library("Ascend310")
        done = self.drive(model(nodes, {"x": SHAPE}, constants={"s": [5 << 30]}), "--soc_version=Ascend310",
                          before="raise SystemExit(1)", status=2)
        self.assertIn("the weights of a piece take 20.0 GiB", done.stderr)
