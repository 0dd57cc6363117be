"""One file for several shapes: from ONNX, from a description, and from compiled models."""

import random
import struct

import numpy
import onnx

from driving import STAND_IN, DrivingTest, network
from harness import graph, node, tensor
from jumping_run import JumpingFile, JumpingRun, kernel_result, numbers_in
from onnx_models import OnnxTest, model, op
from test_linking import SIZE, Material, part, raw, with_weight

GEAR_INPUT = "ascend_mbatch_shape_data"
INOUT_INFO = 8
WEIGHT = numpy.arange(64 * 64, dtype="float32").reshape(64, 64)
# Two products that can run side by side, and a Reshape whose shape folds to another constant in each gear.
LAYER = model([op("MatMul", "x w", "a", name="left"), op("MatMul", "z w", "b", name="right"),
               op("Add", "a b", "sum", name="add"), op("Shape", "sum", "size"), op("Relu", "sum", "y", name="relu")],
              {"x": ["n", 64], "z": ["n", 64]}, ["y", "size"], {"w": WEIGHT})
BATCH = ["--input_shape=x:-1,64;z:-1,64", "--dynamic_batch_size=1,2,512"]
IMAGE = model([op("Relu", "x", "y", name="relu")], {"scale": [2], "x": [1, 1, "h", "w"]})
STEP = model([op("Concat", "cache token", "all", axis=1), op("Mul", "all mask", "y")],
             {"token": ["batch", 1], "cache": ["batch", "past"], "mask": ["batch", "past + 1"]})


def blocks_of(info):
    blocks = {}
    while info:
        tag, size = struct.unpack_from("<II", info)
        blocks[tag], info = info[8:8 + size], info[8 + size:]
    return blocks


class GearTest(OnnxTest):
    def build(self, source, *flags, name="model"):
        self.compile(self.save(source) if hasattr(source, "graph") else source, *flags, name=name)
        return JumpingFile((self.folder / f"{name}.om").read_bytes())

    def launched(self, file, *numbers):
        inputs = {GEAR_INPUT: struct.pack(f"<{len(numbers)}i", *numbers)}
        return sorted(JumpingRun(file, inputs, random.Random(0)).launched)

    def assert_same_bytes(self, source, *flags):
        self.compile(self.folder / source, *flags, name="again")
        self.assertEqual((self.folder / "again.om").read_bytes(), (self.folder / "model.om").read_bytes())


