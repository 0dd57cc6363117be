"""`omc compile` and `omc export` of compiled files."""

import random
import struct

from atc_like import (BARRIER, BASE, CMO, FUSION_END, FUSION_START, INVALIDATE, KERNEL_EX, KERNELS, PREFETCH, TASK_INFO,
                      WEIGHTS, Model, Parsed, chain, container)
from harness import TESTDATA, OmcTest, graph, node, tensor

BLOCK = Model.BLOCK
ONE_STREAM = "--parallel_streams=1"


class AtcFiles(OmcTest):
    def replan(self, data, *flags):
        self.summary = self.compile(self.write("atc.om", data), *flags).stdout
        return Parsed((self.folder / "model.om").read_bytes())

    def assert_refused(self, data, cause, *flags):
        message = self.refusal(self.write("atc.om", data), *flags)
        self.assertIn("cannot re-plan", message)
        self.assertIn(cause, message)

    def test_memory_shrinks_and_every_copy_of_an_address_follows(self):
        after = self.replan(chain(6).finish(["n5"]), ONE_STREAM)
        self.assertEqual(after.count("memory_size"), 4 * BLOCK)
        self.assertEqual(after.count("task_gen_weight_addr"), BASE + 4 * BLOCK)
        self.assertEqual([row.numbers(1) for row in after.attrs["sub_memory_info"].child(14).children(1)],
                         [[2, 0, 2 * BLOCK, 0], [2, 2 * BLOCK, 2 * BLOCK, 0]])
        self.assertEqual(struct.unpack("<QQ", after.task_of("n4").child(20).raw(13)),
                         (BASE + after.offset("n3"), BASE + after.offset("n4")))
        self.assertEqual(after.attrs["tasks"].raw(7), after.partitions[TASK_INFO])
        self.assertEqual(after.attrs["om_info_list"].child(1).numbers(3)[3], len(after.partitions[TASK_INFO]))
        self.assertEqual(after.attrs["task_index_op_name"].child(1).fields[2][-3:], [b"n5", b"y", b"out"])
        self.assertRegex(self.summary, rf"memory_size +{8 * BLOCK} +{4 * BLOCK}\n")
        self.assertIn("unconfirmed on hardware", self.summary)

    def test_what_omc_does_not_know_is_kept(self):
        for wide in (True, False):
            model = chain(attrs={"colour": "blue", "odd": {77: 1}}, fields={90: "op field"}, payload={91: "task field"})
            model.extra[77] = b"a partition"
            before = Parsed(data := model.finish(["n3"], wide))
            after = self.replan(data)
            self.assertEqual(after.wide, wide)
            self.assertEqual(list(after.partitions), list(before.partitions))
            for kind in (WEIGHTS, KERNELS, 77):
                self.assertEqual(after.partitions[kind], before.partitions[kind])
            self.assertEqual(after.definition.text(99), "model field")
            self.assertEqual(after.ops["n1"].text(90), "op field")
            self.assertEqual(after.ops["n1"].attrs(10)["colour"].text(2), "blue")
            self.assertEqual(after.ops["n1"].attrs(10)["odd"].number(77), 1)
            self.assertEqual(after.task_of("n1").child(20).text(91), "task field")

    def test_old_events_go_and_op_ids_close_up(self):
        model = Model(2)
        model.kernel("side", ["x"], 0, stream=1)
        model.kernel("main", ["x"], 1, after=[model.event("side", 1, 0)])
        model.tasks[-1][20][1][2] = model.ops["main"][21]
        after = self.replan(model.finish(["main", "side"]), ONE_STREAM)
        self.assertEqual([after.task_of(name).child(20).child(1).number(2) for name in ("main", "y")], [2, 0])
        self.assertEqual((after.count("stream_num"), after.count("event_num")), (1, 0))
        self.assertEqual({name: op.number(21) for name, op in after.ops.items()},
                         {"x": 0, "side": 1, "main": 2, "y": 3, "out": 4})
        self.assertEqual(after.task_of("y").child(20).child(1).numbers(8), [3])
        self.assertEqual(after.ops["main"].fields[5], [b"x:0", b"side:-1"])

    def test_a_profile_spreads_branches_and_each_stream_gets_its_fusion_marks(self):
        model = Model(2)
        model.tasks.append({2: FUSION_START})
        model.kernel("a", ["x"], 0)
        model.kernel("b", ["x"], 1)
        model.tasks.append({2: FUSION_END})
        profile = self.write("op_summary.csv", "Op Name,Task Duration(us)\na,500\nb,400\ny,10\n")
        after = self.replan(model.finish(["a", "b"]), f"--profile={profile}")
        self.assertEqual(after.count("stream_num"), 2)
        self.assertRegex(self.summary, r"modelled us +910\.0 +51\d\.\d\n")
        for mark in (FUSION_START, FUSION_END):
            self.assertEqual(sorted(task.number(10) for task in after.tasks if task.number(2) == mark), [0, 1])

    def test_views_concats_and_continuous_inputs_keep_their_distances(self):
        model = Model(12)
        model.kernel("left", ["x"], 4)
        model.kernel("right", ["x"], 4 + 4096 / BLOCK)
        model.op("whole", "ConcatD", ["left", "right"], 4 * BLOCK, 8192, attrs={"_no_padding_continuous_input": True})
        model.op("part", "SplitD", ["whole"], 4 * BLOCK + 2048)
        model.kernel("first", ["part"], 9)
        model.kernel("second", ["x"], 10)
        after = self.replan(model.finish(["first", "second"], attrs={"continuous_input": True}), ONE_STREAM)
        self.assertLess(after.count("memory_size"), 7 * BLOCK)
        self.assertEqual([after.offset(name) - after.offset("left") for name in ("right", "whole", "part")],
                         [4096, 0, 2048])
        self.assertEqual(after.offset("second") - after.offset("first"), BLOCK)

    def test_a_cleared_range_moves_with_its_tensors(self):
        model = Model(8)
        model.kernel("clean", [], None, kind="MemSet", workspace=(6 * BLOCK, 2 * BLOCK),
                     attrs={"automic_add_addr_start": [6 * BLOCK], "automic_add_mem_size": [2 * BLOCK]})
        model.kernel("sum", ["x"], 7, after=["clean"], attrs={"is_atomic_node": True, "atomic_output_index": [0]})
        after = self.replan(model.finish(["sum"]))
        start = after.ops["clean"].number(30)
        self.assertEqual((start, after.offset("sum")), (0, BLOCK))
        self.assertEqual(after.ops["clean"].attrs(10)["automic_add_addr_start"].child(1).numbers(3), [start])

    def test_an_update_in_place_waits_for_the_other_readers(self):
        model = Model(4)
        model.kernel("value", ["x"], 2)
        model.kernel("reader", ["value"], 3)
        model.kernel("update", ["value"], 2, attrs={"reference": True})
        profile = self.write("op_summary.csv", "Op Name,Task Duration(us)\nvalue,1\nreader,50\nupdate,90\ny,1\n")
        after = self.replan(model.finish(["update", "reader"]), f"--profile={profile}")
        self.assertEqual(after.offset("update"), after.offset("value"))
        self.assertEqual((after.count("stream_num"), after.kernel_order()), (1, ["value", "reader", "update", "y"]))

    def test_invalidated_bytes_are_free_only_after_their_barrier(self):
        def build(barrier):
            model = Model(6)
            model.kernel("n0", ["x"], 5)
            model.cache(PREFETCH, 1, BASE + model.memory + 512, 256)
            model.kernel("n1", ["n0"], 1)
            model.cache(INVALIDATE, 2, BASE + 5 * BLOCK)
            if barrier:
                model.barrier(2)
            model.kernel("n2", ["n1"], 2)
            return self.replan(model.finish(["n2"]))

        for barrier, blocks in ((True, 4), (False, 5)):
            after = build(barrier)
            self.assertEqual(after.count("memory_size"), blocks * BLOCK)
            self.assertEqual([task.number(2) for task in after.tasks][:5], [0, CMO, 0, CMO, BARRIER if barrier else 0])
            self.assertEqual([task.child(44).number(10) for task in after.tasks if task.number(2) == CMO],
                             [BASE + blocks * BLOCK + 512, BASE + after.offset("n0")])

    def test_l2_tables_move_with_their_tensors_and_fix_the_order(self):
        def table(*offsets):
            return b"".join(struct.pack("<QI12x", BASE + offset, 4128) for offset in offsets).ljust(272, b"\0")

        model = Model(9)
        model.kernel("a", ["x"], 3, payload={14: table(3 * BLOCK)})
        model.kernel("b", ["x"], 8, payload={14: table(3 * BLOCK, 8 * BLOCK)})
        after = self.replan(model.finish(["a", "b"]), "--event_us=0")
        self.assertEqual(after.count("memory_size"), 4 * BLOCK)
        self.assertEqual((after.count("stream_num"), after.kernel_order()), (1, ["a", "b", "y"]))
        self.assertEqual(after.task_of("b").child(20).raw(14), table(after.offset("a"), after.offset("b")))

    def test_tensors_that_omc_cannot_account_for_are_pinned(self):
        odd_table = struct.pack("<QQ", BASE + 3 * BLOCK, 4096) + struct.pack("<QQ", BASE + 4 * BLOCK, 4096)
        for options, cause in (({"attrs": {"_l1_fusion_offset": 0}}, "_l1_fusion_offset"),
                               ({"payload": {14: odd_table}}, "parts of a task")):
            model = Model(9)
            model.kernel("n0", ["x"], 3)
            model.kernel("n1", ["n0"], 4, **options)
            model.kernel("n2", ["n1"], 8)
            after = self.replan(model.finish(["n2"]))
            self.assertEqual([after.offset(name) for name in ("n0", "n1", "n2")], [3 * BLOCK, 4 * BLOCK, 0])
            self.assertIn(cause, self.summary)

    def test_an_address_of_nothing_keeps_the_whole_layout(self):
        model = Model(4)
        model.kernel("a", ["x"], 0, payload={13: struct.pack("<3Q", BASE + model.tail, BASE, BASE + 3 * BLOCK)})
        model.kernel("b", ["a"], 1)
        model.kernel("c", ["x"], 0)
        data = model.finish(["b", "c"])
        after = self.replan(data)
        self.assertEqual((after.count("memory_size"), after.kernel_order()), (6 * BLOCK, ["a", "b", "c", "y"]))
        self.assertIn("memory keeps its layout", self.summary)
        self.assertRegex(self.refusal(self.write("atc.om", data), f"--max_memory={5 * BLOCK}"),
                         f"{6 * BLOCK} bytes.*--max_memory is {5 * BLOCK}")

    def test_unknown_parts_that_may_hold_any_address_keep_the_whole_layout(self):
        address = BASE + 3 * BLOCK
        for change, cause in ((lambda m: m.attrs.update(_fixed_addr=[0]), "model's attribute '_fixed_addr'"),
                              (lambda m: m.graph_attrs.update(_out_offset=0), "graph's attribute '_out_offset'"),
                              (lambda m: m.tasks[1][20].update({99: 5}), "field 99 of the KernelDef in task 1"),
                              (lambda m: m.tasks[1][20][1].update({9: 5}), "field 9 of the KernelContext"),
                              (lambda m: m.tasks[1].update({34: b"private"}), "field 34 of the TaskDef"),
                              (lambda m: m.ops["n1"].update({90: {1: address}}), "field 90 of OpDef"),
                              (lambda m: m.ops["n1"].update({90: struct.pack("<xQ", address)}), "field 90 of OpDef"),
                              (lambda m: m.ops["n1"].update({90: 5}), None),
                              (lambda m: m.attrs.update(colour=1, _enable_l1_fusion=False), None)):
            with self.subTest(cause=cause):
                change(model := chain(6))
                after = self.replan(model.finish(["n5"]), ONE_STREAM)
                self.assertEqual(after.count("memory_size"), model.memory if cause else 4 * BLOCK)
                if cause:
                    self.assertEqual([after.offset(f"n{at}") for at in range(6)], [at * BLOCK for at in range(6)])
                    self.assertIn(cause, self.summary)

    def test_a_workspace_filled_at_load_is_never_shared(self):
        model = chain(6, workspace=(5 * BLOCK + 4352, 200))
        model.tasks[1] = {2: KERNEL_EX, 21: {4: model.ops["n1"][21]}}
        after = self.replan(model.finish(["n5"]), ONE_STREAM)
        start = after.ops["n1"].number(30)
        self.assertEqual([at for at in range(6) if -200 < start - after.offset(f"n{at}") < 4128], [])

    def test_one_stream_never_needs_more_than_atc(self):
        model = Model(3)  # the output shares a temporary's bytes, which a new plan would not let it do
        model.attrs.update(zero_copy_memory_size=0, sub_memory_info=[])
        model.kernel("a", ["x"], 4)
        model.kernel("b", ["a"], 0, size=3 * BLOCK - 32)
        after = self.replan(model.finish(["b"]), ONE_STREAM)
        self.assertEqual(after.count("memory_size"), model.memory)
        self.assertIn("no smaller one", self.summary)

    def test_more_memory_than_before_needs_a_flag(self):
        model = Model(3)
        for name in "ab":  # two branches, which take turns in one large block
            model.kernel(f"{name}0", ["x"], 0, size=BLOCK - 32)
            model.kernel(f"{name}1", [f"{name}0"], 1 + "ab".index(name))
        data = model.finish(["a1", "b1"])
        profile = self.write("op_summary.csv", "Op Name,Task Duration(us)\na0,500\na1,500\nb0,500\nb1,500\ny,1\n")
        self.assertLessEqual(self.replan(data, f"--profile={profile}").count("memory_size"), model.memory)
        after = self.replan(data, f"--profile={profile}", f"--max_memory={2 * model.memory}")
        self.assertEqual((after.count("stream_num"), after.count("memory_size")), (2, model.memory + BLOCK))

    def test_a_single_op_model_stays_on_one_stream(self):
        profile = self.write("op_summary.csv", "Op Name,Task Duration(us)\na,500\nb,400\ny,10\n")
        for attrs, streams in (({}, 2), ({"ATTR_MODEL_OP_TYPE": "GEMM"}, 1)):
            model = Model(2)
            model.attrs.update(attrs)
            model.kernel("a", ["x"], 0)
            model.kernel("b", ["x"], 1)
            self.assertEqual(self.replan(model.finish(["a", "b"]), f"--profile={profile}").count("stream_num"), streams)

    def test_a_constant_whose_place_is_only_in_the_descriptor(self):
        model = Model(2)  # as atc 1.7x wrote them: the reader's input_i is 0
        described = {2: 4, 3: {1: [256]}, 4: "ND", 10: 288, 18: 512}
        model.op("w", "Const", at=0, size=256, attrs={"value": {12: {1: described}}})
        model.kernel("a", ["x", "w"], 1, fields={32: [0, 1]})
        model.ops["a"][33][1] = described
        model.tasks[0][20][13] = struct.pack("<3Q", BASE + model.tail, 0, BASE + BLOCK)
        after = self.replan(model.finish(["a"]))
        self.assertEqual(after.count("memory_size"), 3 * BLOCK)
        self.assertEqual((after.ops["a"].numbers(28)[1], after.ops["a"].children(33)[1].number(18)), (0, 512))

    def test_tensors_that_share_only_padding(self):
        model = Model(2)
        model.attrs.update(_fixed_addr=[0])  # so that the layout stays
        model.kernel("a", ["x"], 0, size=4064)
        model.kernel("b", ["x"], 4064 / BLOCK)
        after = self.replan(model.finish(["a", "b"]))
        self.assertEqual(after.offset("b"), 4064)

    def test_random_graphs_with_reused_memory(self):
        for seed in range(12):
            rng, model, owner = random.Random(seed), Model(5), {}
            for at in range(25):
                block = rng.randrange(5)
                live = [name for place, name in owner.items() if place != block or rng.random() < 0.3] + ["x"]
                model.kernel(f"n{at}", rng.sample(live, min(len(live), 2)), block,
                             attrs={"_some_offset": 1} if rng.random() < 0.1 else None)
                owner[block] = f"n{at}"
                if rng.random() < 0.1 and seed % 2:
                    model.cache(PREFETCH, at, BASE + block * BLOCK)
            data = model.finish(list(owner.values()))
            with self.subTest(seed=seed):
                for flag in (ONE_STREAM, "--event_us=0"):
                    self.assertLessEqual(self.replan(data, flag).count("memory_size"), model.memory)
                self.replan(data, "--event_us=0", f"--max_memory={10 * model.memory}")
                self.omc("compile", "model.om", "--output=model.om", "--effort=fast")
                self.omc("verify", "model.om")

    def test_refusals_name_their_cause(self):
        def changed(change, **options):
            model = chain(**options)
            change(model)
            return model.finish(["n3"])

        self.assert_refused(changed(lambda m: m.tasks.append({2: 6, 25: {8: 1}})), "HCCL")
        self.assert_refused(changed(lambda m: m.tasks.append({2: 77})), "UNKNOWN_77")
        self.assert_refused(changed(lambda m: m.attrs.update(variable_size=512)), "variable_size")
        self.assert_refused(changed(lambda m: m.tasks.append(m.tasks[-1])), "several tasks")
        self.assert_refused(changed(lambda m: m.tasks[2].update({10: 1})), "omc verify")
        self.assert_refused(changed(lambda m: m.cache(PREFETCH, 1, 64)), "outside the model")
        self.assert_refused(chain(attrs={"atomic_output_index": [0]}).finish(["n3"]), "clears it")
        self.assert_refused(chain(payload={15: struct.pack("<Q", BASE)}).finish(["n3"]), "flowtable")
        self.assert_refused(changed(lambda m: m.tasks[1][20][1].update({5: 1})), "flowtable")
        self.assert_refused(chain().finish(["n3"]), "for the Ascend910B1", "--soc_version=Ascend310P3")
        self.assert_refused(chain().finish(["n3"]), "--input_shape", "--input_shape=x:1")


