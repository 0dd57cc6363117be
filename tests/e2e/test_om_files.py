"""The bytes that omc writes, and what it makes of other people's."""

import struct

from atc_like import KERNELS, MODEL_DEF, TASK_INFO, WEIGHTS, Message, Parsed, chain, container, encode
from harness import TESTDATA, OmcTest, graph, node, tensor


class Writing(OmcTest):
    def written(self, description, *flags, suffix=".om"):
        self.compile(description, *flags)
        return Parsed((self.folder / f"model{suffix}").read_bytes())

    def test_a_plain_model_has_what_the_loader_needs(self):
        self.write("k.o", b"\x7fELF")
        file = self.written(graph([node("a", ["x", "", "w"], kernel="k", tiling="c0ffee"),
                                   node("b", ["a"], kernel="k", tiling="c0ffee")],
                                  constants=[dict(tensor("w", (2,), "uint8"), values=[7, 9])],
                                  kernels={"k": {"binary": "k.o"}}))
        self.assertEqual(list(file.partitions), [12, 8, MODEL_DEF, WEIGHTS, KERNELS, TASK_INFO])
        self.assertEqual(file.partitions[WEIGHTS], bytes(512) + b"\7\11" + bytes(510))
        self.assertEqual(file.partitions[KERNELS], struct.pack("<III", 0x5D776EFD, 1, 4) + b"k\x7fELF")
        self.assertEqual(file.partitions[12][73:], struct.pack("<BI3sBIqq", 1, 3, b"\xc0\xff\xee", 2, 16, 0, 1))
        self.assertEqual(file.partitions[8][8:77], struct.pack("<IQiiIIII1s4q", 1, 512, 2, 1, 1, 16, 16, 0, b"x",
                                                               16, 16, 16, 16)[:69])
        value = file.ops["w"].attrs(10)["value"].child(12).child(1)
        self.assertEqual((value.number(18), value.number(11)), (512, 2))
        op = file.ops["a"]
        self.assertEqual((op.fields[5], op.numbers(32), len(op.numbers(28))), ([b"x:0", b"", b"w:0"], [0, 0, 1], 2))
        self.assertEqual(op.attrs(10)["_ir_inputs_value"].child(1).numbers(3), [0, 1, 0])
        self.assertEqual(op.children(33)[1].text(4), "FORMAT_RESERVED")
        self.assertEqual(file.ops["b"].attrs(10)["_op_tiling_ids"].child(1).numbers(3), [1])
        self.assertEqual((file.ops["Node_Output"].text(24), file.ops["Node_Output"].numbers(25)), ("b", [0]))
        self.assertEqual(file.task_of("b").child(20).child(1).raw(6), b"\0\0")

    def test_declared_launches(self):
        file = self.written(TESTDATA / "examples/attached_streams.json")
        name, op = next((name, op) for name, op in file.ops.items() if "_custom_task_args_mode" in op.attrs(10))
        attrs, task = op.attrs(10), file.task_of(name)
        kernel = task.child(20)
        slots = len(kernel.raw(13)) // 8
        self.assertEqual((task.number(2), task.number(13), kernel.child(1).number(7)), (50, 5, slots))
        self.assertEqual(kernel.child(1).raw(6), struct.pack(f"<{slots}H", *range(0, 8 * slots, 8)))
        self.assertEqual(attrs["_kernel_names_prefix"].child(1).fields[2][:2],
                         [b"_custom_launch_0_", b"_custom_launch_1_"])
        self.assertEqual({attrs["_custom_launch_0__tbe_kernel_name"].text(2), kernel.text(10)}, {kernel.text(17)})
        self.assertEqual(attrs["_attached_stream_id"].number(3), file.count("stream_num") - 1)

    def test_a_kirin_file(self):
        self.write("k.o", b"\x7fELF")
        file = self.written(graph([node("a", ["x"], kernel="k"), node("b", ["a"], kernel="k")],
                                  kernels={"k": {"binary": "k.o"}}), "--soc_version=Kirin9030", suffix=".omc")
        self.assertEqual((file.wide, list(file.partitions)), (False, [MODEL_DEF, WEIGHTS, TASK_INFO]))
        self.assertEqual([op.text(2) for op in file.ops.values()], ["Data", "GraphOp", "NetOutput"])
        target, sections, at = file.partitions[TASK_INFO], {}, 32
        self.assertEqual(struct.unpack_from("<4I", target), (0xABCDABCD, 0, len(target), 2))
        while at < len(target):
            kind, length = struct.unpack_from("<II", target, at)
            sections[kind], at = target[at + 8:at + length], at + length
        self.assertEqual([task.child(20).child(1).number(1) for task in Message(sections[1]).children(10)], [6, 6])
        self.assertEqual(sections[2], struct.pack("<6I2sII256s", 1, 26, 0, 0x43554245, 4, 0, b"k", 2, 264, b"\x7fELF"))
        self.assertEqual(struct.unpack("<4I", sections[5]), (0x5B5B5B5B, 0, 16, 0))
        self.omc("verify", "model.omc")
        self.assertEqual(self.omc("dump", "model.omc", "--format=json").stdout,
                         (self.folder / "model/tasks.json").read_text())