class FromOnnx(GearTest):
    def test_batch_sizes_share_weights_memory_and_events(self):
        flags = ["--event_us=0", "--launch_us=2"]
        file = self.build(LAYER, *BATCH, *flags)
        alone = self.build(LAYER, "--input_shape=x:512,64;z:512,64", *flags, name="alone")
        for gear, size in enumerate((1, 2, 512)):
            self.assertEqual(self.launched(file, size),
                             [f"gear{gear}/{name}" for name in ("add", "left", "relu", "right")])
            self.assertEqual(file.gear_outputs(gear), [[size, 64], [2]])
        self.assertEqual(file.count("memory_size") - alone.count("memory_size"), 2 * 512)  # the gear input and its cell
        self.assertEqual(file.count("weight_size") - alone.count("weight_size"), 2 * 512)  # two more folded shapes
        pairs = [sum(task["type"] == "EVENT_RECORD" for task in path["tasks"])
                 for path in self.read_json("model/tasks.json")["paths"]]
        self.assertEqual(file.count("event_num"), max(pairs))
        self.assertGreater(min(pairs), 0)

    def test_a_mask_with_a_row_for_each_sequence_is_stored_once(self):
        source = model([op("Shape", "x", "size"), op("Expand", "row size", "mask"), op("Add", "x mask", "y")],
                       {"x": ["n", 64]}, ["y"], {"row": WEIGHT[1]})
        alone = self.build(source, "--dims=n:40", name="alone")
        for flags in ([], ["--external_weight=1", "--cann_version=9.0"]):
            file = self.build(source, "--dims=n:-1", "--dynamic_batch_size=3,40,39,20", *flags)
            self.assertEqual(file.count("weight_size"), alone.count("weight_size"))
            for size in (3, 40, 39):
                x = b"x" * 256 * size
                run = JumpingRun(file, {"x": x, GEAR_INPUT: struct.pack("<i", size)}, random.Random(0))
                self.assertEqual(run.outputs[0][:len(x)], kernel_result("Add", [x, WEIGHT[1].tobytes() * size], len(x)))
            self.assert_same_bytes("model.om", *flags)

    def test_acl_finds_the_gears_in_the_ops_and_in_the_summary(self):
        file = self.build(LAYER, "--input_shape=z:-1,64;x:-1,64", "--dynamic_dims=1,3;2,1;")
        case = next(op for op in file.ops.values() if op.text(2) == "Case")
        self.assertEqual([numbers_in(case, f"_pred_value_{gear}") for gear in (0, 1)], [[1, 3], [2, 1]])
        self.assertEqual(case.attrs(10)["mbatch_dynamic_type"].number(3), 3)
        self.assertEqual([file.ops[name].child(34).child(3).numbers(1) for name in ("x", "z", GEAR_INPUT)],
                         [[3, 64], [2, 64], [2]])
        blocks = blocks_of(file.partitions[INOUT_INFO])
        self.assertIn(b"x" + struct.pack("<4q", -1, 64, -1, 64), blocks[0])
        self.assertEqual(blocks[4], struct.pack("<3I4Q", 2, 2, 2, 1, 3, 2, 1))
        self.assertEqual(blocks[5], struct.pack("<5I", 4, 8, 5, 8, 5) + b"0,0,3,64" b"0,1,2" b"1,0,2,64" b"1,1,2")
        self.assertEqual(blocks[6], struct.pack("<3I", 2, 1, 1) + b"zx\0\0")  # ACL wants 8 bytes for each name

    def test_large_values_need_few_labels(self):
        sizes = [(416, 416), (416, 832), (832, 416), (1080, 1920), (1081, 1920)]
        file = self.build(IMAGE, "--input_shape=x:1,1,-1,-1",
                          "--dynamic_image_size=" + ";".join(f"{h},{w}" for h, w in sizes))
        self.assertEqual([self.launched(file, *size) for size in sizes], [[f"gear{gear}/relu"] for gear in range(5)])
        self.assertLess(file.count("label_num"), 80)

    def test_many_batch_sizes_with_few_lengths_need_few_labels(self):
        sizes = [(batch, length) for batch in range(1, 21) for length in (100, 200)]
        file = self.build(IMAGE, "--input_shape=x:-1,1,1,-1",
                          "--dynamic_dims=" + ";".join(f"{a},{b}" for a, b in sizes))
        self.assertEqual([self.launched(file, *size) for size in sizes], [[f"gear{gear}/relu"] for gear in range(40)])
        self.assertEqual(file.count("label_num"), 102 + 2 * 21 + 1)

    def test_a_hundred_gears_fit_and_no_more(self):
        sizes = [(batch, length) for batch in (1, 2, 4, 8) for length in range(100, 2600, 100)]
        flags = ["--input_shape=x:-1,1,1,-1", "--dynamic_dims=" + ";".join(f"{a},{b}" for a, b in sizes)]
        file = self.build(IMAGE, *flags)
        self.assertEqual([self.launched(file, *size) for size in sizes], [[f"gear{gear}/relu"] for gear in range(100)])
        self.assertIn("2 to 100 gears, found 101", self.refusal(self.save(IMAGE), flags[0], flags[1] + ";3,3"))

    def test_the_310p_has_the_cell_in_the_schedulers_memory(self):
        for chip, types in (("Ascend310P3", [[64], [64]]), ("Ascend910B1", [])):
            ops = self.build(LAYER, *BATCH, f"--soc_version={chip}").ops.values()
            found = [numbers_in(op, name) for op in ops for name in op.attrs(10) if "memory_type" in name]
            self.assertEqual(found, types)
            self.assert_same_bytes("model.om")

    def test_an_export_and_the_file_itself_compile_to_the_same_bytes(self):
        self.build(LAYER, "--input_shape=z:-1,64;x:-1,64", "--dynamic_dims=1,3;2,1")
        exported = self.imported(LAYER, "--input_shape=z:-1,64;x:-1,64", "--dynamic_dims=1,3;2,1")
        self.assert_matches_schema(exported, "graph.schema.json")
        self.assertEqual([constant["name"] for constant in exported["constants"]].count("w"), 1)
        self.assertEqual([one["name"] for one in exported["gears"][1]["nodes"]], ["left", "right", "add", "relu"])
        self.export(self.folder / "model.om", name="lifted")
        for source in ("export/graph.json", "model.om", "lifted/graph.json"):
            self.assert_same_bytes(source)

    def test_an_output_may_be_an_input_a_constant_or_listed_twice(self):
        source = model([op("Relu", "x", "y")], {"x": ["n", 4]}, ["x", "y", "y", "c"], {"c": WEIGHT[0]})
        file = self.build(source, "--input_shape=x:-1,4", "--dynamic_batch_size=1,3")
        outputs = JumpingRun(file, {"x": b"x" * 16, GEAR_INPUT: struct.pack("<i", 1)}, random.Random(0)).outputs
        self.assertEqual([outputs[0][:16], outputs[1][:16], outputs[3]],
                         [b"x" * 16, outputs[2][:16], WEIGHT[0].tobytes()])
        self.imported(source, "--input_shape=x:-1,4", "--dynamic_batch_size=1,3")
        self.assert_same_bytes("export/graph.json")

    def test_a_named_dim_takes_one_number_however_many_inputs_have_it(self):
        self.build(STEP, "--input_shape=token:-1,1;cache:-1,-1;mask:-1,-1", "--dynamic_dims=1,1,7,1,8;4,4,15,4,16")
        for flags in (["--dims=batch:-1;past:-1", "--dynamic_dims=1,7;4,15"],
                      ["--dims=past: -1 ;batch:-1;", "--dynamic_dims=7,1;15,4"],
                      ["--input_shape=token:-1,1", "--dims=past:-1;batch:-1", "--dynamic_dims=1,7,1;4,15,4"]):
            self.assert_same_bytes("model.onnx", *flags)
        for flags, message in (
                (["--dims=batch:-1;past:-1", "--dynamic_dims=1,7;4"], "gear 1 (dims 4): it has 1 number; expected 2"),
                (["--dims=batch:-1;past:-1", "--dynamic_dims=1,7;4,-1"], "gear 1 (dims 4,-1): each number must be"),
                (["--dims=batch:1;past:-1", "--dynamic_batch_size=1,2"], "its dim 'past + 1' follows from")):
            self.assertIn(message, self.refusal(self.save(STEP), *flags))

    def test_a_warning_comes_once_and_names_a_gear(self):
        source = model([op("Size", "x", "y")], {"x": ["n"]})
        source.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, []))
        warnings = self.compile(self.save(source), "--dims=n:-1", "--dynamic_batch_size=1,2,3").stderr
        self.assertRegex(warnings, r"\A.*model.onnx: gear 0 \(batch 1\): output 'y' is declared as .*\n\Z")

    def test_it_warns_of_more_dims_than_acl_can_name_a_gear_by(self):
        for count, warns in ((32, False), (33, True)):
            inputs = {f"x{at}": [1, 1, "n", 1] for at in range(count)}
            source = self.save(model([op("Sum", " ".join(inputs), "y")], inputs))
            warnings = self.compile(source, "--dims=n:-1", "--dynamic_dims=1;2").stderr
            self.assertEqual("aclmdlSetInputDynamicDims takes at most 128" in warnings, warns)

    def test_atcs_rules(self):
        for flags, message in (
                (["--dynamic_batch_size=1,2"], "needs --input_shape"),
                ([BATCH[0]], "list the sizes in --dynamic_batch_size"),
                ([*BATCH, "--dynamic_dims=1,1;2,2"], "exclude one another"),
                ([BATCH[0], "--dynamic_batch_size=4"], "2 to 100 gears, found 1"),
                ([BATCH[0], "--dynamic_batch_size=1,2,1"], "gear 2 (batch 1) repeats gear 0"),
                ([BATCH[0], "--dynamic_batch_size=1;2"], "gear 0: '1;2' is no number"),
                ([BATCH[0], "--dynamic_batch_size=1\uff0c2"], "a full-width comma"),
                ([BATCH[0], "--dynamic_batch_size=1,0"], "gear 1 (batch 0): each number must be 1 to"),
                ([BATCH[0], "--dynamic_dims=1,1;2"], "gear 1 (dims 2) has 1 number; expected 2"),
                ([BATCH[0], "--dynamic_image_size=1,1;2,2"], "input 'x': it is [-1, 64] in ND"),
                (["--input_shape=x:1,-1;z:1,64", BATCH[1]], "only be the first dim"),
                (["--input_shape=x:1,64;z:1,64", BATCH[1]], "no input has a dim of -1"),
                (["--input_shape=x:-1,64", BATCH[1]], "there is none for input 'z'"),
                ([BATCH[0], "--dynamic_dims=2,2;2,3"], "model.onnx: gear 1 (dims 2,3): node 'add' (Add): "),
                ([*BATCH, "--soc_version=Kirin9030"], "it has gears")):
            with self.subTest(flags=flags):
                self.assertIn(message, self.refusal(self.save(LAYER), *flags))