class OwnFiles(OmcTest):
    def read(self, name):
        return (self.folder / name).read_bytes()

    def test_a_file_and_its_export_compile_to_the_same_bytes(self):
        self.write("k.o", b"\x7fELF kernel")
        mixed = graph([node("a", ["x", "", "w"], kernel="k", tiling="c0ffee", tiling_key=7, workspaces=[100]),
                       node("half", ["a"], shape=(8, 16), view=True, view_offset=256),
                       node("row", ["w"], shape=(16,), view=True, view_offset=32),
                       node("b", ["half", "row"], stream="side", attrs={"axes": [1, 2], "eps": 0.5}),
                       node("c", ["b"], in_place=[[0, 0]], after=["a"], core="aic")],
                      outputs=["c", "x", "w"], constants=[dict(tensor("w"), fill=1.5)],
                      kernels={"k": {"binary": "k.o"}})
        for view in mixed["nodes"][1:3]:
            del view["cost_us"]
        self.write("early.cpp", "void a() { WaitPreTaskEnd(); SetNextTaskStart(); }\n" * 2)
        split = graph([node("a", ["x"], super_kernel="s", kernel="e"), node("b", ["a"], super_kernel="s", kernel="e"),
                       node("between", ["b"]), node("c", ["between"], super_kernel="s", after=["a"])],
                      kernels={"e": {"source": "early.cpp"}})
        examples = [TESTDATA / f"examples/{name}.json" for name in ("attached_streams", "super_kernel")]
        for source in (mixed, split, *examples):
            self.compile(source)
            self.assertIn("re-planned", self.compile(self.folder / "model.om", name="again").stdout)
            self.omc("export", "model.om", "--output=exported")
            self.assert_matches_schema(self.read_json("exported/graph.json"), "graph.schema.json")
            self.compile(self.folder / "exported/graph.json", name="third")
            self.assertEqual(self.read("again.om"), self.read("model.om"))
            self.assertEqual(self.read("third.om"), self.read("model.om"))

    def test_members_of_a_re_planned_super_kernel_still_share_bytes(self):
        self.compile(graph([node(f"m{at}", [f"m{at - 1}" if at else "x"], super_kernel="s") for at in range(12)]))
        summary = self.compile(self.folder / "model.om", name="again").stdout
        self.assertRegex(summary, r"memory_size +(\d+) +\1\n")
        self.assertNotIn("omc does not know", summary)

    def test_super_kernels_and_launches_survive_another_plan(self):
        description = self.read_json(TESTDATA / "examples/attached_streams.json")
        description["nodes"] += [dict(node(name, [source]), super_kernel="s") for name, source in
                                 (("m0", description["outputs"][0]), ("m1", "m0"))]
        description["outputs"] = ["m1"]
        self.compile(description)
        self.compile(self.folder / "model.om", ONE_STREAM, name="again")
        self.assertEqual(self.read("again/super_kernels.json"), self.read("model/super_kernels.json"))
        self.assertEqual(*(sorted(task["launch"] for task in self.read_json(f"{name}/tasks.json")["tasks"]
                                  if task["type"] == "CUSTOM_KERNEL") for name in ("model", "again")))

    def test_a_profile_reads_the_same_for_a_description_its_file_and_a_replay(self):
        launches = [{"args": "{i_instance0*}{o_instance0*}", "cost_us": cost} for cost in (10, 30)]
        description = graph([node("two", ["x"], launches=launches), node("m0", ["two"], super_kernel="s"),
                             node("m1", ["m0"], super_kernel="s")])
        del description["nodes"][0]["cost_us"]
        self.compile(description, "--launch_us=0", name="plain")
        for fused in ("m0,5\nm1,25\n", "sk_s_start_m0_end_m1,30\n"):
            profile = self.write("op_summary.csv", "Op Name,Task Duration(us)\ntwo,100\ntwo,300\n" + fused)
            for source in (description, self.folder / "plain.om"):
                done = self.compile(source, f"--profile={profile}", "--launch_us=0")
                self.assertIn("modelled time  430.0 us", done.stdout)
                self.assertNotIn("keep their", done.stderr)
            self.assertIn("430.0 us", self.omc("replay", "plain.om", "--output=run", f"--profile={profile}").stdout)

    def test_what_another_tool_added_is_kept(self):
        self.compile(graph([node("a", ["x"], attrs={"xnote": 7})]))
        parsed = Parsed(self.read("model.om").replace(b"xnote", b"_note"))
        self.compile(self.write("edited.om", container({**parsed.partitions, 77: b"signature"})), name="again")
        after = Parsed(self.read("again.om"))
        self.assertEqual((after.partitions[77], after.ops["a"].attrs(10)["_note"].number(3)), (b"signature", 7))
        self.assertIn("a description cannot say", self.omc("export", "edited.om", "--output=out", status=2).stderr)

    def test_every_op_type_that_the_loader_acts_on_is_refused_by_name(self):
        for op in ("VariableV2", "Variable", "SendNotify", "RecvNotify", "QueueData", "HcomAllReduce"):
            self.assertIn(f"the op type '{op}' is reserved", self.refusal(graph([dict(node("a", ["x"]), op=op)])))
