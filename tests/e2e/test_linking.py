"""Compiled files as material: linking, cutting and exporting. Each trap here would load without a message."""

import struct

from atc_like import BASE, CMO, INVALIDATE, KERNELS, PREFETCH, WEIGHTS, Model, Parsed, attr_entries, chain
from harness import TESTDATA, OmcTest, graph, node, tensor

BLOCK, SIZE = Model.BLOCK, Model.SIZE
COPY = 13
ONE_STREAM = "--parallel_streams=1"


def raw(name, size=SIZE):
    return tensor(name, [size], "uint8")


def part(name, inputs, *outputs, **fields):
    return {"name": name, "model": f"{fields.pop('file', name)}.om", "inputs": inputs,
            "outputs": list(outputs or [name]), **fields}


def whole(nodes, outputs=None, inputs=("x",), **fields):
    last = nodes[-1]["outputs"][0]
    return {"omc_graph": 1, "inputs": [raw(name) for name in inputs], "nodes": nodes,
            "outputs": outputs or [last if isinstance(last, str) else last["name"]], **fields}


def with_store(model, binary, name=b"k"):
    model.extra[KERNELS] = struct.pack("<III", 0x5D776EFD, len(name), len(binary)) + name + binary
    return model


def with_weight(data):
    """One kernel, `a`, that reads `x` and a constant of 256 bytes."""
    model = Model(1)
    described = {2: 4, 3: {1: [256]}, 4: "ND", 10: 288, 18: 512}
    model.op("w", "Const", at=0, size=256, attrs={"value": {12: {1: described}}})
    model.kernel("a", ["x", "w"], 0, fields={32: [0, 1]})
    model.ops["a"][33][1], model.ops["a"][28][1] = described, 512
    model.tasks[0][20][13] = struct.pack("<3Q", BASE + model.tail, BASE + model.memory + 512, BASE)
    model.extra[WEIGHTS] = bytes(512) + data.ljust(512, b"\0")
    return model.finish(["a"])


def binaries(parsed):
    store, found = parsed.partitions[KERNELS], {}
    while store:
        _, name, size = struct.unpack_from("<III", store)
        found[store[12:12 + name].decode()] = store[12 + name:12 + name + size]
        store = store[12 + name + size:]
    return found


def constant_read_by(parsed, op, port, size):
    offset = parsed.ops[op].children(33)[port].number(18)
    assert parsed.ops[op].numbers(32)[port] == 1 and parsed.ops[op].numbers(28)[port] == offset
    return parsed.partitions[WEIGHTS][offset:offset + size]


class Material(OmcTest):
    def build(self, source, *flags, name="model"):
        self.summary = self.compile(source, *flags, name=name).stdout
        return Parsed((self.folder / f"{name}.om").read_bytes())

    def read(self, name):
        return (self.folder / name).read_bytes()

    def copies(self, parsed):
        return sum(task.number(2) == COPY for task in parsed.tasks)

    def assert_round_trip(self, name="model"):
        self.compile(self.folder / f"{name}.om", name="again")
        self.omc("export", f"{name}.om", "--output=exported")
        self.assert_matches_schema(self.read_json("exported/graph.json"), "graph.schema.json")
        self.compile(self.folder / "exported/graph.json", name="third")
        self.assertTrue(self.read("third.om") == self.read("again.om"), "the export compiles to other bytes")