def chain(length, size, **fields):
    return [{"name": f"n{at}", "op": "Op", "inputs": [f"n{at - 1}" if at else "x"], "cost_us": 20,
             "outputs": [tensor(f"n{at}", [size, 512])], **fields} for at in range(length)]


def fork(width, size):
    nodes = [dict(link, inputs=["x"]) for link in chain(width, size)]
    return nodes + [{"name": "y", "op": "Join", "inputs": [link["name"] for link in nodes],
                     "outputs": [tensor("y", [size, 512])]}]


def geared(nodes_for, sizes=(1, 2, 8), **fields):
    gears = [{"dims": [size], "nodes": nodes_for(size), "outputs": [nodes_for(size)[-1]["name"]]} for size in sizes]
    return {"omc_graph": 1, "inputs": [tensor("x", [-1, 512])], "dynamic": "batch_size", "gears": gears,
            "outputs": ["y"], **fields}


class FromDescriptions(GearTest):
    def test_every_gear_updates_a_cache_where_it_lies(self):
        file = self.build(geared(lambda size: chain(2, size, alias=[[0, 0]])))
        self.assertEqual(file.sink.numbers(28), [file.offset("x")])
        self.assertEqual(sum(task.number(2) == 13 for task in file.tasks), 1)  # the copy to the cell

    def test_an_output_may_be_empty(self):
        source = geared(lambda size: [*chain(1, size), node("none", ["x"], shape=[0, 512])], outputs=["y", "z"])
        for gear in source["gears"]:
            gear["outputs"] = ["none", "n0"]
        self.build(source)
        self.omc("verify", "model.om")
        self.assert_same_bytes("model.om")

    def test_each_gear_has_its_own_super_kernel(self):
        self.build(geared(lambda size: chain(2, size, super_kernel="layer")))
        found = self.read_json("model/super_kernels.json")["super_kernels"]
        self.assertEqual([entry["scope"] for entry in found], ["layer"] * 3)
        self.assert_same_bytes("model.om")

    def test_gears_that_overflow_one_queue_get_streams_of_their_own(self):
        source = geared(lambda size: chain(30, size))
        self.assertEqual(self.build(source).count("stream_num"), 1)
        file = self.build(source, "--max_tasks_per_stream=50")
        self.assertEqual(file.count("stream_num"), 3)
        self.assertEqual([len(self.launched(file, size)) for size in (1, 2, 8)], [30] * 3)
        self.assertIn("raise --max_tasks_per_stream", self.refusal(source, "--max_tasks_per_stream=12"))

    def test_caps_hold_for_the_whole_file(self):
        source = geared(lambda size: fork(4, size))
        self.assertEqual(self.build(source).count("stream_num"), 1 + 3 * 3)
        self.assertEqual(self.build(source, "--max_streams=5").count("stream_num"), 1 + 3)
        self.assertLessEqual(self.build(source, "--max_events=2").count("event_num"), 2)
        self.assertEqual(self.build(source, "--enable_single_stream=true").count("stream_num"), 1)
        labelled = geared(lambda size: [chain(2, size)[0], chain(2, size, stream="side")[1]])
        self.assertIn("needs 4 streams, even with one parallel stream in each, and --max_streams is 3",
                      self.refusal(labelled, "--max_streams=3"))
        needed = self.build(source).count("memory_size")
        self.assertEqual(self.build(source, f"--max_memory={needed}").count("memory_size"), needed)
        self.assertRegex(self.refusal(source, f"--max_memory={needed - 512}"), r"gear 2 \(batch 8\), .* --max_memory=")
        self.assertIn("other tensors around the gears take", self.refusal(source, "--max_memory=1000"))

    def test_a_smaller_gear_stays_within_the_memory_of_the_largest(self):
        def towers(size):
            """Each has a large tensor. Side by side they gain time only in the smaller gear."""
            cost = 100 if size == 63 else 0.1
            nodes = []
            for at in range(4):
                nodes += [node(f"up{at}", ["x"], (size, 4096), cost_us=cost),
                          node(f"down{at}", [f"up{at}"], cost_us=cost)]
            return nodes + [node("y", [f"down{at}" for at in range(4)], cost_us=1000 - 9 * cost)]

        small, large = (self.build(graph(towers(size), inputs=[tensor("x", [size, 512])])).count("memory_size")
                        for size in (63, 64))
        self.assertGreater(small, 1.2 * large)
        self.assertLess(self.build(geared(towers, (63, 64))).count("memory_size"), 1.05 * large)

    def test_a_gear_takes_no_stream_that_costs_more_to_start_than_it_gains(self):
        for cost, streams in ((12, 1), (40, 3)):
            def pair(size):
                return [node("a", ["x"], cost_us=cost), node("b", ["x"], cost_us=cost), node("y", "ab")]

            flags = ["--launch_us=0", "--event_us=5"]
            self.assertEqual(self.build(graph(pair(1)), *flags).count("stream_num"), 2)
            self.assertEqual(self.build(geared(pair, (1, 2)), *flags).count("stream_num"), streams)

    def test_a_profile_names_the_ops_of_each_gear(self):
        self.write("profile.csv", "Op Name,Task Duration(us)\ngear1/n0,77\n")
        gears = self.export(geared(lambda size: chain(1, size)), "--profile=profile.csv")["gears"]
        self.assertEqual([gear["nodes"][0]["cost_us"] for gear in gears], [20, 76, 20])  # less the launch

    def test_a_kept_schedule_gives_the_same_file_whatever_the_costs(self):
        before = self.build(geared(lambda size: fork(4, size)))
        cheap = geared(lambda size: [dict(one, cost_us=0.1) for one in fork(4, size)])
        self.assertEqual(self.build(cheap, "--event_us=50", name="fresh").count("stream_num"), 1)
        for earlier in ("model.om", "model/tasks.json"):
            kept = self.build(cheap, "--event_us=50", f"--keep_schedule={earlier}", name="kept")
            self.assertEqual(kept.partitions[2], before.partitions[2])

    def test_a_kept_schedule_that_has_become_slow_names_its_gear(self):
        source = geared(lambda size: fork(4 if size == 2 else 1, size))
        self.build(source, "--parallel_streams=1")
        warning = self.compile(source, "--keep_schedule=model.om", name="kept").stderr
        self.assertRegex(warning, r"\A.*gear 1 \(batch 2\): the kept schedule is .* slower .*\n\Z")

    def test_errors_name_the_gear(self):
        def edited(change):
            source = geared(lambda size: chain(2, size))
            change(source, source["gears"][1])
            return source

        for change, message in (
                (lambda _, gear: gear.update(outputs=["n2"]), "gear 1: 'outputs': unknown tensor 'n2'"),
                (lambda _, gear: gear.update(outputs=[]), "gear 1: 'outputs': expected 1 name"),
                (lambda _, gear: gear["nodes"][1].update(inputs=["m0"]), "node 'gear1/n1': 'inputs': unknown tensor"),
                (lambda _, gear: gear["nodes"][1]["outputs"][0].update(dtype="int8"),
                 "gear 1 (batch 2): output 'y' is int8"),
                (lambda _, gear: gear.update(dims=[1]), "gear 1 (batch 1) repeats gear 0"),
                (lambda _, gear: gear.update(dims=["2"]), "gear 1: expected an integer"),
                (lambda _, gear: gear["nodes"][0].update(cost="1"), "gear 1: node 'n0': unknown key 'cost'"),
                (lambda _, gear: gear["nodes"][0].pop("name"), "gear 1: node 0: the key 'name' is missing"),
                (lambda _, gear: gear.update(model="m.om"), "takes the place of 'nodes'"),
                (lambda source, _: source.update(nodes=[]), "each gear lists its own nodes"),
                (lambda source, _: source.update(input_order=["z"]), "the name of an input"),
                (lambda source, _: source.update(inputs=source["inputs"] * 2), "duplicate name"),
                (lambda source, _: source.update(outputs=["x"]), "give the output a name of its own"),
                (lambda source, _: source.pop("dynamic"), "'dynamic'"),
                (lambda source, _: source.pop("gears"), "it needs 'gears'")):
            with self.subTest(message=message):
                errors = self.refusal(edited(change))
                self.assertIn(message, errors)
                self.assertEqual("negative dim" in errors, message == "it needs 'gears'")

    def test_flags_must_agree_with_the_gears(self):
        source = geared(lambda size: chain(1, size))
        self.build(source, "--input_shape=x:-1,512", "--dynamic_batch_size=1,2,8")
        self.assertIn("not the model's own", self.refusal(source, "--dynamic_batch_size=1,2"))
        self.assertIn("cannot cut", self.refusal(self.folder / "model.om", "--out_nodes=gear0/n0:0"))
        self.assertIn("it has gears", self.refusal({"omc_graph": 1, "nodes": [{"name": "m", "model": "model.om"}]}))


