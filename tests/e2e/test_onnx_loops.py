"""Loop and Scan are unrolled. With constant inputs every trip folds, so the values show that the wiring is right."""

import numpy
from onnx import TensorProto

from onnx_models import OnnxTest, body, f32, model, op, tasks


def loop_body(nodes, outputs, carried=("v",), **fields):
    return body(nodes, {name: None for name in ("i", "c", *carried)}, outputs.split(), **fields)


DOUBLING = loop_body([op("Add", "v v", "w", name="add")], "c w")


def loop(inputs, outputs="y", of=DOUBLING):
    return op("Loop", inputs, outputs, name="loop", body=of)


class Loops(OnnxTest):
    def test_each_trip_has_its_own_nodes(self):
        proto = model([loop(["n", "", "x"])], {"x": [2]}, constants={"n": 3})
        graph = self.imported(proto)
        self.assertEqual([(node["name"], node["inputs"][0], node["sources"]) for node in graph["nodes"]],
                         [("loop/0/add", "x", ["loop"]), ("loop/1/add", "loop/0/w", ["loop"]),
                          ("loop/2/add", "loop/1/w", ["loop"])])
        self.assertEqual(graph["outputs"], ["y"])
        self.compile(self.save(proto))

    def test_the_count_and_the_condition_both_end_it(self):
        counting = loop_body([op("Add", "v i", "w"), op("Less", "w limit", "more")], "more w i")
        for count, condition, trips in (("n", "", 9), ("n", "yes", 5), ("", "yes", 5), ("two", "yes", 2)):
            constants = {"n": 9, "two": 2, "yes": True, "start": 0, "limit": 10}
            graph = self.imported(model([loop([count, condition, "start"], "y all", counting)], constants=constants))
            self.assertEqual((self.values(graph, "y"), self.values(graph, "all").tolist()),
                             (sum(range(trips)), list(range(trips))))

    def test_no_trip_passes_the_inputs_on(self):
        graph = self.imported(model([loop("n no x")], {"x": [2]}, constants={"n": 3, "no": False}))
        self.assertEqual([(node["inputs"], node["view"]) for node in graph["nodes"]], [(["x"], True)])

    def test_nested_loops_and_a_carried_sequence(self):
        inner = op("Loop", ["i", "", "x"], "row", body=DOUBLING)
        outer = loop_body([inner, op("SequenceInsert", "rows row", "longer")], "c longer", ["rows"])
        nodes = [op("SequenceEmpty", [], "none"), loop(["n", "", "none"], "rows_made", outer),
                 op("ConcatFromSequence", "rows_made", "y", axis=0)]
        graph = self.imported(model(nodes, constants={"n": 4, "x": f32(3)}))
        self.assertEqual(self.values(graph, "y").tolist(), [3, 6, 12, 24])

    def test_a_weight_that_every_trip_transposes_is_stored_once(self):
        layer = loop_body([op("Transpose", "w", "t"), op("MatMul", "v t", "u")], "c u")
        w = numpy.arange(300 * 300, dtype="float32").reshape(300, 300)
        self.compile(self.save(model([loop(["n", "", "x"], of=layer)], {"x": [1, 300]}, constants={"n": 3, "w": w})))
        summary = self.read_json("model/summary.json")
        self.assertEqual((summary["work_tasks"], summary["weight_size"] // w.nbytes), (3, 1))

    def test_loops_within_loops_are_refused_after_one_trip(self):
        outer = loop_body([op("Loop", ["n", "", "v"], "u", name="inner", body=DOUBLING)], "c u")
        self.assert_one_error(model([loop(["n", "", "x"], of=outer)], {"x": [2]}, constants={"n": 1000}),
                              "node 'loop' (Loop)", "more than 1000000 nodes")

    def test_refusals_name_the_node_once(self):
        by_values = loop_body([op("Cast", "v", "more", to=TensorProto.BOOL)], "more v")
        broken = loop_body([op("MatMul", "v two", "w", name="bad")], "c w")
        constants = {"n": 3, "yes": True, "many": 4097, "two": f32(1, 2)}
        for step, message in ((loop(["count", "", "x"]), "'loop' (Loop): its trip count 'count' is known only at run"),
                              (loop("n yes x", of=by_values), "its condition 'loop/0/more' is known only at run"),
                              (loop(["", "", "x"]), "never ends"), (loop(["many", "", "x"]), "more than 4096 trips"),
                              (loop(["", "yes", "x"]), "more than 4096 trips"), (loop("two yes x"), "not a single"),
                              (loop("n yes x x"), "its body gives 2 outputs; expected 3"),
                              (loop("n yes"), "its body takes 3 inputs; expected 2"),
                              (loop("n yes x", of=broken), "node 'loop/0/bad' (MatMul)")):
            with self.subTest(message):
                self.assert_one_error(model([step], {"x": [1], "count": ([], "int64")}, constants=constants), message)


def scan(inputs="state a b", outputs="last sums", **fields):
    running = body([op("Mul", "p q", "r"), op("Add", "s r", "t")], dict.fromkeys("spq"), ["t", "t"])
    return op("Scan", inputs, outputs, name="scan", body=running, **{"num_scan_inputs": 2, **fields})


class Scans(OnnxTest):
    def test_axes_and_directions(self):
        a, b = numpy.arange(6).reshape(3, 2), numpy.arange(10, 16).reshape(2, 3)
        step = scan(scan_input_axes=[0, -1], scan_input_directions=[0, 1], scan_output_axes=[1],
                    scan_output_directions=[1])
        graph = self.imported(model([step], constants={"state": [100, 200], "a": a, "b": b}))
        sums = [100, 200] + numpy.cumsum(a * b.T[::-1], axis=0)
        self.assertEqual(self.values(graph, "last").tolist(), sums[-1].tolist())
        self.assertEqual(self.values(graph, "sums").tolist(), sums[::-1].T.tolist())

    def test_inputs_are_split_once_and_outputs_stacked_once(self):
        proto = model([scan()], {"state": [4], "a": [2, 4], "b": [2, 4]})
        self.assertEqual(tasks(self.imported(proto)), ["Split", "Split", "Mul", "Add", "Mul", "Add", "Concat"])
        self.compile(self.save(proto))

    def test_refusals(self):
        inputs = {"state": [4], "a": [2, 4], "b": [2, 4], "longer": [3, 4], "empty": [0, 4], "huge": [5000, 4]}
        for step, opset, message in ((scan(["", "state", "a", "b"]), 8, "only from opset 9"),
                                     (scan("state a longer"), 17, "3 of 'longer'"),
                                     (scan("state empty empty"), 17, "no trip"),
                                     (scan("state huge a"), 17, "4096 trips"),
                                     (scan(num_scan_inputs=4), 17, "scans 4 inputs"),
                                     (scan(scan_input_axes=[0]), 17, "scan_input_axes")):
            with self.subTest(message):
                self.assert_one_error(model([step], inputs, opset=opset), "node 'scan' (Scan)", message)