class Link(Material):
    def test_one_file_twice_is_joined_without_a_copy_and_shares_bytes(self):
        self.write("p.om", chain(6).finish(["n5"]))
        linked = self.build(whole([part("first", ["x"], file="p"), part("second", ["first"], file="p")]))
        self.assertEqual(linked.kernel_order(), [f"{prefix}/{op}" for prefix in ("first", "second")
                                                 for op in ("n0", "n1", "n2", "n3", "n4", "n5", "y")])
        self.assertEqual(linked.ops["second/n0"].numbers(28), [linked.offset("first/y")])
        self.assertEqual((linked.count("memory_size"), self.copies(linked), len(binaries(linked))), (4 * BLOCK, 0, 1))
        origins = linked.task_of("second/n0").child(20).child(1).numbers(8)
        self.assertEqual(origins, [linked.ops["second/n0"].number(21)])
        self.assertIn("provably reads the same data", self.summary)
        self.assert_round_trip()

    def test_parts_run_side_by_side_and_inputs_are_numbered_anew(self):
        self.write("p.om", chain().finish(["n3"]))
        description = whole([part("a", ["u"], file="p"), part("b", ["v"], file="p")], ["b", "a"], inputs="vu")
        linked = self.build(description, "--event_us=0")
        self.assertGreater(linked.count("stream_num"), 1)
        self.assertEqual([linked.ops[name].attrs(10)["index"].number(3) for name in "vu"], [0, 1])
        self.assertEqual(linked.attrs["attr_model_out_nodes_name"].child(1).fields[2], [b"b/y:0:b", b"a/y:0:a"])
        self.assertEqual([op.text(2) for op in linked.ops.values()].count("NetOutput"), 1)
        description["nodes"][1]["after"] = ["a"]
        self.assertEqual(self.build(description, "--event_us=0").kernel_order()[4:6], ["a/y", "b/n0"])

    def test_equal_names_of_different_binaries_stay_apart(self):
        for name in "ab":
            self.write(f"{name}.om", with_store(chain(1), b"\x7fELF " + name.encode()).finish(["n0"]))
        linked = self.build(whole([part("a", ["x"]), part("b", ["a"])]))
        attrs = {name: linked.ops[f"{name}/n0"].attrs(10) for name in "ab"}
        for name in "ab":
            stored = attrs[name]["_tbe_kernel_name_for_load"].text(2)
            self.assertEqual(binaries(linked)[stored], b"\x7fELF " + name.encode())
            self.assertEqual(attrs[name]["_kernelname"].text(2), "k")
        self.assertNotEqual(*(attrs[name]["_kernel_bin_id"].text(2) for name in "ab"))

    def test_an_old_file_names_its_binary_and_its_symbol_after_the_op(self):
        model = with_store(Model(0), b"\x7fELF old", b"y")
        self.write("old.om", model.finish(["x"], attrs={"_kernelname": "", "y_kernelname": "entry"}))
        attrs = (linked := self.build(whole([part("old", ["x"])]))).ops["old/y"].attrs(10)
        self.assertEqual(attrs["_kernelname"].text(2), "entry")
        self.assertEqual(binaries(linked)[attrs["_tbe_kernel_name_for_load"].text(2)], b"\x7fELF old")

    def test_each_reader_follows_its_weights_and_equal_ones_are_stored_once(self):
        for name, data in (("a", b"A" * 256), ("b", b"B" * 256)):
            self.write(f"{name}.om", with_weight(data))
        linked = self.build(whole([part("a", ["x"]), part("b", ["a"]), part("c", ["b"], file="a")]))
        self.assertEqual([constant_read_by(linked, f"{name}/a", 1, 256)[::255] for name in "abc"],
                         [b"AA", b"BB", b"AA"])
        self.assertEqual(linked.partitions[WEIGHTS].count(b"A" * 256), 1)
        self.assert_round_trip()

    def test_an_input_may_be_a_constant_also_through_a_view(self):
        model = Model(1)
        model.op("half", "SplitD", ["x"], model.tail + 2048, 2048)
        model.kernel("a", ["x", "half"], 0)
        self.write("p.om", model.finish(["a"]))
        self.write("w.bin", bytes(2048) + b"\1" * 2048)
        linked = self.build(whole([part("p", ["w"])], inputs=(), constants=[dict(raw("w"), file="w.bin")]))
        self.assertEqual([constant_read_by(linked, "p/a", port, 2) for port in (0, 1)], [b"\0\0", b"\1\1"])
        self.assert_round_trip()

    def test_a_part_that_overwrites_its_input_gets_a_copy(self):
        model = Model(0)
        model.kernel("update", ["x"], 0, attrs={"reference": True})
        self.write("p.om", model.finish(["update"]))
        linked = self.build(whole([part("p", ["w"])], inputs=(), constants=[dict(raw("w"), fill=3)]))
        self.assertEqual((self.copies(linked), linked.ops["p/update"].numbers(32)), (1, [0]))
        self.assertEqual(linked.tasks[0].child(31).number(1), BASE + linked.offset("p/update"))
        self.assert_round_trip()

    def test_an_update_of_another_parts_output_stays_in_place_when_the_link_is_compiled_again(self):
        model = Model(0)
        model.kernel("update", ["x"], 0, attrs={"reference": True})
        self.write("p.om", model.finish(["update"]))
        self.compile(whole([part("a", ["x"], file="p"), part("b", ["a"], file="p")], ["a", "b"]), name="pair")
        again = self.build(self.folder / "pair.om")
        self.assertEqual(again.ops["b/update"].numbers(28), [again.offset("b/update")])
        self.assertEqual(self.copies(again), 2)

    def test_an_alias_in_a_part_gets_a_copy_only_if_its_input_is_needed_again(self):
        self.compile(whole([dict(node("update", ["x"], alias=[[0, 0]]), outputs=[raw("update")])]), name="p")
        self.assertEqual(self.build(whole([part("p", ["x"])])).ops["p/update"].fields[5], [b"x:0"])
        nodes = [part("a", ["x"], file="p"), part("b", ["x"], file="p"), part("c", ["w"], file="p")]
        linked = self.build(whole(nodes, ["a", "b", "c"], constants=[dict(raw("w"), fill=3)]))
        self.assertEqual(self.copies(linked), 3)
        self.assert_round_trip()

    def test_cleared_ranges_and_concats_move_whole_and_cache_tasks_go(self):
        model = Model(8)
        model.kernel("clean", [], None, kind="MemSet", workspace=(6 * BLOCK, 2 * BLOCK),
                     attrs={"automic_add_addr_start": [6 * BLOCK], "automic_add_mem_size": [2 * BLOCK]})
        model.cache(PREFETCH, 1, BASE + model.memory + 512, 256)
        model.kernel("sum", ["x"], 7, after=["clean"], attrs={"is_atomic_node": True, "atomic_output_index": [0]})
        model.kernel("left", ["sum"], 1)
        model.cache(INVALIDATE, 2, BASE + 7 * BLOCK)
        model.barrier(2)
        model.kernel("right", ["x"], 1 + SIZE / BLOCK)
        model.op("both", "ConcatD", ["left", "right"], BLOCK, 2 * SIZE, attrs={"_no_padding_continuous_input": True})
        self.write("p.om", model.finish(["both"]))
        linked = self.build(whole([part("a", ["x"], file="p"), part("b", ["x"], file="p")], ["a", "b"]), "--event_us=0")
        for name in "ab":
            clean = linked.ops[f"{name}/clean"]
            self.assertEqual(linked.offset(f"{name}/sum"), clean.number(30) + BLOCK)
            self.assertEqual(clean.attrs(10)["automic_add_addr_start"].child(1).numbers(3), [clean.number(30)])
            self.assertEqual(linked.offset(f"{name}/right") - linked.offset(f"{name}/left"), SIZE)
        self.assertNotIn(CMO, [task.number(2) for task in linked.tasks])
        self.assert_round_trip()

    def test_parts_mix_with_nodes_launches_and_super_kernels_and_keep_their_tiling(self):
        self.write("atc.om", chain(2).finish(["n1"]))
        for name, tiling in (("one", "aa11"), ("two", "bb22")):
            nodes = [dict(node("t", ["x"], tiling=tiling), outputs=[raw("t")]),
                     dict(node("m0", ["t"], super_kernel="s", tiling=tiling), outputs=[raw("m0")]),
                     dict(node("m1", ["m0"], super_kernel="s"), outputs=[raw("m1")])]
            self.compile(dict(graph(nodes), inputs=[raw("x")]), name=name)
        launches = [{"args": "{i_instance0*}{ws0*}", "attached_stream": "side", "name": "first"},
                    {"args": "{ws0*}{o_instance0*}", "after": ["first"]}]
        declared = {"name": "d", "op": "Op", "inputs": ["two"], "outputs": [raw("d")], "workspaces": [64],
                    "launches": launches}
        for flags in ([], ["--cann_version=8.5"]):
            self.compile(whole([part("one", ["x"]), part("atc", ["one"]), part("two", ["atc"]), declared]), *flags)
            manifests = self.read_json("model/super_kernels.json")["super_kernels"]
            self.assertEqual([manifest["name"] for manifest in manifests],
                             ["one/sk_s_start_m0_end_m1", "two/sk_s_start_m0_end_m1"])
            self.assertEqual(manifests[0]["fingerprint"],
                             self.read_json("one/super_kernels.json")["super_kernels"][0]["fingerprint"])
            listing = self.omc("dump", "model.om", "--args").stdout
            self.assertRegex(listing, r"(?s)one/t.*aa11.*two/t.*bb22")
            self.assert_round_trip()

    def test_an_image_input_keeps_its_size_and_settings_under_its_new_index(self):
        model = Model(0)
        settings = {10: {1: "aipp", 2: attr_entries({"aipp_mode": 1, "input_format": 1, "src_image_size_w": 32})}}
        model.ops["x"][10] = attr_entries({"index": 0, "aipp": settings, "_data_related_aipp_mode": "static_aipp"})
        model.ops["x"][34] = [{**model.ops["x"][34][0], 10: SIZE // 2}]
        self.write("p.om", model.finish(["x"]))
        linked = self.build(whole([part("p", ["image"])], ["p", "other"], inputs=("other", "image")))
        self.assertEqual(linked.ops["image"].attrs(10)["index"].number(3), 1)
        shown = self.read_json("model/tasks.json")["inputs"][1]
        self.assertEqual((shown["bytes"], shown["aipp"]["src_image_size_w"]), (SIZE // 2, 32))
        self.assert_round_trip()
        self.assertIn("raw image", self.refusal(whole([part("p", ["x"]), part("q", ["p"], file="p")])))

    def test_a_linked_file_is_a_part_too(self):
        self.write("p.om", with_weight(b"A" * 256))
        self.compile(whole([part("a", ["x"], file="p"), part("b", ["a"], file="p")]), name="pair")
        linked = self.build(whole([part("pair", ["x"]), part("more", ["pair"], file="pair")]))
        self.assertEqual(linked.kernel_order()[-3:], ["more/a/y", "more/b/a", "more/b/y"])
        self.assertEqual(constant_read_by(linked, "more/b/a", 1, 2), b"AA")

    def test_a_library_entry_may_name_a_model(self):
        model = chain(1)
        model.attrs.update(ATTR_MODEL_OP_TYPE="Relu", _single_op_scene=True)
        self.write("kernels/relu.om", model.finish(["n0"], attrs={"_fe_single_op_scene": True}))
        port = {"dtype": "uint8", "shape": [SIZE]}
        library = self.write("kernels/library.json", {"omc_kernel_library": 1, "kernels": [
            {"soc_version": "Ascend910B1", "op": "Relu", "inputs": [port], "outputs": [port], "model": "relu.om"}]})
        self.assert_matches_schema(self.read_json(library), "kernel_library.schema.json")
        nodes = [{"name": name, "op": "Relu", "inputs": [source], "outputs": [raw(name)]}
                 for source, name in ("xa", "ab")]
        linked = self.build(whole(nodes), f"--kernel_library={library}", "--depfile=model.d")
        self.assertEqual(linked.kernel_order(), ["a/n0", "a/y", "b/n0", "b/y"])
        self.assertNotIn(b"single_op_scene", self.read("model.om"))
        self.assertIn(b"relu.om", self.read("model.d"))

    def test_an_export_keeps_its_models(self):
        self.write("p.om", chain().finish(["n3"]))
        self.compile(whole([part("p", ["x"])], name="same"))
        self.omc("export", "model.json", "--output=out")
        (self.folder / "p.om").unlink()
        self.compile(self.folder / "out/graph.json", name="again")
        self.assertEqual(self.read("again.om"), self.read("model.om"))

    def test_refusals_show_both_sides(self):
        self.write("p.om", chain().finish(["n3"]))
        self.write("other.om", Model(0, soc="Ascend310P3").finish(["x"]))
        self.write("pinned.om", chain(attrs={"_l1_fusion_offset": 0}).finish(["n3"]))
        self.write("text.om", "{}")
        for port, shown in ((tensor("x", [SIZE], "int8"), r"int8\[4096\]"), (raw("x", 64), r"uint8\[64\]"),
                            (dict(raw("x"), format="NC1HWC0"), "NC1HWC0")):
            self.assertRegex(self.refusal(dict(whole([part("p", ["x"])]), inputs=[port])),
                             rf"node 'p': input 0 is 'x'.*{shown}.*p\.om.*uint8\[4096\] in ND")
        for nodes, cause in (([part("p", ["x", "x"])], "2 inputs, but .* has 1"),
                             ([part("p", ["x"], "a", "b")], "2 outputs, but .* has 1"),
                             ([part("p", ["x"], raw("a", 8))], r"output 0 is 'a'.*uint8\[8\]"),
                             ([part("p", ["x"]), part("other", ["p"])], "for the Ascend310P3, but .* Ascend910B1"),
                             ([part("pinned", ["x"])], "cannot link .*_l1_fusion_offset"),
                             ([part("text", ["x"])], "text.om"), ([part("absent", ["x"])], "absent.om"),
                             ([part("p", ["x"], kernel="k")], "no kernel of its own"),
                             ([part("p", ["x"]), node("p/n0", ["p"])], "duplicate name")):
            with self.subTest(cause=cause):
                self.assertRegex(self.refusal(whole(nodes)), cause)


class Cut(Material):
    def setUp(self):
        super().setUp()
        model = Model(3)
        model.attrs.update(attr_model_out_nodes_name=["Last:0:result"])
        model.kernel("Conv_1Relu_2", ["x"], 0, attrs={"_datadump_original_op_names": ["Conv_1", "Relu_2"]})
        model.ops["Conv_1Relu_2"][34][0][5] = [{1: "_datadump_origin_name", 2: {2: "Relu_2"}}]
        model.kernel("value", ["Conv_1Relu_2"], 1)
        model.kernel("update", ["value"], 1, attrs={"reference": True})
        self.source = self.write("atc.om", model.finish(["update"]))

    def output_names(self, parsed):
        return [name.decode() for name in parsed.attrs["attr_model_out_nodes_name"].child(1).fields[2]]

    def test_ops_that_are_not_needed_go(self):
        for entry in ("Conv_1Relu_2:0", " Relu_2 : 0 ;"):
            cut = self.build(self.source, f"--out_nodes={entry}")
            self.assertEqual((cut.kernel_order(), cut.count("memory_size")), (["Conv_1Relu_2"], 2 * BLOCK))
            self.assertEqual(self.output_names(cut), [entry.strip(" ;").replace(" ", "")])
        shown = self.read_json("model/tasks.json")["outputs"][0]
        self.assertEqual((shown["source"], shown["layout"]), ("Relu_2:0", "ND"))
        self.assertRegex(self.omc("dump", "model.om").stdout, r"Relu_2:0.*ND.*output of Relu_2:0")

    def test_an_old_output_keeps_its_name_and_an_overwritten_tensor_is_copied_first(self):
        cut = self.build(self.source, "--out_nodes=Last:0:result;value:0")
        self.assertEqual(self.output_names(cut), ["Last:0:result", "value:0"])
        self.assertEqual([task.number(2) for task in cut.tasks if task.number(2) in (0, COPY)], [0, 0, COPY, 0, 0])
        self.assert_round_trip()

    def test_the_parts_of_a_dropped_concat_get_their_own_bytes(self):
        model = Model(2)
        model.kernel("left", ["x"], 0)
        model.kernel("right", ["x"], SIZE / BLOCK)
        model.op("both", "ConcatD", ["left", "right"], 0, 2 * SIZE, attrs={"_no_padding_continuous_input": True})
        cut = self.build(self.write("concat.om", model.finish(["both"])), "--out_nodes=left:0;right:0")
        self.assertEqual((cut.count("memory_size"), cut.count("zero_copy_memory_size")), (3 * BLOCK, 3 * BLOCK))
        self.assert_round_trip()

    def test_entries_that_name_nothing(self):
        for entry, cause in (("valeu:0", "did you mean 'value:0'"), ("Conv_1:0", "inside the fused op 'Conv_1Relu_2'"),
                             ("value:1", "has 1 output"), ("value", "did you mean 'value:0'"), (";", "names nothing")):
            self.assertIn(cause, self.refusal(self.source, f"--out_nodes={entry}"))

    def test_one_of_omcs_own_files(self):
        self.compile(graph([node("a", ["x"]), node("b", ["a"], super_kernel="s"), node("c", ["b"], super_kernel="s")]),
                     name="own")
        self.assertEqual(self.build(self.folder / "own.om", "--out_nodes=a:0").kernel_order(), ["a"])
        self.assertIn("members of one SuperKernel", self.refusal(self.folder / "own.om", "--out_nodes=b:0"))

    def test_a_tensor_that_an_alias_overwrites_is_copied_first(self):
        self.compile(graph([node("a", ["x"]), node("b", ["a"], alias=[[0, 0]])]), name="own")
        cut = self.build(self.folder / "own.om", "--out_nodes=a:0;b:0", ONE_STREAM)
        self.assertEqual([task.number(2) for task in cut.tasks if task.number(2) in (0, COPY)], [0, COPY, 0])
        self.assert_round_trip()


class Export(Material):
    def export(self, data):
        self.omc("export", self.write("atc.om", data), "--output=out")
        return self.read_json("out/graph.json")

    def edited(self, description):
        return self.write("out/edited.json", description)

    def test_an_unedited_export_is_the_file_even_if_its_ops_cannot_leave_it(self):
        with_cache = chain()
        with_cache.cache(PREFETCH, 1, BASE + with_cache.memory + 512, 256)
        pinned = chain(attrs={"_l1_fusion_offset": 0}).finish(["n3"])
        for data in (with_weight(bytes(range(256))), with_cache.finish(["n3"]), pinned):
            self.write("model.om", data)
            self.assert_round_trip()
        description = self.export(pinned)
        description["nodes"][0]["block_dim"] = 2
        self.assertRegex(self.refusal(self.edited(description)), "was edited.*_l1_fusion_offset")

    def test_weights_binaries_and_nodes_can_be_edited(self):
        description = self.export(with_weight(bytes(range(256))))
        self.assertEqual([(n["name"], n["inputs"]) for n in description["nodes"]], [("a", ["x", "w"]), ("y", ["a:0"])])
        self.assertEqual(self.read("out/" + description["kernels"]["k"]["binary"]), b"\x7fELF")
        description["constants"] = [dict(raw("w", 256), fill=9)]
        description["kernels"]["k"]["binary"] = str(self.write("new.o", b"\x7fELF new"))
        description["nodes"][0].update(block_dim=4, name="first")
        description["nodes"][1]["inputs"] = ["between"]
        description["nodes"].append(dict(node("between", ["a:0"]), outputs=[raw("between")]))
        result = self.build(self.edited(description))
        self.assertEqual(result.kernel_order(), ["first", "between", "y"])
        self.assertEqual(constant_read_by(result, "first", 1, 2), b"\t\t")
        self.assertEqual(result.task_of("first").child(20).number(11), 4)
        self.assertEqual(list(binaries(result).values()), [b"\x7fELF new"])

    def test_edits_that_a_compiled_kernel_cannot_follow(self):
        model = Model(2)
        model.kernel("value", ["x"], 1)
        model.kernel("update", ["value"], 1, attrs={"reference": True})
        data = model.finish(["update"])
        for change, cause in ((lambda n: n[0]["outputs"][0].update(shape=[8]), "compiled for uint8"),
                              (lambda n: n[1].update(inputs=["x"]), "must stay 'value:0'"),
                              (lambda n: n[0].update(opaque="other"), "no op 'other'"),
                              (lambda n: n[0].update(args="{}"), "those of its 'opaque' op"),
                              (lambda n: n[0].update(workspaces=[64]), "those of its 'opaque' op"),
                              (lambda n: n[0].update(core="aic"), "those of its 'opaque' op"),
                              (lambda n: n[0].update(super_kernel="s"), "those of its 'opaque' op")):
            description = self.export(data)
            change(description["nodes"])
            self.assertIn(cause, self.refusal(self.edited(description)))
        self.assertIn("no 'opaque' file", self.refusal(graph([node("a", ["x"], opaque="a")])))

    def test_the_example_of_declared_launches_links_with_itself(self):
        self.compile(TESTDATA / "examples/attached_streams.json", name="p")
        description = self.read_json(TESTDATA / "examples/attached_streams.json")
        inputs = [port["name"] for port in description["inputs"]]
        outputs = {name: [f"{name}{at}" for at in range(len(description["outputs"]))] for name in "ab"}
        self.compile({"omc_graph": 1, "inputs": description["inputs"], "outputs": outputs["a"] + outputs["b"],
                      "nodes": [part(name, inputs, *outputs[name], file="p") for name in "ab"]}, ONE_STREAM)
        self.assertEqual(*(2 ** (name == "p") * (self.read_json(f"{name}/summary.json")["stream_num"] - 1)
                           for name in ("p", "model")))