class FromCompiledModels(Material):
    """The stand-ins for atc's files have one shape, so the gears differ in an input that is empty."""

    def test_static_builds_become_one_file(self):
        gears = []
        for gear, weight in enumerate((b"one", b"two", b"one")):
            self.write(f"b{gear}.om", with_weight(weight))
            gears.append({"dims": [gear + 1], "nodes": [part("m", ["x"], "y", file=f"b{gear}")]})
        self.compile({"omc_graph": 1, "inputs": [raw("x"), tensor("empty", [-1, 0])], "dynamic": "dims", "gears": gears,
                      "outputs": ["y"]}, "--require_kernels")
        file = JumpingFile(self.read("model.om"))
        self.assertEqual(file.count("weight_size"), 3 * 512)
        outputs = [JumpingRun(file, {"x": b"x" * SIZE, GEAR_INPUT: struct.pack("<i", size)}, random.Random(0)).outputs
                   for size in (1, 2, 3)]
        self.assertEqual((outputs[0] == outputs[1], outputs[0] == outputs[2]), (False, True))
        self.assert_round_trip()

    def test_a_gear_names_its_model(self):
        for size in (1, 4):
            self.compile({"omc_graph": 1, "inputs": [tensor("x", [size, 512])], "outputs": ["n1"],
                          "nodes": chain(2, size, alias=[[0, 0]])}, name=f"b{size}")
        source = {"omc_graph": 1, "inputs": [tensor("x", [-1, 512])], "dynamic": "batch_size", "outputs": ["y"],
                  "gears": [{"dims": [1], "model": "b1.om"}, {"dims": [4], "model": "b4.om"}]}
        self.assert_matches_schema(source, "graph.schema.json")
        self.compile(source)
        file = JumpingFile(self.read("model.om"))
        self.assertEqual((file.gear_outputs(0), file.sink.numbers(28)), ([[1, 512]], [file.offset("x")]))
        self.assert_round_trip()
        source["gears"][1]["dims"] = [2]
        self.assertRegex(self.refusal(source), r"node 'gear1/model': input 0 is .*\[2, 512\].*\[4, 512\]")


class WithAtc(DrivingTest):
    def test_each_gear_has_its_pieces(self):
        source = network("a = Relu x", "b = Neg a", "y = Exp b")
        self.assertEqual(self.cut(source, "--input_shape=x:-1,8", "--dynamic_batch_size=4,2"),
                         [["gear0/n_a"], ["gear1/n_a", "gear1/n_b", "gear1/n_y"], ["gear0/n_y"]])
        self.assertEqual([run for run in self.runs if "dynamic_batch_size" in run], [])
        shapes = [piece.graph.input[0].type.tensor_type.shape for piece in self.pieces()]
        self.assertEqual([shape.dim[0].dim_value for shape in shapes], [4, 2, 4])
        self.omc("verify", "out.om", "--require_kernels")

    def test_a_whole_model_gets_a_number_for_each_open_dim(self):
        self.save(STEP)
        self.with_atc("compile", "model.onnx", "--output=out", f"--atc={STAND_IN}", "--dims=batch:2;past:-1",
                      "--dynamic_dims=7;15")
        self.assertEqual([self.runs[0][flag] for flag in ("input_shape", "dynamic_dims")],
                         ["token:2,1;cache:2,-1;mask:2,-1", "7,8;15,16"])
