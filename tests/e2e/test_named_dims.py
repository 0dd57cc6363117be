"""--dims, and what omc says when a shape from the command line does not fit."""

import re
import shlex

from driving import STAND_IN, DrivingTest
from harness import graph, node
from onnx_models import OnnxTest, model, op, tensors


def step(total="past + 1"):
    inputs = {"token": ["batch", 1], "cache": ["batch", "past"], "mask": ["batch", total]}
    return model([op("Concat", "cache token", "all", axis=1), op("Mul", "all mask", "y")], inputs)


class NamedDims(OnnxTest):
    def shape(self, source, *flags, name="y"):
        return tensors(self.imported(source, *flags))[name]["shape"]

    def test_it_gives_what_input_shape_gives(self):
        self.imported(step("total"), "--input_shape=token:2,1;cache:2,7;mask:2,8")
        expected = self.files("export")
        for flags in (["--dims=batch:2;past:7;total:8"], ["--dims= past : 7; batch:2;", "--input_shape=mask:2,8"]):
            self.imported(step("total"), *flags)
            self.assertEqual(self.files("export"), expected)

    def test_gears_take_the_dims_that_it_leaves_open(self):
        self.imported(step(), "--input_shape=token:-1,1;cache:-1,7;mask:-1,8", "--dynamic_batch_size=1,4")
        expected = self.files("export")
        self.imported(step(), "--dims=batch:-1;past:7", "--dynamic_batch_size=1,4")
        self.assertEqual(self.files("export"), expected)
        self.assertIn("-1 needs the sizes", self.errors(step(), "--dims=batch:-1;past:7")[0])

    def test_a_formula_follows_from_its_parts(self):
        for name, size in (("2*n + 1", 11), ("n*m - 3", 17), ("n+m", 9), ("m - 1 - 1", 2)):
            source = model([op("Relu", "x", "y")], {"x": [name, "n", "m"]})
            self.assertEqual(self.shape(source, "--dims=n:5;m:4"), [size, 5, 4])
        for name in ("n + 1", "batch-size", "n**2", "(n//2)", "a:b"):
            self.assertEqual(self.shape(model([op("Relu", "x", "y")], {"x": [name]}), f"--dims={name}:6"), [6])
        self.assert_one_error(model([op("Relu", "x", "y")], {"x": ["n - 2"]}), "'n - 2' is -1", flags=["--dims=n:1"])

    def test_a_missing_shape_offers_a_flag_that_works(self):
        for flags, offered in (([], "batch:1;past:1"), (["--dims=batch:3"], "batch:3;past:1")):
            self.assert_one_error(step(), f'--dims="{offered}"', flags=flags)
            pasted = shlex.split(re.search('--dims="[^"]*"', self.messages)[0])
            self.assertEqual(self.shape(step(), *pasted)[1], 2)
        for given in ("--dims=batch:-1", "--dims=batch:-1;past:7"):
            self.assert_one_error(step("total"), "there is none for input", '--dims="batch:-1;past:',
                                  flags=[given, "--dynamic_batch_size=1,2"])
        self.assert_one_error(step("?"), "--input_shape=")
        self.assertNotIn("--dims", self.messages)

    def test_bad_values(self):
        for text, cause in (("bacth:2", "did you mean 'batch'?"), ("batch:x", "'x' is no size"), ("2", "NAME:SIZE"),
                            ("batch:1;batch:2", "named twice"), ("batch:1,past:2", "found a comma")):
            first, names = self.errors(step(), f"--dims={text}")
            self.assertIn(cause, first)
            self.assertIn("'batch', 'past'", names)
        self.assert_one_error(step(), "input 'token': its dim 'batch' is 4 by --input_shape, but 2 by --dims",
                              flags=["--dims=batch:2;past:7", "--input_shape=token:4,1"])
        self.assert_refused(graph([node("a", ["x"])]), "--dims is for ONNX models", flags=["--dims=batch:2"])

    def test_a_changed_dim_is_named_beside_the_node_that_fails(self):
        source = model([op("Reshape", "x shape", "y", name="flat")], {"x": [1, 6]}, constants={"shape": [1, 6]})
        failure, cause = self.errors(source, "--input_shape=x:2,6")
        self.assertIn("node 'flat'", failure)
        self.assertIn("--input_shape changes dim 0 of 'x' from 1 to 2", cause)


class WithAtc(DrivingTest):
    def test_atc_gets_whole_shapes(self):
        self.save(step())
        self.with_atc("compile", "model.onnx", "--output=out", f"--atc={STAND_IN}", "--dims=batch:2;past:7")
        self.assertEqual(self.runs[0]["input_shape"], "token:2,1;cache:2,7;mask:2,8")