class Reading(OmcTest):
    def test_other_kinds_of_file_are_named(self):
        good = chain().finish(["n3"])
        for data, word in ((b"PICO" + bytes(400), "HiSilicon"), (b"PK\3\4" + bytes(400), "zip"), (b"", "empty"),
                           (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"), (b"{}", "not an .om"),
                           (good[:80] + b"\1" + good[81:], "encrypted"), (good[:100], "truncated"),
                           (good[:-1], "truncated"), (good + b"\0", "longer"),
                           (container({WEIGHTS: b"w"}), "MODEL_DEF")):
            self.assertIn(word, self.omc("dump", self.write("bad.om", data), status=2).stderr)

    def test_verify_shows_what_only_the_loader_would_reject(self):
        for change, word in ((lambda m: m.ops["n1"].update({5: ["ghost:0"]}), "'ghost:0' names no op"),
                             (lambda m: m.ops["n1"].update({5: ["n0:4"]}), "names no output"),
                             (lambda m: m.ops["n1"].update({30: [0]}), "1 workspace offset and 0"),
                             (lambda m: m.ops["n1"].update({35: "branch"}), "subgraph 'branch'"),
                             (lambda m: m.tasks[1][20][1].update({4: 99}), "op_index 99"),
                             (lambda m: m.tasks[1][20][1].update({6: b""}), "args_offset"),
                             (lambda m: m.attrs.update(notify_types=[0]), "notify_types"),
                             (lambda m: m.attrs.update(sub_memory_info=[[2, 0, 8, 0], [2, 8, 8, 0]]), "covers 8")):
            model = chain()
            change(model)
            findings = self.omc("verify", self.write("bad.om", model.finish(["n3"])), status=1).stdout
            self.assertEqual(findings.count(word), 1, findings)

    def test_atc_views_undo_compression(self):
        model = chain(attrs={"\0\2": 1, "\0\1": 5, "scale": {4: []}})
        model.ops["n1"][10][-1][2] = b"\x25" + struct.pack("<f", 0.5)
        model.attrs.update(om_compress_version=1, attr_name_enum=["axis", "mode"], attr_value_enum=["same", 'a"b'],
                           attrs_use_string_value=[False, True], atc_version="7.6")
        file = Parsed(data := model.finish(["n3"]))
        self.write("atc.om", data)
        self.omc("--mode=1", "--om=atc.om", "--json=atc.json")
        view = self.read_json("atc.json")
        op = view["graph"][0]["op"][2]
        self.assertEqual(op["attr"][-3:], [{"key": "mode", "value": {"s": 'a\\"b'}}, {"key": "axis", "value": {"i": 5}},
                                           {"key": "scale", "value": {"f": "0.5"}}])
        self.assertEqual(op["output_desc"], [{"dtype": "DT_UINT8", "layout": "ND", "shape": {"dim": [4096]}}])
        self.assertEqual(list(op), sorted(op))
        self.assertNotIn("id", view["graph"][0]["op"][0])
        self.assertNotIn("attr_name_enum", [entry["key"] for entry in view["attr"]])
        self.assertIn("system   info: atc_version[7.6], soc_version[Ascend910B1], framework_type[].\n"
                      "resource info: memory_size[27648 B], weight_size[1024 B], stream_num[1], event_num[0].\n"
                      f"om       info: modeldef_size[{len(file.partitions[MODEL_DEF])} B], weight_data_size[1024 B], ",
                      self.omc("--mode=6", "--om=atc.om").stdout)

    def test_reasons_become_unknown_when_the_task_list_is_edited(self):
        self.compile(graph([node("a", ["x"]), node("b", ["x"]), node("c", ["a", "b"])]))
        self.assertIn('"data"', (self.folder / "model/tasks.json").read_text())
        file = Parsed((self.folder / "model.om").read_bytes())
        file.partitions[TASK_INFO] = encode({10: {2: 3}}) + file.partitions[TASK_INFO]
        dump = self.omc("dump", self.write("edited.om", container(file.partitions)), "--format=json").stdout
        self.assertIn("EVENT_WAIT", dump)
        self.assertNotIn('"data"', dump)

    def test_weights_are_not_read(self):
        file = Parsed(chain().finish(["n3"]))
        del file.partitions[WEIGHTS]
        data, size = bytearray(container({**file.partitions, WEIGHTS: b""})), 1 << 40
        struct.pack_into("<Q", data, 184, len(data) - 256 + size)
        struct.pack_into("<Q", data, 256 + 24 * 4, size)
        with self.write("huge.om", bytes(data)).open("ab") as stream:
            stream.truncate(len(data) + size)
        self.omc("verify", "huge.om")
